"""`proxy --listen PORT URL`: a streaming reverse proxy, with the gate between each client and the server.

A session has one gate. Requests outside any session share no ids, so each has a gate of its own, and those of one
caller share a ledger.
"""

import asyncio
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from itertools import count
from typing import TypeVar

import httpx2
from starlette.requests import Request

from mcpinspect.client.target import Url
from mcpinspect.proxy import http
from mcpinspect.proxy.desk import Desk, Setup
from mcpinspect.proxy.gate import Gate
from mcpinspect.proxy.ledger import Ledger
from mcpinspect.proxy.listener import Handler, Response, listen
from mcpinspect.proxy.passage import Passage, end_to_end
from mcpinspect.proxy.relay import TICK_SECONDS
from mcpinspect.recording.format import Closed
from mcpinspect.text.redaction import is_secret_name
from mcpinspect.wire import eras
from mcpinspect.wire.jsontext import dumps
from mcpinspect.wire.message import Frame, error_reply, frame_of, notification, parse

T = TypeVar("T")

REMEMBERED_CALLERS = 512
OLD_TRANSPORT = "the server uses the older HTTP+SSE transport, which --listen cannot relay; use `proxy URL` without it"


class Line:
    """A gate, and the requests that are open on it."""

    def __init__(self, gate: Gate, has_session: bool) -> None:
        self.gate = gate
        self.has_session = has_session
        self.passages: list[Passage] = []


def serve_reverse(setup: Setup, port: int, say: Callable[[str], None]) -> int:
    @asynccontextmanager
    async def service() -> AsyncIterator[Handler]:
        desk = Desk(setup, say)
        async with http.new_client() as client:
            proxy = ReverseProxy(desk, client, say)
            ticker = asyncio.create_task(proxy.keep_time())
            try:
                yield proxy.handle
            finally:
                ticker.cancel()
                desk.recorder.add(Closed())
                desk.recorder.close()

    return listen(service(), port, say)


