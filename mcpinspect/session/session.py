"""One or more recordings, indexed in order of time. Reading is done in steps, so that a screen can stay responsive."""

import time
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from mcpinspect.checks.finding import Finding, Severity
from mcpinspect.contracts.pins import ServerPins
from mcpinspect.recording.format import Start
from mcpinspect.recording.reader import Reader
from mcpinspect.session.indexer import Indexer, Line
from mcpinspect.session.origin import Origin
from mcpinspect.session.table import Shape, Table

STEP_BYTES = 1 << 17


class Feed:
    """One recording. It may hold several sessions, one after another."""

    def __init__(self, path: Path, table: Table, origins: list[Origin]) -> None:
        self.reader = Reader(path)
        self.lines: list[Line] = []
        self.is_done = False
        self.is_behind = True
        self.indexer: Indexer | None = None
        self._table = table
        self._origins = origins

    def fill(self, size: int, follow: bool) -> None:
        if self.lines:
            return
        before = self.reader.position
        self.lines = self.reader.read(size)
        # Asked before the last read, so that a writer's final lines cannot slip in between.
        if self.reader.position == before and not (follow and self.reader.is_live):
            self.lines = self.reader.read(size, to_end=True)
            self.is_done = self.reader.position == before
        self.is_behind = self.reader.position > before and (self.reader.position < self.reader.size or not follow)
        if self.is_done and self.indexer:
            goes_on = not follow and self.reader.is_live
            self.indexer.last_time = max(self.indexer.last_time, time.time() if goes_on else 0)
            self.indexer.finish("" if goes_on else "the recording ends")

    def index(self, lines: Sequence[Line]) -> None:
        rest = iter(lines)
        if lines and self.indexer is None:
            first = lines[0][2]
            self._begin(self.reader.start, first.t)
            rest = iter(lines[isinstance(first.event, Start) :])
        while self.indexer and (start := self.indexer.feed(rest)):
            self.indexer.finish("the recording ends")
            assert isinstance(start[2].event, Start)
            self._begin(start[2].event, start[2].t)

    def _begin(self, start: Start, t: float) -> None:
        self.indexer = Indexer(self._table, start, self.reader, t)
        self._origins.append(self.indexer.origin)


class Session:
    """With `follow`, a recording that is still being written stays open, and time runs on for its calls."""

    def __init__(self, follow: bool = False) -> None:
        self.table = Table()
        self.feeds: dict[Path, Feed] = {}
        self.origins: list[Origin] = []
        # The pins of each lockfile and server, as far as they are known. They say what is muted.
        self.pins: dict[tuple[str, str], ServerPins] = {}
        self._follow = follow

    @classmethod
    def load(cls, path: Path) -> "Session":
        session = cls()
        session.add(path)
        while session.step():
            pass
        return session

    def add(self, path: Path) -> None:
        if path in self.feeds:
            self.feeds[path].is_done = False
        else:
            self.feeds[path] = Feed(path, self.table, self.origins)

    def step(self, size: int = STEP_BYTES) -> bool:
        """Indexes about `size` bytes. Returns whether more is waiting."""
        feeds = [feed for feed in self.feeds.values() if not feed.is_done]
        for feed in feeds:
            feed.fill(size // len(feeds) + 1, self._follow)
        for feed, lines in self._in_order([feed for feed in feeds if feed.lines]):
            feed.index(lines)
        if any(feed.is_behind or feed.lines for feed in feeds):
            return True
        for feed in feeds:
            if feed.indexer and not feed.is_done:
                feed.indexer.advance(time.time())
        return False

    @property
    def is_live(self) -> bool:
        return any(not feed.is_done for feed in self.feeds.values())

    @property
    def progress(self) -> float:
        readers = [feed.reader for feed in self.feeds.values()]
        return sum(reader.position for reader in readers) / max(1, sum(reader.size for reader in readers))

    @property
    def span(self) -> tuple[float, float]:
        """The times of the first and the last record."""
        times = [(feed.reader.began, feed.indexer.last_time) for feed in self.feeds.values() if feed.indexer]
        return (min(first for first, _ in times), max(last for _, last in times)) if times else (0, 0)

    def muted(self, shape: Shape) -> Sequence[str]:
        pins = self.pins.get((shape.origin.start.lock, shape.origin.server))
        return pins.muted.get(shape.tool or "", ()) if pins else ()

    def flags(self, shape: Shape) -> list[tuple[str, Severity]]:
        muted = self.muted(shape) if shape.flags else ()
        return [flag for flag in shape.flags if flag[0] not in muted]

    def findings(self, row: int) -> Sequence[Finding]:
        """Without the muted ones."""
        found = self.table.findings.get(row, ())
        muted = self.muted(self.table.shape_of(row)) if found else ()
        return [finding for finding in found if finding.kind not in muted] if muted else found

    def _in_order(self, feeds: list[Feed]) -> Iterator[tuple[Feed, list[Line]]]:
        """Takes the lines that no unread line of another recording can precede."""
        if len(feeds) == 1:
            lines, feeds[0].lines = feeds[0].lines, []
            yield feeds[0], lines
            return
        horizon = min((_latest(feed.lines) for feed in feeds if feed.is_behind), default=float("inf"))
        merged = []
        for number, feed in enumerate(feeds):
            times, latest = [], 0.0
            for _, _, record in feed.lines:
                times.append(latest := max(latest, record.t))
            count = bisect_right(times, horizon)
            merged += [(t, number, line) for t, line in zip(times[:count], feed.lines, strict=False)]
            del feed.lines[:count]
        merged.sort(key=lambda entry: entry[0])
        for number, entries in groupby(merged, key=lambda entry: entry[1]):
            yield feeds[number], [line for _, _, line in entries]


def _latest(lines: list[Line]) -> float:
    return max(0.0, *(record.t for _, _, record in lines))
