"""Two definitions as one indented outline, in rows that pair each field with its counterpart."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import zip_longest
from typing import Any, NamedTuple

from mcpinspect.contracts.alignment import Piece, split_words, stretches, wrap, wrap_together
from mcpinspect.contracts.changes import Comparison
from mcpinspect.contracts.contract import SET_KEYWORDS, canonical_data
from mcpinspect.contracts.pointers import NOTHING, Field
from mcpinspect.text.safe import visible
from mcpinspect.wire.jsontext import compact, shallow

NARROW = 42
INLINE_ITEMS = 8
BULLET = "• "

_LEADING = ("name", "title", "description")
_NEEDS_QUOTES = re.compile(r"\s*|true|false|null|-?\d[\d.eE+-]*|[\[{\"].*[\]}\"]", re.DOTALL)


class Row(NamedTuple):
    old: list[Piece]
    new: list[Piece]
    """Empty where a side has nothing on this row."""
    indent: int
    path: str
    parent: int | None
    """The row of the key that encloses this one."""

    @property
    def changed(self) -> bool:
        return self.old != self.new and _text(self.old) != _text(self.new)


class _Pair(NamedTuple):
    old_key: str
    new_key: str
    old: Field
    new: Field


def outline(comparison: Comparison, width: int) -> list[Row]:
    """Rows whose sides each fit `width` cells, apart from trailing spaces."""
    renames = {change.path: change.renamed_to for change in comparison.changes if change.renamed_to is not None}
    rows: list[Row] = []
    step = 1 if width < NARROW else 2

    def add(pair: _Pair, depth: int, parent: int | None) -> None:
        indent = min(depth * step, width // 2)
        path = pair.new.path if pair.new.present and pair.old.path not in renames else pair.old.path
        inline = _is_short_list(pair.old) and _is_short_list(pair.new)
        if pair.new_key.removesuffix(": ") in SET_KEYWORDS and isinstance(pair.old.value, list):
            pair = pair._replace(old=_in_order_of(pair.old, pair.new))
        first, room = len(rows), (width - indent, max(4, width - indent - step))
        old_text, new_text = (_value(side, inline) for side in (pair.old, pair.new))
        if (pair.old_key, old_text) == (pair.new_key, new_text):
            wrapped = [(row, row) for row in wrap(pair.new_key, new_text, *room)]
        else:
            wrapped = wrap_together(pair[:2], split_words(old_text), split_words(new_text), *room)
        for old, new in wrapped:
            runs_on = len(rows) > first
            rows.append(Row(old, new, indent + step * runs_on, path, first if runs_on else parent))
        if not inline and (isinstance(pair.old.value, dict | list) or isinstance(pair.new.value, dict | list)):
            for child in [*_members(pair.old, pair.new, renames), *_items(pair.old, pair.new)]:
                add(child, depth + 1, first)

    old, new = (NOTHING if side is None else Field(_led(shallow(side))) for side in (comparison.old, comparison.new))
    for pair in _members(old, new, renames):
        add(pair, 0, None)
    return rows


def _text(pieces: list[Piece]) -> str:
    return "".join(piece.text for piece in pieces).rstrip(" ")


def _led(definition: dict[str, Any]) -> dict[str, Any]:
    return {key: definition[key] for key in _LEADING if key in definition} | definition


def _is_short_list(field: Field) -> bool:
    if not isinstance(field.value, list):
        return not field.present
    return len(field.value) <= INLINE_ITEMS and not any(
        isinstance(item, dict | list) or "," in str(item) for item in field.value
    )


def _in_order_of(old: Field, new: Field) -> Field:
    """The order of a set means nothing, so the old one takes the order of the new."""
    before, after = ({canonical_data(item.value): item.value for item in side.items()} for side in (old, new))
    return Field([before[key] for key in _interleaved(before, after) if key in before], old.path)


def _interleaved(old: Iterable[str], new: Mapping[str, object]) -> list[str]:
    """The new keys, with each one that is gone after the key that it used to follow."""
    followers: dict[str | None, list[str]] = {}
    last = None
    for key in old:
        if key in new:
            last = key
        else:
            followers.setdefault(last, []).append(key)
    return [*followers.get(None, ()), *(each for key in new for each in (key, *followers.get(key, ())))]


def _scalar(value: Any) -> str:
    """Text goes without quotes, unless it could pass for another kind of value."""
    if not isinstance(value, str):
        return compact(value)
    return f'"{visible(value)}"' if _NEEDS_QUOTES.fullmatch(value) else visible(value)


def _value(field: Field, inline: bool) -> str:
    """What stands beside the key: nothing, if the value has rows of its own."""
    if not field.present:
        return ""
    if inline:
        return f"[{', '.join(map(_scalar, field.value))}]"
    return "" if isinstance(field.value, dict | list) and field.value else _scalar(field.value)


def _members(old: Field, new: Field, renames: Mapping[str, str]) -> Iterator[_Pair]:
    def label(name: str, field: Field) -> str:
        return visible(name).replace("\n", "␊") + ": " if field.present else ""

    after, before = new.members(), {}
    for name, member in old.members().items():
        successor = renames.get(member.path, name)
        before[successor if successor in after and successor not in old.value else name] = name, member
    for key in _interleaved(before, after):
        (name, one), other = before.get(key, (key, NOTHING)), after.get(key, NOTHING)
        yield _Pair(label(name, one), label(key, other), one, other)


def _items(old: Field, new: Field) -> Iterator[_Pair]:
    before, after = old.items(), new.items()
    for stretch in stretches(*([canonical_data(item.value) for item in side] for side in (before, after))):
        ones, others = before[stretch.old.start : stretch.old.stop], after[stretch.new.start : stretch.new.stop]
        for one, other in zip_longest(ones, others, fillvalue=NOTHING):
            yield _Pair(BULLET * one.present, BULLET * other.present, one, other)
