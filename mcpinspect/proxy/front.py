"""Streamable HTTP in front of anything that speaks in lines: a relayed command, or the mock.

Each handshake-era session gets a peer of its own. Modern requests share one, and their ids are kept apart.
"""

import asyncio
import os
import sys
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple, Protocol

from msgspec import UNSET
from starlette.requests import Request

from mcpinspect.client.target import Command
from mcpinspect.errors import Problem
from mcpinspect.proxy import http
from mcpinspect.proxy.desk import Setup
from mcpinspect.proxy.listener import JSON, STREAM, Handler, Response, listen
from mcpinspect.proxy.process import Process
from mcpinspect.proxy.relay import Relay
from mcpinspect.wire import eras
from mcpinspect.wire.framing import Framer
from mcpinspect.wire.jsontext import as_object, dumps
from mcpinspect.wire.message import Id, Message, error_reply, matching_id, notification, parse

MAX_SESSIONS = 64
MODERN = ""
_MODERN_STATUS = {-32601: 404, **dict.fromkeys((-32700, -32600, -32602, -32020, -32021, -32022), 400)}


class Peer(Protocol):
    def from_client(self, chunk: bytes) -> None: ...
    def run(self) -> int: ...
    def stop(self) -> None: ...


OpenPeer = Callable[[Callable[[bytes], object]], Peer]


class _Asker(NamedTuple):
    response: Response
    id: Id
    token: Id


class _Session:
    def __init__(self, name: str, open_peer: OpenPeer) -> None:
        self.name = name
        self.listener: Response | None = None
        self.askers: dict[Id, _Asker] = {}
        self._headers = [(http.SESSION.encode(), name.encode())] if name else []
        self._loop = asyncio.get_running_loop()
        self._framer = Framer()
        self._sender = ThreadPoolExecutor(1)
        self.peer = open_peer(self._deliver)
        self.thread = threading.Thread(target=self._run, daemon=True)
        self.thread.start()

    async def post(self, body: bytes, messages: list[Message], response: Response) -> None:
        requests = [message for message in messages if message.method and message.id is not UNSET]
        for request in requests:
            id = f"http-{os.urandom(6).hex()}" if self.name == MODERN else request.id
            self.askers[id] = _Asker(response, request.id, eras.id_in(eras.meta(request), "progressToken"))
            if self.name == MODERN:
                body = dumps(_with_meta(request, "progressToken", id) | {"id": id})
        await self._loop.run_in_executor(self._sender, self.peer.from_client, body.replace(b"\n", b" ") + b"\n")
        if not requests:
            response.whole(202, [])

    def close(self, response: Response) -> None:
        for id in [id for id, asker in self.askers.items() if asker.response is response]:
            del self.askers[id]
            if self.name == MODERN:
                self._sender.submit(
                    self.peer.from_client, dumps(notification(eras.CANCELLED, {"requestId": id})) + b"\n"
                )

    def _run(self) -> None:
        status = self.peer.run()
        with suppress(RuntimeError):
            self._loop.call_soon_threadsafe(self._end, status)

    def _end(self, status: int) -> None:
        for id in list(self.askers):
            self._receive(
                parse(dumps(error_reply(id, -32000, f"the server exited with status {status}"))).messages[0], None
            )
        if self.listener:
            self.listener.end()

    def _deliver(self, data: bytes) -> None:
        for frame in self._framer.feed(data):
            for message in frame.messages:
                self._loop.call_soon_threadsafe(self._receive, message, frame.data if frame.plain else None)

    def _receive(self, message: Message, data: bytes | None) -> None:
        if message.method is None:
            if asker := self.askers.pop(matching_id(message.id, self.askers), None):
                data = data if data and asker.id == message.id else dumps(message.to_json() | {"id": asker.id})
                self._answer(asker.response, data, as_object(message.error).get("code"))
            return
        value, subscription = message.to_json(), eras.id_in(eras.meta(message), eras.SUBSCRIPTION)
        token = eras.id_in(message.params, "progressToken")
        if asker := self.askers.get(subscription):
            value, data = _with_meta(message, eras.SUBSCRIPTION, asker.id), None
        elif self.name == MODERN and (asker := self.askers.get(token)):
            value, data = value | {"params": message.params | {"progressToken": asker.token}}, None
        elif self.name != MODERN:
            askers = [asker for asker in self.askers.values() if token in (UNSET, asker.token)]
            asker = (
                askers[-1] if askers and (token is not UNSET or not self.listener or self.listener.is_ended) else None
            )
        if response := asker.response if asker else self.listener:
            response.event(data or dumps(value), self._headers)

    def _answer(self, response: Response, data: bytes, code: Any) -> None:
        is_last = all(asker.response is not response for asker in self.askers.values())
        if response.is_started or not is_last:
            response.event(data, self._headers)
        if is_last:
            status = _MODERN_STATUS.get(code, 200) if self.name == MODERN and isinstance(code, int) else 200
            response.whole(status, JSON + self._headers, data)


