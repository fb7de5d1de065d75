import json
import sys
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from mcp_types import ElicitResult

from tests.support import sdk_server
from tests.support.rig import MCPINSPECT, PATIENCE, RawClient, eventually, run, text, tool
from tests.support.web import HELLO, MODERN_META, closed_port, said, serving
from tests.support.web_stub import WebStub


@pytest.fixture
def stub():
    with WebStub([tool("search", query="string")]) as stub:
        yield stub


def proxying(url, *flags):
    return RawClient([*MCPINSPECT, "proxy", "--record", "r.jsonl", *flags, url], "stderr")


def error_of(client, id):
    return client.reply(id)["error"]["message"]


@pytest.mark.anyio
@pytest.mark.parametrize(("path", "mode"), [("mcp/", "legacy"), ("mcp", "auto"), ("sse", "auto")])
async def test_an_sdk_client_on_stdio_reaches_an_sdk_server_on_http(tmp_path, path, mode):
    async def agree(*_):
        return ElicitResult(action="accept", content={"agreed": True})

    async def note(step, *_):
        progress.append(step)

    server, progress = sdk_server.build(), []
    resumable = server.streamable_http_app(event_store=sdk_server.MemoryStore(), retry_interval=10)
    with serving(server.sse_app() if path == "sse" else resumable) as origin:
        words = ["-m", "mcpinspect", "proxy", "--home", str(tmp_path / "state"), f"{origin}/{path}"]
        proxy = StdioServerParameters(command=sys.executable, args=words)
        async with Client(proxy, mode=mode, elicitation_callback=agree) as client:
            assert (client.protocol_version == "2026-07-28") == (path == "mcp")
            assert (await client.call_tool("berth", {"region": "Åland"})).content[0].text == "a berth in Åland"
            await client.call_tool("count", {"to": 3}, progress_callback=note)
            assert progress == [1, 2, 3]
            if path != "mcp":
                assert (await client.call_tool("confirm")).content[0].text == "the user chose to accept"
                assert (await client.call_tool("reconnect")).content[0].text == "found again"


@pytest.mark.parametrize(("path", "era"), [("mcp", "modern"), ("mcp", "legacy"), ("sse", "auto")])
def test_call_reaches_a_url(path, era):
    server = sdk_server.build()
    with serving(server.sse_app() if path == "sse" else server.streamable_http_app(json_response=True)) as origin:
        done = run("call", "berth", "--args", '{"region": "north"}', "--era", era, f"{origin}/{path}")
    assert (done.returncode, done.stdout) == (0, "a berth in north\n"), done.stderr


def test_verify_sees_drift_at_a_url(stub):
    with proxying(stub.url).greet() as client:
        client.tools()
    assert run("verify", stub.url).returncode == 0
    stub.tools = [tool("search", q="string")]
    done = run("verify", stub.url)
    assert done.returncode == 1
    assert "renamed" in done.stdout


@pytest.mark.parametrize("streams", [True, False])
def test_a_session_carries_its_headers_and_bytes_and_is_ended(stub, monkeypatch, streams):
    monkeypatch.setenv("SHOP_TOKEN", "tok-4c1d88e0")
    call = b'{"id":"c", "jsonrpc":"2.0","method":"tools/call","params":{"name":"search","arguments":{"n":5e3}}}'
    answer = b'{"result":{"content":[],"n":1E2,"s":"\\ud800"} ,"id":"c","jsonrpc":"2.0"}'
    stub.on["tools/call"] = lambda v: v.stream(b"data: %b\r\n\r\n" % answer, b"") if streams else v.respond(200, answer)
    with proxying(stub.url, "--header", "X-Tenant: 7", "--bearer-env", "SHOP_TOKEN").greet() as client:
        client.send(call + b"\n")
        assert client.line() == answer + b"\n"
        assert client.close() == 0
    assert stub.seen("tools/call")[0].body == call
    assert {(v.headers["x-tenant"], v.headers["authorization"]) for v in stub.visits} == {("7", "Bearer tok-4c1d88e0")}
    sessions = [(visit.headers["mcp-session-id"], visit.headers["mcp-protocol-version"]) for visit in stub.visits]
    assert (sessions[0], set(sessions[1:])) == ((None, None), {("s1", "2025-11-25")})
    assert stub.seen("DELETE")
    assert "4c1d88e0" not in Path("r.jsonl").read_text()


def test_streamed_answers_do_not_cost_a_connection_each(stub):
    stub.streams = True
    with proxying(stub.url).greet() as client:
        for _ in range(30):
            client.call("search")
    assert len({visit.port for visit in stub.visits}) < 30


