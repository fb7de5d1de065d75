"""One peer that speaks in lines, and which open HTTP response each of its messages belongs on."""

import asyncio
import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

from msgspec import UNSET
from msgspec.structs import replace

from mcpinspect.proxy import http
from mcpinspect.proxy.inquiry import requests_in
from mcpinspect.proxy.listener import JSON, STREAM, Response
from mcpinspect.wire import eras
from mcpinspect.wire.framing import Framer
from mcpinspect.wire.jsontext import as_object, dumps
from mcpinspect.wire.message import Frame, Id, Message, error_reply, frame_of, matching_id, notification

# The name of the one session that all modern requests share.
MODERN = ""
MAX_BACKLOG = 100
_MODERN_STATUS = {-32601: 404, **dict.fromkeys((-32700, -32600, -32602, -32020, -32021, -32022), 400)}


class Peer(Protocol):
    def from_client(self, chunk: bytes) -> None: ...
    def run(self) -> int: ...
    def stop(self) -> None: ...


# Takes the function that the peer delivers its bytes to.
OpenPeer = Callable[[Callable[[bytes], object]], Peer]


@dataclass
class _Asker:
    """A request as its client sent it."""

    response: Response
    request: Message

    @property
    def token(self) -> Id:
        return eras.id_in(eras.meta(self.request), "progressToken")


class Switchboard:
    def __init__(self, name: str, open_peer: OpenPeer) -> None:
        self.is_stopped = False
        self.ended = asyncio.Event()
        self._is_modern = name == MODERN
        self._headers = [] if self._is_modern else [(http.SESSION.encode(), name.encode())]
        self._askers: dict[Id, _Asker] = {}
        self._listener: Response | None = None
        self._backlog: deque[bytes] = deque(maxlen=MAX_BACKLOG)
        self._has_served = False
        self._loop = asyncio.get_running_loop()
        self._framer = Framer()
        self._sender = ThreadPoolExecutor(1)
        self._peer = open_peer(self._deliver)
        threading.Thread(target=lambda: self._on_loop(self._end, self._peer.run()), daemon=True).start()

    @property
    def is_busy(self) -> bool:
        return bool(self._askers)

    @property
    def is_listened_to(self) -> bool:
        return bool(self._listener and not self._listener.is_ended)

    async def post(self, frame: Frame, response: Response) -> None:
        requests, data = requests_in(frame), frame.data
        for id, request in requests.items():
            if self._is_modern:
                # Clients share no ids, so each request gets one of ours, which is also its progress token.
                id = f"http-{os.urandom(6).hex()}"
                data = dumps(replace(_with_meta(request, "progressToken", id), id=id).to_json()) + b"\n"
            elif id in self._askers:
                response.refuse(400, "a request with this id is still open", id)
                return
            self._askers[id] = _Asker(response, request)
        for notice in (message for message in frame.messages if message.method == eras.CANCELLED):
            asker = self._askers.pop(eras.id_in(notice.params, "requestId"), None)
            if asker and not self._is_awaited(asker.response):
                asker.response.end()
        await self._loop.run_in_executor(self._sender, self._peer.from_client, data)
        if not requests:
            response.whole(202, [])

    def listen(self, response: Response) -> None:
        """A new stream replaces the old, and gets what had nowhere to go."""
        if self._listener:
            self._listener.end()
        self._listener = response
        response.start(200, STREAM + self._headers)
        while self._backlog:
            response.event(self._backlog.popleft())

    def hang_up(self, response: Response) -> None:
        """Only in the modern era does a closed response cancel its request."""
        for id in [id for id, asker in self._askers.items() if asker.response is response]:
            del self._askers[id]
            if self._is_modern:
                notice = frame_of(notification(eras.CANCELLED, {"requestId": id}))
                self._sender.submit(self._peer.from_client, notice.data)

    def stop(self) -> None:
        self.is_stopped = True
        self._peer.stop()

    def _on_loop(self, function: Callable[..., None], *arguments: Any) -> None:
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(function, *arguments)

    def _deliver(self, data: bytes) -> None:
        for frame in self._framer.feed(data):
            self._on_loop(self._receive, frame)

    def _end(self, status: int) -> None:
        self.is_stopped = True
        for id in list(self._askers):
            self._receive(frame_of(error_reply(id, http.TRANSPORT_ERROR, f"the server exited with status {status}")))
        if self._listener:
            self._listener.end()
        self.ended.set()

    def _receive(self, frame: Frame) -> None:
        for message in frame.messages:
            data = frame.data.strip() if frame.plain else dumps(message.to_json())
            if not message.method:
                self._answer(message, data)
            elif self._is_modern:
                self._tell_modern(message, data)
            else:
                self._tell_legacy(message, data)

    def _answer(self, reply: Message, data: bytes) -> None:
        if not (asker := self._askers.pop(matching_id(reply.id, self._askers), None)):
            return
        response, is_last = asker.response, not self._is_awaited(asker.response)
        data = dumps(_readdressed(reply, asker.request.id)) if self._is_modern else data
        code = eras.id_in(as_object(reply.error), "code")
        if response.is_started or not is_last:
            response.event(data, self._headers)
        if is_last:
            status = _MODERN_STATUS.get(code, 200) if self._is_modern and isinstance(code, int) else 200
            response.whole(status, JSON + self._headers, data)
        self._has_served |= bool(reply.result)
        if asker.request.method in eras.HANDSHAKES and not (self._has_served or self._askers):
            # The client will try the other era, which gets another peer.
            self.stop()

    def _tell_modern(self, message: Message, data: bytes) -> None:
        """A message that names no request is passed on only while there is no doubt whose it is."""
        calls = [asker for asker in self._askers.values() if asker.request.method != "subscriptions/listen"]
        subscription, token = eras.id_in(eras.meta(message), eras.SUBSCRIPTION), _token(message)
        if asker := self._askers.get(subscription):
            asker.response.event(dumps(_with_meta(message, eras.SUBSCRIPTION, asker.request.id).to_json()))
        elif asker := self._askers.get(token):
            asker.response.event(dumps(notification(eras.PROGRESS, message.params | {"progressToken": asker.token})))
        elif len(calls) == 1 and message.method == "notifications/message":
            calls[0].response.event(data)

    def _tell_legacy(self, message: Message, data: bytes) -> None:
        """Lines do not say which request they belong to, so all but progress goes with the latest that is open."""
        token = _token(message)
        askers = [asker for asker in self._askers.values() if token in (UNSET, asker.token)]
        is_general = str(message.method).endswith(("/list_changed", "/updated"))
        if self._listener and self.is_listened_to and (is_general or not askers):
            self._listener.event(data)
        elif askers:
            askers[-1].response.event(data, self._headers)
        else:
            self._backlog.append(data)

    def _is_awaited(self, response: Response) -> bool:
        return any(asker.response is response for asker in self._askers.values())


def _readdressed(reply: Message, id: Id) -> dict[str, Any]:
    """The result keeps its bytes."""
    return {"jsonrpc": "2.0", "id": id} | ({"result": reply.result} if reply.result else {"error": reply.error})


def _token(message: Message) -> Id:
    return eras.id_in(message.params, "progressToken")


def _with_meta(message: Message, key: str, value: Id) -> Message:
    meta = eras.meta(message)
    return replace(message, params=message.params | {"_meta": meta | {key: value}}) if key in meta else message
