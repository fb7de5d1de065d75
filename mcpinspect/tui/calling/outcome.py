"""A call that was sent again: the old and the new result side by side."""

from contextlib import suppress
from typing import Any, ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from mcpinspect.client.rerun import compare_calls
from mcpinspect.contracts.changes import Comparison
from mcpinspect.session.exchange import Exchange, content_blocks, describe_block
from mcpinspect.text.safe import one_line
from mcpinspect.text.units import duration
from mcpinspect.tui.bars import Bar, KeyBar
from mcpinspect.tui.page import Page
from mcpinspect.tui.sides import Sides
from mcpinspect.wire.jsontext import Json, compact, loads, shallow

LONGEST_TEXT = 50_000


class OutcomeScreen(Page):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("n", "step(1)", "next change"),
        Binding("N", "step(-1)", "previous change", show=False),
        Binding("escape", "app.pop_screen", "back"),
    ]

    def __init__(self, old: Exchange, new: Exchange) -> None:
        super().__init__()
        self._old, self._new = old, new
        self._sides = Sides()
        self._sides.folds = False

    def compose(self) -> ComposeResult:
        name = one_line(self._new.shape.tool or "")
        yield Bar(lambda _: Text.assemble((" Sent again  ", self.ink.key), (name, "bold")), id="headline")
        yield from (self._sides, KeyBar())

    def sync(self, everything: bool = False) -> None:
        if everything:
            ink, (trend, reason) = self.ink, compare_calls(self._old, self._new)
            style = {"worse": ink.error, "better": ink.good}.get(trend, ink.key)
            verdict = {"same": "The result is the same.", "differs": "The result differs."}.get(
                trend, f"It got {trend}: {reason}"
            )
            comparison = Comparison(self._new.shape.tool or "", _shown(self._old), _shown(self._new), [])
            titles = _title("before", self._old), _title("now", self._new)
            self._sides.show(comparison, [Text(one_line(verdict, 400), style), Text()], titles)
        super().sync()

    def action_step(self, direction: int) -> None:
        self._sides.step(direction)


def _title(when: str, exchange: Exchange) -> str:
    latency = [duration(exchange.latency)] if exchange.latency is not None else []
    return "  ".join(
        [when, str(exchange.shape.outcome), *latency, *(finding.kind.upper() for finding in exchange.findings)]
    )


def _shown(exchange: Exchange) -> Json:
    shown: Json = {"arguments": exchange.arguments}
    if (result := exchange.result) is None:
        return dict(shallow(shown | ({"error": exchange.error} if exchange.reply else {}), 50))
    content = [
        _readable(block["text"]) if "text" in block else describe_block(block) for block in content_blocks(result)[:50]
    ]
    shown |= {"isError": result.get("isError", False), "content": content[0] if len(content) == 1 else content}
    if "structuredContent" in result and [structured := _readable(compact(result["structuredContent"]))] != content:
        shown["structuredContent"] = structured
    return dict(shallow(shown, 50))


def _readable(text: Any) -> Any:
    if not isinstance(text, str) or len(text) > LONGEST_TEXT:
        return f"{str(text)[:LONGEST_TEXT]}…"
    with suppress(ValueError):
        return loads(text) if text.lstrip()[:1] in ("{", "[") else text
    return text
