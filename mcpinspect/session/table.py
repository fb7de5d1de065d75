"""The index: about 40 bytes for each exchange, in columns.

All that rows are filtered and counted by is gathered in a Shape, and a row holds only its shape's number. So a filter
or a tally looks at each of a few hundred shapes once, however many millions of rows share them.
"""

from array import array
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from mcpinspect.checks.finding import Finding, Severity
from mcpinspect.session.origin import Origin

Outcome = Literal["ok", "tool_error", "rpc_error", "blocked", "cancelled", "pending"]
OUTCOMES = ("ok", "tool_error", "rpc_error", "blocked", "cancelled", "pending")
# `input` is a leg of a call that goes on in a later row; `asks` is a request from the server.
Mark = Literal["", "held", "repaired", "input", "task", "asks"]

UNFINISHED = float("inf")
NO_LATENCY = -1.0
REMEMBERED_FINDINGS = 4096


class Shape(NamedTuple):
    """An event outside any exchange has no method and no outcome."""

    origin: Origin
    method: str | None
    tool: str | None
    outcome: Outcome | None
    mark: Mark = ""
    flags: tuple[tuple[str, Severity], ...] = ()

    @property
    def is_call(self) -> bool:
        return self.method == "tools/call" and self.mark != "input"

    @property
    def is_error(self) -> bool | None:
        """The `isError` of the result, where there is one."""
        if self.method != "tools/call" or self.outcome not in ("ok", "tool_error", "blocked"):
            return None
        return self.outcome != "ok"


@dataclass(slots=True)
class Extra:
    """What few rows have. `position` is the request's place in a batch; `instead` is where the gate's answer is."""

    position: int = 0
    instead: int | None = None
    held: tuple[float, float] | None = None
    progress: str = ""
    handle: float | None = None
    summary: str = ""
    lines: list[str] = field(default_factory=list)


class Table:
    """`took` runs from arrival to the end; `latency` is the server's share, over all legs. Offsets are in the file."""

    def __init__(self) -> None:
        self.time = array("d")
        self.took = array("f")
        self.latency = array("f")
        self.shape = array("I")
        self.request = array("q")
        self.reply = array("q")
        self.size = array("I")
        self.findings: dict[int, tuple[Finding, ...]] = {}
        self.extras: dict[int, Extra] = {}
        self.shapes: list[Shape] = []
        self.counts: list[int] = []
        # The first row that changed since a view last looked.
        self.changed_from = 0
        self._shape_numbers: dict[tuple[Any, ...], int] = {}
        self._shared: dict[tuple[Finding, ...], tuple[Finding, ...]] = {}

    def __len__(self) -> int:
        return len(self.time)

    def number(self, shape: tuple[Any, ...]) -> int:
        """Takes a Shape, or a plain tuple of all its fields, which is quicker to make."""
        number = self._shape_numbers.get(shape)
        if number is None:
            number = self._shape_numbers[shape] = len(self.shapes)
            self.shapes.append(Shape(*shape))
            self.counts.append(0)
        return number

    def shape_of(self, row: int) -> Shape:
        return self.shapes[self.shape[row]]

    def extra(self, row: int) -> Extra:
        return self.extras.setdefault(row, Extra())

    def add(self, t: float, shape: int, offset: int) -> int:
        self.time.append(t)
        self.took.append(UNFINISHED)
        self.latency.append(NO_LATENCY)
        self.shape.append(shape)
        self.request.append(offset)
        self.reply.append(-1)
        self.size.append(0)
        self.counts[shape] += 1
        return len(self.time) - 1

    def reshape(self, row: int, shape: int) -> None:
        self.counts[self.shape[row]] -= 1
        self.counts[shape] += 1
        self.shape[row] = shape
        if row < self.changed_from:
            self.changed_from = row

    def update(self, row: int, findings: Sequence[Finding], **fields: Any) -> None:
        """Sets a row's findings, and any other fields of its shape."""
        found = tuple(findings)
        if found:
            if len(self._shared) > REMEMBERED_FINDINGS:
                self._shared.clear()
            self.findings[row] = self._shared.setdefault(found, found)
        else:
            self.findings.pop(row, None)
        flags = tuple(dict.fromkeys([(finding.kind, finding.severity) for finding in found]))
        self.reshape(row, self.number(self.shape_of(row)._replace(flags=flags, **fields)))

    def add_findings(self, row: int, findings: Sequence[Finding]) -> None:
        self.update(row, [*self.findings.get(row, ()), *findings])
