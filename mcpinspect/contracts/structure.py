"""Structural differences, found by jsondiff, and the two rules that apply everywhere: for text and for plain data."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from msgspec.json import encode

from mcpinspect.contracts.contract import canonical_data
from mcpinspect.contracts.pointers import ABSENT, Field, place_of
from mcpinspect.contracts.verdicts import Change, Verdict, quoted, replaced, reworded

# jsondiff decides by a similarity that halves its distance from 1 at each level, so deep changes would round away.
DATA_DEPTH = 6

Difference = tuple[tuple[str, ...], Any, Any]


def same(old: Any, new: Any) -> bool:
    """Equality as JSON has it: `1` is `1.0`, and is not `true`."""
    if old is ABSENT or new is ABSENT:
        return old is new
    # Not `dumps`, which would cut off the bottom of very deep values.
    with suppress(RecursionError, UnicodeEncodeError):
        if old is new or encode(old) == encode(new):
            return True
        if old != new:
            return False
    return canonical_data(old) == canonical_data(new)


class _Whole:
    """A value that jsondiff compares without looking inside, since it takes quadratic time over a list."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Whole) and same(self.value, other.value)


def differences(old: Mapping[str, Any], new: Mapping[str, Any], depth: int = 1) -> Iterator[Difference]:
    """The keys, old value and new value of each member that differs, looking `depth` objects deep."""
    import jsondiff

    def flattened(delta: Any, keys: tuple[str, ...]) -> Iterator[Difference]:
        if isinstance(delta, list):
            yield keys, _unwrapped(delta[0]), _unwrapped(delta[1])
            return
        for key, member in delta.items():
            if key is jsondiff.delete:
                yield from (((*keys, name), _unwrapped(value), ABSENT) for name, value in member.items())
            elif key is jsondiff.insert:
                yield from (((*keys, name), ABSENT, _unwrapped(value)) for name, value in member.items())
            else:
                yield from flattened(member, (*keys, key))

    return flattened(jsondiff.diff(_wrapped(old, depth), _wrapped(new, depth), syntax="symmetric"), ())


def _wrapped(value: Any, depth: int) -> Any:
    if depth and isinstance(value, dict):
        return {key: _wrapped(member, depth - 1) for key, member in value.items()}
    return _Whole(value)


def _unwrapped(value: Any) -> Any:
    return value.value if isinstance(value, _Whole) else {key: _unwrapped(member) for key, member in value.items()}


def data_changes(what: str, old: Field, new: Field, verdict: Verdict = "meaning") -> Iterator[Change]:
    """Changes to a value that has no rule of its own, each as deep in it as it can be placed."""
    for (_, *keys), before, after in differences({"": old.value}, {"": new.value}, DATA_DEPTH):
        field = Field(None, place_of(old, new))
        for key in keys:
            field = field.child(key)
        if before is ABSENT or after is ABSENT:
            how = f"added: {quoted(after)}" if before is ABSENT else f"removed (was {quoted(before)})"
        else:
            how = "has the same items in another order" if _is_reshuffled(before, after) else replaced(before, after)
        where = f" at {quoted('.'.join(keys))}" if keys else ""
        yield Change(field.path, f"{what}{where} {how}", verdict)


def _is_reshuffled(old: Any, new: Any) -> bool:
    if isinstance(old, str) and isinstance(new, str):
        old, new = old.split(","), new.split(",")
    if not (isinstance(old, list) and isinstance(new, list)):
        return False
    return sorted(map(canonical_data, old)) == sorted(map(canonical_data, new))


def text_changes(what: str, old: Field, new: Field) -> Iterator[Change]:
    before, after = plain_text(old), plain_text(new)
    if before is None or after is None:
        yield from data_changes(what, old, new)
    elif before != after:
        yield Change(place_of(old, new), f"{what} {reworded(before, after)}", "meaning")
    elif not same(old.value, new.value):
        yield Change(place_of(old, new), f"{what} changed only in whitespace", "cosmetic")


def plain_text(field: Field) -> str | None:
    """Runs of plain whitespace become one space; any other space is a character. None for what is not text."""
    if field.value is None or not field.present:
        return ""
    return re.sub(r"[ \t\r\n]+", " ", field.value).strip(" ") if isinstance(field.value, str) else None
