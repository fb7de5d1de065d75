"""Turns one session's records into rows. It pairs requests with replies, and hands all else to the part that knows it.

Every record passes through here, so the path of a healthy call is kept short.
"""

from collections.abc import Iterator

from msgspec import UNSET

from mcpinspect.checks import protocol
from mcpinspect.checks.finding import Finding
from mcpinspect.checks.liveness import HUNG_SECONDS, MAY_GO_UNANSWERED, answered_late
from mcpinspect.recording.format import Closed, Event, Exited, Held, Record, Sent, Start, Stderr
from mcpinspect.recording.reader import Reader
from mcpinspect.session.calls import Closer, Request
from mcpinspect.session.continuations import Continuations
from mcpinspect.session.events import EventRows
from mcpinspect.session.interventions import Interventions
from mcpinspect.session.origin import Origin
from mcpinspect.session.staleness import Staleness
from mcpinspect.session.table import Table
from mcpinspect.session.waiting import Waiting
from mcpinspect.wire import eras
from mcpinspect.wire.jsontext import as_object, loads
from mcpinspect.wire.message import Message

Line = tuple[int, int, Record]
Found = tuple[Finding, ...]

# What SDKs say to the requests still open when they shut down. It is no answer.
CONNECTION_CLOSED = -32000


class Indexer:
    def __init__(self, table: Table, start: Start, reader: Reader, t: float) -> None:
        origin = self.origin = Origin(start, reader, t)
        self.last_time = t
        self._table = table
        self._closer = Closer(table, origin)
        self._events = EventRows(table, origin)
        self._continuations = Continuations(table, self._closer)
        self._waiting = Waiting(table, origin, self._closer, self._events)
        self._gate = Interventions(table, origin, self._closer, self._waiting)
        self._staleness = Staleness(table, self._events)
        self._liveness = self._waiting.liveness

    def feed(self, lines: Iterator[Line]) -> Line | None:
        """Takes lines until another session starts, and returns the line that starts it."""
        for offset, size, record in lines:
            if message := record.msg:
                if message.method is None or message.result:
                    self._see_reply(message, record, offset, size, ())
                else:
                    self._see_request(message, record, offset, 0, ())
            elif event := record.event:
                if type(event) is Sent:
                    self._gate.see_sent(event, record)
                elif type(event) is Start:
                    return offset, size, record
                else:
                    self._see_event(event, record, offset)
            elif record.raw is not None:
                self._see_raw(record, offset, size)
            self.last_time = record.t
        return None

    def advance(self, now: float) -> None:
        self._waiting.advance(now)

    def finish(self, ending: str) -> None:
        """Closes every open row. With no `ending` the session goes on unread, and to be open is no fault."""
        t = self.origin.ended = self.last_time
        self._waiting.finish(t, ending)
        self._continuations.finish(t)
        self._staleness.finish(t)

    def _see_raw(self, record: Record, offset: int, size: int) -> None:
        raw, messages = record.raw or "", record.messages()
        if not messages:
            self._events.see_junk(raw, record.sender or "server", record.t, offset)
            return
        found = tuple(protocol.odd_encoding(raw))
        for position, message in enumerate(messages):
            if message.method is None or message.result:
                self._see_reply(message, record, offset, size // len(messages), found)
            else:
                self._see_request(message, record, offset, position, found)

    def _see_request(self, message: Message, record: Record, offset: int, position: int, found: Found) -> None:
        if message.id is UNSET:
            self._see_notification(message, record, offset, found)
            return
        table, t, method = self._table, record.t, message.method
        if method == "tools/call" and record.sender == "client":
            track = self._closer.tracks[str(message.params.get("name"))]
            request = Request(table.add(t, track.pending, offset), message, record.conn, track.name, t, t, found)
            pairing = self._waiting.asked[record.conn]
            self._liveness.asked_in_silence += 1
            if self._continuations.legs:
                self._continuations.resume(request)
            if self._staleness.announcement:
                self._staleness.see_call(request)
        else:
            request = Request(0, message, record.conn, None, t, t, found, "" if record.sender == "client" else "asks")
            request.row = table.add(t, table.number((self.origin, method, None, "pending", request.mark, ())), offset)
            pairing = (self._waiting.asking if request.mark else self._waiting.asked)[record.conn]
            if request.mark:
                self._liveness.hear()
            elif method == "tools/list":
                self._staleness.see_listing()
            self._liveness.asked_in_silence += not request.mark and method not in MAY_GO_UNANSWERED
        if position:
            table.extra(request.row).position = position
        if not pairing.ask(message.id, request):
            request.found += (protocol.reused_id(message.id),)

    def _see_notification(self, message: Message, record: Record, offset: int, found: Found) -> None:
        t, method = record.t, message.method or ""
        if found:
            self._events.add(t, offset, found)
        if method == eras.CANCELLED:
            self._waiting.see_cancellation(message, record)
        if record.sender != "server":
            return
        self._liveness.hear()
        if method == eras.PROGRESS:
            self._waiting.see_progress(message, record)
        elif method == eras.LIST_CHANGED:
            # A list that is answered after the announcement already holds the change.
            if not any(request.message.method == "tools/list" for request in self._waiting.unanswered()):
                self._staleness.see_announcement(t, offset)
        elif method == "notifications/message":
            self.origin.log.append(offset)
        elif method.startswith("notifications/tasks"):
            self._continuations.see_status(message.params, t, offset)

    def _see_reply(self, reply: Message, record: Record, offset: int, size: int, found: Found) -> None:
        if record.sender != "server":
            (self._gate.see_reply if record.sender == "gate" else self._waiting.see_client_reply)(reply, record, offset)
            return
        t, table, pairing = record.t, self._table, self._waiting.asked[record.conn]
        self._liveness.asked_in_silence, self._liveness.has_spoken = 0, True
        request, oddity = pairing.answer(reply.id)
        if record.conn and pairing.is_empty:
            del self._waiting.asked[record.conn]
        if request is None:
            self._events.add(t, offset, [protocol.orphan(reply), *found])
            return
        row = request.row
        if oddity == "after-cancel":
            if table.shape_of(row).outcome == "cancelled":
                table.reply[row] = offset
                table.add_findings(row, [protocol.AFTER_CANCEL])
            return
        if self._waiting.client_left and as_object(reply.error).get("code") == CONNECTION_CLOSED:
            self._closer.end(request, "pending", self._waiting.findings(request, t, "the client left"), t)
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
        table.reply[row], table.size[row] = offset, size
        self._gate.answered.append((reply.id, row))
        if request.tool is None:
            self._continuations.see_poll(request, result, reply.error, t, offset)
            if result and request.message.method == "initialize":
                self.origin.protocol = str(result.get("protocolVersion", ""))
        elif result is not None and not eras.is_final(result):
            self._continuations.suspend(request, result, t)
            return
        self._closer.answer(request, result, reply.error, t)

    def _see_event(self, event: Event, record: Record, offset: int) -> None:
        if isinstance(event, Held):
            self._gate.see_held(event, record)
        elif isinstance(event, Stderr):
            self.origin.log.append(offset)
            self._liveness.see_log(event.text)
        elif isinstance(event, Closed):
            self._waiting.client_left = True
        elif isinstance(event, Exited):
            self.origin.status, self.last_time = event.status, record.t
            self._waiting.see_exit(event.status, record.t)
            self.finish("the session ended")
        else:
            self._events.see(event, record.t, offset)