def _with_meta(message: Message, key: str, value: Id) -> dict[str, Any]:
    meta = eras.meta(message)
    return message.to_json() | ({"params": message.params | {"_meta": meta | {key: value}}} if key in meta else {})


class Front:
    def __init__(self, open_peer: OpenPeer) -> None:
        self.sessions: dict[str, _Session] = {}
        self._open_peer = open_peer

    async def handle(self, request: Request, body: bytes, response: Response) -> Callable[[], None] | None:
        messages = parse(body).messages
        self.sessions = {name: session for name, session in self.sessions.items() if session.thread.is_alive()}
        name = request.headers.get(http.SESSION)
        if request.method == "POST" and len(messages) == 1 and name is None:
            name = os.urandom(16).hex() if messages[0].method == "initialize" else None
            name = MODERN if eras.is_modern(messages[0]) else name
            try:
                self._open(name)
            except Problem as problem:
                response.refuse(502, str(problem))
                return None
        if (session := self.sessions.get(name) if name is not None else None) is None:
            status = 404 if name else 400 if request.method == "POST" else 405
            response.refuse(status, "no such session; send initialize first")
        elif request.method == "POST" and messages:
            await session.post(body, messages, response)
            return lambda: session.close(response)
        elif request.method == "GET":
            session.listener = response
            response.start(200, STREAM)
        elif request.method == "DELETE":
            self.sessions.pop(session.name).peer.stop()
            response.whole(200, [])
        else:
            response.refuse(400, "expected a POST that holds a JSON-RPC message")
        return None

    def _open(self, name: str | None) -> None:
        """Clients often leave without a word, so the oldest idle session makes room."""
        if name is None or name in self.sessions:
            return
        if len(self.sessions) >= MAX_SESSIONS:
            idle = next((session for session in self.sessions.values() if not session.askers), None)
            if idle is None:
                raise Problem(f"all {MAX_SESSIONS} sessions are busy")
            self.sessions.pop(idle.name).peer.stop()
        self.sessions[name] = _Session(name, self._open_peer)


def serve_peers(open_peer: OpenPeer, port: int, say: Callable[[str], None]) -> int:
    @asynccontextmanager
    async def service() -> AsyncIterator[Handler]:
        front = Front(open_peer)
        try:
            yield front.handle
        finally:
            for session in front.sessions.values():
                session.peer.stop()
            for session in front.sessions.values():
                await asyncio.to_thread(session.thread.join)

    return listen(service(), port, say)


def serve_relayed(setup: Setup, port: int, say: Callable[[str], None]) -> int:
    """`proxy --listen PORT -- COMMAND`."""
    command = setup.target
    assert isinstance(command, Command)

    def log(data: bytes) -> None:
        sys.stderr.buffer.write(data)
        sys.stderr.buffer.flush()

    return serve_peers(lambda deliver: Relay(setup, Process(command), deliver, log), port, say)
