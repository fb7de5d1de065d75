"""The official clients get the same bytes through the proxy as directly."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import h11
import pytest
from mcp import Client, StdioServerParameters

from tests.support import sdk_server, tap
from tests.support.published import INTEROP, everything_over_http, program
from tests.support.rig import MCPINSPECT, PATIENCE, report
from tests.support.web import listening, serving

WORDS = 'Åland ⚓ "quoted" \u2028 ' * 4000
CALLS = {
    "legacy": [
        ["echo", {"message": WORDS}],
        ["get-sum", {"a": 0.1, "b": 5e3}],
        ["get-tiny-image", {}],
        ["get-structured-content", {"location": "Chicago"}],
        ["get-annotated-message", {"messageType": "success", "includeImage": True}],
        ["get-resource-links", {"count": 2}],
        ["trigger-long-running-operation", {"duration": 0.1, "steps": 2}],
    ],
    "modern": [["echo", {"message": WORDS}], ["berth", {"region": "Åland"}], ["count", {"to": 3}], ["sink", {}]],
}
COMMANDS = {"legacy": [*program("mcp-server-everything"), "stdio"], "modern": [sys.executable, sdk_server.__file__]}


def python_client(era, target):
    async def ignore(*_):
        pass

    async def converse():
        first, *args = target
        server = StdioServerParameters(command=first, args=args, env=dict(os.environ)) if args else first
        async with Client(server, mode="auto" if era == "modern" else era) as client:
            seen = [await client.list_tools(), await client.list_prompts()]
            seen += [await client.call_tool(*call, progress_callback=ignore) for call in CALLS[era]]
        return [result.model_dump(mode="json") for result in seen]

    return asyncio.run(converse())


def typescript_client(era, target):
    command = ["node", INTEROP / "client.mjs", era, json.dumps(CALLS[era], ensure_ascii=False), *target]
    return json.loads(subprocess.check_output(command, timeout=4 * PATIENCE))


def over_stdio(client, era, command):
    copy = Path("received").absolute()
    copy.write_bytes(b"")
    return client(era, [sys.executable, tap.__file__, str(copy), *command]), copy.read_bytes().splitlines(True)


def over_http(client, era, url):
    with tap.tapping(url) as (tapped, connections):
        understood = client(era, [tapped])
    # Event ids are random.
    lines = [line for data in connections for line in bodies(data).splitlines(True) if b'"jsonrpc"' in line]
    return understood, sorted(lines)


def bodies(data):
    """The bodies of the responses on one connection, each on its own lines."""
    found = b""
    while data:
        parser = h11.Connection(h11.CLIENT)
        parser.send(h11.Request(method="GET", target="/", headers={"host": "tap"}.items()))
        parser.receive_data(bytes(data))
        while type(event := parser.next_event()) is not h11.EndOfMessage:
            if event is h11.NEED_DATA:
                return found
            found += event.data if type(event) is h11.Data else b""
        found, data = found + b"\n", parser.trailing_data[0]
    return found


def settled(received):
    """server-everything announces tools as a session starts, in a race with the client's first request."""
    understood, lines = received
    return understood, [line for line in lines if b"list_changed" not in line]


def assert_healthy(era):
    """A client may start a second proxy just to probe, and then the two write a recording each."""
    rows = [row for recording in Path().glob("r*.jsonl") for row in report(recording)]
    assert [row["tool"] for row in rows if row["method"] == "tools/call"] == [name for name, _ in CALLS[era]]
    assert [finding for row in rows for finding in row["findings"] if finding["severity"] == "error"] == []


@pytest.mark.parametrize("client", [python_client, typescript_client])
@pytest.mark.parametrize("era", CALLS)
def test_stdio(era, client):
    direct = settled(over_stdio(client, era, COMMANDS[era]))
    proxied = settled(over_stdio(client, era, [*MCPINSPECT, "proxy", "--record", "r.jsonl", "--", *COMMANDS[era]]))
    assert len(direct[1]) > len(CALLS[era]) + 2
    assert proxied == direct
    assert_healthy(era)


@pytest.mark.parametrize("client", [python_client, typescript_client])
@pytest.mark.parametrize("era", CALLS)
def test_http(era, client):
    with ExitStack() as stack:
        if era == "legacy":
            url = stack.enter_context(everything_over_http()).url
        else:
            url = stack.enter_context(serving(sdk_server.build().streamable_http_app())) + "/mcp"
        direct = settled(over_http(client, era, url))
        with listening("proxy", "--record", "r.jsonl", url) as proxy:
            proxied = settled(over_http(client, era, proxy.url))
        bridged = settled(over_stdio(client, era, [*MCPINSPECT, "proxy", url]))
    assert len(direct[1]) > len(CALLS[era]) + 2
    assert proxied == direct
    assert bridged[0] == direct[0]
    assert_healthy(era)
