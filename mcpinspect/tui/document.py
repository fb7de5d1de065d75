"""Text laid out in rows, a little at a time, so that the first screen of a huge payload shows at once."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Literal, NamedTuple

import msgspec
from rich.cells import cell_len, chop_cells

from mcpinspect.text.safe import visible
from mcpinspect.wire.jsontext import loads, pretty

# Evidence is marked in `text` and `json`, which are the payload, and not in `plain`, which is our own words.
Kind = Literal["text", "json", "plain", "dim", "good", "note", "warning", "error"]

STEP_CHARACTERS = 30_000
LONGEST_UNWRAPPED = 10_000

_STARTS_LIKE_JSON = re.compile(r"\s*[{\[]")

# A row and its kind. The garbage collector stops tracking plain tuples, and there may be a million.
Row = tuple[str, Kind]


class Block(NamedTuple):
    text: str
    kind: Kind = "text"


def json_block(value: object) -> Block:
    return Block(pretty(value), "json")


def text_block(text: str) -> Block:
    """JSON inside text is laid out as JSON."""
    if not _STARTS_LIKE_JSON.match(text):
        return Block(text)
    try:
        # Only decoding turns escapes back into readable letters, and it takes several times as long.
        return json_block(loads(text)) if "\\u" in text else Block(msgspec.json.format(text), "json")
    except (ValueError, RecursionError):
        return Block(text)


def lay_out(blocks: list[Block], width: int | None) -> Iterator[list[Row]]:
    """Batches of rows that are safe to show. With no width, only enormous lines are broken."""
    for text, kind in blocks:
        start = 0
        while True:
            end = _step_end(text, start)
            lines = visible(text[start:end]).removesuffix("\n").split("\n")
            yield [(row, kind) for line in lines for row in _wrapped(line, width or LONGEST_UNWRAPPED)]
            if (start := end) >= len(text):
                break


def _step_end(text: str, start: int) -> int:
    limit = start + STEP_CHARACTERS
    if limit >= len(text):
        return len(text)
    return text.rfind("\n", start, limit) + 1 or text.rfind(" ", start, limit) + 1 or limit


def _wrapped(line: str, width: int) -> list[str]:
    """Later rows keep the line's indentation."""
    cells = len(line) if line.isascii() else cell_len(line)
    if cells <= width:
        return [line]
    indent = " " * min(len(line) - len(line.lstrip(" ")), width // 3)
    room, line = max(2, width - len(indent)), line[len(indent) :]
    rows = _words(room).findall(line) if cells <= len(indent) + len(line) else _wide_rows(line, room)
    return [indent + row for row in rows]


def _wide_rows(line: str, width: int) -> Iterator[str]:
    start = 0
    while start < len(line):
        row = chop_cells(line[start : start + width + 1], width)[0]
        if start + len(row) < len(line):
            row = row[: row.rfind(" ", len(row) // 2) + 1 or None]
        yield row
        start += len(row) or 1


@cache
def _words(width: int) -> re.Pattern[str]:
    return re.compile(rf".{{1,{width}}}$|.{{{width // 2},{width - 1}}} |.{{1,{width}}}")
