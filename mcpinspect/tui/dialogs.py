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


class Dialog(ModalScreen[T | None]):
    """Escape leaves with None."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss(None)", "cancel")]

    def __init__(self, title: str) -> None:
        super().__init__()
        self._title = title

    def contents(self) -> ComposeResult:
        yield from ()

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
    BINDINGS: ClassVar[list[BindingType]] = [Binding("enter", "submit", "ok", priority=True)]

    def __init__(self, title: str, value: str) -> None:
        super().__init__(title)
        self._value = value

    def contents(self) -> ComposeResult:
        yield Input(one_line(self._value), compact=True)

    def action_submit(self) -> None:
        self.dismiss(self.query_one(Input).value.strip() or None)


class Choose(Dialog[int]):
    """Each choice is a name and a description, and typing narrows them. The result is the choice's index."""

    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "choose", "choose", priority=True),
        Binding("down", "move(1)", "next", priority=True, key_display="↑↓"),
        Binding("up", "move(-1)", show=False, priority=True),
    ]

    def __init__(self, title: str, choices: Sequence[tuple[str, str]]) -> None:
        super().__init__(title)
        self._choices = [(one_line(name), one_line(description, 300)) for name, description in choices]
        self._shown = list(range(len(choices)))
        self._name_width = min(max((len(name) for name, _ in self._choices), default=0), 40)
        self._rows = Rows(self._row)
        self._rows.can_focus = False
        self._rows.when_empty = [Text(" Nothing matches.")]
        self._rows.styles.height = min(max(len(choices), 1), 16)

    def contents(self) -> ComposeResult:
        yield Input(placeholder="type to narrow the list", compact=True)
        yield self._rows

    def on_input_changed(self, event: Input.Changed) -> None:
        words = event.value.lower().split()
        texts = [f"{name} {description}".lower() for name, description in self._choices]
        matches = [index for index, text in enumerate(texts) if all(word in text for word in words)]
        names = [name.lower() for name, _ in self._choices]
        self._shown = sorted(
            matches, key=lambda i: (names[i] != " ".join(words), not all(w in names[i] for w in words))
        )
        self.on_mount()

    def on_mount(self) -> None:
        self._rows.set_count(len(self._shown))
        self._rows.put_cursor(0)

    def on_rows_chosen(self) -> None:
        self.action_choose()

    def action_move(self, lines: int) -> None:
        self._rows.action_move(lines)

    def action_choose(self) -> None:
        if self._shown:
            self.dismiss(self._shown[self._rows.cursor])

    def _row(self, index: int) -> Text:
        name, description = self._choices[self._shown[index]]
        room = max(1, self._rows.width - self._name_width - 3)
        return Text.assemble(fit(name, self._name_width), "  ", (fit(description, room), self._rows.ink.dim))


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
