"""Draws a comparison as terminal rows: old on the left and new on the right, or one above the other when narrow."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from rich.style import StyleType
from rich.text import Text

from mcpinspect.contracts.alignment import Piece
from mcpinspect.contracts.changes import Comparison
from mcpinspect.contracts.outline import Row, outline
from mcpinspect.text.units import counted

UNIFIED_BELOW = 80
TEXT_CONTEXT = 2
SHORTEST_FOLD = 3
GUTTER = 2
DIVIDER = " │ "


class Palette(NamedTuple):
    """The defaults are the terminal's own colours, which read on a dark and on a light background."""

    removed_line: StyleType = "red"
    added_line: StyleType = "green"
    removed_word: StyleType = "bold underline red"
    added_word: StyleType = "bold underline green"
    dim: StyleType = "dim"


class Line(NamedTuple):
    text: Text
    """Exactly as many cells as were asked for."""
    hunk: int | None = None
    """The number of the changed stretch that the line belongs to, from 0."""
    path: str = ""


PALETTE = Palette()


def side_by_side(
    comparison: Comparison,
    width: int,
    fold: bool = True,
    palette: Palette = PALETTE,
    unified_below: int = UNIFIED_BELOW,
) -> list[Line]:
    unified = width < unified_below
    column = width if unified else (width - len(DIVIDER)) // 2
    rows = outline(comparison, max(4, column - GUTTER))

    def cell(row: Row, pieces: list[Piece], sign: str, cells: int) -> Text:
        return _cell(pieces, row.indent, sign if pieces else " ", cells, palette)

    def both(row: Row, signs: str) -> Text:
        left, right = cell(row, row.old, signs[0], column), cell(row, row.new, signs[1], width - column - len(DIVIDER))
        return Text.assemble(left, (DIVIDER, palette.dim), right, no_wrap=True, end="")

    lines: list[Line] = []
    hunk = -1
    for kind, stretch in _stretches(rows, fold):
        if kind == "folded":
            note = Text(" " * (GUTTER + min(row.indent for row in stretch)), no_wrap=True, end="")
            note.append(f"⋯ {counted(len(stretch), 'unchanged line')}", palette.dim)
            if not unified:
                note = Text.assemble(_fitted(note, column), (DIVIDER, palette.dim), note, no_wrap=True, end="")
            lines.append(Line(_fitted(note, width)))
        elif kind == "context":
            drawn = (cell(row, row.new, " ", width) if unified else both(row, "  ") for row in stretch)
            lines += [Line(text, None, row.path) for text, row in zip(drawn, stretch, strict=True)]
        elif unified:
            hunk += 1
            for _, group in groupby(stretch, lambda row: row.path):
                field = list(group)
                lines += [Line(cell(row, row.old, "-", width), hunk, row.path) for row in field if row.old]
                lines += [Line(cell(row, row.new, "+", width), hunk, row.path) for row in field if row.new]
        else:
            hunk += 1
            lines += [Line(both(row, "-+"), hunk, row.path) for row in stretch]
    return lines


def _stretches(rows: list[Row], fold: bool) -> Iterator[tuple[str, list[Row]]]:
    """Runs of rows that are changed, context or folded."""
    changed = {index for index, row in enumerate(rows) if row.changed}
    # An empty line inside a changed text does not end its hunk.
    changed |= {index + 1 for index in changed if index + 2 in changed and not rows[index + 1].new}
    shown = _context(rows, changed) if fold else range(len(rows))
    kinds = ["changed" if index in changed else "context" if index in shown else "folded" for index in range(len(rows))]
    for kind, group in groupby(zip(kinds, rows, strict=True), lambda pair: pair[0]):
        stretch = [row for _, row in group]
        yield "context" if kind == "folded" and len(stretch) < SHORTEST_FOLD else kind, stretch


def _context(rows: list[Row], changed: set[int]) -> set[int]:
    """The keys that enclose each change, the text around it, and a neighbour that has nothing under it."""
    enclosing = {row.parent for row in rows}
    shown: set[int] = set()
    for index in changed:
        row = rows[index]
        for near in range(max(0, index - TEXT_CONTEXT), min(len(rows), index + TEXT_CONTEXT + 1)):
            is_neighbour = abs(near - index) == 1 and rows[near].parent == row.parent and near not in enclosing
            at = near if is_neighbour or rows[near].path == row.path else None
            while at is not None and at not in shown:
                shown.add(at)
                at = rows[at].parent
    return shown


def _cell(pieces: list[Piece], indent: int, sign: str, cells: int, palette: Palette) -> Text:
    line, word = {
        "-": (palette.removed_line, palette.removed_word),
        "+": (palette.added_line, palette.added_word),
    }.get(sign, ("", ""))
    text = Text(sign.ljust(GUTTER + indent), style=line, no_wrap=True, end="")
    for role, group in groupby(pieces, lambda piece: piece.role):
        run = "".join(piece.text for piece in group)
        words = run.rstrip(" ")
        text.append(words, word if role == "changed" else palette.dim if role == "key" and sign == " " else "")
        text.append(run[len(words) :])
    return _fitted(text, cells)


def _fitted(text: Text, cells: int) -> Text:
    fitted = text.copy()
    fitted.truncate(cells, overflow="crop", pad=True)
    return fitted
