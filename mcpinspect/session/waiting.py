"""The requests that have no answer yet: what keeps them alive, and what is said of them if none comes."""

from collections import defaultdict

from msgspec import UNSET

from mcpinspect.checks import protocol
from mcpinspect.checks.finding import Finding
from mcpinspect.checks.liveness import ENDED_BY_CLIENT, HUNG_SECONDS, MAY_GO_UNANSWERED, Liveness
from mcpinspect.recording.format import Record
from mcpinspect.session.calls import Closer, Request
from mcpinspect.session.events import EventRows
from mcpinspect.session.origin import Origin
from mcpinspect.session.table import Table
from mcpinspect.wire import eras
from mcpinspect.wire.message import Message
from mcpinspect.wire.pairing import Pairing


class Waiting:
    """`asked` has the client's requests and `asking` the server's, each by space of ids."""

    def __init__(self, table: Table, origin: Origin, closer: Closer, events: EventRows) -> None:
        self.asked: defaultdict[str, Pairing[Request]] = defaultdict(Pairing)
        self.asking: defaultdict[str, Pairing[Request]] = defaultdict(Pairing)
        self.liveness = Liveness()
        self.client_left = False
        self._table = table
        self._origin = origin
        self._closer = closer
        self._events = events

    def unanswered(self) -> list[Request]:
        return [request for pairing in self.asked.values() for request in pairing.unanswered()]

    def findings(self, request: Request, now: float, ending: str = "") -> list[Finding]:
        if request.mark == "held":
            return [finding] if (finding := self._origin.drifting.get(request.tool or "")) else []
        # A fault of protocol is the cause of the wait, and is reported in its place.
        if any(finding.kind == "protocol" for finding in request.found) or self._awaits_client(request.conn):
            return []
        return self.liveness.unanswered(request.message.method or "", now - request.active, ending)

    def advance(self, now: float) -> None:
        """Flags what has been unanswered for too long. The flags are provisional, and are set afresh at the end."""
        for request in self.unanswered():
            if now - request.active >= HUNG_SECONDS or request.found or request.row in self._table.findings:
                findings = (*self.findings(request, now), *request.found)
                if findings != self._table.findings.get(request.row, ()):
                    self._table.update(request.row, findings)

    def see_progress(self, notification: Message, record: Record) -> None:
        token = notification.params.get("progressToken")
        for request in self._open_on(record.conn):
            if eras.meta(request.message).get("progressToken", UNSET) == token:
                request.active = record.t
                self._table.extra(request.row).progress = _progress(notification)

    def see_cancellation(self, notification: Message, record: Record) -> None:
        pairing = (self.asking if record.sender == "server" else self.asked)[record.conn]
        if request := pairing.cancel(eras.id_in(notification.params, "requestId")):
            findings = [] if request.mark == "asks" else self.findings(request, record.t)
            self._closer.end(request, "cancelled", findings, record.t, judged=request.mark != "held")
            self._resume_after(request, record.t)

    def see_client_reply(self, reply: Message, record: Record, offset: int) -> None:
        request, oddity = self.asking[record.conn].answer(reply.id)
        if request is None:
            self._events.add(record.t, offset, [protocol.orphan(reply)])
        elif oddity != "after-cancel":
            self._table.reply[request.row] = offset
            self._closer.answer(request, reply.result_object() if reply.result else None, reply.error, record.t)
            self._resume_after(request, record.t)

    def see_exit(self, status: int, t: float) -> None:
        """Once the client has left, only a failing status shows that the server ended of its own accord."""
        if self.client_left and status in ENDED_BY_CLIENT:
            return
        methods = {request.message.method for request in self.unanswered()}
        if not self.client_left and "server/discover" in methods and self.liveness.log_mentions("server/discover"):
            finding = protocol.DIED_OF_PROBE
        else:
            finding = self.liveness.exited(status, had_request=not methods <= MAY_GO_UNANSWERED)
        for request in self.unanswered():
            findings = [] if request.message.method in MAY_GO_UNANSWERED else [finding]
            self._closer.end(request, "pending", findings, t, judged=request.mark != "held")
        if methods <= MAY_GO_UNANSWERED and not self.client_left:
            self._events.add(t, -1, [finding])
        self.asked.clear()

    def finish(self, t: float, ending: str) -> None:
        for request in self.unanswered():
            self._closer.end(request, "pending", self.findings(request, t, ending), t, judged=request.mark != "held")
        for request in [request for pairing in self.asking.values() for request in pairing.unanswered()]:
            self._closer.end(request, "pending", (), t)
        self.asked.clear()
        self.asking.clear()

    def _open_on(self, conn: str) -> list[Request]:
        return self.asked[conn].unanswered() if conn in self.asked else []

    def _awaits_client(self, conn: str) -> bool:
        """Whether the server has a question open, perhaps for a person."""
        return conn in self.asking and any(map(_is_question, self.asking[conn].open.values()))

    def _resume_after(self, request: Request, t: float) -> None:
        for waiting in self._open_on(request.conn) if _is_question(request) else ():
            waiting.active = t


def _is_question(request: Request) -> bool:
    return request.mark == "asks" and request.message.method != "ping"


def _progress(notification: Message) -> str:
    done, total, text = (notification.params.get(name) for name in ("progress", "total", "message"))
    words = [str(part)[:200] if isinstance(part, int | float | str) else "" for part in (done, total or None, text)]
    return f"{'/'.join(filter(None, words[:2]))} {words[2]}".strip()
