"""The pane that shows two versions of something side by side."""

from functools import partial

from rich.text import Text

from mcpinspect.contracts.changes import Comparison
from mcpinspect.contracts.sides import DIVIDER, Line, side_by_side
from mcpinspect.tui.lines import Lines, fit
from mcpinspect.wire.jsontext import dumps

# An 80-column terminal still gets two sides, after the pane's scrollbar and margin.
UNIFIED_BELOW = 76
HANGING_INDENT = 11


class Sides(Lines):
    """`intro` scrolls with the comparison, so that a long list of changes cannot crowd it out."""

    def __init__(self) -> None:
        super().__init__(self._line)
        self.folds = True
        self.hunk = -1
        self._comparison: Comparison | None = None
        self._intro: list[Text] = []
        self._titles = "", ""
        self._lines: list[Line] = []
        self._laid_out_for = 0

    @property
    def path(self) -> str:
        """The field of the change that was last stepped to."""
        return next((line.path for line in self._lines if line.hunk == self.hunk and line.path), "")

    def show(self, comparison: Comparison, intro: list[Text], titles: tuple[str, str]) -> None:
        is_new = self._comparison is None or (comparison.old, comparison.new) != (
            self._comparison.old,
            self._comparison.new,
        )
        self._comparison, self._intro, self._titles = comparison, intro, titles
        self.lay_out()
        if is_new:
            self.hunk = -1
            self.go_to(0)

    def step(self, direction: int) -> bool:
        """To the next changed stretch. False if there is none that way."""
        index = next((i for i, line in enumerate(self._lines) if line.hunk == self.hunk + direction), None)
        if index is not None:
            self.hunk += direction
            self.go_to(index - 3 if index >= self.height - 2 else 0)
            self.refresh()
        return index is not None

    def on_resize(self) -> None:
        if self.width != self._laid_out_for:
            self.lay_out()

    def lay_out(self) -> None:
        self._laid_out_for, width = self.width, self.width - 1
        if self._comparison is None or width < 10:
            return
        column = (width - len(DIVIDER)) // 2
        old, new = f"- {self._titles[0]}", f"+ {self._titles[1]}"
        titles = [old, new] if width < UNIFIED_BELOW else [fit(old, column) + DIVIDER + fit(new, column)]
        head = [Line(row) for text in self._intro for row in _hanging(text, self, width)]
        head += [Line(Text(title, self.ink.key)) for title in titles]
        draw = partial(side_by_side, self._comparison, width, palette=self.ink.diff, unified_below=UNIFIED_BELOW)
        self._lines = head + draw(self.folds)
        # There is no point in folding what fits whole.
        is_small = self.folds and len(dumps(self._comparison.old)) < 200 * self.height
        if is_small and len(whole := head + draw(False)) <= self.height:
            self._lines = whole
        self.set_count(len(self._lines))

    def _line(self, index: int) -> Text:
        line = self._lines[index]
        return Text.assemble(("▌" if line.hunk == self.hunk else " ", self.ink.accent), line.text)


def _hanging(text: Text, pane: Lines, width: int) -> list[Text]:
    first, *rest = text.wrap(pane.app.console, width - HANGING_INDENT) if text.cell_len > width else [text]
    return [first, *(Text.assemble(" " * HANGING_INDENT, row) for row in rest)]
