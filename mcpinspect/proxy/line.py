"""One gate of the reverse proxy, and the HTTP requests that are open on it."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

import httpx2

from mcpinspect.proxy import http
from mcpinspect.proxy.desk import Desk
from mcpinspect.proxy.gate import Gate
from mcpinspect.proxy.inquiry import Inquiry, Refused
from mcpinspect.proxy.listener import NO_LOGIN
from mcpinspect.proxy.passage import Passage, end_to_end
from mcpinspect.wire import eras
from mcpinspect.wire.jsontext import dumps
from mcpinspect.wire.message import Frame, Id, error_reply, frame_of, notification, parse

OLD_TRANSPORT = "the server uses the older HTTP+SSE transport, which --listen cannot relay; use `proxy URL` without it"
# That transport shows in a stream's first event, and refusing it needs a status that has not been sent yet.
FIRST_EVENT_SECONDS = 1


class Office(NamedTuple):
    """What all lines share. `see_response` hears of each response as it begins, and `warn` says a thing only once."""

    desk: Desk
    client: httpx2.AsyncClient
    see_response: Callable[["Line", Passage, httpx2.Response], None]
    warn: Callable[[str], None]


class Line:
    def __init__(self, gate: Gate, office: Office, has_session: bool = False) -> None:
        self.gate = gate
        self.has_session = has_session
        self.passages: list[Passage] = []
        self._office = office
        self._checks: dict[Id, asyncio.Task[None]] = {}

    @property
    def is_idle(self) -> bool:
        return not (self.passages or self._checks)

    def open(self, passage: Passage) -> None:
        self.passages.append(passage)
        if not passage.frame.data:
            passage.forwarding = http.spawn(self._forward(passage, b""))
            return
        self._office.desk.refresh(self.gate.ledger)
        self.gate.from_client([passage.frame], time.time())
        self._route()
        if not (passage.forwarding or passage.unanswered):
            passage.response.whole(202, [])

    def close(self, passage: Passage) -> None:
        """The gate forgets a request whose answer can no longer arrive. The server sees only its connection close."""
        self.passages.remove(passage)
        if passage.forwarding:
            passage.forwarding.cancel()
        may_come_later = passage.last_event or (self.has_session and not passage.response.was_abandoned)
        if passage.unanswered and not (passage.forwarding and may_come_later):
            reasons = [{"requestId": id, "reason": "the response was closed"} for id in passage.unanswered]
            self.gate.from_client([frame_of(notification(eras.CANCELLED, reason)) for reason in reasons], time.time())
            self._route()

    def tick(self) -> None:
        self._office.desk.refresh(self.gate.ledger)
        self.gate.tick(time.time())
        self._route()
        for id in [id for id in self._checks if not self.gate.awaits(id)]:
            self._checks.pop(id).cancel()

    def _route(self) -> None:
        gate = self.gate
        self._office.desk.act(gate)
        to_server, to_client, gate.to_server, gate.to_client = gate.to_server, gate.to_client, [], []
        for frame in to_client:
            if passage := frame.via or next((p for p in self.passages if p.method == "GET"), None):
                passage.deliver(frame)
        for frame in (frame for frame in to_server if frame.via):
            passage = frame.via
            if gate.is_own(frame):
                self._checks[frame.messages[0].id] = http.spawn(self._check(passage, frame))
            elif passage.forwarding and not passage.is_modern:
                http.spawn(self._notify(passage, frame))
            elif not passage.forwarding and not passage.response.is_ended:
                passage.forwarding = http.spawn(self._forward(passage, frame.data))

    def _through_gate(self, passage: Passage, data: bytes) -> bytes:
        """What the client gets for these bytes of the server's response."""
        if not data.strip():
            return data
        frame, gate = parse(data, passage), self.gate
        passage.note_answers(frame)
        gate.from_server([frame], time.time())
        passed = b"".join(frame.data for frame in gate.to_client if frame.via is passage)
        gate.to_client = [frame for frame in gate.to_client if frame.via is not passage]
        self._route()
        return passed

    async def _forward(self, passage: Passage, body: bytes) -> None:
        response = passage.response
        try:
            async with http.send(self._office.client, passage.method, passage.url, passage.headers, body) as upstream:
                self._office.see_response(self, passage, upstream)
                if upstream.has_redirect_location:
                    self._fail(passage, f"{http.status_of(upstream)} would lead around the gate; proxy that address")
                elif http.is_stream(upstream):
                    await self._relay_events(passage, upstream)
                else:
                    await self._relay_body(passage, upstream)
                if not (upstream.is_success and (self.has_session or passage.last_event)):
                    self._give_up(passage, f"the server's response ({http.status_of(upstream)}) held no answer")
        except http.FAILURES as error:
            if not (passage.last_event and isinstance(error, httpx2.TransportError)):
                self._fail(passage, f"the request to the server failed: {http.describe(error)}")
        response.end()

    async def _relay_body(self, passage: Passage, upstream: httpx2.Response) -> None:
        data = await http.read_limited(upstream.aiter_bytes())
        if passage.is_handshake and Refused(upstream, data).suggests_old_transport and await self._is_old(passage):
            self._fail(passage, OLD_TRANSPORT, 501)
            return
        if upstream.status_code == 401:
            self._warn_of_login(upstream.headers)
        # Other bodies belong to HTTP, and not to the conversation: an error page, or the word "Accepted".
        if upstream.status_code == 200 or any(message.id in passage.unanswered for message in parse(data).messages):
            data = self._through_gate(passage, data)
            if passage.response.is_started:
                passage.response.event(data)
        if not passage.response.is_started:
            passage.response.whole(upstream.status_code, end_to_end(upstream.headers.raw), data)

    async def _relay_events(self, passage: Passage, upstream: httpx2.Response) -> None:
        response, head = passage.response, (upstream.status_code, end_to_end(upstream.headers.raw))
        may_be_old = passage.method == "GET" and not (self.has_session or http.VERSION in passage.headers)
        if may_be_old:
            asyncio.get_running_loop().call_later(FIRST_EVENT_SECONDS, response.start, *head)
        else:
            response.start(*head)
        async for event in http.events(upstream):
            fields, data = http.opened(event)
            if may_be_old and fields.field(b"event") == b"endpoint":
                self._fail(passage, OLD_TRANSPORT, 501)
                return
            if not passage.is_modern and (id := fields.field(b"id")):
                passage.last_event = id.decode("utf-8", "replace")
            passed = self._through_gate(passage, data)
            response.start(*head)
            response.write(event.raw if passed == data else event.with_data(passed))
            await response.drained()
        response.start(*head)

    async def _is_old(self, passage: Passage) -> bool:
        headers = passage.headers_for("")
        headers["accept"] = http.EVENT_STREAM
        with suppress(TimeoutError, *http.FAILURES):
            async with asyncio.timeout(FIRST_EVENT_SECONDS * 3):
                async with http.send(self._office.client, "GET", passage.url, headers) as upstream:
                    async for event in http.events(upstream):
                        if event.field(b"data"):
                            return event.field(b"event") == b"endpoint"
        return False

    def _fail(self, passage: Passage, reason: str, status: int = 502) -> None:
        self._office.warn(reason)
        if not passage.response.is_started:
            passage.response.refuse(status, reason, next(iter(passage.unanswered), None))
        self._give_up(passage, reason)

    def _give_up(self, passage: Passage, reason: str) -> None:
        """Closes the requests in the recording, and for a client whose stream would otherwise just fall silent."""
        for id in list(passage.unanswered):
            error = dumps(error_reply(id, http.TRANSPORT_ERROR, f"mcpinspect: {reason}"))
            passage.response.event(self._through_gate(passage, error))

    def _inquiry(self, passage: Passage, frame: Frame) -> Inquiry:
        async def receive(frame: Frame, _: object) -> None:
            frame.via = passage
            self.gate.from_server([frame], time.time())
            self._route()

        return Inquiry(self._office.client, passage.url, passage.headers_for(frame.messages[0].method or ""), receive)

    async def _notify(self, passage: Passage, frame: Frame) -> None:
        with suppress(*http.FAILURES):
            await self._inquiry(passage, frame).post(frame)

    async def _check(self, passage: Passage, frame: Frame) -> None:
        """The gate's own list. It goes on if the caller leaves, since other calls may be waiting for it."""
        id = frame.messages[0].id
        try:
            await self._inquiry(passage, frame).post(frame)
        except http.FAILURES as error:
            if isinstance(error, Refused):
                self._relay_refusal(passage, error, id)
            if self.gate.awaits(id):
                self.gate.fail_check(f"tools/list failed: {http.describe(error)}", time.time())
                self._route()
        self._checks.pop(id, None)

    def _relay_refusal(self, asker: Passage, refusal: Refused, list_id: Id) -> None:
        """Calls with the same credentials would have met the same 401 or 404, and their client can recover from it."""
        if refusal.status == 401:
            self._warn_of_login(refusal.headers)
        for passage in self.passages if 400 <= refusal.status < 500 else ():
            if passage.is_waiting and passage.credentials == asker.credentials and not passage.response.is_started:
                body = refusal.body.replace(dumps(list_id), dumps(next(iter(passage.unanswered))))
                passage.response.whole(refusal.status, end_to_end(refusal.headers.raw), body)

    def _warn_of_login(self, headers: httpx2.Headers) -> None:
        if "resource_metadata" in headers.get("www-authenticate", ""):
            self._office.warn(f"the server asks for a login, and {NO_LOGIN}")
