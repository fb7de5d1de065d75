"""Serves HTTP on loopback, to local clients only."""

import asyncio
import re
import signal
import socket
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager

import uvicorn
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from mcpinspect.errors import Problem
from mcpinspect.proxy import http
from mcpinspect.wire import eras
from mcpinspect.wire.jsontext import dumps
from mcpinspect.wire.message import Id, error_reply
from mcpinspect.wire.sse import message_event

RawHeaders = list[tuple[bytes, bytes]]
JSON = [(b"content-type", b"application/json")]
STREAM = [(b"content-type", b"text/event-stream"), (b"cache-control", b"no-cache")]
NO_LOGIN = "a client cannot log in through --listen; use --header, or `proxy URL`, which logs in itself"

_LOCAL = r"(?i:localhost|127\.0\.0\.1|\[::1\])(?::\d+)?"


class Response:
    """An HTTP response that any task may add to without waiting. Whatever comes after its end is dropped."""

    def __init__(self) -> None:
        self.is_started = False
        self.is_ended = False
        self.was_abandoned = False
        self._parts: asyncio.Queue[dict[str, object] | None] = asyncio.Queue()

    def start(self, status: int, headers: RawHeaders) -> None:
        if not self.is_started:
            self.is_started = True
            self._parts.put_nowait({"type": "http.response.start", "status": status, "headers": headers})

    def write(self, data: bytes) -> None:
        if not self.is_ended:
            self._parts.put_nowait({"type": "http.response.body", "body": data, "more_body": True})

    def event(self, data: bytes, headers: RawHeaders | None = None) -> None:
        self.start(200, STREAM + (headers or []))
        self.write(message_event(data.strip()))

    def whole(self, status: int, headers: RawHeaders, body: bytes = b"") -> None:
        if not self.is_started:
            length = [] if status in (204, 304) else [(b"content-length", b"%d" % len(body))]
            self.start(status, [*headers, *length])
            self.write(body)
        self.end()

    def refuse(self, status: int, reason: str, id: Id = None) -> None:
        self.whole(status, JSON, dumps(error_reply(id, eras.REFUSED, f"mcpinspect: {reason}")))

    def end(self) -> None:
        if not self.is_ended:
            self.start(200, STREAM)
            self.is_ended = True
            self._parts.put_nowait(None)

    async def drained(self) -> None:
        """Waits for a slow client. Whoever waits must be cancelled if the client leaves."""
        await self._parts.join()

    async def send_to(self, receive: Receive, send: Send) -> None:
        """Returns at the response's end, or when the client leaves."""

        async def end_on_disconnect() -> None:
            while (await receive())["type"] != "http.disconnect":
                pass
            self.was_abandoned = not self.is_ended
            self.end()

        watcher = asyncio.create_task(end_on_disconnect())
        try:
            while part := await self._parts.get():
                await send(part)
                self._parts.task_done()
            await send({"type": "http.response.body"})
        finally:
            self.is_ended = True
            self._parts.task_done()
            watcher.cancel()


# Starts on a request and its body, and returns what to do once the response is over.
Handler = Callable[[Request, bytes, Response], Awaitable[Callable[[], object] | None]]


def listen(service: AbstractAsyncContextManager[Handler], port: int, say: Callable[[str], None]) -> int:
    """Runs until a signal ends it."""
    try:
        sock = socket.create_server(("127.0.0.1", port), backlog=1024)
    except OSError as error:
        raise Problem(f"cannot listen on 127.0.0.1:{port}: {(error.strerror or '').partition(' (')[0]}") from None
    sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    async def serve() -> None:
        async with service as handle:
            server = _Server(handle)
            # uvicorn raises the signal again once it has stopped, which would otherwise skip our own clean-up.
            for name in {"SIGTERM", "SIGINT", "SIGHUP"} & signal.Signals.__members__.keys():
                signal.signal(signal.Signals[name], lambda *_: setattr(server, "should_exit", True))
            say(f"listening on http://127.0.0.1:{sock.getsockname()[1]}/mcp")
            await server.serve([sock])

    asyncio.run(serve())
    return 0


class _Server(uvicorn.Server):
    def __init__(self, handle: Handler) -> None:
        config = uvicorn.Config(
            self._respond,
            interface="asgi3",
            lifespan="off",
            ws="none",
            log_level="error",
            server_header=False,
            date_header=False,
            proxy_headers=False,
            timeout_keep_alive=75,
            timeout_graceful_shutdown=1,
        )
        super().__init__(config)
        self._handle = handle
        self._responses: set[Response] = set()

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """uvicorn waits for open responses, and streams do not end by themselves."""
        for response in self._responses:
            response.refuse(503, "stopped")
        await super().shutdown(sockets)

    async def _respond(self, scope: Scope, receive: Receive, send: Send) -> None:
        response, afterwards = Response(), None
        self._responses.add(response)
        try:
            afterwards = await _begin(self._handle, Request(scope, receive), response)
            await response.send_to(receive, send)
        finally:
            self._responses.discard(response)
            if afterwards:
                afterwards()


async def _begin(handle: Handler, request: Request, response: Response) -> Callable[[], object] | None:
    """A web page can reach loopback too, by a name that it controls or from its own origin."""
    if not re.fullmatch(_LOCAL, request.headers.get("host", "")):
        response.refuse(403, "the Host header is not this machine")
    elif not re.fullmatch(f"https?://{_LOCAL}", request.headers.get("origin", "http://localhost")):
        response.refuse(403, "the Origin header is not this machine")
    elif request.scope["path"].startswith("/.well-known/"):
        response.refuse(404, NO_LOGIN)
    elif request.headers.get("content-encoding", "identity").lower() != "identity":
        response.refuse(415, "a compressed request cannot be checked")
    else:
        try:
            body = await http.read_limited(request.stream())
        except ValueError as error:
            response.refuse(413, str(error))
        except ClientDisconnect:
            response.end()
        else:
            return await handle(request, body, response)
    return None
