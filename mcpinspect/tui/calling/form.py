"""A form built from a schema, with a raw JSON mode for whatever a form cannot say."""

from typing import Any, ClassVar, Literal

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, VerticalScroll
from textual.widgets import Input, Label, Select, Static, TextArea

from mcpinspect.checks.calls import check_arguments
from mcpinspect.checks.tool import Tool
from mcpinspect.text.redaction import has_placeholder
from mcpinspect.text.safe import one_line, visible
from mcpinspect.tui.calling.fields import ABSENT, Field, assemble, fields_of, value_at
from mcpinspect.tui.dialogs import Dialog
from mcpinspect.wire.jsontext import Json, compact, escape_hidden, loads, pretty


class Form(Dialog[Json | Literal[False]]):
    """Arguments that break the schema are pointed out once and then sent: trying them is what an inspector is for."""

    AUTO_FOCUS = ""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("ctrl+s", "send", "send", key_display="⏎/^s"),
        Binding("enter", "send", show=False),
        Binding("tab", "app.focus_next", "next field"),
        Binding("down", "app.focus_next", show=False),
        Binding("up", "app.focus_previous", show=False),
        Binding("ctrl+r", "switch_mode", "form/JSON"),
        Binding("ctrl+x", "decline", "decline", priority=True),
    ]

    def __init__(self, title: str, about: str, schema: Json, arguments: Any = None, can_decline: bool = False) -> None:
        super().__init__(title)
        self._about, self._can_decline = about, can_decline
        self._tool = Tool(title, {"inputSchema": schema})
        self._initial = {} if arguments is None else arguments
        self._warned_of: object = None
        self._inputs: list[tuple[Field, Input | Select[int]]] = [(field, _widget(field)) for field in fields_of(schema)]
        self._fields = VerticalScroll(id="fields", can_focus=False)
        self._raw = TextArea(id="raw", compact=True)
        self._note = Static(id="note")

    def contents(self) -> ComposeResult:
        yield Static(Text(one_line(self._about, 600)), id="about")
        width = min(max((len(".".join(field.path)) for field, _ in self._inputs), default=0), 28) + 3
        with self._fields:
            for field, widget in self._inputs:
                label = Label(Text(one_line(".".join(field.path), 28) + " *" * field.required))
                label.styles.width = width
                yield Horizontal(label, widget, classes="field")
            if not self._inputs:
                yield Static("It takes no arguments. Press enter to send.")
        yield from (self._raw, self._note)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "decline" or self._can_decline

    def on_mount(self) -> None:
        self._show(self._initial, raw=not self._fill(self._initial))

    def on_descendant_focus(self) -> None:
        field = next((field for field, widget in self._inputs if widget.has_focus_within), None)
        self._say(one_line(field.description, 400) if field else "")

    def on_input_submitted(self) -> None:
        self.action_send()

    def action_decline(self) -> None:
        self.answer(False)

    def action_switch_mode(self) -> None:
        if (arguments := self._read()) is None:
            return
        if self._raw.display and not self._fill(arguments):
            self._say("The form cannot hold these arguments, so they stay as JSON.", is_problem=True)
        else:
            self._show(arguments, raw=not self._raw.display)

    def action_send(self) -> None:
        if (arguments := self._read()) is None:
            return
        problems = " ".join(finding.message for finding in check_arguments(self._tool, arguments))
        if has_placeholder(arguments):
            self._say("Replace each [redacted:…] with the real value first.", is_problem=True)
        elif problems and self._warned_of != arguments:
            self._warned_of = arguments
            self._say(f"{one_line(problems, 300)} Send again to send it anyway.", is_problem=True)
        else:
            self.answer(arguments)

    def _show(self, arguments: Any, raw: bool) -> None:
        self._raw.display, self._fields.display = raw, not raw
        self._raw.text = escape_hidden(pretty(arguments))
        self.set_focus(self._raw if raw else self._inputs[0][1] if self._inputs else None)

    def _fill(self, arguments: Any) -> bool:
        """Returns whether the fields hold exactly these arguments."""
        for field, widget in self._inputs:
            value = value_at(arguments, field.path)
            if isinstance(widget, Select):
                widget.value = field.choices.index(value) if value in field.choices else Select.NULL
            else:
                widget.value = field.text_for(value) or ""
        return bool(self._from_fields() == arguments)

    def _from_fields(self) -> Json:
        return assemble({field.path: _value(field, widget) for field, widget in self._inputs})

    def _read(self) -> Json | None:
        try:
            arguments = loads(self._raw.text) if self._raw.display else self._from_fields()
        except ValueError as error:
            self._say(f"Not JSON: {error}" if self._raw.display else str(error), is_problem=True)
            return None
        if not isinstance(arguments, dict):
            self._say("The arguments must be a JSON object.", is_problem=True)
            return None
        return arguments

    def _say(self, text: str, is_problem: bool = False) -> None:
        self._note.update(Text("✖ " * is_problem + visible(text)))
        self._note.set_class(is_problem, "-problem")


def _widget(field: Field) -> Input | Select[int]:
    if field.kind != "choice":
        return Input(placeholder=one_line(field.hint), compact=True)
    labels = [one_line(choice if isinstance(choice, str) else compact(choice), 80) for choice in field.choices]
    # The prompt is parsed as markup, so it must hold none of the server's brackets.
    prompt = one_line(" | ".join(labels) + field.hint.removeprefix("one of"), 70).replace("[", "⟦").replace("]", "⟧")
    return Select([(Text(label), index) for index, label in enumerate(labels)], prompt=prompt, compact=True)


def _value(field: Field, widget: Input | Select[int]) -> Any:
    if isinstance(widget, Input):
        return field.value_of(widget.value)
    return field.choices[widget.value] if isinstance(widget.value, int) else ABSENT
