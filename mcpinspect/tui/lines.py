"""Widgets that draw only their visible lines, however many there are."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import ClassVar

from rich.cells import cell_len, set_cell_size
from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from mcpinspect.tui.ink import Ink, ink_of

CURSOR = "▌"


def fit(text: str, width: int, keep_end: bool = False) -> str:
    """Exactly `width` cells, with an ellipsis where text was cut."""
    if cell_len(text) <= width:
        return set_cell_size(text, width)
    return "…" + set_cell_size(text[::-1], width - 1)[::-1] if keep_end else set_cell_size(text, width - 1) + "…"


def clock(t: float) -> str:
    """The local time of day, for any time that a recording may hold."""
    return time.strftime("%H:%M:%S", time.localtime(min(max(t, 0), 1e11)))


def short_path(path: Path) -> str:
    """From the working directory or from home, where it lies in either."""
    if path.is_relative_to(Path.cwd()) and Path.cwd() != Path.cwd().parent:
        return str(path.relative_to(Path.cwd()))
    return str("~" / path.relative_to(Path.home()) if path.is_relative_to(Path.home()) else path)


class Lines(ScrollView, can_focus=True, inherit_bindings=False):
    """`draw` gives the line at an index."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("j,down", "move(1)", "down", show=False, key_display="j ↓"),
        Binding("k,up", "move(-1)", "up", show=False, key_display="k ↑"),
        Binding("pagedown,ctrl+d", "page(1)", "page down", show=False, key_display="pgdn"),
        Binding("pageup,ctrl+u", "page(-1)", "page up", show=False, key_display="pgup"),
        Binding("g,home", "top", "top", show=False, key_display="g"),
        Binding("G,end", "bottom", "bottom", show=False, key_display="G"),
    ]

    def __init__(self, draw: Callable[[int], Text], id: str | None = None) -> None:
        super().__init__(id=id)
        self.count = 0
        self.when_empty: list[Text] = []
        self._draw = draw

    @property
    def ink(self) -> Ink:
        return ink_of(self.app)

    @property
    def width(self) -> int:
        return max(1, self.scrollable_content_region.width)

    @property
    def height(self) -> int:
        return max(1, self.scrollable_content_region.height)

    def set_count(self, count: int) -> None:
        self.set_extent(count)
        self.refresh()

    def set_extent(self, count: int, width: int = 0) -> None:
        """Redraws only the scrollbars."""
        self.count = count
        # Setting the reactive would lay out the whole screen again, at every new row.
        size = Size(width, count)
        if size != self.virtual_size:
            self.set_reactive(Lines.virtual_size, size)
            self._scroll_update(size)

    def go_to(self, index: int) -> None:
        self.scroll_to(y=index, animate=False, immediate=True, force=True)

    def line(self, index: int) -> tuple[Text, Style]:
        return self._draw(index), self.rich_style

    def render_line(self, y: int) -> Strip:
        left, top = self.scroll_offset
        if top + y < self.count:
            text, style = self.line(top + y)
        else:
            text, style = self.when_empty[y] if not self.count and y < len(self.when_empty) else Text(), self.rich_style
        segments = Text.assemble(text).render(self.app.console)
        return Strip(segments).apply_style(style).crop_extend(left, left + self.width, style)

    def action_move(self, lines: int) -> None:
        self.go_to(self.scroll_offset.y + lines)

    def action_page(self, pages: int) -> None:
        self.action_move(pages * max(1, self.height - 1))

    def action_top(self) -> None:
        self.action_move(-self.count)

    def action_bottom(self) -> None:
        self.action_move(self.count)


class Rows(Lines):
    """Lines with a cursor, which shows as a glyph as well as a colour. A row's own style fills its whole width."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "choose", "open", show=False)]

    class Moved(Message):
        """The user moved the cursor."""

    class Chosen(Message):
        pass

    cursor = 0

    def set_count(self, count: int) -> None:
        super().set_count(count)
        self.cursor = max(0, min(self.cursor, count - 1))

    def put_cursor(self, index: int) -> None:
        self.cursor = max(0, min(index, self.count - 1))
        self.go_to(min(max(self.scroll_offset.y, self.cursor - self.height + 1), self.cursor))
        self.refresh()

    def line(self, index: int) -> tuple[Text, Style]:
        text, ink = self._draw(index), self.ink
        style = self.rich_style + self.app.console.get_style(text.style or "")
        text.style = ""
        if index != self.cursor:
            return Text.assemble(" ", text), style
        return Text.assemble((CURSOR, ink.accent), text), style + (ink.cursor if self.has_focus else ink.resting_cursor)

    def action_move(self, lines: int) -> None:
        self.put_cursor(self.cursor + lines)
        self.post_message(self.Moved())

    def action_choose(self) -> None:
        if self.count:
            self.post_message(self.Chosen())

    def on_click(self, event: events.Click) -> None:
        if (offset := event.get_content_offset(self)) and (index := self.scroll_offset.y + offset.y) < self.count:
            self.action_move(index - self.cursor)
            if event.chain == 2:
                self.action_choose()

    def on_resize(self) -> None:
        self.put_cursor(self.cursor)
