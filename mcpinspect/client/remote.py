"""A server at a URL, made to look like a process: frames in, frames out, a log and an exit status."""

import asyncio
import logging
import queue
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

import httpx2

from mcpinspect.client.streamable import Streamable
from mcpinspect.proxy import http
from mcpinspect.proxy.inquiry import Refused, requests_in
from mcpinspect.text.redaction import Redactor
from mcpinspect.text.safe import visible
from mcpinspect.wire import eras
from mcpinspect.wire.framing import MAX_FRAME, Framer
from mcpinspect.wire.message import Frame, Id, error_reply, frame_of
from mcpinspect.wire.target import Url

MAX_IN_FLIGHT = 512
MAX_UNREAD = 64
# How long a notification may keep later frames waiting, so that the server gets them in order.
ORDER_SECONDS = 5
UNREACHABLE = 2

_LOGIN_FAILED = "HTTP 401, and the login failed ({}). If the server takes a token, give it with --header"
_NO_CONNECTION = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError)


class Remote:
    """Runs its own event loop in a thread. The older HTTP+SSE transport and OAuth are tried when the server asks."""

    def __init__(self, target: Url, home: Path) -> None:
        self.is_logging_in = False
        self._target = target
        self._home = home
        self._shown_url = Redactor().url(target.address)
        self._framer = Framer(MAX_FRAME + 1)
        self._output: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._log: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._status = 0
        self._was_reached = False
        self._old_post: Callable[[Frame], Awaitable[None]] | None = None
        self._requests: dict[Id, tuple[asyncio.Task[None], bool]] = {}
        self._input: asyncio.Queue[Frame | None] = asyncio.Queue()
        self._room = threading.Semaphore(MAX_UNREAD)
        self._loop = asyncio.new_event_loop()
        self._main = self._loop.create_task(self._run())
        self._thread = threading.Thread(target=self._run_loop, daemon=True)
        self._thread.start()

    def read(self) -> bytes:
        return self._output.get()

    def read_log(self) -> bytes:
        return self._log.get()

    def write(self, data: bytes) -> None:
        for frame in self._framer.feed(data):
            self._put(frame)

    def close_input(self) -> None:
        for frame in [*self._framer.end(), None]:
            self._put(frame)

    def wait(self, seconds: float) -> int | None:
        self._thread.join(seconds)
        return None if self._thread.is_alive() else self._status

    def stop(self) -> int:
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._cancel)
        self._thread.join(0.5)
        return self._status

    def _put(self, frame: Frame | None) -> None:
        while not self._room.acquire(timeout=0.1) and self._thread.is_alive():
            pass
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._input.put_nowait, frame)

    def _run_loop(self) -> None:
        logging.getLogger("mcp").addHandler(logging.NullHandler())
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(asyncio.wait([self._main]))
        finally:
            if not self._main.cancelled() and (error := self._main.exception()):
                self._end(http.describe(error))
            self._output.put(b"")
            self._log.put(b"")

    async def _run(self) -> None:
        async with http.new_client() as self._client:
            self._streamable = Streamable(self._client, self._target, self._deliver)
            try:
                while frame := await self._input.get():
                    await self._dispatch(frame)
                    self._room.release()
                await asyncio.gather(*(task for task, _ in self._requests.values()), return_exceptions=True)
            finally:
                with suppress(Exception):
                    await asyncio.wait_for(self._streamable.end_session(), 0.4)

    async def _dispatch(self, frame: Frame) -> None:
        """Requests run side by side. A handshake or a notification finishes before what follows it."""
        if not frame.messages:
            return
        first = frame.messages[0]
        if first.method == eras.CANCELLED and (request := self._requests.get(eras.id_in(first.params, "requestId"))):
            task, is_modern = request
            task.cancel()
            if is_modern:
                return
        while len(self._requests) >= MAX_IN_FLIGHT:
            await asyncio.sleep(0.005)
        task = http.spawn(self._send(frame))
        if first.method == "initialize":
            await task
        elif requests_in(frame):
            self._requests[first.id] = task, eras.is_modern(first)
            task.add_done_callback(lambda _: self._requests.pop(first.id, None))
        else:
            await asyncio.wait([task], timeout=ORDER_SECONDS)
            if first.method == "notifications/initialized" and not self._old_post:
                http.spawn(self._listen())

    async def _listen(self) -> None:
        # Whatever is wrong with the login, the next request will report it.
        with suppress(Exception):
            await self._streamable.listen()

    async def _send(self, frame: Frame) -> None:
        try:
            await self._post_with_login(frame)
            self._was_reached = True
        except Exception as error:  # Whatever went wrong, the client is waiting for an answer.
            await self._fail(frame, error)

    async def _post_with_login(self, frame: Frame) -> None:
        may_log_in = not self._client.auth and "authorization" not in map(str.lower, self._target.headers)
        try:
            return await self._post(frame)
        except Refused as refusal:
            if refusal.status != 401 or not may_log_in:
                raise
        from mcpinspect.client.oauth import browser_login

        self._client.auth = self._client.auth or browser_login(self._target.address, self._home, self._on_login)
        return await self._post(frame)

    async def _post(self, frame: Frame) -> None:
        if self._old_post:
            return await self._old_post(frame)
        try:
            return await self._streamable.post(frame)
        except Refused as refusal:
            if not (frame.messages[0].method == "initialize" and refusal.suggests_old_transport):
                raise
            await self._open_old_transport(refusal)
        return await self._post(frame)

    async def _open_old_transport(self, refusal: Refused) -> None:
        """If the server does not speak that either, its first refusal is the one to report."""
        from mcpinspect.client.old_transport import OldTransport

        transport = OldTransport(self._deliver, self._end)
        opening = http.spawn(transport.open(self._target, self._client.auth))
        while not (await asyncio.wait([opening], timeout=http.CONNECT_SECONDS))[0] and self.is_logging_in:
            pass
        if not opening.done():
            opening.cancel()
            raise refusal
        if error := opening.exception():
            raise error if _is_about_login(error) else refusal
        self._old_post = transport.post

    async def _fail(self, frame: Frame, error: Exception) -> None:
        """Each request in the frame gets the server's own JSON-RPC error if it sent one, else ours."""
        refusal = error if isinstance(error, Refused) else None
        is_about_login = _is_about_login(error)
        reason = str(refusal or (_LOGIN_FAILED.format(error) if is_about_login else http.describe(error)))
        own = {"error": refusal.error} if refusal and isinstance(refusal.error.get("code"), int) else {}
        for id in requests_in(frame):
            text = f"mcpinspect: {self._shown_url}: {reason}"
            await self._deliver(frame_of(error_reply(id, http.TRANSPORT_ERROR, text) | own))
        if refusal and refusal.status == 404 and self._streamable.has_session:
            self._end(f"{reason}; the server has ended the session")
        elif not self._was_reached and (is_about_login or isinstance(error, _NO_CONNECTION)):
            self._end(reason)

    async def _deliver(self, frame: Frame) -> None:
        self.is_logging_in = False
        while self._output.qsize() > MAX_UNREAD:
            await asyncio.sleep(0.005)
        self._output.put(frame.data)

    def _on_login(self, address: str) -> None:
        self.is_logging_in = True
        self._say(f"{self._shown_url} needs a login. If no browser opens, visit {address}")

    def _end(self, reason: str) -> None:
        if not self._status:
            self._say(f"{'lost' if self._was_reached else 'cannot reach'} {self._shown_url}: {reason}")
        self._status = UNREACHABLE
        self._cancel()

    def _cancel(self) -> None:
        """Only once, so that the session's end is still sent."""
        if not self._main.cancelling():
            self._main.cancel()

    def _say(self, text: str) -> None:
        self._log.put(f"mcpinspect: {visible(text)}\n".encode())


def _is_about_login(error: BaseException) -> bool:
    if isinstance(error, Refused):
        return error.status in (401, 403)
    if isinstance(error, httpx2.TransportError):
        return False
    from mcp.client.oauth import OAuthError

    return isinstance(error, OAuthError)
