"""`proxy --listen PORT URL`: a streaming reverse proxy, with a gate between each client and the server.

A session has one line. Requests outside any session share no ids, so each has a line to itself while it is open, and
the lines of one caller share a ledger.
"""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count
from typing import TypeVar

import httpx2
from starlette.requests import Request

from mcpinspect.proxy import http
from mcpinspect.proxy.desk import Desk, Setup
from mcpinspect.proxy.ledger import Ledger
from mcpinspect.proxy.line import Line, Office
from mcpinspect.proxy.listener import Handler, Response, listen
from mcpinspect.proxy.passage import Passage
from mcpinspect.proxy.relay import TICK_SECONDS
from mcpinspect.recording.format import Closed
from mcpinspect.wire import eras
from mcpinspect.wire.jsontext import dumps
from mcpinspect.wire.target import Url

T = TypeVar("T")

REMEMBERED = 1024


@dataclass
class _Caller:
    """Whoever sends the same credentials, and says the same of itself, outside a session."""

    ledger: Ledger = field(default_factory=Ledger)
    spare_lines: list[Line] = field(default_factory=list)


def serve_reverse(setup: Setup, port: int, say: Callable[[str], None]) -> int:
    @asynccontextmanager
    async def service() -> AsyncIterator[Handler]:
        desk = Desk(setup, say)
        async with http.new_client() as client:
            proxy = ReverseProxy(desk, client, say)
            chores = http.spawn(proxy.keep_time()), http.spawn(proxy.keep_record())
            try:
                yield proxy.handle
            finally:
                for chore in chores:
                    chore.cancel()
                desk.recorder.add(Closed())
                desk.recorder.close()

    return listen(service(), port, say)


class ReverseProxy:
    def __init__(self, desk: Desk, client: httpx2.AsyncClient, say: Callable[[str], None]) -> None:
        assert isinstance(desk.setup.target, Url)
        self._url, self._own_headers = httpx2.URL(desk.setup.target.address), desk.setup.target.headers
        self._desk = desk
        self._office = Office(desk, client, self._see_response, lru_cache(64)(say))
        self._numbers = count(1)
        self._sessions: OrderedDict[str, Line] = OrderedDict()
        self._callers: OrderedDict[str, _Caller] = OrderedDict()
        # Lines with no session, by the last event of a response that may yet be resumed.
        self._interrupted: OrderedDict[str, Line] = OrderedDict()
        self._active: set[Line] = set()
        self._redacting = asyncio.Lock()
        if self._own_headers:
            say("every program on this machine can reach the server through this port, with the headers that you gave")

    async def handle(self, request: Request, body: bytes, response: Response) -> Callable[[], None]:
        passage = Passage(request, body, response, self._url, self._own_headers)
        if passage.credentials:
            # The recording holds no header, but a server may echo one.
            async with self._redacting:
                self._desk.redactor.value(passage.credentials)
        line, caller = self._line_for(passage)
        self._active.add(line)
        self._end_cancelled(line, passage)
        line.open(passage)
        return lambda: self._close(line, passage, caller)

    async def keep_time(self) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            for line in list(self._active):
                line.tick()
            self._active = {line for line in self._active if not line.is_idle}

    async def keep_record(self) -> None:
        """In a thread, so that one client's large result does not make the others wait for the disk."""
        while True:
            await asyncio.sleep(TICK_SECONDS / 2)
            if self._desk.recorder.queue:
                async with self._redacting:
                    await asyncio.to_thread(self._desk.recorder.flush)

    def _line_for(self, passage: Passage) -> tuple[Line, _Caller | None]:
        if session := passage.headers.get(http.SESSION):
            return _recall(self._sessions, session, lambda: self._new_line(Ledger(), has_session=True)), None
        if passage.is_handshake:
            return self._new_line(Ledger()), None
        if line := self._interrupted.get(passage.headers.get(http.LAST_EVENT, "")):
            return line, None
        meta = eras.meta(passage.frame.messages[0]) if passage.frame.messages else {}
        says = [passage.headers.get("user-agent"), meta.get(eras.CLIENT_INFO), meta.get(eras.CAPABILITIES)]
        caller = _recall(self._callers, dumps([passage.credentials, str(passage.url), says]).decode(), _Caller)
        return caller.spare_lines.pop() if caller.spare_lines else self._new_line(caller.ledger), caller

    def _new_line(self, ledger: Ledger, has_session: bool = False) -> Line:
        return Line(self._desk.new_gate(ledger, str(next(self._numbers))), self._office, has_session)

    def _end_cancelled(self, line: Line, notice: Passage) -> None:
        """Ends the responses of cancelled calls that were never sent. With no session, they are on other lines."""
        for id in (eras.id_in(m.params, "requestId") for m in notice.frame.messages if m.method == eras.CANCELLED):
            for other in (other for other in self._active if other.gate.ledger is line.gate.ledger):
                for passage in other.passages:
                    if passage.is_waiting and passage.unanswered == {id}:
                        passage.response.end()
                        if other is line:
                            passage.unanswered.clear()

    def _close(self, line: Line, passage: Passage, caller: _Caller | None) -> None:
        line.close(passage)
        if passage.last_event and not line.has_session and (passage.unanswered or passage.method == "GET"):
            _recall(self._interrupted, passage.last_event, lambda: line)
        elif caller and not (passage.unanswered or line.has_session):
            caller.spare_lines.append(line)

    def _see_response(self, line: Line, passage: Passage, upstream: httpx2.Response) -> None:
        if not line.has_session and passage.is_handshake and (session := upstream.headers.get(http.SESSION)):
            line.has_session = True
            _recall(self._sessions, session, lambda: line)
        elif passage.method == "DELETE" and upstream.is_success:
            self._sessions.pop(passage.headers.get(http.SESSION, ""), None)


def _recall(recent: OrderedDict[str, T], key: str, make: Callable[[], T]) -> T:
    if key not in recent:
        recent[key] = make()
        if len(recent) > REMEMBERED:
            recent.popitem(last=False)
    recent.move_to_end(key)
    return recent[key]
