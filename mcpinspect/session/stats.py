"""Counts and latency percentiles, for a whole session and for each tool."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mcpinspect.session.calls import is_silent
from mcpinspect.session.session import Session
from mcpinspect.session.table import Shape


@dataclass
class Tally:
    """`errors` said that they failed; `silent` failures did not."""

    calls: int = 0
    errors: int = 0
    silent: int = 0
    blocked: int = 0
    held: int = 0

    def add(self, session: Session, shape: Shape, count: int) -> None:
        if shape.is_call:
            silent = any(is_silent(*flag) for flag in session.flags(shape))
            self.calls += count
            self.silent += count * silent
            self.errors += count * (shape.outcome in ("tool_error", "rpc_error") and not silent)
            self.blocked += count * (shape.outcome == "blocked")
            self.held += count * (shape.mark == "held")


@dataclass
class ToolStats(Tally):
    """`latencies` are in order of arrival, and only of answered calls."""

    latencies: "array[float]" = field(default_factory=lambda: array("f"))
    result_bytes: int = 0

    @property
    def mean_result_bytes(self) -> float:
        return self.result_bytes / max(1, len(self.latencies))

    def percentiles(self) -> list[float | None]:
        ordered = sorted(self.latencies)
        return [percentile(ordered, share) for share in (50, 95, 99)]


def percentile(ordered: Sequence[float], share: int) -> float | None:
    """The nearest rank."""
    return ordered[-(-len(ordered) * share // 100) - 1] if ordered else None


def tally(session: Session, counts: Mapping[int, int]) -> Tally:
    """`counts` has the number of rows of each shape."""
    total = Tally()
    for number, count in counts.items():
        total.add(session, session.table.shapes[number], count)
    return total


def by_tool(session: Session, rows: Sequence[int]) -> dict[tuple[str, str], ToolStats]:
    """Keyed by server and tool."""
    table = session.table
    stats: defaultdict[tuple[str, str], ToolStats] = defaultdict(ToolStats)
    of_shape = [stats[shape.origin.server, shape.tool or ""] if shape.is_call else None for shape in table.shapes]
    shapes, latency, size = table.shape, table.latency, table.size
    for row in rows:
        if (tool := of_shape[shapes[row]]) and latency[row] >= 0:
            tool.latencies.append(latency[row])
            tool.result_bytes += size[row]
    for number, count in Counter(map(shapes.__getitem__, rows)).items():
        if tool := of_shape[number]:
            tool.add(session, table.shapes[number], count)
    return {key: tool for key, tool in stats.items() if tool.calls}
