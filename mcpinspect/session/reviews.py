"""Drift for a person to review, and the decisions on it. Each is a change to a lockfile, and can be undone."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from mcpinspect.contracts.changes import VERDICTS, Comparison, compare
from mcpinspect.contracts.lockfile import Lockfile
from mcpinspect.contracts.pins import ServerPins, hash_of
from mcpinspect.errors import Problem
from mcpinspect.recording.format import Drifted
from mcpinspect.recording.register import Pending
from mcpinspect.session.origin import FOREVER, Drift, Origin
from mcpinspect.session.session import Session

# `outdated`: the server or the pin has moved on since, so there is nothing left to decide.
# `unlisted`: a pinned tool that was not offered. That stops nothing, but its removal can be accepted.
State = Literal["open", "unlisted", "accepted", "rejected", "ignored", "outdated"]
_PARTS = ("pins", "rejected", "ignored", "muted")


@dataclass(eq=False)
class Review:
    """One definition against one pin. It never changes, so what is accepted is what was on screen."""

    lock: str
    server: str
    event: Drifted
    recorded: list[Drift] = field(default_factory=list)
    state: State = "open"
    is_only_unlisted: bool = False
    was_open: bool = False
    decided_here: bool = False
    _comparisons: dict[tuple[str, ...], Comparison] = field(default_factory=dict)

    @property
    def tool(self) -> str:
        return self.event.tool

    def comparison(self, ignored: Sequence[str] = ()) -> Comparison:
        if (key := tuple(ignored)) not in self._comparisons:
            old, new = (pin.definition if pin else None for pin in (self.event.pinned, self.event.live))
            self._comparisons[key] = compare(old, new, ignored)
        return self._comparisons[key]


class Reviews:
    """With `as_recorded`, a drift stands as the recording has it, and not as the lockfile does today."""

    def __init__(self, session: Session, as_recorded: bool = False) -> None:
        self.as_recorded = as_recorded
        self.problems: dict[str, str] = {}
        # Rises whenever anything here changes.
        self.revision = 0
        self._session = session
        self._reviews: dict[tuple[object, ...], Review] = {}
        self._drifts_seen = 0
        self._stamps: dict[str, object] = {}
        self._undo: list[tuple[str, Callable[[], None]]] = []
        self._situation: object = None

    @property
    def can_undo(self) -> bool:
        return bool(self._undo)

    def listed(self) -> list[Review]:
        """Worst first. What was settled before we looked is left out, unless it still stops calls."""
        shown = [review for review in self._reviews.values() if review.was_open or review.state == "rejected"]
        return sorted(shown, key=lambda r: (r.is_only_unlisted, -VERDICTS.index(r.event.verdict), r.server, r.tool))

    def open(self) -> list[Review]:
        return [review for review in self.listed() if review.state == "open"]

    def pins(self, lock: str, server: str) -> ServerPins | None:
        return self._session.pins.get((lock, server))

    def comparison(self, review: Review) -> Comparison:
        pins = self.pins(review.lock, review.server)
        return review.comparison(pins.ignored.get(review.tool, ()) if pins and review.state == "open" else ())

    def trouble(self, review: Review) -> str:
        """What is wrong with the review's lockfile, if anything. A replay needs none."""
        if self.as_recorded:
            return ""
        is_gone = self.pins(review.lock, review.server) is None
        gone = "the lockfile is gone, or no longer has this server: restore it, or the next session pins afresh"
        return self.problems.get(review.lock, gone if is_gone else "")

    def add_pending(self, pending: Pending) -> Review:
        self._situation = None
        return self._review(pending.lock, pending.server, pending.drift)

    def refresh(self, moment: float = FOREVER) -> None:
        origins = self._session.origins
        drifts = [(origin, drift) for origin in origins for drift in origin.drifts if drift.event.verdict != "cosmetic"]
        for origin, drift in drifts if len(drifts) != self._drifts_seen else ():
            review = self._review(origin.start.lock, origin.server, drift.event)
            if drift not in review.recorded:
                review.recorded.append(drift)
            review.is_only_unlisted = False
        self._drifts_seen = len(drifts)
        locks = {origin.start.lock for origin in origins} | {review.lock for review in self._reviews.values()}
        reread = [lock for lock in locks if lock and self._reread(lock)]
        for origin in () if self.as_recorded else origins:
            self._add_unlisted(origin)
        situation = len(self._reviews), len(drifts), sum(len(drift.decisions) for _, drift in drifts), moment
        if reread or situation != self._situation:
            self._situation = situation
            self.revision += 1
            for review in self._reviews.values():
                review.state = self._state(review, moment)
                review.was_open = (
                    self._has_happened(review, moment)
                    if self.as_recorded
                    else review.was_open or review.state in ("open", "unlisted")
                )

    def accept(self, reviews: Sequence[Review]) -> None:
        self._decide("accept", reviews, lambda pins, review: pins.accept(review.tool, review.event.live))

    def reject(self, review: Review) -> None:
        def change(pins: ServerPins, review: Review) -> None:
            if review.state == "accepted":
                pins.accept(review.tool, review.event.pinned)
            pins.reject(review.tool, review.event.live)

        self._decide("reject", [review], change)

    def ignore(self, review: Review, path: str) -> None:
        self._decide("ignore", [review], lambda pins, review: pins.ignore(review.tool, path))

    def toggle_mute(self, lock: str, server: str, tool: str, kind: str) -> None:
        restore = self._edit(lock, server, [tool], lambda pins: pins.toggle_mute(tool, kind))
        self._undo.append((f"mute of {kind} on {tool or server}", restore))

    def undo(self) -> str:
        """Returns what was undone."""
        what, restore = self._undo[-1]
        restore()
        self._undo.pop()
        return what

    def _decide(self, verb: str, reviews: Sequence[Review], change: Callable[[ServerPins, Review], None]) -> None:
        restores: list[Callable[[], None]] = []

        def restore_all() -> None:
            for restore in restores:
                restore()

        try:
            for place in dict.fromkeys((review.lock, review.server) for review in reviews):
                here = [review for review in reviews if (review.lock, review.server) == place]

                def change_all(pins: ServerPins, here: list[Review] = here) -> None:
                    for review in here:
                        change(pins, review)
                        review.decided_here = True

                restores.append(self._edit(*place, [review.tool for review in here], change_all))
        finally:
            what = reviews[0].tool if len(reviews) == 1 else f"{len(reviews)} tools"
            if restores:
                self._undo.append((f"{verb} of {what}", restore_all))

    def _edit(
        self, lock: str, server: str, tools: list[str], change: Callable[[ServerPins], None]
    ) -> Callable[[], None]:
        """Returns what puts back the entries that changed, and leaves alone what others have changed meanwhile."""
        if not Path(lock).is_file():
            raise Problem(f"the session's lockfile is not on this machine: {lock}")
        with Lockfile(Path(lock)).edit(server) as pins:
            before = {part: copy(getattr(pins, part)) for part in _PARTS}
            change(pins)
            changed = [(p, tool) for p in _PARTS for tool in tools if getattr(pins, p).get(tool) != before[p].get(tool)]

        def restore() -> None:
            with Lockfile(Path(lock)).edit(server) as pins:
                for part, tool in changed:
                    if tool in before[part]:
                        getattr(pins, part)[tool] = before[part][tool]
                    else:
                        getattr(pins, part).pop(tool, None)

        return restore

    def _review(self, lock: str, server: str, event: Drifted) -> Review:
        key = lock, server, event.tool, hash_of(event.pinned), hash_of(event.live)
        return self._reviews.setdefault(key, Review(lock, server, event))

    def _add_unlisted(self, origin: Origin) -> None:
        pins = self.pins(origin.start.lock, origin.server)
        for tool in origin.unlisted:
            if pins and tool in pins.pins and tool not in origin.tools:
                event = Drifted(tool, "breaking", ["the tool is not listed"], pins.pins[tool], None)
                review = self._review(origin.start.lock, origin.server, event)
                review.is_only_unlisted |= review.event is event

    def _reread(self, lock: str) -> bool:
        stamp = None
        with suppress(ValueError):
            stamp = (lockfile := Lockfile(Path(lock))).stamp()
        if stamp is None or self._stamps.get(lock) == stamp:
            return False
        self._stamps[lock] = stamp
        self.problems.pop(lock, None)
        try:
            servers = lockfile.read() if lockfile.path.is_file() else {}
        except Problem as problem:
            self.problems[lock] = str(problem)
            return True
        kept = {key: pins for key, pins in self._session.pins.items() if key[0] != lock}
        self._session.pins = kept | {(lock, server): pins for server, pins in servers.items()}
        return True

    def _has_happened(self, review: Review, moment: float) -> bool:
        return any(drift.t <= moment for drift in review.recorded)

    def _state(self, review: Review, moment: float) -> State:
        decisions = [drift.decision(moment) for drift in review.recorded if drift.t <= moment]
        if self.as_recorded and not review.decided_here:
            last = decisions[-1] if decisions else "reverted"
            return "open" if last is None or last == "undone" else "outdated" if last == "reverted" else last
        pins, event = self.pins(review.lock, review.server), review.event
        if pins is None:
            return "outdated"
        pinned = hash_of(pins.pins.get(event.tool))
        if pinned == hash_of(event.live):
            return "accepted"
        if pinned != hash_of(event.pinned) or (decisions and set(decisions) == {"reverted"}):
            return "outdated"
        if pins.is_rejected(event.tool, event.live):
            return "rejected"
        if review.is_only_unlisted:
            return "unlisted"
        ignored = pins.ignored.get(event.tool)
        return "ignored" if ignored and review.comparison(ignored).verdict == "cosmetic" else "open"
