"""Small questions over the current screen: confirm, type a line, choose from a list; and help."""

from collections.abc import Sequence
from typing import ClassVar, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical, VerticalScroll
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from mcpinspect.text.safe import one_line, visible
from mcpinspect.tui.bars import KeyBar
from mcpinspect.tui.lines import Lines, Rows, fit

T = TypeVar("T")


class Entry(Input):
    """Its enter shows in the bar of keys. A priority binding would overtake what is still being typed."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "submit", "ok")]


class Dialog(ModalScreen[T | None]):
    """Escape leaves with None."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss(None)", "cancel")]

    def __init__(self, title: str) -> None:
        super().__init__()
        self._title = title

    def contents(self) -> ComposeResult:
        yield from ()

    def answer(self, result: T | None) -> None:
        """A second enter may be on its way already, and would close the screen below."""
        if self.is_active:
            self.dismiss(result)

    def compose(self) -> ComposeResult:
        with Vertical(classes="dialog") as box:
            box.border_title = Text(one_line(self._title))
            yield from self.contents()
            yield KeyBar()


class Confirm(Dialog[bool]):
    """Only `y` says yes, so that a repeated key or a stray enter cannot."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("y", "dismiss(True)", "yes"),
        Binding("n,q", "dismiss(False)", "no"),
    ]

    def __init__(self, title: str, question: str) -> None:
        super().__init__(title)
        self._question = question

    def contents(self) -> ComposeResult:
        with VerticalScroll(classes="question"):
            yield Static(Text(visible(self._question)))


class Prompt(Dialog[str]):
    def __init__(self, title: str, value: str) -> None:
        super().__init__(title)
        self._value = value

    def contents(self) -> ComposeResult:
        yield Entry(one_line(self._value), compact=True)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.answer(event.value.strip() or None)


class Choose(Dialog[int]):
    """Each choice is a name and a description, and typing narrows them. The result is the choice's index."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down", "move(1)", "next", key_display="↑↓", priority=True),
        Binding("up", "move(-1)", show=False, priority=True),
    ]

    def __init__(self, title: str, choices: Sequence[tuple[str, str]] = ()) -> None:
        """Without choices, it waits for `offer`."""
        super().__init__(title)
        self._entry = Entry(placeholder="type to narrow the list", compact=True)
        self._rows = Rows(self._row)
        self._rows.can_focus = False
        self._shown: list[int] = []
        self._take(choices)

    def contents(self) -> ComposeResult:
        yield from (self._entry, self._rows)

    def offer(self, choices: Sequence[tuple[str, str]]) -> None:
        self._take(choices)
        self.call_later(self._narrow)

    def on_mount(self) -> None:
        self._narrow()

    def on_input_changed(self) -> None:
        self._narrow()

    def on_rows_chosen(self) -> None:
        self._choose()

    def on_input_submitted(self) -> None:
        self._choose()

    def action_move(self, lines: int) -> None:
        self._rows.action_move(lines)

    def _choose(self) -> None:
        if self._shown:
            self.answer(self._shown[self._rows.cursor])

    def _take(self, choices: Sequence[tuple[str, str]]) -> None:
        self._choices = [(one_line(name), one_line(description, 300)) for name, description in choices]
        self._name_width = min(max((len(name) for name, _ in self._choices), default=0), 40)
        self._rows.when_empty = [Text(" Nothing matches." if choices else " Asking the server…")]
        self._rows.styles.height = min(max(len(choices), 1), 16)

    def _narrow(self) -> None:
        """An exact name comes first, then matches in a name, then those in a description."""
        words = self._entry.value.lower().split()
        names = [name.lower() for name, _ in self._choices]
        texts = [f"{name} {description}".lower() for name, description in self._choices]
        matches = [index for index, text in enumerate(texts) if all(word in text for word in words)]
        self._shown = sorted(
            matches, key=lambda i: (names[i] != " ".join(words), not all(word in names[i] for word in words))
        )
        self._rows.set_count(len(self._shown))
        self._rows.put_cursor(0)

    def _row(self, index: int) -> Text:
        name, description = self._choices[self._shown[index]]
        room = max(1, self._rows.width - self._name_width - 3)
        return Text.assemble(
            fit(name, self._name_width, keep_end=True), "  ", (fit(description, room), self._rows.ink.dim)
        )


class Help(Dialog[None]):
    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape,q,question_mark", "dismiss(None)", "close")]

    def __init__(self, keys: list[tuple[str, str]], notes: str) -> None:
        super().__init__("Keys")
        self._entries = [*keys, *(("", line) for line in ["", *notes.splitlines()] if notes)]
        self._lines = Lines(self._line)
        self._lines.styles.height = len(self._entries)

    def contents(self) -> ComposeResult:
        yield self._lines

    def on_mount(self) -> None:
        self._lines.set_count(len(self._entries))

    def _line(self, index: int) -> Text:
        key, meaning = self._entries[index]
        return (
            Text.assemble((f"{key:>7}  ", self._lines.ink.key), meaning) if key else Text(meaning, self._lines.ink.dim)
        )
