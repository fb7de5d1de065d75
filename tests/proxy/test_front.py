import asyncio
import json
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from mcp import Client
from mcp_types import ElicitResult

from mcpinspect.proxy.front import MAX_SESSIONS
from tests.support import sdk_server
from tests.support.rig import PATIENCE, Stub, eventually, report, text, tool
from tests.support.web import HELLO, WebClient, listening, messages, said


@pytest.fixture
def stub(tmp_path):
    return Stub(tmp_path / "stub", [tool("work")])


def fronting(stub):
    return listening("proxy", "--record", stub.recording, *stub.target)


def pid_of(stub):
    return int((stub.folder / "pid").read_text())


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


def work(**steps):
    return {"name": "work", "arguments": {"do": steps}}


def answering_after(*others):
    """Steps that make the stub write these messages, and then its answer."""
    lines = "".join(json.dumps({"jsonrpc": "2.0"} | message) + "\n" for message in others)
    return {"raw": lines + f'{{"jsonrpc":"2.0","id":$ID,"result":{json.dumps(text("ok"))}}}\n'}


@pytest.mark.anyio
async def test_sdk_clients_of_both_eras_reach_a_stdio_server():
    async def agree(*_):
        return ElicitResult(action="accept", content={"agreed": True})

    async def converse(url, mode, steps):
        progress = []

        async def note(step, *_):
            progress.append(step)

        async with Client(url, mode=mode, elicitation_callback=agree) as client:
            result = await client.call_tool("count", {"to": steps}, progress_callback=note)
            assert (result.content[0].text, progress) == (f"counted to {steps}", list(range(1, steps + 1)))
            if mode == "legacy":
                assert (await client.call_tool("confirm")).content[0].text == "the user chose to accept"
            return (await client.call_tool("pid")).content[0].text

    with listening("proxy", "--", sys.executable, sdk_server.__file__) as proxy:
        modes = ["legacy", "2026-07-28", "2026-07-28", "auto"]
        legacy, *modern = await asyncio.gather(*(converse(proxy.url, mode, n) for n, mode in enumerate(modes, 2)))
    assert len(set(modern)) == 1 and legacy not in modern


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_drift_is_stopped_and_recorded(stub, era):
    with fronting(stub) as proxy, WebClient(proxy.url, era) as client:
        assert said(client.call("work")) == "ok"
        stub.set_tools([tool("work", "Now does something else.")])
        assert "contract changed" in said(client.call("work"))
    assert [row["outcome"] for row in report(stub.recording) if row["tool"]][:2] == ["ok", "blocked"]
    assert len(stub.calls()) == 1


def test_each_session_has_a_server_that_ends_with_it(stub):
    with fronting(stub) as proxy, WebClient(proxy.url) as first:
        first_pid = pid_of(stub)
        with WebClient(proxy.url) as second:
            second_pid = pid_of(stub)
            assert first.http.delete(proxy.url).status_code == 200
            assert first.post("ping").status_code == 404
            eventually(lambda: not is_running(first_pid))
            assert second.ask("ping")["result"] == {}
            stuck = ThreadPoolExecutor(1).submit(second.post, "tools/call", work(sleep=60))
            eventually(stub.calls)
            assert proxy.stop() == 0
            assert stuck.result(PATIENCE).status_code == 503
    assert not is_running(second_pid)


def test_a_failed_probe_leaves_no_server_behind_and_shares_the_recording(stub):
    with fronting(stub) as proxy:
        with WebClient(proxy.url, "modern") as prober:
            response = prober.post("server/discover", id="probe")
        assert (response.status_code, response.json()["id"]) == (404, "probe")
        probed = pid_of(stub)
        with WebClient(proxy.url) as client:
            client.call("work")
            assert not is_running(probed)
    assert [row["method"] for row in report(stub.recording) if row["method"]][-1] == "tools/call"


