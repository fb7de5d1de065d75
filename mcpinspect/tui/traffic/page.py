"""The main screen: its layout, and keeping it in step with the workspace. Its keys are in screen.py."""

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Container, Horizontal, Vertical
from textual.widgets import Input

from mcpinspect.errors import Problem
from mcpinspect.session.filter import Filter
from mcpinspect.session.origin import FOREVER
from mcpinspect.session.stats import Tally
from mcpinspect.text.safe import one_line
from mcpinspect.tui.bars import Bar, KeyBar, on_click
from mcpinspect.tui.lines import Rows
from mcpinspect.tui.page import Page
from mcpinspect.tui.traffic import status
from mcpinspect.tui.traffic.detail import Detail
from mcpinspect.tui.traffic.player import Player
from mcpinspect.tui.traffic.rows import Columns, RowPainter, short_name

_WAITING = {
    "watch": "No traffic yet. Ask your agent to use a tool.",
    "connect": "No traffic yet. Press c to call a tool.",
    "replay": "Nothing has happened yet at this point of the recording.",
}


class TrafficPage(Page):
    """While `follows`, the cursor stays on the newest row."""

    AUTO_FOCUS = "#rows"

    def __init__(self) -> None:
        super().__init__(id="_default")
        self.follows = True
        self.row: int | None = None
        self._tally = Tally()
        self._p95: float | None = None
        self._top_when_following = 0
        self._columns = Columns.for_width(80, [], 0)
        self._drawn: tuple[object, ...] = ()
        self._columns_for: object = None
        self._filter_problem = ""
        self.is_searching = False
        self._paused_at = 0

    def compose(self) -> ComposeResult:
        workspace = self.workspace
        self._painter = RowPainter(workspace.view)
        self.rows = Rows(self._paint, id="rows")
        self.detail, self.player = Detail(workspace), Player(workspace)
        self.player.display = workspace.mode == "replay"
        self.entry = Input(id="entry", compact=True, select_on_focus=False)
        self._alert = Bar(self._alert_line, id="alert")
        self._alert.auto_links = False
        self._entry_line = Horizontal(Bar(lambda _: Text(" /", self.ink.key), id="slash"), self.entry, id="entry-line")
        self._headline = Bar(
            lambda width: status.headline(workspace, self._tally, self._p95, width, self.ink), id="headline"
        )
        self._heading = Bar(self._heading_line, id="heading")
        self._entry_note = Bar(self._entry_note_line, id="entry-note")
        self._keys = KeyBar()
        yield from (self._headline, self._alert, self.player)
        with Container(id="panes"):
            yield Vertical(self._heading, self.rows, id="list")
            yield self.detail
        yield from (self._entry_note, self._entry_line, self._keys)

    def sync(self, everything: bool = False) -> None:
        workspace, view, table = self.workspace, self.workspace.view, self.workspace.session.table
        self.player.advance()
        drawn = (table.counts.copy(), len(view), view.moment, view.filter, view.sort, workspace.reviews.revision)
        if everything or (drawn, self.rows.size) != self._drawn:
            self._drawn, was_held = (drawn, self.rows.size), self._tally.held
            self._tally, self._p95 = view.tally(), view.p95()
            if self._tally.held and not was_held and workspace.mode != "replay":
                self.app.bell()
            self._fit_columns()
            self._place_cursor()
            self.detail.show(self.row, everything)
            self._keys.redraw()
        elif any(view.is_open(view[position]) for position in self._visible()) and view.moment == FOREVER:
            self.rows.refresh()
        self.detail.show(self.row)
        self._alert.display = bool(workspace.reviews.open())
        for bar in (self._headline, self._alert, self.player, self._heading, self._entry_note):
            if bar.display:
                bar.redraw()

    def select(self, position: int) -> None:
        self.rows.put_cursor(position)
        self.on_rows_moved()

    def follow(self, follows: bool = True) -> None:
        self.follows, self._paused_at = follows, len(self.workspace.view)
        self._place_cursor()
        self.sync()

    def begin_entry(self, is_search: bool) -> None:
        self.is_searching = is_search
        with self.entry.prevent(Input.Changed):
            self.entry.value = self.detail.payload.sought if is_search else self.workspace.view.filter.text
        self.entry.placeholder = (
            "search this payload" if is_search else "words  tool:  finding:  outcome:  latency:>200ms  -not"
        )
        self._entry_line.display, self._keys.display = True, False
        self.set_focus(self.entry)
        self.entry.action_end()

    def end_entry(self) -> None:
        self._entry_line.display, self._keys.display = False, True
        (self.detail.payload if self.is_searching else self.rows).focus()

    def set_filter(self, text: str) -> None:
        try:
            self.workspace.view.change(Filter(text))
            self._filter_problem = ""
        except Problem as problem:
            self._filter_problem = str(problem)
        self._entry_note.display = bool(self._filter_problem or self.workspace.view.filter.text)
        self.inspector.wake()

    def on_input_changed(self, event: Input.Changed) -> None:
        if not self.is_searching:
            self.set_filter(event.value)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        if self.is_searching:
            self.detail.payload.sought = event.value
            if event.value and not self.detail.payload.find():
                self.inspector.tell(f"{event.value} is not in this tab")
        if self.is_searching or not self._filter_problem:
            self.end_entry()

    def on_rows_moved(self) -> None:
        view = self.workspace.view
        self.row = view[self.rows.cursor] if self.rows.cursor < len(view) else None
        is_at_end = self.rows.cursor >= self.rows.count - 1 and view.sort == "time"
        self._paused_at = len(view) if self.follows else self._paused_at
        self.follows = is_at_end
        self.detail.show(self.row)
        self._heading.redraw()
        self._keys.redraw()

    def on_rows_chosen(self) -> None:
        self.detail.payload.focus()

    def on_resize(self) -> None:
        # A message posted here would keep Textual from merging two queued resizes, which then undo each other for ever.
        self.inspector.wake()

    def on_descendant_focus(self) -> None:
        self.sync()

    def _paint(self, position: int) -> Text:
        view = self.workspace.view
        return self._painter.paint(view[position], self._columns, self.ink) if position < len(view) else Text()

    def _visible(self) -> range:
        top = self.rows.scroll_offset.y
        return range(top, min(top + self.rows.height, len(self.workspace.view)))

    def _place_cursor(self) -> None:
        view, rows = self.workspace.view, self.rows
        # Scrolling up with the wheel pauses following, as moving the cursor does.
        if self.follows and rows.scroll_offset.y < min(self._top_when_following, rows.max_scroll_y):
            self.follows, self._paused_at = False, rows.count
        reason = (
            f"Nothing matches {view.filter.text}. esc clears the filter."
            if view.filter.text
            else _WAITING[self.workspace.mode]
        )
        rows.when_empty = [Text(), Text(f"  {'Searching…' if view.is_behind else one_line(reason)}", self.ink.dim)]
        rows.set_count(len(view))
        if self.follows or self.row is None:
            rows.put_cursor(len(view) - 1 if view.sort == "time" else 0)
        elif (position := view.position_of(self.row)) != rows.cursor:
            rows.put_cursor(position)
        self._top_when_following = rows.scroll_offset.y if self.follows else 0
        if len(view) or not view.is_behind:
            self.row = view[rows.cursor] if len(view) else None

    def _fit_columns(self) -> None:
        session = self.workspace.session
        if self._columns_for != (key := (self.rows.width, len(session.table.shapes))):
            servers = list(dict.fromkeys(origin.server for origin in session.origins))
            longest = max((len(shape.tool or shape.method or "") for shape in session.table.shapes), default=0)
            self._columns_for, self._columns = (
                key,
                Columns.for_width(self.rows.width, [*map(short_name, servers)], longest),
            )

    def _heading_line(self, width: int) -> Text:
        line = Text(self._columns.heading(self.workspace.view.sort))
        unseen = len(self.workspace.view) - self._paused_at
        if not self.follows and unseen > 0 and self.workspace.view.sort == "time" and self.workspace.mode != "replay":
            note = f" ↓ {unseen:,} new, G follows "
            line.truncate(width - len(note), pad=True)
            line.append(note, self.ink.warning)
        return line

    def _alert_line(self, width: int) -> Text:
        return Text(status.alert(self.workspace, self._tally, width), on_click("screen.review"))

    def _entry_note_line(self, width: int) -> Text:
        view = self.workspace.view
        if self._filter_problem:
            return Text(f" {one_line(self._filter_problem, 400)}", self.ink.error)
        count = f"{len(view):,} of {view.arrived:,}" + " so far…" * view.is_behind
        return Text.assemble(
            (f" {count} match ", self.ink.dim),
            (one_line(view.filter.text), self.ink.key),
            ("  esc clears", self.ink.dim),
        )
