import asyncio
import sys
from pathlib import Path

import pytest

from mcpinspect.client.connection import Manner, connect
from mcpinspect.errors import Problem
from mcpinspect.proxy.desk import Setup
from mcpinspect.session.session import Session
from mcpinspect.wire import eras
from mcpinspect.wire.target import Command, Url
from tests.support import shop_server
from tests.support.rig import Stub, text, tool
from tests.support.tape import exchanges
from tests.support.web import serving

pytestmark = pytest.mark.anyio


def setup_for(target):
    target = target if isinstance(target, Url) else Command(target)
    return Setup(target, "shop", Path("pins.lock").absolute(), Path("state").absolute(), Path("session.jsonl"))


def recorded():
    return exchanges(Session.load(Path("session.jsonl")))


def said(reply):
    return reply.result_object()["content"][0]["text"]


@pytest.fixture(params=["stdio", "http"])
def shop(request):
    if request.param == "stdio":
        yield shop_server.COMMAND
    else:
        with serving(shop_server.build().streamable_http_app()) as origin:
            yield Url(f"{origin}/mcp", {})


@pytest.mark.parametrize("era", ["auto", "legacy"])
async def test_a_healthy_session_with_the_real_sdk_has_no_findings(shop, era):
    async def answer(question):
        assert question["message"] == "Where to?"
        return {"action": "accept", "content": {"town": "Leeds"}}

    async with connect(setup_for(shop), Manner(era, ask=answer)) as connection:
        assert [each["name"] for each in await connection.listing("tools")] == ["search", "order"]
        assert said(await connection.call("search", {"query": "boots"})) == "Three pairs of boots."
        assert said(await connection.call("order", {})) == "On its way to Leeds."
        assert (await connection.read("shop://hours")).result_object()["contents"][0]["text"] == "Nine to five."
        assert "Greet Ada." in str((await connection.prompt("greet", {"name": "Ada"})).result_object())
    rows = recorded()
    assert [finding for row in rows for finding in row.findings] == []
    assert [eras.is_modern(row.request) for row in rows if row.shape.is_call] == [era == "auto"] * 2
    assert {row.shape.mark for row in rows} == {"", "input" if era == "auto" else "asks"}


async def test_what_the_sdk_would_refuse_or_trim_is_returned_as_it_was_sent(tmp_path):
    tools = [tool("work") | {"vendor": 1}, {"name": "broken"}]
    async with connect(setup_for(Stub(tmp_path, tools).command), Manner()) as connection:
        assert await connection.listing("tools") == tools
        for result in ({"content": "no list"}, text("Boots.", extra=1), None):
            assert (await connection.call("work", {"do": {"result": result}})).to_json()["result"] == result
        error = {"code": "odd", "message": "No."}
        assert (await connection.call("work", {"do": {"error": error}})).error == error


async def test_calls_side_by_side_get_their_own_replies(tmp_path):
    async with connect(setup_for(Stub(tmp_path, [tool("work")]).command), Manner()) as connection:
        calls = [connection.call("work", {"do": {"result": text(str(number))}}) for number in range(20)]
        assert list(map(said, await asyncio.gather(*calls))) == list(map(str, range(20)))


async def test_a_call_that_times_out_is_cancelled_and_the_session_goes_on(tmp_path):
    async with connect(setup_for(Stub(tmp_path, [tool("work")]).command), Manner()) as connection:
        with pytest.raises(TimeoutError):
            await connection.call("work", {"do": {"hang": True}}, timeout=0.1)
        assert said(await connection.call("work", {})) == "ok"
    assert [row.shape.outcome for row in recorded() if row.shape.is_call] == ["cancelled", "ok"]


async def test_a_server_that_dies_under_a_call_is_named_with_its_log(tmp_path):
    async with connect(setup_for(Stub(tmp_path, [tool("work")]).command), Manner()) as connection:
        with pytest.raises(Problem, match=r"(?s)status 7.*out of memory"):
            await connection.call("work", {"do": {"stderr": "out of memory\n", "exit": 7}})
        assert not connection.is_open


# As early releases of the Python SDK do, it stops on an unknown method, and exits only when another line comes.
EARLY_SDK = """
import json, sys
for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "server/discover" and sys.argv[1] == "crashes":
        sys.stdin.readline()
        sys.exit("ValidationError: input_value='server/discover'")
    if request["method"] == "initialize":
        hello = {"protocolVersion": "2024-11-05", "capabilities": {}, "serverInfo": {"name": "old", "version": "1"}}
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": hello}), flush=True)
"""


@pytest.mark.parametrize("habit", ["crashes", "ignores"])
async def test_a_server_that_cannot_take_the_probe_is_reached_in_the_handshake_era(habit, monkeypatch):
    monkeypatch.setattr("mcpinspect.client.connection.PROBE_SECONDS", 0.05)
    monkeypatch.setattr("mcp.client.session.DISCOVER_TIMEOUT_SECONDS", 3600)
    async with connect(setup_for([sys.executable, "-c", EARLY_SDK, habit]), Manner()) as connection:
        assert connection.client.protocol_version == "2024-11-05"
    assert [f.severity for row in recorded() for f in row.findings] == (["warning"] if habit == "crashes" else [])


async def test_a_modern_server_that_starts_slower_than_the_probe_still_speaks_modern(monkeypatch):
    monkeypatch.setattr("mcpinspect.client.connection.PROBE_SECONDS", 0.01)
    async with connect(setup_for(shop_server.COMMAND), Manner()) as connection:
        assert said(await connection.call("search", {"query": "hats"})) == "Three pairs of hats."
        assert connection.client.protocol_version == "2026-07-28"
    assert [finding for row in recorded() for finding in row.findings] == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells whether a pipe has been read")
async def test_the_time_that_a_launcher_takes_does_not_count_against_the_probe(monkeypatch):
    monkeypatch.setattr("mcpinspect.client.connection.PROBE_SECONDS", 3)
    async with connect(setup_for(["sh", "-c", 'sleep 3; exec "$@"', "sh", *shop_server.COMMAND]), Manner()):
        pass
    assert [row.shape.method for row in recorded() if row.shape.method] == ["server/discover"]
