"""The pane that shows a payload of any size, with wrapping, search and the evidence of findings marked."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import ClassVar

from rich.cells import cell_len
from rich.text import Text
from textual.binding import Binding, BindingType

from mcpinspect.text.safe import visible
from mcpinspect.tui.document import Block, Row, lay_out
from mcpinspect.tui.lines import Lines

_JSON_KEY = re.compile(r'^ *"(?:[^"\\]|\\.){0,200}"(?=: )')
_JSON_LITERAL = re.compile(r'(?:^ *|(?<=": ))(?P<literal>true|false|null|-?\d[\d.eE+-]*),?$')
SHORTEST_OVERLAP = 8


class Payload(Lines):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("right", "shift(1)", "scroll sideways", show=False, key_display="← →"),
        Binding("left", "shift(-1)", show=False),
    ]

    def __init__(self, id: str | None = None) -> None:
        super().__init__(self._row, id)
        self.blocks: list[Block] = []
        self.wraps = True
        self.sought = ""
        self._evidence: Sequence[str] = ()
        self._rows: list[Row] = []
        self._rest: Iterator[list[Row]] = iter(())
        self._laid_out_for = 0
        self._widest = 0
        self._found_at = -1
        self._to_end = False

    def show(
        self, blocks: list[Block], evidence: Sequence[str] = (), keep_place: bool = False, to_end: bool = False
    ) -> None:
        top = self.scroll_offset.y if keep_place else 0
        self._to_end = to_end and (not keep_place or self.is_vertical_scroll_end)
        self.blocks, self._evidence = blocks, [visible(text).strip() for text in evidence if text.strip()]
        self._laid_out_for, self._rows, self._widest, self._found_at = self.width, [], 0, -1
        self._rest = lay_out(blocks, max(10, self.width - 1) if self.wraps else None)
        self._lay_out_more(top + self.height)
        self.refresh()
        self.go_to(self.count if self._to_end else top)

    def toggle_wrap(self) -> None:
        self.wraps = not self.wraps
        self.scroll_to(x=0, animate=False)
        self.show(self.blocks, self._evidence, keep_place=True)

    def find(self, direction: int = 1) -> bool:
        """Goes to the next row that holds `sought`, round the end if need be."""
        self._lay_out_more(1 << 60)
        sought, here, count = self.sought.lower(), self._found_at, len(self._rows)
        order = (
            chain(range(here + 1, count), range(here + 1)) if direction > 0 else range(here - 1, here - 1 - count, -1)
        )
        found = next((index % count for index in order if sought in self._rows[index % count][0].lower()), None)
        if found is not None:
            self._found_at = found
            self.go_to(found - self.height // 3)
        self.refresh()
        return found is not None

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "shift" or not self.wraps

    def action_shift(self, direction: int) -> None:
        self.scroll_to(x=self.scroll_offset.x + direction * self.width // 2, animate=False)

    def on_resize(self) -> None:
        if self.width != self._laid_out_for:
            self.show(self.blocks, self._evidence, keep_place=True, to_end=self._to_end)

    def _lay_out_more(self, at_least: int = 0) -> None:
        for rows in self._rest:
            self._rows += rows
            self._widest = 0 if self.wraps else max(self._widest, *(cell_len(row) for row, _ in rows))
            if len(self._rows) > at_least:
                self.set_timer(0.004, partial(self._go_on, self._rest))
                break
        self.set_extent(len(self._rows), self._widest)

    def _go_on(self, rest: object) -> None:
        if rest is self._rest:
            self._lay_out_more()
            if self._to_end:
                self.go_to(self.count)

    def _row(self, index: int) -> Text:
        ink, (line, kind) = self.ink, self._rows[index]
        styles = {"dim": ink.dim, "good": ink.good, "note": ink.accent, "warning": ink.warning, "error": ink.error}
        text = Text(line, styles.get(kind, ""))
        if kind == "json":
            if key := _JSON_KEY.match(line):
                text.stylize(ink.accent, *key.span())
            if literal := _JSON_LITERAL.search(line):
                text.stylize(ink.good, *literal.span("literal"))
        for evidence in self._evidence if kind in ("text", "json") else ():
            text.stylize(ink.evidence, *_overlap(line, evidence))
        if self.sought:
            text.highlight_words([self.sought], ink.match, case_sensitive=False)
        return text


def _overlap(row: str, evidence: str) -> tuple[int, int]:
    """Where a row holds the evidence, or the part of it that wrapping has left there."""
    if (start := row.find(evidence)) >= 0:
        return start, start + len(evidence)
    body = row.strip()
    indent = row.find(body)
    if len(body) >= 2 * SHORTEST_OVERLAP and body in evidence:
        return indent, indent + len(body)
    for length in range(min(len(body), len(evidence)), SHORTEST_OVERLAP, -1):
        if body.endswith(evidence[:length]):
            return indent + len(body) - length, indent + len(body)
        if body.startswith(evidence[-length:]):
            return indent, indent + length
    return 0, 0
