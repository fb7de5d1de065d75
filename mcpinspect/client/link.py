"""The SDK client's transport: the same relay and gate that the proxy runs, inside this process."""

import asyncio
import math
import threading
from collections import deque
from collections.abc import AsyncIterator, Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from typing import Any, Self

import anyio
from mcp.shared.message import SessionMessage
from mcp_types import METHOD_NOT_FOUND, jsonrpc_message_adapter
from msgspec import UNSET

from mcpinspect.proxy.desk import Setup
from mcpinspect.proxy.process import Process
from mcpinspect.proxy.relay import Relay, Upstream
from mcpinspect.wire.framing import Framer
from mcpinspect.wire.jsontext import as_object, dumps
from mcpinspect.wire.message import Id, Message, error_reply, matching_id, reply


class Receipt:
    """The id of a task's latest request, and the reply as it was sent, which the SDK would trim or refuse."""

    id: Id = UNSET
    reply: Message | None = None


receipt: ContextVar[Receipt | None] = ContextVar("receipt", default=None)


class Link:
    """With `probe_seconds`, the SDK is told that its first `server/discover` failed, that long after it was read."""

    def __init__(self, setup: Setup, upstream: Upstream, say: Callable[[str], None]) -> None:
        self.upstream = upstream
        self.probe_seconds: float | None = None
        self.last_log_lines: deque[str] = deque(maxlen=12)
        self._say = say
        self._loop = asyncio.get_running_loop()
        self._framer = Framer()
        self._waiting: dict[Id, Receipt] = {}
        self._incoming, self._for_sdk = anyio.create_memory_object_stream[SessionMessage | Exception](math.inf)
        self._sender = ThreadPoolExecutor(1)
        self.relay = Relay(setup, upstream, self._deliver, self._log)
        self.status: Future[int] = Future()
        threading.Thread(target=self._run, daemon=True).start()

    @asynccontextmanager
    async def streams(self) -> AsyncIterator[tuple[Any, Any]]:
        yield self._for_sdk, self

    async def close(self) -> int:
        """Ends the server, and returns its exit status."""
        self._sender.submit(self.relay.from_client, b"")
        self._sender.shutdown(wait=False)
        ended = asyncio.wrap_future(self.status)
        await asyncio.wait([ended], timeout=1)
        self.relay.stop()
        return await ended

    async def send(self, item: SessionMessage) -> None:
        value = item.message.model_dump(by_alias=True, mode="json", exclude_unset=True)
        if "method" in value and "id" in value:
            self._waiting[value["id"]] = current = receipt.get() or Receipt()
            current.id, current.reply = value["id"], None
            if self.probe_seconds and value["method"] == "server/discover":
                silence = Message(value["id"], error={"code": METHOD_NOT_FOUND, "message": "no answer"})
                self._loop.call_later(0.05, self._give_up_once_read, silence, self.probe_seconds)
                self.probe_seconds = None
        with suppress(RuntimeError):
            self._sender.submit(self.relay.from_client, dumps(value) + b"\n")

    async def aclose(self) -> None:
        """The SDK closes its streams; the link outlives them, to report how the server ended."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        pass

    def _give_up_once_read(self, silence: Message, seconds: float) -> None:
        """The time that a launcher takes to fetch and start the server does not count."""
        if isinstance(self.upstream, Process) and self.upstream.has_unread_input:
            self._loop.call_later(0.05, self._give_up_once_read, silence, seconds)
        else:
            self._loop.call_later(seconds, self._receive, silence)

    def _run(self) -> None:
        self.status.set_result(self.relay.run())
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._incoming.close)

    def _deliver(self, data: bytes) -> None:
        for frame in self._framer.feed(data):
            for message in frame.messages:
                with suppress(RuntimeError):
                    self._loop.call_soon_threadsafe(self._receive, message)

    def _receive(self, message: Message) -> None:
        value = message.to_json() | {"jsonrpc": "2.0"} if message.method and not message.result else None
        if not value and (id := matching_id(message.id, self._waiting)) is not UNSET:
            self._waiting.pop(id).reply = message
            result, error = message.result_object(), as_object(message.error)
            code = error["code"] if isinstance(error.get("code"), int) else 0
            if "tools" in result:
                # One malformed tool would make the SDK refuse the list. Callers read it from the receipt.
                result["tools"] = []
            value = reply(id, result) if message.result else error_reply(id, code, str(error.get("message")))
            if "error" in value and "data" in error:
                value["error"]["data"] = error["data"]
        with suppress(ValueError, anyio.BrokenResourceError, anyio.ClosedResourceError):
            self._incoming.send_nowait(SessionMessage(jsonrpc_message_adapter.validate_python(value, by_name=False)))

    def _log(self, data: bytes) -> None:
        for line in data[-(1 << 14) :].decode("utf-8", "replace").splitlines():
            if line.startswith("mcpinspect: "):
                self._say(line.removeprefix("mcpinspect: "))
            elif line.strip():
                self.last_log_lines.append(line)
