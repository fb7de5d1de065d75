"""Streamable HTTP in front of anything that speaks in lines: a relayed command, or the mock.

Each handshake-era session gets a peer of its own. Modern requests share one, and their ids are kept apart.
"""

import os
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from starlette.requests import Request

from mcpinspect.errors import Problem
from mcpinspect.proxy import http
from mcpinspect.proxy.desk import Setup
from mcpinspect.proxy.inquiry import requests_in
from mcpinspect.proxy.listener import Handler, Response, listen
from mcpinspect.proxy.process import Process
from mcpinspect.proxy.relay import Relay
from mcpinspect.proxy.switchboard import MODERN, OpenPeer, Switchboard
from mcpinspect.wire import eras
from mcpinspect.wire.message import Frame, parse
from mcpinspect.wire.target import Command

MAX_SESSIONS = 64


class Front:
    def __init__(self, open_peer: OpenPeer, say: Callable[[str], None]) -> None:
        self._open_peer = open_peer
        self._say = say
        # Those still ending too, and the least recently used first.
        self._sessions: dict[str, Switchboard] = {}

    async def handle(self, request: Request, body: bytes, response: Response) -> Callable[[], None] | None:
        frame, name = parse(http.as_line(body)), request.headers.get(http.SESSION)
        if request.method not in (("POST", "GET", "DELETE") if name else ("POST",)):
            response.refuse(405, "post a JSON-RPC message, or name a session")
        elif request.method == "POST" and not frame.messages:
            response.refuse(400, "the body is not a JSON-RPC message")
        elif not name and "mcp-method" in request.headers and not requests_in(frame):
            # A modern client cancels by closing the response, and its ids mean nothing to the shared peer.
            response.whole(202, [])
        elif session := self._find(name, response) if name else await self._open(frame, response):
            if request.method == "POST":
                await session.post(frame, response)
                return lambda: session.hang_up(response)
            if request.method == "GET":
                session.listen(response)
            else:
                session.stop()
                response.whole(200, [])
        return None

    async def close(self) -> None:
        for session in self._sessions.values():
            session.stop()
        await self._let_stopped_end()

    def _find(self, name: str, response: Response) -> Switchboard | None:
        if name not in self._sessions or self._sessions[name].is_stopped:
            response.refuse(404, "no such session; send initialize again")
            return None
        self._sessions[name] = self._sessions.pop(name)
        return self._sessions[name]

    async def _open(self, frame: Frame, response: Response) -> Switchboard | None:
        first = frame.messages[0]
        if frame.is_batch or not (first.method == "initialize" or eras.is_modern(first)):
            response.refuse(400, "no session; send initialize first")
            return None
        name = os.urandom(16).hex() if first.method == "initialize" else MODERN
        if name not in self._sessions or self._sessions[name].is_stopped:
            # A peer that is ending still holds its recording, and whatever else only one server can have.
            await self._let_stopped_end()
        try:
            if name not in self._sessions:
                self._make_room()
                self._sessions[name] = Switchboard(name, self._open_peer)
        except Problem as problem:
            self._say(str(problem))
            response.refuse(502, str(problem), first.id)
            return None
        return self._find(name, response)

    def _make_room(self) -> None:
        """Clients often leave without a word, so the longest idle session goes."""
        running = [session for session in self._sessions.values() if not session.is_stopped]
        if len(running) >= MAX_SESSIONS:
            if not (idle := [session for session in running if not session.is_busy]):
                raise Problem(f"all {MAX_SESSIONS} sessions are busy")
            min(idle, key=lambda session: session.is_listened_to).stop()

    async def _let_stopped_end(self) -> None:
        while stopped := [session for session in self._sessions.values() if session.is_stopped]:
            await stopped[0].ended.wait()
            self._sessions = {name: session for name, session in self._sessions.items() if not session.ended.is_set()}


def serve_peers(open_peer: OpenPeer, port: int, say: Callable[[str], None]) -> int:
    @asynccontextmanager
    async def service() -> AsyncIterator[Handler]:
        front = Front(open_peer, say)
        try:
            yield front.handle
        finally:
            await front.close()

    return listen(service(), port, say)


def serve_relayed(setup: Setup, port: int, say: Callable[[str], None]) -> int:
    """`proxy --listen PORT -- COMMAND`."""
    command = setup.target
    assert isinstance(command, Command)

    def log(data: bytes) -> None:
        sys.stderr.buffer.write(data)
        sys.stderr.buffer.flush()

    return serve_peers(lambda deliver: Relay(setup, Process(command), deliver, log), port, say)
