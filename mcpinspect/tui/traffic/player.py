"""Replay's timeline strip and its playhead."""

import time
from bisect import bisect_left, bisect_right

from rich.text import Text
from textual import events

from mcpinspect.session.origin import FOREVER
from mcpinspect.session.timeline import Cell, Timeline
from mcpinspect.session.workspace import Workspace
from mcpinspect.tui.bars import Bar
from mcpinspect.tui.ink import ink_of
from mcpinspect.tui.lines import clock

SPEEDS = (0.25, 0.5, 1, 2, 4, 8, 16, 64, 256)
_HEIGHTS = "▁▂▃▄▅▆▇█"
_GLYPHS = {"drift": "▲", "failure": "✖", "error": "×"}
_LEAD = len(" ▶ 12:00:00 0.25× ")


class Player(Bar):
    """The moment itself is the view's. FOREVER is the end, with everything shown."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__(self._strip, id="timeline")
        self.is_playing = False
        self._workspace = workspace
        self._speed = SPEEDS.index(1)
        self._last_frame = 0.0
        self._timeline: tuple[object, Timeline] | None = None
        self._cells: tuple[object, list[Cell]] = None, []

    @property
    def timeline(self) -> Timeline:
        session = self._workspace.session
        if self._timeline is None or self._timeline[0] != (len(session.table), session.span):
            self._timeline = (len(session.table), session.span), Timeline(session)
        return self._timeline[1]

    @property
    def place(self) -> float:
        return self.timeline.place_of(self._workspace.view.moment)

    def seek(self, place: float) -> None:
        self.is_playing &= place < self.timeline.length
        self.go_to(self.timeline.time_at(max(0, place)) if place < self.timeline.length else FOREVER)

    def go_to(self, moment: float) -> None:
        self._workspace.view.change(moment=moment)
        self._workspace.reviews.refresh(moment)

    def toggle(self) -> None:
        if not self.is_playing and self._workspace.view.moment == FOREVER:
            self.seek(0)
        self.is_playing, self._last_frame = not self.is_playing, time.monotonic()

    def change_speed(self, steps: int) -> None:
        self._speed = min(max(self._speed + steps, 0), len(SPEEDS) - 1)

    def step(self, direction: int) -> None:
        """To the next or the previous moment at which a request arrives or is answered."""
        view, table = self._workspace.view, self._workspace.session.table
        self.is_playing = False
        now = min(view.moment, self._workspace.session.span[1])
        near = range(max(0, bisect_left(table.time, now) - 50), min(len(table), bisect_right(table.time, now) + 1))
        rows = {*near, *(view.open_rows() if view.moment != FOREVER else ())}
        moments = {moment for row in rows for moment in (table.time[row], table.time[row] + table.took[row])}
        if direction > 0:
            self.go_to(min((moment for moment in moments if moment > now), default=FOREVER))
        else:
            self.go_to(max((moment for moment in moments if moment < now), default=now))

    def advance(self) -> None:
        if self.is_playing:
            before, self._last_frame = self._last_frame, time.monotonic()
            self.seek(self.place + min(self._last_frame - before, 0.5) * SPEEDS[self._speed])

    def on_click(self, event: events.Click) -> None:
        if event.x < _LEAD:
            self.toggle()
        else:
            self.seek((event.x - _LEAD + 1) / self._track_width(self.size.width) * self.timeline.length)

    def _track_width(self, width: int) -> int:
        return max(1, width - _LEAD - 1)

    def _strip(self, width: int) -> Text:
        workspace, ink, count = self._workspace, ink_of(self.app), self._track_width(width)
        if workspace.is_loading or not len(workspace.session.table):
            return Text()
        if self._cells[0] != (key := (self.timeline, count, len(workspace.session.pins))):
            self._cells = key, self.timeline.cells(count)
        cells, head = self._cells[1], min(count - 1, int(self.place / self.timeline.length * count))
        now = clock(min(workspace.view.moment, workspace.session.span[1]))
        line = Text(f" {'▶' if self.is_playing else '‖'} {now} {SPEEDS[self._speed]:g}×".ljust(_LEAD), ink.key)
        busiest = max(max(cell.rows for cell in cells), 4)
        for index, (rows, mark) in enumerate(cells):
            glyph = _GLYPHS.get(mark) or (_HEIGHTS[(rows * 8 - 1) // busiest] if rows else "·")
            style = {"drift": ink.warning, "failure": ink.error, "error": ink.error}.get(mark, ink.accent)
            line.append(*(("┃", "bold") if index == head else (glyph, style if index < head and rows else ink.dim)))
        return line
