"""A server at a URL, made to look like a process: frames in, frames out, a log and an exit status."""

import asyncio
import logging
import queue
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path

from msgspec import UNSET

from mcpinspect.client.streamable import Refused, Streamable, failure_replies
from mcpinspect.client.target import Url
from mcpinspect.proxy import http
from mcpinspect.text.redaction import Redactor
from mcpinspect.text.safe import visible
from mcpinspect.wire import eras
from mcpinspect.wire.framing import MAX_FRAME, Framer
from mcpinspect.wire.message import Frame, Id, parse

MAX_IN_FLIGHT = 512
MAX_UNREAD = 64
UNREACHABLE = 2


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
        self._send_over_sse: Callable[[Frame], Awaitable[None]] | None = None
        self._requests: dict[Id, tuple[asyncio.Task[None], bool]] = {}
        self._input: asyncio.Queue[Frame | None] = asyncio.Queue(MAX_UNREAD)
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
        self._cancel()
        self._thread.join(0.5)
        return self._status

    def _cancel(self) -> None:
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._main.cancel)

    def _put(self, frame: Frame | None) -> None:
        if not self._main.done():
            with suppress(CancelledError, RuntimeError):
                asyncio.run_coroutine_threadsafe(self._input.put(frame), self._loop).result()

    def _run_loop(self) -> None:
        logging.getLogger("mcp").addHandler(logging.NullHandler())
        try:
            with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
                runner.run(asyncio.wait([self._main]))
        finally:
            self._output.put(b"")
            self._log.put(b"")

    async def _run(self) -> None:
        async with http.new_client() as self._client:
            self._streamable = Streamable(self._client, self._target, self._deliver)
            try:
                while frame := await self._input.get():
                    await self._dispatch(frame)
                await asyncio.gather(*(task for task, _ in self._requests.values()), return_exceptions=True)
            finally:
                with suppress(Exception):
                    await asyncio.wait_for(self._streamable.end_session(), 0.4)

    async def _dispatch(self, frame: Frame) -> None:
        """Requests run side by side. The first, handshakes and notifications finish before what follows them."""
        if not frame.messages:
            return
        first = frame.messages[0]
        if first.method == eras.CANCELLED and (request := self._requests.get(eras.id_in(first.params, "requestId"))):
            task, is_modern = request
            task.cancel()
            if is_modern:
                return
        if first.id is UNSET or first.method in (None, "initialize") or self._send_over_sse:
            await self._send(frame)
            if first.method == "notifications/initialized" and not self._send_over_sse:
                http.spawn(self._streamable.listen())
            return
        while len(self._requests) >= MAX_IN_FLIGHT:
            await asyncio.sleep(0.005)
        task = http.spawn(self._send(frame))
        self._requests[first.id] = task, eras.is_modern(first)
        task.add_done_callback(lambda _: self._requests.pop(first.id, None))

    async def _send(self, frame: Frame) -> None:
        try:
            await self._post(frame)
            self._was_reached = True
        except Exception as error:  # Whatever went wrong, the client is waiting for an answer.
            text = f"{self._shown_url}: {str(error) if isinstance(error, Refused) else http.describe(error)}"
            for reply in failure_replies(frame, error, f"mcpinspect: {text}"):
                await self._deliver(reply)
            status = error.status if isinstance(error, Refused) else None
            if status == 404 and http.SESSION in self._streamable.session:
                self._end(f"{text}; the server has ended the session")
            elif not self._was_reached and status in (None, 401, 403):
                self._end(f"cannot reach {text}")
        finally:
            self.is_logging_in = False

    async def _post(self, frame: Frame) -> None:
        if self._send_over_sse:
            return await self._send_over_sse(frame)
        had_auth = self._client.auth or any(name.lower() == "authorization" for name in self._target.headers)
        try:
            return await self._streamable.post(frame)
        except Refused as refusal:
            if refusal.status == 401 and not had_auth:
                from mcpinspect.client.oauth import browser_login

                self._client.auth = self._client.auth or browser_login(self._target.address, self._home, self._on_login)
            else:
                is_unknown_here = refusal.status in (400, 404, 405) and not refusal.error
                if not (is_unknown_here and frame.messages[0].method == "initialize" and await self._open_sse()):
                    raise
        return await self._post(frame)

    async def _open_sse(self) -> bool:
        from mcp.client.sse import sse_client
        from mcp.shared.message import SessionMessage
        from mcp_types import jsonrpc_message_adapter

        connection = sse_client(
            self._target.address,
            self._target.headers,
            sse_read_timeout=365 * 86400,
            auth=self._client.auth,
            max_sse_event_size=MAX_FRAME,
        )
        ready: asyncio.Future[bool] = self._loop.create_future()

        async def receive() -> None:
            with suppress(Exception):
                async with connection as (incoming, outgoing):
                    self._send_over_sse = lambda frame: outgoing.send(
                        SessionMessage(jsonrpc_message_adapter.validate_json(frame.data, by_name=False))
                    )
                    ready.set_result(True)
                    async for item in incoming:
                        if not isinstance(item, Exception):
                            text = item.message.model_dump_json(by_alias=True, exclude_unset=True)
                            await self._deliver(parse(text.encode() + b"\n"))
            if ready.done():
                self._end(f"{self._shown_url} closed its stream")
            else:
                ready.set_result(False)

        http.spawn(receive())
        await asyncio.wait([ready], timeout=http.CONNECT_SECONDS)
        return ready.done() and ready.result()

    async def _deliver(self, frame: Frame) -> None:
        while self._output.qsize() > MAX_UNREAD:
            await asyncio.sleep(0.005)
        self._output.put(frame.data)

    def _on_login(self, address: str) -> None:
        self.is_logging_in = True
        self._say(f"{self._shown_url} needs a login. If no browser opens, visit {address}")

    def _end(self, reason: str) -> None:
        self._say(reason)
        self._status = UNREACHABLE
        self._cancel()

    def _say(self, text: str) -> None:
        self._log.put(f"mcpinspect: {visible(text)}\n".encode())
