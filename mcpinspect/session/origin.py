"""One session with one server, as far as its events tell: catalog, drifts, decisions and log."""

from array import array
from dataclasses import dataclass, field

from mcpinspect.checks.drift import drift_finding
from mcpinspect.checks.finding import Finding
from mcpinspect.checks.tool import Tool
from mcpinspect.contracts.contract import by_name
from mcpinspect.recording.catalog import updated
from mcpinspect.recording.format import Decided, Decision, Drifted, Listed, Start
from mcpinspect.recording.reader import Reader
from mcpinspect.wire.jsontext import Json

FOREVER = float("inf")


@dataclass(eq=False)
class Drift:
    """`decisions` are in order of time. A later drift of the same tool counts as `reverted` for this one."""

    t: float
    event: Drifted
    decisions: list[tuple[float, Decision]] = field(default_factory=list)

    def decision(self, at: float = FOREVER) -> Decision | None:
        made = [decision for t, decision in self.decisions if t <= at]
        last = made[-1] if made else "rejected" if self.event.rejected else None
        return None if last == "undone" else last


class Origin:
    def __init__(self, start: Start, reader: Reader, t: float) -> None:
        self.start = start
        self.server = start.server
        self.reader = reader
        self.began = t
        self.ended: float | None = None
        self.status: int | None = None
        # The version that `initialize` settled on. A modern request names its own.
        self.protocol = ""
        self.tools: dict[str, Tool] = {}
        self.has_list = False
        self.drifts: list[Drift] = []
        # Pinned tools that this client was not offered.
        self.unlisted: list[str] = []
        # The finding for calls of each tool whose drift is unsettled or rejected.
        self.drifting: dict[str, Finding] = {}
        # Offsets of the stderr records and log notifications.
        self.log = array("q")
        self._latest: dict[str, Drift] = {}
        self._lists: list[tuple[float, Listed]] = []

    def catalog(self, at: float = FOREVER) -> dict[str, Json]:
        catalog: dict[str, Json] = {}
        for t, event in self._lists:
            catalog = updated(catalog, event) if t <= at else catalog
        return catalog

    def see_list(self, event: Listed, t: float) -> None:
        self._lists.append((t, event))
        for name in event.removed:
            self.tools.pop(name, None)
        listed = by_name(event.tools)
        self.tools.update({name: Tool(name, definition) for name, definition in listed.items()})
        self.has_list |= not listed or any(not name.startswith("(") for name in listed)

    def see_drift(self, event: Drifted, t: float) -> Drift:
        if (earlier := self._latest.get(event.tool)) and earlier.decision() in (None, "rejected"):
            earlier.decisions.append((t, "reverted"))
        drift = self._latest[event.tool] = Drift(t, event)
        self.drifts.append(drift)
        self._note_standing(drift)
        return drift

    def see_decision(self, event: Decided, t: float) -> None:
        if drift := self._latest.get(event.tool):
            drift.decisions.append((t, event.decision))
            self._note_standing(drift)

    def _note_standing(self, drift: Drift) -> None:
        self.drifting.pop(drift.event.tool, None)
        if drift.event.verdict != "cosmetic" and drift.decision() in (None, "rejected"):
            self.drifting[drift.event.tool] = drift_finding(drift.event, rejected=drift.decision() == "rejected")
