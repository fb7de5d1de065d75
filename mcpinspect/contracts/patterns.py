"""Whether one `pattern` accepts all that another does, judged by their shapes. A server's pattern is never run."""

import math
import re
import warnings
from collections.abc import Iterator
from functools import lru_cache

LONGEST = 1000

_TOKEN = re.compile(r"\[(?:\\.|[^\]\\])*+\]|\{\d{1,9}(?:,\d{0,9})?\}|\(\?:|\\.|.", re.DOTALL)
# Widening what stands in a look-around or a back-reference can narrow the whole, and code points are not read here.
_BEYOND_US = re.compile(r"\(\?[^:]|\\[1-9ckpPux]")
_REPEATS = {"?": (0, 1), "*": (0, math.inf), "+": (1, math.inf)}

Group = list[list["tuple[str | Group, tuple[float, float]]"]]
"""Alternatives, each a row of items with the least and most times that they repeat."""


def is_wider(old: str, new: str) -> bool:
    """True if `new` is `old` with larger character classes, looser repeats, more alternatives or fewer anchors."""
    if max(len(old), len(new)) > LONGEST or _BEYOND_US.search(f"{old} {new}"):
        return False
    if not new.startswith("^"):
        old = old.removeprefix("^")
    if not new.endswith("$") and not old.endswith("\\$"):
        old = old.removesuffix("$")
    alphabet = frozenset({*map(chr, range(256)), *old, *new, "中"})
    return _covers(_group(iter(_TOKEN.findall(new))), _group(iter(_TOKEN.findall(old))), alphabet)


def _group(tokens: Iterator[str]) -> Group:
    group: Group = [[]]
    for token in tokens:
        row = group[-1]
        if token == ")":
            break
        if token == "|":
            group.append([])
        elif row and (repeats := _repeats(token)):
            # A second mark only makes the first one lazy.
            row[-1] = (row[-1][0], repeats if row[-1][1] == (1, 1) else row[-1][1])
        else:
            row.append((_group(tokens) if token in ("(", "(?:") else token, (1, 1)))
    return group


def _repeats(token: str) -> tuple[float, float] | None:
    if token[0] == "{" and len(token) > 1:
        bounds = token[1:-1].split(",")
        return int(bounds[0]), int(bounds[-1]) if bounds[-1] else math.inf
    return _REPEATS.get(token)


def _covers(new: str | Group, old: str | Group, alphabet: frozenset[str]) -> bool:
    if isinstance(new, str) and isinstance(old, str):
        return new == old or frozenset() < _characters(old, alphabet) <= _characters(new, alphabet)
    if isinstance(new, str) or isinstance(old, str):
        return False
    return all(
        any(
            len(now) == len(was)
            and all(
                least <= fewest and most >= many and _covers(wide, narrow, alphabet)
                for (wide, (least, most)), (narrow, (fewest, many)) in zip(now, was, strict=True)
            )
            for now in new
        )
        for was in old
    )


@lru_cache(1024)
def _characters(token: str, alphabet: frozenset[str]) -> frozenset[str]:
    """What a token that stands for one character matches, and nothing for any other token."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return frozenset(filter(re.compile(token, re.ASCII).fullmatch, alphabet))
    except re.error:
        return frozenset()
