import gzip
import json
import sys
import time

import pytest
from mcp import Client, StdioServerParameters
from mcp.shared.exceptions import MCPError

from tests.support import sdk_server
from tests.support.rig import MCPINSPECT, RawClient, Stub, eventually, run, text, tool
from tests.support.web import HELLO, WebClient, listening, messages, said, serving

SEARCH, RENAMED, WORK = tool("search", query="string"), tool("search", q="string"), tool("work")
CHANGED = {"jsonrpc": "2.0", "method": "notifications/tools/list_changed"}


@pytest.fixture
def stub(tmp_path):
    return Stub(tmp_path / "stub", [SEARCH, WORK])


def mock_of(recording, *flags):
    return RawClient([*MCPINSPECT, "serve", str(recording), *flags], "mock.stderr")


def record(stub, client, answer, name="search", **arguments):
    stub.write("answers.json", {name: {"result": text(answer)}})
    return client.call(name, **arguments)


def test_calls_match_in_any_order_and_repeats_come_in_order(stub):
    with stub.proxy() as client:
        for answer, query in [("first", "a"), ("other", "b"), ("second", "a")]:
            record(stub, client, answer, query=query, limit=5000)
        hello = client.hello
    with mock_of(stub.recording).greet() as mock:
        assert (mock.hello, mock.tools()) == (hello, [SEARCH, WORK])
        answers = [said(mock.call("search", limit=5e3, query=query)) for query in "baaa"]
        assert answers == ["other", "first", "second", "second"]
        for name, arguments in [("search", {"query": "c", "limit": 5000}), ("search", {"query": "a"}), ("work", {})]:
            assert "never recorded" in mock.reply(mock.start_call(name, **arguments))["error"]["message"]
        assert "never recorded" in mock.reply(mock.start("resources/list"))["error"]["message"]
        assert mock.close() == 0


def test_results_keep_their_bytes_and_errors_and_progress_are_replayed(stub):
    odd = '{"content": [],"structuredContent":{"n":5e3,"big":123456789012345678901234567890}}'
    progress = '{"jsonrpc":"2.0","method":"notifications/progress","params":{"progressToken":"old","progress":1}}'
    arguments = {"do": {"raw": f'{progress}\n{{"jsonrpc":"2.0","id":$ID,"result":{odd}}}\n'}}
    error = {"code": 7, "message": "no", "data": [1]}
    with stub.proxy() as client:
        call = {"name": "work", "arguments": arguments}
        client.reply(client.start("tools/call", call | {"_meta": {"progressToken": "old"}}))
        client.reply(client.start_call("work", do={"error": error}))
    with mock_of(stub.recording).greet() as mock:
        mock.start("tools/call", call | {"_meta": {"progressToken": 99}})
        assert json.loads(mock.line())["params"] == {"progressToken": 99, "progress": 1}
        assert odd.encode() in mock.line()
        assert mock.reply(mock.start_call("work", do={"error": error}))["error"] == error


def test_a_redacted_value_matches_anything(stub):
    with stub.proxy() as client:
        record(stub, client, "Ann's", "work", api_key="k-1f9a77c3", url="https://u:pw-93b1c@db.example/a")
        record(stub, client, "Bob's", "work", api_key="k-20d4e6b8", url="https://u:pw-77e0d@db.example/a")
    assert "1f9a77c3" not in stub.recording.read_text()
    with mock_of(stub.recording).greet() as mock:
        answers = [said(mock.call("work", api_key="x", url="https://u:y@db.example/a")) for _ in range(2)]
        assert answers == ["Ann's", "Bob's"]
        assert "error" in mock.reply(mock.start_call("work", api_key="x", url="https://u:y@db.example/b"))


