"""Real HTTP on loopback: a command that listens, an ASGI app in a thread, and a client that sends raw requests."""

import json
import re
import socket
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from itertools import count
from pathlib import Path

import httpx2
import uvicorn

from tests.support.rig import MCPINSPECT, PATIENCE, eventually

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
MODERN_META = {
    "io.modelcontextprotocol/protocolVersion": "2026-07-28",
    "io.modelcontextprotocol/clientCapabilities": {},
}


class Listening:
    """A process that prints the address that it listens on. Use it in a `with`."""

    def __init__(self, command, **options):
        with tempfile.NamedTemporaryFile(dir=".", suffix=".stderr", delete=False) as log:
            self._log = Path(log.name).absolute()
            self.process = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **options)

    @property
    def stderr(self):
        return self._log.read_text()

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()

    def __enter__(self):
        def address():
            assert self.process.poll() is None, self.stderr
            return re.search(r"listening on (http://\S+)\n", self.stderr)

        try:
            self.url = eventually(address)[1]
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_):
        self.stop()
        assert "Traceback" not in self.stderr, self.stderr


def listening(command, *words):
    return Listening([*MCPINSPECT, command, "--listen", "0", *map(str, words)])


@contextmanager
def serving(app):
    """The origin of an ASGI app."""
    sock = socket.create_server(("127.0.0.1", 0))
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=0, ws="none"))
    thread = threading.Thread(target=server.run, args=([sock],), daemon=True)
    thread.start()
    eventually(lambda: server.started)
    try:
        yield f"http://127.0.0.1:{sock.getsockname()[1]}"
    finally:
        server.should_exit = True
        thread.join(PATIENCE)


@contextmanager
def closed_port():
    """A URL that refuses connections: the port is ours, and nothing listens on it."""
    with socket.socket() as sock:
        sock.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{sock.getsockname()[1]}/mcp"


def messages(response):
    """The JSON-RPC messages of a response, as they arrive."""
    if "event-stream" not in response.headers.get("content-type", ""):
        yield json.loads(response.read())
        return
    for line in response.iter_lines():
        if line.startswith("data:") and line[5:].strip():
            yield json.loads(line[5:])


def said(result):
    return result["content"][0]["text"]


class WebClient:
    """A client of one era that has shaken hands, if its era does. Use it in a `with`."""

    def __init__(self, url, era="legacy", headers=None):
        self.url, self.is_modern = url, era == "modern"
        accept = {"accept": "application/json, text/event-stream"}
        self.http = httpx2.Client(headers=accept | (headers or {}), timeout=PATIENCE, trust_env=False)
        self.http.headers["mcp-protocol-version"] = "2026-07-28" if self.is_modern else "2025-11-25"
        self._ids = count(1)

    def __enter__(self):
        if not self.is_modern:
            response = self.post("initialize", HELLO)
            self.hello = list(messages(response))[-1]["result"]
            self.http.headers.update({k: v for k, v in response.headers.items() if k == "mcp-session-id"})
            assert self.notify("notifications/initialized").status_code == 202
        return self

    def __exit__(self, *_):
        self.http.close()

    def start(self, method, params=None, id=None, headers=None):
        """The response, with its body unread."""
        params, headers = dict(params or {}), headers or {}
        if self.is_modern:
            params["_meta"] = MODERN_META | params.get("_meta", {})
            headers = {"mcp-method": method} | ({"mcp-name": params["name"]} if "name" in params else {}) | headers
        body = {"jsonrpc": "2.0", "id": id or next(self._ids), "method": method, "params": params}
        return self.http.send(self.http.build_request("POST", self.url, json=body, headers=headers), stream=True)

    def post(self, method, params=None, **options):
        response = self.start(method, params, **options)
        response.read()
        return response

    def notify(self, method, **params):
        return self.http.post(self.url, json={"jsonrpc": "2.0", "method": method, "params": params})

    def ask(self, method, params=None, **options):
        return list(messages(self.post(method, params, **options)))[-1]

    def call(self, name, /, **arguments):
        return self.ask("tools/call", {"name": name, "arguments": arguments})["result"]

    def tools(self):
        return self.ask("tools/list")["result"]["tools"]

    def listen(self, **headers):
        """The stream that carries announcements."""
        if self.is_modern:
            return self.start("subscriptions/listen", {"notifications": {"toolsListChanged": True}})
        return self.http.send(self.http.build_request("GET", self.url, headers=headers), stream=True)
