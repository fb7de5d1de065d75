"""The rows that a screen shows: filtered, sorted, and as they were at one moment."""

from array import array
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence

from mcpinspect.checks.liveness import HUNG_SECONDS
from mcpinspect.session.filter import Filter
from mcpinspect.session.origin import FOREVER
from mcpinspect.session.session import Session
from mcpinspect.session.stats import Tally, percentile, tally
from mcpinspect.session.table import Shape

SORTS = ("time", "latency", "size", "tool")
ROWS_A_STEP = 20_000
# Beyond this many rows a sorted view is not sorted again for each new one, and p95 is taken from an even sample.
SMALL = 20_000
LONG_SECONDS = 1


class View:
    """`moment` is FOREVER for the present. Rows are numbers in the session's table; positions count what is shown."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.filter = Filter()
        self.sort = "time"
        self.moment = FOREVER
        self._table = session.table
        self._matches = array("I")
        self._filtered_to = 0
        self._sorted: Sequence[int] | None = None
        self._counts: Counter[int] = Counter()
        self._counted_to = 0
        self._long_rows: tuple[int, list[int]] = 0, []

    def __len__(self) -> int:
        if self._sorted is not None:
            return len(self._sorted)
        return bisect_left(self._matches, self.arrived) if self.filter.text else self.arrived

    def __getitem__(self, position: int) -> int:
        if self._sorted is not None:
            return self._sorted[position]
        return self._matches[position] if self.filter.text else position

    @property
    def arrived(self) -> int:
        """How many rows there were at the moment."""
        return len(self._table) if self.moment == FOREVER else bisect_right(self._table.time, self.moment)

    @property
    def is_behind(self) -> bool:
        return bool(self.filter.text) and self._filtered_to < len(self._table)

    def rows(self) -> Sequence[int]:
        """In order of time."""
        return self._matches[: bisect_left(self._matches, self.arrived)] if self.filter.text else range(self.arrived)

    def position_of(self, row: int) -> int:
        """Of that row, or of one near it."""
        if self._sorted is not None:
            return self._sorted.index(row) if row in self._sorted else 0
        return bisect_left(self._matches, row) if self.filter.text else row

    def change(self, filter: Filter | None = None, sort: str | None = None, moment: float | None = None) -> None:
        if filter is not None:
            self.filter, self._matches, self._filtered_to = filter, array("I"), 0
        self.sort, self.moment = sort or self.sort, self.moment if moment is None else moment
        self._sorted = None
        self._sort()

    def catch_up(self) -> Iterator[None]:
        """Takes in new and changed rows, a little at each step."""
        table, wanted = self._table, self.filter
        start, table.changed_from = min(self._filtered_to, table.changed_from), len(table)
        if start < self._counted_to:
            self._counts, self._counted_to = Counter(), 0
        was_complete, stop = self._filtered_to > 0, len(table)
        if wanted.text and start < stop:
            yield from wanted.prepare(self.session)
            # A first pass shows matches as it finds them. A later one swaps them in at the end, so rows do not flicker.
            found = self._matches[: bisect_left(self._matches, start)] if was_complete else self._matches
            for first in range(start, stop, ROWS_A_STEP):
                if wanted is not self.filter:
                    return
                found.extend(wanted.rows(self.session, first, min(first + ROWS_A_STEP, stop)))
                yield
            if wanted is not self.filter:
                return
            self._matches = found
        self._filtered_to = stop
        if start < stop and (not was_complete or stop < SMALL):
            self._sort()

    def is_open(self, row: int) -> bool:
        """Whether the row was waiting for its answer at the moment."""
        return self._table.time[row] + self._table.took[row] > min(self.moment, 1e18)

    def shape(self, row: int) -> Shape:
        table = self._table
        shape = table.shape_of(row)
        if self.moment == FOREVER or not self.is_open(row):
            return shape
        held = row in table.extras and table.extras[row].held
        released = table.time[row] + table.took[row] - max(0, table.latency[row])
        is_hung = self.moment - table.time[row] >= HUNG_SECONDS
        flags = tuple(flag for flag in shape.flags if is_hung and flag[0] in ("hung", "mute"))
        return shape._replace(
            outcome="pending", mark="held" if held and held[0] <= self.moment < released else "", flags=flags
        )

    def tally(self) -> Tally:
        """Of all rows up to the moment, whatever the filter."""
        table, arrived = self._table, self.arrived
        if self.moment == FOREVER:
            return tally(self.session, dict(enumerate(table.counts)))
        if arrived > self._counted_to:
            self._counts.update(table.shape[self._counted_to : arrived])
        else:
            self._counts.subtract(Counter(table.shape[arrived : self._counted_to]))
        self._counted_to = arrived
        total = tally(self.session, self._counts)
        for row in self.open_rows():
            total.add(self.session, table.shape_of(row), -1)
            total.add(self.session, self.shape(row), 1)
        return total

    def open_rows(self) -> list[int]:
        """At a past moment."""
        table, arrived = self._table, self.arrived
        if self._long_rows[0] != len(table):
            self._long_rows = len(table), [row for row, took in enumerate(table.took) if took > LONG_SECONDS]
        recent = bisect_left(table.time, self.moment - LONG_SECONDS, hi=arrived)
        long_rows = self._long_rows[1]
        return list(filter(self.is_open, [*long_rows[: bisect_left(long_rows, recent)], *range(recent, arrived)]))

    def p95(self) -> float | None:
        table, arrived = self._table, self.arrived
        is_call = [shape.is_call for shape in table.shapes]
        # An odd stride does not keep landing on the same tool of a regular pattern.
        sample = range(0, arrived, arrived * 10 // SMALL | 1)
        latency, shapes = table.latency, table.shape
        rows = [row for row in sample if is_call[shapes[row]] and latency[row] >= 0]
        return percentile(sorted(latency[row] for row in rows if self.moment == FOREVER or not self.is_open(row)), 95)

    def _sort(self) -> None:
        table = self._table
        if self.sort == "tool":
            names = [shape.tool or shape.method or "" for shape in table.shapes]
            self._sorted = array("I", sorted(self.rows(), key=lambda row: names[table.shape[row]]))
        elif self.sort != "time":
            column = table.latency if self.sort == "latency" else table.size
            self._sorted = array("I", sorted(self.rows(), key=column.__getitem__, reverse=True))