class ReverseProxy:
    def __init__(self, desk: Desk, client: httpx2.AsyncClient, say: Callable[[str], None]) -> None:
        assert isinstance(desk.setup.target, Url)
        self._target = desk.setup.target
        self._desk = desk
        self._client = client
        self._say = say
        self._numbers = count(1)
        self._sessions: OrderedDict[object, Line] = OrderedDict()
        self._callers: OrderedDict[object, Ledger] = OrderedDict()
        self._active: set[Line] = set()

    async def handle(self, request: Request, body: bytes, response: Response) -> Callable[[], None]:
        passage = Passage(request, response, self._target)
        frame = parse(body, passage)
        line = self._line_for(request, frame)
        line.passages.append(passage)
        self._active.add(line)
        if "content-encoding" in request.headers:
            response.refuse(415, "a compressed request cannot be checked")
        elif body:
            passage.expect(frame)
            passage.is_modern = any(map(eras.is_modern, frame.messages))
            self._see_cancellations(line, frame)
            self._desk.refresh(line.gate.ledger)
            line.gate.from_client([frame], time.time())
            self._route(line)
            if not (passage.forwarding or passage.unanswered):
                response.whole(202, [])
        else:
            passage.forwarding = http.spawn(self._forward(line, passage, body))
        return lambda: self._close(line, passage)

    async def keep_time(self) -> None:
        while True:
            await asyncio.sleep(TICK_SECONDS)
            for line in list(self._active):
                self._desk.refresh(line.gate.ledger)
                line.gate.tick(time.time())
                self._route(line)
                if not line.passages:
                    self._active.discard(line)

    def _line_for(self, request: Request, frame: Frame) -> Line:
        def new_line(ledger: Ledger | None = None) -> Line:
            return Line(self._desk.new_gate(ledger, str(next(self._numbers))), http.SESSION in request.headers)

        if session := request.headers.get(http.SESSION):
            return _recall(self._sessions, session, new_line)
        if any(message.method == "initialize" for message in frame.messages):
            return new_line()
        meta = eras.meta(frame.messages[0]) if frame.messages else {}
        credentials = [header for header in request.headers.items() if is_secret_name(header[0])]
        caller = dumps([credentials, request.url.query, meta.get(eras.CLIENT_INFO), meta.get(eras.CAPABILITIES)])
        return new_line(_recall(self._callers, caller, Ledger))

    def _see_cancellations(self, line: Line, frame: Frame) -> None:
        """Ends the responses of cancelled calls that were never sent. With no session, they are on other lines."""
        for id in (eras.id_in(m.params, "requestId") for m in frame.messages if m.method == eras.CANCELLED):
            for other in (other for other in self._active if other.gate.ledger is line.gate.ledger):
                for passage in other.passages:
                    if id in passage.unanswered and len(passage.unanswered) == 1 and not passage.forwarding:
                        passage.response.end()

    def _close(self, line: Line, passage: Passage) -> None:
        """In a session a call outlives its response, which may be resumed. Elsewhere closing it cancels the call."""
        line.passages.remove(passage)
        if passage.forwarding:
            passage.forwarding.cancel()
        if not (line.has_session and passage.forwarding):
            reasons = [{"requestId": id, "reason": "the response was closed"} for id in passage.unanswered]
            line.gate.from_client([frame_of(notification(eras.CANCELLED, reason)) for reason in reasons], time.time())
            self._route(line)
        if not line.passages:
            self._active.discard(line)

    def _route(self, line: Line) -> None:
        gate = line.gate
        self._desk.act(gate)
        to_server, to_client, gate.to_server, gate.to_client = gate.to_server, gate.to_client, [], []
        for frame in to_client:
            listeners = [passage for passage in line.passages if passage.method == "GET"]
            for passage in [frame.via] if frame.via else listeners[:1]:
                passage.deliver(frame)
        for frame in (frame for frame in to_server if frame.via):
            passage = frame.via
            if gate.is_own(frame) or (passage.forwarding and not passage.is_modern):
                http.spawn(self._send_own(line, passage, frame))
            elif not passage.forwarding and not passage.response.is_ended:
                passage.forwarding = http.spawn(self._forward(line, passage, frame.data))
        if self._desk.recorder.queue:
            asyncio.get_running_loop().call_later(0.005, self._desk.recorder.flush)

    def _through_gate(self, line: Line, passage: Passage, data: bytes) -> bytes:
        """What the client gets for these bytes of the server's response."""
        if not data.strip():
            return data
        frame = parse(data, passage)
        passage.note_answers(frame)
        line.gate.from_server([frame], time.time())
        passed = b"".join(frame.data for frame in line.gate.to_client if frame.via is passage)
        line.gate.to_client = [frame for frame in line.gate.to_client if frame.via is not passage]
        self._route(line)
        return passed

    async def _forward(self, line: Line, passage: Passage, body: bytes) -> None:
        response, failure = passage.response, ""
        try:
            async with aclosing(
                await http.send(self._client, passage.method, passage.url, passage.headers, body)
            ) as up:
                self._track_session(line, passage, up)
                failure = "" if up.is_success else f"HTTP {up.status_code}"
                if up.has_redirect_location:
                    response.refuse(502, "the server redirects elsewhere, around the gate; proxy that address instead")
                elif http.is_stream(up):
                    await self._relay_events(line, passage, up)
                else:
                    data = await http.read_limited(up.aiter_bytes())
                    answers = up.is_success or any(m.id in passage.unanswered for m in parse(data).messages)
                    data = self._through_gate(line, passage, data) if answers and passage.unanswered else data
                    if response.is_started:
                        response.event(data)
                    response.whole(up.status_code, end_to_end(up.headers.raw), data)
        except (httpx2.HTTPError, ValueError) as error:
            failure = f"cannot reach the server: {http.describe(error)}"
            response.refuse(502, failure)
            failure = (
                "" if response.is_started and line.has_session and isinstance(error, httpx2.ReadError) else failure
            )
        # The client has the HTTP status. This closes the calls in the recording.
        for id in list(passage.unanswered) if failure or not line.has_session else ():
            self._through_gate(line, passage, dumps(error_reply(id, -32000, failure or "the response held no answer")))
        response.end()

    async def _relay_events(self, line: Line, passage: Passage, upstream: httpx2.Response) -> None:
        response = passage.response
        head = upstream.status_code, end_to_end(upstream.headers.raw)
        # The older transport shows in its first event, and a refusal needs a status.
        may_be_old = passage.method == "GET" and not line.has_session
        asyncio.get_running_loop().call_later(0.5 if may_be_old else 0, response.start, *head)
        async for event in http.events(upstream):
            if may_be_old and event.field(b"event") == b"endpoint":
                self._say(OLD_TRANSPORT)
                return response.refuse(501, OLD_TRANSPORT)
            data = event.field(b"data") or b""
            passed = self._through_gate(line, passage, data)
            response.start(*head)
            response.write(event.raw if passed == data else event.with_data(passed))
            await response.drained()
        return response.start(*head)

    async def _send_own(self, line: Line, passage: Passage, frame: Frame) -> None:
        """The gate's list, or its cancellation of a call. It goes on if the caller leaves: others may need it."""
        gate, message, failure = line.gate, frame.messages[0], "its response held no list"
        try:
            headers = passage.headers_for(message.method or "")
            async with aclosing(await http.send(self._client, "POST", passage.url, headers, frame.data)) as upstream:
                if http.is_stream(upstream):
                    async for event in http.events(upstream):
                        self._see_own(line, passage, event.field(b"data"))
                elif upstream.is_success:
                    self._see_own(line, passage, await http.read_limited(upstream.aiter_bytes()))
                else:
                    failure = f"the server answered tools/list with HTTP {upstream.status_code}"
                    self._relay_refusal(line, passage, upstream, await http.read_limited(upstream.aiter_bytes()), frame)
        except (httpx2.HTTPError, ValueError) as error:
            failure = f"cannot reach the server: {http.describe(error)}"
        if gate.awaits(message.id):
            gate.fail_check(failure, time.time())
            self._route(line)

    def _see_own(self, line: Line, passage: Passage, data: bytes | None) -> None:
        if data and data.strip():
            line.gate.from_server([parse(data, passage)], time.time())
            self._route(line)

    def _relay_refusal(
        self, line: Line, asker: Passage, upstream: httpx2.Response, body: bytes, list_frame: Frame
    ) -> None:
        """The calls would have met the same 401 or 404, and their client knows how to recover from it."""
        if upstream.is_client_error and self._desk.setup.policy.stop:
            for passage in (other for other in line.passages if other.unanswered and not other.forwarding):
                own_id, call_id = dumps(list_frame.messages[0].id), dumps(next(iter(passage.unanswered)))
                passage.response.whole(
                    upstream.status_code, end_to_end(upstream.headers.raw), body.replace(own_id, call_id)
                )
        self._track_session(line, asker, upstream)

    def _track_session(self, line: Line, passage: Passage, upstream: httpx2.Response) -> None:
        if not line.has_session and upstream.is_success and (session := upstream.headers.get(http.SESSION)):
            line.has_session = True
            _recall(self._sessions, session, lambda: line)
        elif upstream.status_code == 404 or (passage.method == "DELETE" and upstream.is_success):
            self._sessions.pop(dict(passage.headers).get(http.SESSION.encode(), b"").decode("latin-1"), None)


def _recall(recent: OrderedDict[object, T], key: object, make: Callable[[], T]) -> T:
    if key not in recent:
        recent[key] = make()
        if len(recent) > REMEMBERED_CALLERS:
            recent.popitem(last=False)
    recent.move_to_end(key)
    return recent[key]