def test_a_server_that_dies_fails_its_calls_and_ends_its_session(stub):
    with fronting(stub) as proxy, WebClient(proxy.url) as legacy, WebClient(proxy.url, "modern") as modern:
        for client in (legacy, modern):
            assert "exited with status 3" in client.ask("tools/call", work(exit=3))["error"]["message"]
        assert legacy.post("ping").status_code == 404
        assert said(modern.call("work")) == "ok"


def test_messages_from_the_server_find_a_stream(stub):
    progress = {"method": "notifications/progress", "params": {"progressToken": "t", "progress": 1}}
    early = '{"jsonrpc":"2.0","id":$ID,"result":{}}\n{"jsonrpc":"2.0","id":"r","method":"roots/list"}\n'
    changed = {"method": "notifications/resources/list_changed"}
    with fronting(stub) as proxy, WebClient(proxy.url) as client:
        client.post("tools/call", work(raw=early))
        eventually(lambda: '"id":"r"' in stub.recording.read_text())
        stream = messages(client.listen())
        assert next(stream)["method"] == "roots/list"
        response = client.post("tools/call", work(**answering_after(progress, changed)) | {"_meta": progress["params"]})
        assert [message.get("method") for message in messages(response)] == [progress["method"], None]
        assert next(stream)["method"] == changed["method"]


def test_cancelling_reaches_the_server_in_either_era(stub):
    def cancellations():
        return [json.loads(line) for line in stub.received().splitlines() if b"cancelled" in line]

    log = json.dumps({"jsonrpc": "2.0", "method": "notifications/message", "params": {"level": "info", "data": "on"}})
    with fronting(stub) as proxy:
        with WebClient(proxy.url) as client:
            response = client.start("tools/call", work(raw=log + "\n"), id=70)
            client.notify("notifications/cancelled", requestId=70)
            assert list(messages(response)) == [json.loads(log)]
        assert eventually(cancellations)[0]["params"] == {"requestId": 70}
        with WebClient(proxy.url, "modern") as client:
            client.start("tools/call", work(raw=log + "\n")).close()
        eventually(lambda: len(cancellations()) == 2)
    call = json.loads([line for line in stub.received().splitlines() if b"tools/call" in line][-1])
    assert cancellations()[1]["params"] == {"requestId": call["id"]}


def test_bad_requests_get_their_status_and_a_pretty_body_is_one_line(stub):
    ping = {"jsonrpc": "2.0", "id": 5, "method": "ping"}
    with fronting(stub) as proxy:
        stranger = WebClient(proxy.url).http
        assert stranger.post(proxy.url, json=ping).status_code == 400
        assert stranger.post(proxy.url, content=b"{").status_code == 400
        assert stranger.post(proxy.url, json=ping, headers={"mcp-session-id": "gone"}).status_code == 404
        assert stranger.get(proxy.url).status_code == 405
        with WebClient(proxy.url) as client:
            pretty = json.dumps(ping, indent=2).replace("\n", "\r\n")
            assert client.http.post(proxy.url, content=pretty).json() == {"jsonrpc": "2.0", "id": 5, "result": {}}
    assert b"\r" not in stub.received()


def test_the_longest_idle_session_makes_room(stub):
    stub.proxy().close()
    with listening("serve", stub.recording) as mock, WebClient(mock.url) as used, WebClient(mock.url) as idle:
        used.post("ping")
        newcomer = WebClient(mock.url)
        assert {newcomer.post("initialize", HELLO).status_code for _ in range(MAX_SESSIONS - 1)} == {200}
        assert (used.post("ping").status_code, idle.post("ping").status_code) == (200, 404)


def test_a_missing_command_is_named():
    with listening("proxy", "--", "./no-such-server") as proxy:
        response = WebClient(proxy.url).post("initialize", HELLO)
    assert response.status_code == 502
    assert all("cannot start ./no-such-server: command not found" in words for words in (response.text, proxy.stderr))
