"""A recording's time with its idle gaps shortened: the scale of the timeline strip and of playback."""

from bisect import bisect_left, bisect_right
from itertools import pairwise
from typing import Literal, NamedTuple

from mcpinspect.session.session import Session

IDLE_SECONDS = 3
SHORTENED_TO = 1

Mark = Literal["drift", "failure", "error", ""]


class Cell(NamedTuple):
    rows: int
    mark: Mark


class Timeline:
    """A `place` is in seconds along the shortened scale, from 0 to `length`."""

    def __init__(self, session: Session) -> None:
        self._session = session
        first, last = session.span
        times = session.table.time
        self._times, self._places = [first], [0.0]
        for before, after in pairwise([first, *times, last]):
            if after - before > IDLE_SECONDS and before >= self._times[-1]:
                place = self._places[-1] + before - self._times[-1]
                self._times += [before, after]
                self._places += [place, place + SHORTENED_TO]
        self.length = max(self._places[-1] + last - self._times[-1], 1e-3)
        self._times.append(max(last, self._times[-1]))
        self._places.append(self.length)

    def time_at(self, place: float) -> float:
        return _between(place, self._places, self._times)

    def place_of(self, t: float) -> float:
        return _between(t, self._times, self._places)

    def cells(self, count: int) -> list[Cell]:
        table = self._session.table
        edges = [bisect_left(table.time, self.time_at(self.length * cell / count)) for cell in range(count)]
        marks = [self._mark(number) for number in range(len(table.shapes))]
        cells = []
        for start, stop in pairwise([*edges, len(table)]):
            present = {marks[number] for number in set(table.shape[start:stop])}
            order: tuple[Mark, ...] = ("drift", "failure", "error")
            cells.append(Cell(max(0, stop - start), next((mark for mark in order if mark in present), "")))
        return cells

    def _mark(self, number: int) -> Mark:
        shape = self._session.table.shapes[number]
        kinds = {kind for kind, severity in self._session.flags(shape) if severity != "note"}
        if kinds:
            return "drift" if "drift" in kinds else "failure"
        return "error" if shape.is_call and shape.outcome in ("tool_error", "rpc_error") else ""


def _between(value: float, scale: list[float], other: list[float]) -> float:
    index = min(max(bisect_right(scale, value), 1), len(scale) - 1)
    span = scale[index] - scale[index - 1]
    share = min(max((value - scale[index - 1]) / span, 0), 1) if span else 1
    return other[index - 1] + share * (other[index] - other[index - 1])
