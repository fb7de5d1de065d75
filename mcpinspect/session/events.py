"""The rows that belong to no exchange: drift, decisions, faulty definitions, junk and the like."""

from collections.abc import Sequence

from mcpinspect.checks import drift, protocol
from mcpinspect.checks.definition import check_definition
from mcpinspect.checks.finding import Finding
from mcpinspect.contracts.contract import INSTRUCTIONS, by_name
from mcpinspect.recording.format import Decided, Drifted, Dropped, Event, Listed, Pinned, Unlisted
from mcpinspect.session.origin import Origin
from mcpinspect.session.table import Shape, Table
from mcpinspect.text.units import counted

# Beyond this many, faulty definitions share a row, or they would bury the traffic.
DEFINITION_ROWS = 5
JUNK_LINES_KEPT = 200

_DECISIONS = {
    "accepted": "change accepted: the new contract is pinned",
    "rejected": "change rejected: calls fail at once",
    "ignored": "the changed field is ignored: calls go on",
    "undone": "decision undone: the change awaits review",
    "reverted": "the server went back to the pinned contract",
}


class EventRows:
    def __init__(self, table: Table, origin: Origin) -> None:
        self._table = table
        self._origin = origin
        self._junk: dict[str, tuple[int, int]] = {}
        self._framing_faults: set[str] = set()

    def add(
        self, t: float, offset: int, findings: Sequence[Finding], tool: str | None = None, summary: str = ""
    ) -> int:
        table = self._table
        row = table.add(t, table.number(Shape(self._origin, None, tool, None)), offset)
        table.took[row] = 0
        table.update(row, findings)
        if summary:
            table.extra(row).summary = summary
        return row

    def see(self, event: Event, t: float, offset: int) -> None:
        if isinstance(event, Listed):
            self._origin.see_list(event, t)
            self._check_definitions(event, t, offset)
        elif isinstance(event, Drifted):
            self._origin.see_drift(event, t)
            summary = f"{event.verdict}: {'; '.join(event.changes[:3])}"
            self.add(t, offset, [drift.drift_finding(event, event.rejected)], event.tool, summary)
        elif isinstance(event, Decided):
            self._origin.see_decision(event, t)
            self.add(t, offset, (), event.tool, _DECISIONS[event.decision])
        elif isinstance(event, Pinned):
            what = "the server's instructions" if event.tools == [INSTRUCTIONS] else counted(len(event.tools), "tool")
            self.add(t, offset, (), summary=f"first contact: pinned {what}")
        elif isinstance(event, Unlisted):
            self._origin.unlisted += event.tools
            self.add(t, offset, [drift.unlisted_pins(event.tools)])
        elif isinstance(event, Dropped):
            self.add(t, offset, [protocol.too_large(event.sender)])

    def see_junk(self, line: str, sender: str, t: float, offset: int) -> None:
        """One row holds all of a sender's junk. Lines that show broken framing get a row for each cause."""
        if fault := protocol.broken_framing(line):
            if fault.fix not in self._framing_faults:
                self._framing_faults.add(fault.fix)
                self.add(t, offset, [fault])
        elif line:
            row, count = self._junk.get(sender) or (self.add(t, offset, ()), 0)
            self._junk[sender] = row, count + 1
            lines = self._table.extra(row).lines
            lines += [line[:500]] * (len(lines) < JUNK_LINES_KEPT)
            self._table.update(row, [protocol.junk(count + 1, lines[0], sender)])

    def _check_definitions(self, event: Listed, t: float, offset: int) -> None:
        # A name that we made from a command or URL is not one that a client puts before the tool's.
        server = "" if {" ", "/"} & set(self._origin.server) else self._origin.server
        found = {
            name: findings
            for name, definition in by_name(event.tools).items()
            if name != INSTRUCTIONS and (findings := check_definition(definition, server))
        }
        for name in event.duplicates:
            found.setdefault(name, []).append(protocol.duplicate_name(name))
        if len(found) <= DEFINITION_ROWS:
            for name, findings in found.items():
                self.add(t, offset, findings, name)
        else:
            findings = [finding for findings in found.values() for finding in findings]
            self.add(t, offset, findings, summary=f"{counted(len(found), 'tool')} with faults in their definitions")