@pytest.mark.parametrize("announced", [True, False])
def test_drift_comes_after_the_call_that_it_came_after(stub, announced):
    steps = {"raw": (json.dumps(CHANGED) + "\n") * announced + '{"jsonrpc":"2.0","id":$ID,"result":{"content":[]}}\n'}
    with stub.proxy() as client:
        client.call("search", query="a")
        client.call("work", do=steps)
        stub.set_tools([RENAMED, WORK])
        assert client.call("search", query="b")["isError"]
    with mock_of(stub.recording).greet() as mock:
        mock.call("search", query="a")
        assert mock.tools() == [SEARCH, WORK]
        mock.call("work", do=steps)
        assert mock.tools() == [RENAMED, WORK]
        assert mock.passed_over == [CHANGED] * announced
        # The gate answered that one, and the server never did.
        assert "error" in mock.reply(mock.start_call("search", query="b"))
    with listening("serve", stub.recording) as served, WebClient(served.url, "modern") as client:
        stream = messages(client.listen())
        client.call("work", do=steps)
        assert client.tools() == [RENAMED, WORK]
        assert next(stream)["params"]["_meta"] == {"io.modelcontextprotocol/subscriptionId": 1}
        assert not announced or next(stream)["method"] == CHANGED["method"]


def test_latency_is_optional_and_does_not_block_other_calls(stub):
    with stub.proxy() as client:
        client.call("work", do={"sleep": 1})
    for flags, order in [([], [2, 3]), (["--latency"], [3, 2])]:
        with mock_of(stub.recording, *flags).greet() as mock:
            began = time.monotonic()
            call = {"method": "tools/call", "params": {"name": "work", "arguments": {"do": {"sleep": 1}}}}
            mock.send(json.dumps(call | {"id": 2}).encode() + b'\n{"id":3,"method":"ping"}\n')
            assert [json.loads(mock.line())["id"] for _ in order] == order
    assert time.monotonic() - began > 0.9


def test_a_hang_stays_a_hang_and_a_crash_is_an_error(stub):
    with stub.proxy() as client:
        hung = client.start_call("work", do={"hang": True})
        eventually(stub.calls)
        client.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": hung}})
        client.start_call("work", do={"exit": 3})
        assert client.process.wait(30) == 3
    with mock_of(stub.recording).greet() as mock:
        mock.start_call("work", do={"hang": True})
        assert "exited with status 3" in mock.reply(mock.start_call("work", do={"exit": 3}))["error"]["message"]
        assert mock.passed_over == []


@pytest.mark.anyio
@pytest.mark.parametrize("recorded_mode", ["legacy", "auto"])
async def test_a_recording_of_either_era_serves_sdk_clients_of_both(tmp_path, recorded_mode):
    async def converse(server, mode):
        async with Client(server, mode=mode) as client:
            tools = [listed.model_dump(exclude_none=True) for listed in (await client.list_tools()).tools]
            result = await client.call_tool("echo", {"message": "ahoy"})
            tides = await client.read_resource("harbour://tides")
            if server != recorded_at:
                with pytest.raises(MCPError, match="never recorded"):
                    await client.call_tool("echo", {"message": "avast"})
            return tools, result.content, result.structured_content, tides.contents

    with serving(sdk_server.build().streamable_http_app()) as origin:  # noqa: SIM117
        with listening("proxy", "--record", "r.jsonl", f"{origin}/mcp") as proxy:
            expected = await converse(recorded_at := proxy.url, recorded_mode)
    stdio = StdioServerParameters(command=sys.executable, args=["-m", "mcpinspect", "serve", str(tmp_path / "r.jsonl")])
    with listening("serve", "r.jsonl") as served:
        for server in (stdio, served.url):
            for mode in ("legacy", "2026-07-28" if recorded_mode == "legacy" else "auto"):
                assert await converse(server, mode) == expected


def test_an_older_client_gets_its_own_revision_from_a_damaged_packed_recording(stub, tmp_path):
    with stub.proxy() as client:
        record(stub, client, "found", query="a")
    (tmp_path / "r.gz").write_bytes(gzip.compress(stub.recording.read_bytes().replace(b"\n", b"\r\n") + b'{"t":1,"fr'))
    with mock_of("r.gz") as mock:
        hello = mock.reply(mock.start("initialize", HELLO | {"protocolVersion": "2024-11-05"}))["result"]
        assert (hello["protocolVersion"], said(mock.call("search", query="a"))) == ("2024-11-05", "found")
    assert "cut off" in mock.stderr


@pytest.mark.parametrize(
    ("name", "reason"), [("-", "stdin cannot carry both"), ("gone", "No such file"), ("notes", "not an mcpinspect")]
)
def test_what_cannot_be_served_is_explained(tmp_path, name, reason):
    (tmp_path / "notes").write_text("Buy rope.\n")
    done = run("serve", name, input="")
    assert (done.returncode, done.stdout) == (2, "")
    assert reason in done.stderr