def test_the_servers_own_stream_is_followed_across_breaks(stub):
    def announce(visit):
        number = len(stub.seen("GET"))
        note = {"jsonrpc": "2.0", "method": "notifications/message", "params": {"data": number}}
        visit.stream(b"event: beat\ndata: tick\n\n", b"retry: 1\nid: e%d\n" % number, note)
        visit.cut() if number == 1 else visit.wait_for_hangup()

    stub.on["GET"] = announce
    with proxying(stub.url).greet() as client:
        assert [json.loads(client.line())["params"]["data"] for _ in range(2)] == [1, 2]
    assert [visit.headers["last-event-id"] for visit in stub.seen("GET")] == [None, "e1"]


def test_cancelling_follows_the_era_and_a_hung_call_blocks_no_other(stub):
    stub.on["tools/call"] = lambda visit: visit.wait_for_hangup()
    with proxying(stub.url).greet() as client:
        for calls, meta in enumerate([MODERN_META, {}], 1):
            id = client.start("tools/call", {"name": "search", "_meta": meta})
            eventually(lambda calls=calls: len(stub.seen("tools/call")) == calls)
            assert client.tools()
            client.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}})
            eventually(lambda calls=calls: stub.hangups.count("tools/call") == calls)
        notices = eventually(lambda: stub.seen("notifications/cancelled"))
    assert [notice.message["params"]["requestId"] for notice in notices] == [id]


def test_a_failed_request_gets_an_error_and_the_session_goes_on(stub):
    own = {"jsonrpc": "2.0", "id": None, "error": {"code": -32602, "message": "not that"}}
    with WebStub([]) as elsewhere, proxying(stub.url).greet() as client:
        for failure, reason in [
            (lambda visit: visit.respond(503, b"<h1>Busy</h1>"), "HTTP 503 Service Unavailable"),
            (lambda visit: visit.respond(400, own), "not that"),
            (lambda visit: visit.respond(200, b"<h1>Sign in</h1>", {"content-type": "text/html"}), "held no answer"),
            (lambda visit: visit.stream(b": bye\n\n", b""), "held no answer"),
            (lambda visit: visit.cut(), "disconnected"),
            (lambda visit: visit.respond(307, headers={"location": elsewhere.url}), f"Redirect to {elsewhere.url}"),
            (lambda visit: visit.respond(308, headers={"location": "/mcp"}), "too many redirects"),
        ]:
            stub.on["tools/call"] = failure
            assert reason in error_of(client, client.start_call("search"))
        del stub.on["tools/call"]
        assert said(client.call("search")) == "ok"
    assert not elsewhere.visits


def test_a_session_that_the_server_forgot_ends_the_proxy(stub):
    with proxying(stub.url).greet() as client:
        stub.on["ping"] = lambda visit: visit.respond(404)
        assert "HTTP 404" in error_of(client, client.start("ping"))
        assert client.process.wait(PATIENCE) == 2
    assert "the server has ended the session" in client.stderr


def test_a_refused_connection_is_named_without_the_urls_secret():
    with closed_port() as url:
        with proxying(f"{url}?api_key=k-90b3e1f7") as client:
            assert "connection refused" in error_of(client, client.start("initialize", HELLO))
            assert client.process.wait(PATIENCE) == 2
        done = run("call", "search", f"{url}?api_key=k-90b3e1f7")
    assert done.returncode == 2
    for stderr in (client.stderr, done.stderr):
        assert f"cannot reach {url}" in stderr and "connection refused" in stderr
        assert "90b3e1f7" not in stderr and "Traceback" not in stderr


def test_a_refused_token_is_reported_and_starts_no_login(stub):
    stub.on["/mcp"] = lambda visit: visit.respond(401, headers={"www-authenticate": "Bearer"})
    with proxying(stub.url, "--header", "Authorization: Bearer old") as client:
        assert "HTTP 401" in error_of(client, client.start("initialize", HELLO))
        assert client.process.wait(PATIENCE) == 2
    assert [visit.path for visit in stub.visits] == ["/mcp"]


def test_a_wrong_path_reports_the_first_refusal(stub):
    stub.on["/mcp"] = lambda visit: visit.respond(404 if visit.command == "POST" else 500)
    with proxying(stub.url) as client:
        assert f"{stub.url}: HTTP 404 Not Found" in error_of(client, client.start("initialize", HELLO))


def test_a_message_that_the_older_transport_refuses_ends_the_proxy(stub):
    def stream(visit):
        visit.stream(b"event: endpoint\ndata: /inbox\n\n")
        visit.wait_for_hangup()

    stub.on = {"initialize": lambda v: v.respond(405), "GET": stream, "/inbox": lambda v: v.respond(500, text("no"))}
    with proxying(stub.url) as client:
        client.start("initialize", HELLO)
        assert client.process.wait(PATIENCE) == 2
    assert "HTTP 500" in client.stderr
