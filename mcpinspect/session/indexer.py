"""Turns one session's records into rows: it pairs requests with replies, and follows calls across legs and tasks."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec import UNSET

from mcpinspect.checks import drift, protocol
from mcpinspect.checks.content import texts_of
from mcpinspect.checks.finding import Finding
from mcpinspect.checks.liveness import HUNG_SECONDS, MAY_GO_UNANSWERED, Liveness, answered_late
from mcpinspect.recording.format import Closed, Event, Exited, Held, Record, Sent, Start, Stderr
from mcpinspect.recording.reader import Reader
from mcpinspect.session.calls import Closer, Request
from mcpinspect.session.continuations import Continuations
from mcpinspect.session.events import EventRows
from mcpinspect.session.origin import Origin
from mcpinspect.session.table import Table
from mcpinspect.wire import eras
from mcpinspect.wire.jsontext import as_object, loads
from mcpinspect.wire.message import Message
from mcpinspect.wire.pairing import Pairing

Line = tuple[int, int, Record]


class Indexer:
    def __init__(self, table: Table, start: Start, reader: Reader, t: float) -> None:
        self.origin = Origin(start, reader, t)
        self.last_time = t
        self._table = table
        self._closer = Closer(table, self.origin)
        self._events = EventRows(table, self.origin)
        self._continuations = Continuations(table, self._closer)
        self._liveness = Liveness()
        # By space of ids: the client's requests, and the server's.
        self._asked: defaultdict[str, Pairing[Request]] = defaultdict(Pairing)
        self._asking: defaultdict[str, Pairing[Request]] = defaultdict(Pairing)
        self._last_answered: Request | None = None
        self._client_left = False
        self._client_has_listed = False
        self._announcement: tuple[float, int] | None = None
        self._stale_row: int | None = None

    def feed(self, lines: Iterator[Line]) -> Line | None:
        """Takes lines until another session starts, and returns the line that starts it."""
        record = None
        for line in lines:
            offset, size, record = line
            if message := record.msg:
                if message.method is None:
                    self._see_reply(message, record, offset, size, ())
                else:
                    self._see_request(message, record, offset, 0, ())
            elif event := record.event:
                if type(event) is Start:
                    return line
                self._see_event(event, record, offset)
            elif record.raw is not None:
                self._see_raw(record, offset, size)
            self.last_time = record.t
        return None

    def advance(self, now: float) -> None:
        """Flags what has been unanswered for too long. The flags are provisional, and are set afresh at the end."""
        for request in self._unanswered():
            if now - request.active >= HUNG_SECONDS or request.row in self._table.findings:
                findings = (*self._waiting_findings(request, now), *request.found)
                if findings != self._table.findings.get(request.row, ()):
                    self._table.update(request.row, findings)

    def finish(self, ending: str = "the recording ends") -> None:
        if self.origin.ended is not None:
            return
        t = self.origin.ended = self.last_time
        status = None if self._client_left else self.origin.status
        unanswered = [request for request in self._unanswered() if request.message.method not in MAY_GO_UNANSWERED]
        for request in self._unanswered():
            findings = self._waiting_findings(request, t, ending)
            if status is not None and request in unanswered:
                findings = [self._liveness.exited(status, had_request=True)]
            self._closer.end(request, "pending", findings, t, judged=request.mark != "held")
        for request in (request for pairing in self._asking.values() for request in pairing.unanswered()):
            self._closer.end(request, "pending", (), t)
        self._continuations.finish(t)
        if status is not None and not unanswered:
            self._events.add(t, -1, [self._liveness.exited(status, had_request=False)])
        if self._announcement and self._stale_row is None and t - self._announcement[0] > 1:
            self._events.add(t, self._announcement[1], [drift.STALE_LIST])
        self._asked.clear()
        self._asking.clear()

    def _unanswered(self) -> Iterable[Request]:
        return [request for pairing in self._asked.values() for request in pairing.unanswered()]

    def _waiting_findings(self, request: Request, now: float, ending: str = "") -> list[Finding]:
        if request.mark == "held":
            return [finding] if (finding := self.origin.drifting.get(request.tool or "")) else []
        if any(pairing.open for pairing in self._asking.values()):
            # The server is waiting for the client, perhaps for a person.
            return []
        return self._liveness.unanswered(request.message.method or "", now - request.active, ending)

    def _see_raw(self, record: Record, offset: int, size: int) -> None:
        raw, messages = record.raw or "", record.messages()
        if not messages:
            self._events.see_junk(raw, record.sender or "server", record.t, offset)
        found = tuple(protocol.odd_encoding(raw, is_batch=raw.lstrip("\ufeff").startswith("["))) if messages else ()
        for position, message in enumerate(messages):
            if message.method is None:
                self._see_reply(message, record, offset, size // len(messages), found)
            else:
                self._see_request(message, record, offset, position, found)

    def _see_request(
        self, message: Message, record: Record, offset: int, position: int, found: tuple[Finding, ...]
    ) -> None:
        if message.id is UNSET:
            self._see_notification(message, record, offset)
            if found:
                self._events.add(record.t, offset, found)
            return
        table, t, method, from_client = self._table, record.t, message.method, record.sender == "client"
        tool = str(message.params.get("name")) if method == "tools/call" and from_client else None
        row = table.add(
            t, table.number((self.origin, method, tool, "pending", "" if from_client else "asks", ())), offset
        )
        request = Request(row, message, tool, t, t, None, found)
        if position:
            table.extra(row).position = position
        if not (self._asked if from_client else self._asking)[record.conn].ask(message.id, request):
            request.found += (protocol.reused_id(message.id),)
        if not from_client:
            request.mark = "asks"
            self._liveness.has_spoken, self._liveness.asked_in_silence = True, 0
        elif method not in MAY_GO_UNANSWERED:
            self._liveness.asked_in_silence += 1
        if tool is not None:
            if self._continuations.legs:
                self._continuations.resume(request)
            if self._announcement and self._stale_row is None:
                self._stale_row = row
                request.found += (drift.STALE_LIST,)
        elif method == "tools/list":
            self._see_listing()

    def _see_listing(self) -> None:
        if (row := self._stale_row) is not None:
            self._table.update(row, [f for f in self._table.findings.get(row, ()) if f is not drift.STALE_LIST])
            for request in self._unanswered():
                request.found = tuple(finding for finding in request.found if finding is not drift.STALE_LIST)
        self._client_has_listed, self._announcement, self._stale_row = True, None, None

    def _see_notification(self, message: Message, record: Record, offset: int) -> None:
        t, from_server = record.t, record.sender == "server"
        if from_server:
            self._liveness.has_spoken, self._liveness.asked_in_silence = True, 0
        if message.method == eras.CANCELLED:
            pairing = (self._asking if from_server else self._asked)[record.conn]
            if request := pairing.cancel(eras.id_in(message.params, "requestId")):
                findings = [] if from_server else self._waiting_findings(request, t)
                self._closer.end(request, "cancelled", findings, t, judged=request.mark != "held")
        elif not from_server:
            return
        elif message.method == eras.PROGRESS:
            token = message.params.get("progressToken")
            for request in self._asked[record.conn].open.values():
                if eras.meta(request.message).get("progressToken", UNSET) == token:
                    request.active = t
                    self._table.extra(request.row).progress = _progress(message)
        elif message.method == eras.LIST_CHANGED and self._client_has_listed:
            self._announcement = self._announcement or (t, offset)
        elif message.method == "notifications/message":
            self.origin.log.append(offset)
        elif message.method and message.method.startswith("notifications/tasks"):
            self._continuations.see_status(message.params, t, offset)

    def _see_reply(self, reply: Message, record: Record, offset: int, size: int, found: tuple[Finding, ...]) -> None:
        if record.sender != "server":
            (self._see_gate_reply if record.sender == "gate" else self._see_client_reply)(reply, record, offset)
            return
        t, table, liveness, pairing = record.t, self._table, self._liveness, self._asked[record.conn]
        liveness.has_spoken, liveness.asked_in_silence = True, 0
        request, oddity = pairing.answer(reply.id)
        if record.conn and pairing.is_empty:
            del self._asked[record.conn]
        if request is None:
            self._events.add(t, offset, [protocol.orphan(reply), *found])
            return
        if oddity == "after-cancel":
            if table.shape_of(request.row).outcome == "cancelled":
                table.reply[request.row] = offset
                table.add_findings(request.row, [protocol.AFTER_CANCEL])
            return
        result = loads(reply.result) if reply.result else None
        if type(result) is not dict or reply.jsonrpc != "2.0" or reply.error is not None:
            found += (fault,) if (fault := protocol.malformed_reply(reply)) else ()
            result = as_object(result) if reply.result else None
        if oddity:
            found += (protocol.wrong_id_type(request.message.id, reply.id),)
        if t - request.active >= HUNG_SECONDS and request.message.method not in MAY_GO_UNANSWERED:
            found += (answered_late(t - request.active),)
        if found:
            request.found += found
        table.reply[request.row], table.size[request.row], self._last_answered = offset, size, request
        if request.tool is None:
            self._continuations.see_poll(request, result, reply.error, t, offset)
        elif result is not None and not eras.is_final(result):
            self._continuations.suspend(request, result, t)
            return
        self._closer.answer(request, result, reply.error, t)

    def _see_client_reply(self, reply: Message, record: Record, offset: int) -> None:
        request, oddity = self._asking[record.conn].answer(reply.id)
        if request is None:
            self._events.add(record.t, offset, [protocol.orphan(reply)])
        elif oddity != "after-cancel":
            self._table.reply[request.row] = offset
            self._closer.answer(request, reply.result_object() if reply.result else None, reply.error, record.t)
            for waiting in self._unanswered() if request.message.method != "ping" else ():
                waiting.active = record.t

    def _see_gate_reply(self, reply: Message, record: Record, offset: int) -> None:
        table, why, t = self._table, record.why, record.t
        if why in ("repair", "withheld"):
            if (request := self._last_answered) and reply.id in (request.message.id, str(request.message.id)):
                table.extra(request.row).instead = offset
                mark = {"mark": "repaired"} if why == "repair" else {}
                table.update(request.row, table.findings.get(request.row, ()), **mark)
            return
        pairing = self._asked[record.conn]
        # A call that timed out counts as cancelled from here on, so that its late reply is no orphan.
        request = pairing.cancel(reply.id) if why == "timeout" else pairing.answer(reply.id)[0]
        if request is None:
            return
        table.reply[request.row] = offset
        if why == "timeout":
            request.mark = "repaired"
            findings = self._liveness.unanswered("tools/call", t - request.active, "--repair gave up")
            self._closer.end(request, "tool_error", findings, t)
        elif why in ("arguments", "too-large"):
            self._closer.end(request, "blocked", (), t)
        else:
            text = " ".join(texts_of(reply.result_object().get("content"))[0]) or str(
                as_object(reply.error).get("message")
            )
            finding = {
                "outdated": drift.OUTDATED,
                "unchecked": drift.unchecked(text),
                "unanswered": self._liveness.mute("it did not list its tools within 10 s"),
            }.get(why or "", self.origin.drifting.get(request.tool or ""))
            self._closer.end(request, "blocked", [finding] if finding else [], t, judged=False)

    def _see_event(self, event: Event, record: Record, offset: int) -> None:
        t = record.t
        if type(event) is Sent:
            self._liveness.has_spoken, self._liveness.asked_in_silence = True, 1
            if request := self._asked[record.conn].open.get(event.id):
                request.sent = request.active = t
                request.checked = self.origin.tools.get(request.tool or "")
                if request.mark:
                    request.mark = ""
                    self._table.update(request.row, (), mark="")
        elif isinstance(event, Held):
            if request := self._asked[record.conn].open.get(event.id):
                request.mark = "held"
                self._table.extra(request.row).held = t, event.until
                self._table.update(request.row, self._waiting_findings(request, t), mark="held")
        elif isinstance(event, Stderr):
            self.origin.log.append(offset)
            self._liveness.see_log(event.text)
        elif isinstance(event, Closed):
            self._client_left = True
        elif isinstance(event, Exited):
            self.origin.status, self.last_time = event.status, t
            self.finish("the session ended")
        else:
            self._events.see(event, t, offset)


def _progress(notification: Message) -> str:
    done, total, text = (notification.params.get(name) for name in ("progress", "total", "message"))
    return " ".join(str(part)[:200] for part in (f"{done}/{total}" if total else done, text) if part is not None)
