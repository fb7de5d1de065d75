"""An HTTP server in a thread, for the responses that no SDK would send. It speaks both eras."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count

from tests.support.rig import PATIENCE, text


class Visit(BaseHTTPRequestHandler):
    """One request: `message` is its JSON body, and `rpc` its JSON-RPC method or else its HTTP method."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
        is_json = self.body and "json" in self.headers.get("content-type", "")
        self.message = json.loads(self.body) if is_json else {}
        self.rpc = "batch" if isinstance(self.message, list) else self.message.get("method", self.command)
        stub = self.server
        stub.visits.append(Seen(self))
        with suppress(ConnectionError):
            (stub.on.get(self.path.partition("?")[0]) or stub.on.get(self.rpc) or stub.usual)(self)

    do_GET = do_DELETE = do_POST

    def log_message(self, *_):
        pass

    def respond(self, status, body=b"", headers=None):
        is_json = not isinstance(body, bytes)
        data = json.dumps(body).encode() if is_json else body
        kind = {"content-type": "application/json"} if is_json else {}
        self._head(status, kind | (headers or {}) | {"content-length": len(data)})
        self.wfile.write(data)

    def stream(self, *chunks, headers=None):
        """Begins an event stream, which `write` continues and `end` ends."""
        self._head(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"} | (headers or {}))
        for chunk in chunks:
            self.write(chunk)

    def write(self, chunk):
        data = chunk if isinstance(chunk, bytes) else b"data: %b\n\n" % json.dumps(chunk).encode()
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def end(self):
        self.write(b"")

    def cut(self):
        self.close_connection = True

    def wait_for_hangup(self):
        self.connection.settimeout(PATIENCE)
        with suppress(ConnectionError):
            self.rfile.read(1)
        self.server.hangups.append(self.rpc)
        self.cut()

    def reply(self, result):
        return {"jsonrpc": "2.0", "id": self.message["id"], "result": result}

    def answer(self, result, headers=None):
        if self.server.streams:
            self.stream(self.reply(result), headers=headers)
            self.end()
        else:
            self.respond(200, self.reply(result), headers)

    def _head(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()


class Seen:
    def __init__(self, visit):
        self.rpc, self.path, self.headers = visit.rpc, visit.path, visit.headers
        self.body, self.message, self.port = visit.body, visit.message, visit.client_address[1]


class WebStub(ThreadingHTTPServer):
    """`on` maps a path or a method to a function of the Visit, which replaces the usual answer. Use it in a `with`."""

    request_queue_size = 256

    def __init__(self, tools, streams=False, sessions=True):
        super().__init__(("127.0.0.1", 0), Visit)
        self.tools, self.streams, self.sessions = tools, streams, sessions
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/mcp"
        self.on, self.visits, self.hangups = {}, [], []
        self._numbers = count(1)

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def handle_error(self, *_):
        """Peers hang up on purpose."""

    def seen(self, rpc):
        return [visit for visit in self.visits if visit.rpc == rpc]

    def usual(self, visit):
        if visit.rpc == "initialize":
            hello = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {"listChanged": True}}}
            session = {"mcp-session-id": f"s{next(self._numbers)}"} if self.sessions else {}
            visit.answer(hello | {"serverInfo": {"name": "stub", "version": "1"}}, session)
        elif visit.rpc == "tools/list":
            visit.answer({"tools": self.tools})
        elif visit.rpc == "tools/call":
            visit.answer(text("ok"))
        elif visit.rpc == "GET":
            visit.stream()
            visit.wait_for_hangup()
        elif "id" in visit.message and "method" in visit.message:
            error = {"code": -32601, "message": "Method not found"}
            visit.respond(404, {"jsonrpc": "2.0", "id": visit.message["id"], "error": error})
        else:
            visit.respond(200 if visit.rpc == "DELETE" else 202, b"Accepted")
