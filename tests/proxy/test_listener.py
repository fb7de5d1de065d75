import gzip
import signal
import socket

import httpx2
import pytest

from mcpinspect.wire.framing import MAX_FRAME
from tests.support.rig import run, tool
from tests.support.web import WebClient, listening
from tests.support.web_stub import WebStub


@pytest.fixture
def stub():
    with WebStub([tool("search")]) as stub:
        yield stub


def test_only_local_hosts_and_origins_get_through(stub):
    foreign = [
        {"host": "shop.example"},
        {"host": "localhost.shop.example"},
        {"host": "127.0.0.1.shop.example:80"},
        {"origin": "https://shop.example"},
        {"origin": "http://localhost.shop.example"},
        {"origin": "null"},
    ]
    local = [{"host": "LOCALHOST:9"}, {"host": "[::1]:9"}, {"origin": "http://localhost:6274"}]
    with listening("proxy", stub.url) as proxy, WebClient(proxy.url, "modern") as client:
        assert {client.post("tools/list", headers=headers).status_code for headers in foreign} == {403}
        assert not stub.visits
        assert {client.post("tools/list", headers=headers).status_code for headers in local} == {200}
    assert proxy.url.startswith("http://127.0.0.1:")
    assert {f"http://{visit.headers['host']}" for visit in stub.visits} == {stub.origin}


def test_requests_that_cannot_be_checked_are_refused_with_the_reason(stub):
    with listening("proxy", stub.url) as proxy, httpx2.Client(trust_env=False, timeout=60) as http:
        packed = http.post(proxy.url, content=gzip.compress(b"{}"), headers={"content-encoding": "gzip"})
        huge = http.post(proxy.url, content=(b" " * (1 << 20) for _ in range((MAX_FRAME >> 20) + 1)))
        login = http.get(proxy.url.replace("/mcp", "/.well-known/oauth-protected-resource"))
    assert (packed.status_code, huge.status_code, login.status_code) == (415, 413, 404)
    assert "compressed" in packed.text
    assert f"{MAX_FRAME >> 20} MiB" in huge.text
    assert "--header" in login.text
    assert not stub.visits


def test_a_port_in_use_is_named(stub):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = run("proxy", "--listen", port, stub.url)
    assert done.returncode == 2
    assert f"cannot listen on 127.0.0.1:{port}: Address already in use" in done.stderr


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_ends_open_streams_and_exits_cleanly(stub, tmp_path, number):
    with listening("proxy", "--record", "r.jsonl", stub.url) as proxy, WebClient(proxy.url) as client:
        stream = client.listen()
        proxy.process.send_signal(number)
        assert stream.read() == b""
        assert proxy.process.wait(30) == 0
    assert proxy.stderr == f"mcpinspect: listening on {proxy.url}\n"
    assert '"closed"' in (tmp_path / "r.jsonl").read_text().splitlines()[-1]


def test_a_signal_just_after_the_start_is_not_lost(stub):
    with listening("proxy", stub.url) as proxy:
        assert proxy.stop() == 0
