"""The gate: frames and the time go in; frames to send and entries to record come out. It does no I/O.

A call is in exactly one place:

    _next      waiting for a list that has not been asked for yet
    _checking  waiting for the list that is on its way
    _held      stopped by drift, waiting for a person
    _open      sent, and not yet answered

A list vouches only for calls that arrived before it was asked for. Everything other than a call passes at once, and
in order. One gate serves one space of request ids; gates for the same caller share a ledger.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec import UNSET

from mcpinspect.proxy import openings, wording
from mcpinspect.proxy.call import NEVER, Call, Parcel, Policy
from mcpinspect.proxy.ledger import Ledger, Refusal
from mcpinspect.proxy.survey import Survey, SurveyError
from mcpinspect.recording.format import Dropped, Event, Held, Reason, Sender, Sent
from mcpinspect.recording.writer import Definitions, Entry
from mcpinspect.wire import eras
from mcpinspect.wire.framing import TOO_LARGE, Oversize
from mcpinspect.wire.jsontext import Json
from mcpinspect.wire.message import Frame, Id, Message, error_reply, frame_of, matching_id, notification, reply

if TYPE_CHECKING:
    from mcpinspect.proxy.repairs import Repairs

HOLD_SECONDS = 45
CHECK_SECONDS = 10
MAX_WAITING = 4000


class Gate:
    def __init__(
        self,
        ledger: Ledger,
        policy: Policy,
        is_watched: Callable[[], bool],
        record: Callable[[Entry], None],
        conn: str = "",
    ) -> None:
        self.ledger = ledger
        self.to_server: list[Frame] = []
        self.to_client: list[Frame] = []
        # The events in the recording that the shell must also act on.
        self.events: list[Event] = []
        self._waiting_weight = 0
        self._policy = policy
        self._is_watched = is_watched
        self._record = record
        self._conn = b',"conn":"%b"' % conn.encode() if conn else b""
        self._client, self._server = b',"from":"client"' + self._conn, b',"from":"server"' + self._conn
        self._openings = openings.Openings(ledger, withhold=policy.stop)
        self._survey = Survey(ledger)
        self._repairs = _repairs(ledger, policy)
        self._next: list[Parcel] = []
        self._checking: list[Parcel] = []
        self._held: list[Parcel] = []
        self._open: dict[Id, Call] = {}
        self._check_deadline = 0.0
        self._alongside: Call | None = None
        self._client_is_gone = False

    @property
    def has_waiting_calls(self) -> bool:
        return bool(self._next or self._checking or self._held)

    @property
    def has_open_calls(self) -> bool:
        return bool(self._open)

    @property
    def is_full(self) -> bool:
        """The shell should stop reading from the client."""
        return self._waiting_weight > MAX_WAITING

    def is_own(self, frame: Frame) -> bool:
        """Whether a frame for the server is the gate's own list request."""
        return bool(frame.messages) and self._survey.is_own(frame.messages[0].id)

    def awaits(self, id: Id) -> bool:
        return id == self._survey.id

    def from_client(self, frames: list[Frame], now: float) -> None:
        for frame in frames:
            if isinstance(frame, Oversize):
                self._drop(frame, "client", now)
                continue
            self._record((now, self._client, frame))
            calls = []
            for position, message in enumerate(frame.messages):
                if message.id in self._openings.requests and message.method:
                    self._openings.see_reuse(message.id)
                if message.method == "tools/call":
                    tool = str(message.params.get("name"))
                    calls.append(Call(message, position, tool, self.ledger.known(tool), now, now, frame.via))
                elif self._see_client_message(message) and len(frame.messages) == 1:
                    break
            else:
                if calls:
                    self._admit(Parcel(frame, calls), now)
                else:
                    self.to_server.append(frame)
        if self._next:
            self._advance(now)

    def from_server(self, frames: list[Frame], now: float) -> None:
        for frame in frames:
            if isinstance(frame, Oversize):
                self._drop(frame, "server", now)
                continue
            edits: dict[int, Json | None] = {}
            kept: Frame | Definitions | None = frame
            why: Reason = "repair"
            for position, message in enumerate(frame.messages):
                if message.method is not None and not message.result:
                    self._see_server_message(message, frame, now)
                elif (call := self._open.pop(message.id, None)) and message.id not in self._openings.requests:
                    self._check_deadline = now + CHECK_SECONDS
                    if self._repairs and (result := self._repairs.mended(call, message)):
                        edits[position] = reply(message.id, result)
                elif self._survey.is_own(message.id):
                    edits[position], kept = None, None if len(frame.messages) == 1 else kept
                    self._see_page(message, now)
                elif request := self._openings.request_for(message):
                    kept, why = Definitions(frame), "withheld"
                    if message.result and (result := self._openings.see(request, message)):
                        edits[position] = reply(message.id, result)
                elif call := self._open.pop(matching_id(message.id, self._open), None):
                    if self._repairs and (result := self._repairs.mended(call, message)):
                        edits[position] = reply(message.id, result)
                elif (self._repairs and self._repairs.is_late(message)) or self._openings.is_stray_offer(message):
                    edits[position] = None
            if self.ledger.events:
                self._collect(now)
            if kept:
                self._record((now, self._server, kept))
            if not edits:
                self.to_client.append(frame)
            elif edited := frame.edited(edits):
                self._send_instead(edited, why, now, recorded=any(edits.values()))
        if self._next or self._alongside:
            self._advance(now)

    def tick(self, now: float) -> None:
        """Call this several times a second, and after the ledger's pins change."""
        self._collect(now)
        for frame in self._openings.announcements():
            self._send_instead(frame, None, now)
        for parcel in self._take_held():
            wanted = [call for call in parcel.calls if not call.cancelled]
            if wanted and self._policy.recheck < NEVER and not any(map(self._refusal, wanted)):
                # The list that it last saw is as old as the hold.
                self._next.append(parcel)
            else:
                self._settle(parcel, now)
        if self._open:
            # Some servers answer one request at a time.
            self._check_deadline = now + CHECK_SECONDS
        if self._survey.id and now >= self._check_deadline:
            self.fail_check(f"the server did not answer tools/list within {CHECK_SECONDS} s", now, "unanswered")
        if self._repairs:
            self._time_out(self._repairs, now)
        self._advance(now)

    def client_closed(self, now: float) -> None:
        """Nobody is left to wait for a person's decision."""
        self._client_is_gone = True
        self.tick(now)

    def fail_check(self, reason: str, now: float, why: Reason = "unchecked") -> None:
        self._survey.abandon()
        parcels, self._checking = self._checking, []
        for parcel in parcels:
            self._dispatch(parcel, [Refusal(why, wording.unchecked(reason))] * len(parcel.calls), now)
        self._advance(now)

    def cancel(self, id: Id) -> bool:
        """Forgets a request. Returns whether it was a call that the server never got, and now never will."""
        self._open.pop(id, None)
        self._openings.subscriptions.pop(id, None)
        waiting = [call for parcel in (*self._next, *self._checking, *self._held) for call in parcel.calls]
        for call in waiting:
            call.cancelled |= call.message.id == id
        return any(call.message.id == id for call in waiting)

    def _see_client_message(self, message: Message) -> bool:
        """Returns whether the server has no need of it."""
        if message.method and message.id is not UNSET:
            self._openings.expect(message)
        elif message.method == eras.CANCELLED:
            return (id := eras.id_in(message.params, "requestId")) is not UNSET and self.cancel(id)
        elif message.method is None and self._repairs:
            self._repairs.see_client_reply(message)
        return False

    def _see_server_message(self, message: Message, frame: Frame, now: float) -> None:
        if message.method == eras.LIST_CHANGED:
            self.ledger.announced, self.ledger.expired_at = True, now
        elif message.method == "notifications/subscriptions/acknowledged":
            self._openings.see_acknowledgement(message, frame.via)
        elif self._repairs:
            self._repairs.see_server_message(message, self._open, now)

    def _admit(self, parcel: Parcel, now: float) -> None:
        recheck, ledger = self._policy.recheck, self.ledger
        needs_list = recheck < NEVER and (
            not ledger.expired_at < ledger.checked_at <= now < ledger.checked_at + recheck
            or any(ledger.is_stopped(call.tool) for call in parcel.calls)
        )
        if needs_list and self._policy.stop:
            self._wait(parcel, self._next)
            return
        if needs_list:
            self._alongside = parcel.calls[0]
            self._advance(now)
        self._settle(parcel, now)

    def _wait(self, parcel: Parcel, place: list[Parcel]) -> None:
        if not parcel.weight:
            # Capped, so that one huge call does not shut out its own cancellation.
            parcel.weight = 1 + min(len(parcel.frame.data) >> 10, 100)
            self._waiting_weight += parcel.weight
        place.append(parcel)

    def _advance(self, now: float) -> None:
        if self._survey.id is None and (self._next or self._alongside):
            self.to_server.append(self._survey.begin(self._alongside or self._next[0].calls[0], now))
            self._checking, self._next, self._alongside = self._next, [], None
            self._check_deadline = now + CHECK_SECONDS

    def _see_page(self, message: Message, now: float) -> None:
        if message.id != self._survey.id:
            return
        try:
            cursor = self._survey.add(message, self._openings.caller(self._survey.call.message))
        except SurveyError as error:
            self.fail_check(str(error), now)
            return
        if cursor is not None:
            self.to_server.append(self._survey.request(cursor))
            return
        parcels, self._checking = self._checking, []
        self.ledger.see_unlisted_call(self._survey.call.tool)
        self._collect(now)
        for parcel in (*self._take_held(), *parcels):
            self._settle(parcel, now)

    def _take_held(self) -> list[Parcel]:
        held, self._held = self._held, []
        return held

    def _settle(self, parcel: Parcel, now: float) -> None:
        call = parcel.calls[0]
        if parcel.frame.plain and not (call.cancelled or self._refusal(call) or self.ledger.events):
            # Nearly every call goes this way.
            self._waiting_weight -= parcel.weight
            self._open_call(call, parcel, now)
            self.to_server.append(parcel.frame)
            return
        refusals = [self._refusal(call) for call in parcel.calls]
        if self.ledger.events:
            self._collect(now)
        if not (any(refusals) and self._should_hold(parcel, refusals, now)):
            self._dispatch(parcel, refusals, now)
            return
        if not parcel.held:
            parcel.held = True
            for call in parcel.calls:
                self._log(Held(_plain_id(call), call.arrived + HOLD_SECONDS), now)
        self._wait(parcel, self._held)

    def _refusal(self, call: Call) -> Refusal | None:
        if call.cancelled:
            return None
        if call.tool not in self.ledger.live:
            self.ledger.see_unlisted_call(call.tool)
        refusal = self.ledger.refusal(call.tool, call.arguments, call.known) if self._policy.stop else None
        return refusal or (self._repairs.refusal(call) if self._repairs else None)

    def _should_hold(self, parcel: Parcel, refusals: list[Refusal | None], now: float) -> bool:
        awaits_review = any(refusal and refusal.why == "drift" for refusal in refusals)
        in_time = now < parcel.calls[0].arrived + HOLD_SECONDS and not self._client_is_gone
        return awaits_review and in_time and self._is_watched()

    def _dispatch(self, parcel: Parcel, refusals: list[Refusal | None], now: float) -> None:
        """Sends the calls that pass and answers the others."""
        left_out: dict[int, Json | None] = {}
        answers = []
        for call, refusal in zip(parcel.calls, refusals, strict=True):
            if call.cancelled or refusal:
                left_out[call.position] = None
                if refusal and not call.cancelled and call.message.id is not UNSET:
                    answers.append(eras.tool_error(call.message, refusal.text))
                    self._record_instead(frame_of(answers[-1]), refusal.why, now)
                    if refusal.why == "outdated":
                        self.ledger.see_told(call.tool)
            else:
                self._open_call(call, parcel, now)
        self._waiting_weight -= parcel.weight
        if answers:
            self.to_client.append(frame_of(answers if parcel.frame.is_batch else answers[0], parcel.frame.via))
        if frame := parcel.frame.edited(left_out) if left_out else parcel.frame:
            self.to_server.append(frame)

    def _open_call(self, call: Call, parcel: Parcel, now: float) -> None:
        if (id := call.message.id) is not UNSET:
            self._open[id], call.active = call, now
            if parcel.weight:
                self._record((now, self._conn, Sent(id)))

    def _time_out(self, repairs: "Repairs", now: float) -> None:
        waiting = [call for parcel in (*self._next, *self._checking) for call in parcel.calls if not call.cancelled]
        for call in [call for call in (*self._open.values(), *waiting) if repairs.is_overdue(call, now)]:
            if not self.cancel(call.message.id):
                repairs.give_up(call)
                reason = {"requestId": call.message.id, "reason": "timed out in mcpinspect"}
                self.to_server.append(frame_of(notification(eras.CANCELLED, reason), call.via))
            answer = eras.tool_error(call.message, wording.timed_out(repairs.timeout))
            self._send_instead(frame_of(answer, call.via), "timeout", now)

    def _drop(self, frame: Oversize, sender: Sender, now: float) -> None:
        """Whoever would wait for the frame, or for its answer, gets an error."""
        self._log(Dropped(sender), now)
        text = f"the {sender}'s message {TOO_LARGE}"
        error = frame_of(error_reply(frame.id, eras.REFUSED, text), frame.via)
        if self._survey.is_own(frame.id):
            if self.awaits(frame.id):
                self.fail_check(text, now)
        elif frame.is_reply == (sender == "client"):
            self.to_server += [error] * (frame.id is not UNSET)
        elif sender == "client" or frame.id is not UNSET:
            self._open.pop(frame.id, None)
            self._send_instead(error, "too-large", now)

    def _send_instead(self, frame: Frame, why: Reason | None, now: float, recorded: bool = True) -> None:
        self.to_client.append(frame)
        if recorded:
            self._record_instead(frame, why, now)

    def _record_instead(self, frame: Frame, why: Reason | None, now: float) -> None:
        members = b',"from":"gate"' + (b',"why":"%b"' % why.encode() if why else b"") + self._conn
        self._record((now, members, Definitions(frame) if why == "withheld" else frame))

    def _collect(self, now: float) -> None:
        events, self.ledger.events = self.ledger.events, []
        for event in events:
            self._log(event, now)

    def _log(self, event: Event, now: float) -> None:
        self._record((now, self._conn, event))
        self.events.append(event)


def _plain_id(call: Call) -> int | float | str | None:
    return None if call.message.id is UNSET else call.message.id


def _repairs(ledger: Ledger, policy: Policy) -> "Repairs | None":
    if not policy.repair:
        return None
    from mcpinspect.proxy.repairs import Repairs

    return Repairs(ledger, policy.timeout)
