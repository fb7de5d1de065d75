"""One-line widgets: a line of text that is drawn afresh at each change, and the bar of keys."""

from collections.abc import Callable
from typing import Any

from rich.style import Style
from rich.text import Text
from textual.binding import Binding
from textual.screen import Screen
from textual.strip import Strip
from textual.widget import Widget

from mcpinspect.tui.ink import ink_of

_TEXTUALS_OWN = ("ctrl+q", "ctrl+c", "super+c", "ctrl+p", "shift+tab")


class Bar(Widget):
    """`draw` takes the width. Unlike a Static it never lays the screen out again, and repaints only on change."""

    def __init__(self, draw: Callable[[int], Text], id: str | None = None) -> None:
        super().__init__(id=id)
        self._draw = draw
        self._text = Text()

    def redraw(self) -> None:
        text = self._draw(self.size.width or self.app.size.width)
        if text != self._text:
            self._text = text
            self.refresh()

    def on_resize(self) -> None:
        self.redraw()

    def render_line(self, y: int) -> Strip:
        text = Text.assemble(self._text)
        text.truncate(self.size.width, overflow="ellipsis")
        return (
            Strip(text.render(self.app.console))
            .apply_style(self.rich_style)
            .extend_cell_length(self.size.width, self.rich_style)
        )


def on_click(action: str) -> Style:
    return Style.from_meta({"@click": action})


def keys_that_apply(screen: Screen[Any]) -> list[Binding]:
    """One binding for each action, the screen's own first."""
    active = sorted(
        screen.active_bindings.values(),
        key=lambda each: (each.node is screen.app, each.binding.action == "dismiss(None)", each.node is not screen),
    )
    by_action: dict[str, Binding] = {}
    for binding in (each.binding for each in active if each.enabled):
        if binding.description and binding.key not in _TEXTUALS_OWN:
            by_action.setdefault(binding.action, binding)
    return list(by_action.values())


class KeyBar(Bar):
    """The keys that apply now. Textual's Footer would push help and quit off a narrow screen; this keeps them."""

    def __init__(self) -> None:
        super().__init__(self._keys)
        self.auto_links = False

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.redraw())

    def _keys(self, width: int) -> Text:
        ink = ink_of(self.app)
        hints = [
            Text.assemble(
                (f" {self.app.get_key_display(binding)}", ink.key),
                f" {binding.description} ",
                style=on_click(f"app.simulate_key({binding.key!r})"),
            )
            for binding in keys_that_apply(self.screen)
            if binding.show
        ]
        while len(hints) > 3 and sum(hint.cell_len for hint in hints) > width:
            del hints[-3]
        return Text().join(hints)
