"""What the gate did to a call: let it go, held it, or answered in the server's place."""

from collections import deque

from mcpinspect.checks import drift
from mcpinspect.checks.content import texts_of
from mcpinspect.checks.finding import Finding
from mcpinspect.recording.format import Held, Reason, Record, Sent
from mcpinspect.session.calls import Closer, Request
from mcpinspect.session.origin import Origin
from mcpinspect.session.table import Table
from mcpinspect.session.waiting import Waiting
from mcpinspect.wire.jsontext import as_object
from mcpinspect.wire.message import Id, Message

LARGEST_BATCH = 1000


class Interventions:
    """`answered` has the id and row of the server's latest replies, since what replaces one follows it at once."""

    def __init__(self, table: Table, origin: Origin, closer: Closer, waiting: Waiting) -> None:
        self.answered: deque[tuple[Id, int]] = deque(maxlen=LARGEST_BATCH)
        self._table = table
        self._origin = origin
        self._closer = closer
        self._waiting = waiting
        self._liveness = waiting.liveness

    def see_sent(self, event: Sent, record: Record) -> None:
        # The server has just answered the gate's list, which is not in the recording.
        self._liveness.asked_in_silence, self._liveness.has_spoken = 1, True
        if request := self._waiting.asked[record.conn].open.get(event.id):
            request.sent = request.active = record.t
            request.checked = self._origin.tools.get(request.tool or "")
            if request.mark:
                request.mark = ""
                self._table.update(request.row, (), mark="")

    def see_held(self, event: Held, record: Record) -> None:
        if request := self._waiting.asked[record.conn].open.get(event.id):
            request.mark = "held"
            self._table.extra(request.row).held = record.t, event.until
            self._table.update(request.row, self._waiting.findings(request, record.t), mark="held")

    def see_reply(self, reply: Message, record: Record, offset: int) -> None:
        why, t = record.why, record.t
        if why in ("repair", "withheld"):
            self._see_replacement(reply, record, offset)
            return
        pairing = self._waiting.asked[record.conn]
        # A call that timed out counts as cancelled from here on, so that its late reply is no orphan.
        request = pairing.cancel(reply.id) if why == "timeout" else pairing.answer(reply.id)[0]
        if request is None:
            return
        self._table.reply[request.row] = offset
        if why == "timeout":
            request.mark = "repaired"
            findings = self._liveness.unanswered("tools/call", t - request.active, "--repair gave up")
            self._closer.end(request, "tool_error", findings, t)
        elif why in ("arguments", "too-large"):
            self._closer.end(request, "blocked", (), t)
        else:
            finding = self._refusal(request, reply, why)
            self._closer.end(request, "blocked", [finding] if finding else [], t, judged=False)

    def _see_replacement(self, reply: Message, record: Record, offset: int) -> None:
        """The row keeps the server's answer and its findings, and points to the gate's as well."""
        table = self._table
        row = next((row for id, row in reversed(self.answered) if id == reply.id), None)
        if row is None or (record.raw and self._passed_unchanged(reply, row)):
            return
        table.extra(row).instead = offset
        mark = {"mark": "repaired"} if record.why == "repair" else {}
        table.update(row, table.findings.get(row, ()), **mark)

    def _passed_unchanged(self, reply: Message, row: int) -> bool:
        """A batch is sent on whole, though only some of it was altered."""
        batch = self._origin.reader.at(self._table.reply[row]).messages()
        return any(member.id == reply.id and member.result == reply.result for member in batch)

    def _refusal(self, request: Request, reply: Message, why: Reason | None) -> Finding | None:
        if why == "outdated":
            return drift.OUTDATED
        if why == "unanswered":
            return self._liveness.mute("it did not list its tools when the gate asked")
        if why == "unchecked":
            texts, _ = texts_of(reply.result_object().get("content"))
            return drift.unchecked(" ".join(texts) or str(as_object(reply.error).get("message")))
        return self._origin.drifting.get(request.tool or "")
