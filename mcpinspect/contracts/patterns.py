"""Whether one `pattern` provably accepts all that another does. A server's pattern is never run."""

import math
import re
import warnings

LONGEST = 2000

_TOKEN = re.compile(r"\[(?:\\.|[^\]\\])*+\]|\{\d{1,9}(?:,\d{0,9})?\}|\\.|.", re.DOTALL)
# Widening what stands inside a negation, or what a back-reference repeats, can narrow the whole.
_NOT_MONOTONIC = re.compile(r"\(\?<?!|\\[1-9kpPuxc]")
_REPEATS = {"?": (0, 1), "*": (0, math.inf), "+": (1, math.inf)}


def is_wider(old: str, new: str) -> bool:
    """True if `new` is `old` with larger character classes, looser repeats, more alternatives or fewer anchors."""
    if max(len(old), len(new)) > LONGEST or _NOT_MONOTONIC.search(f"{old} {new}"):
        return False
    before, after = _TOKEN.findall(old), _TOKEN.findall(new)
    if before[:1] == ["^"] != after[:1]:
        before = before[1:]
    if before[-1:] == ["$"] != after[-1:]:
        before = before[:-1]
    alphabet = {*map(chr, range(256)), *old, *new, "\u2003", "中"}
    at = 0
    for token in [*before, ")"]:
        if token in ("|", ")"):
            at = _past_alternatives(after, at) if token == ")" else at
        if at > len(after) or not _covers([*after, ")"][at], token, alphabet):
            return False
        at += 1
    return at > len(after)


def _past_alternatives(tokens: list[str], at: int) -> int:
    """Where the group closes, if more alternatives start at `at`."""
    if tokens[at : at + 1] != ["|"]:
        return at
    depth = 0
    while at < len(tokens) and (depth or tokens[at] != ")"):
        depth += (tokens[at] == "(") - (tokens[at] == ")")
        at += 1
    return at


def _covers(new: str, old: str, alphabet: set[str]) -> bool:
    if new == old:
        return True
    before, after = _repeats(old), _repeats(new)
    if before and after:
        return after[0] <= before[0] and before[1] <= after[1]
    was, now = _characters(old, alphabet), _characters(new, alphabet)
    return bool(was) and was <= now


def _repeats(token: str) -> tuple[float, float] | None:
    if token[0] == "{" and len(token) > 1:
        bounds = token[1:-1].split(",")
        return int(bounds[0]), int(bounds[-1]) if bounds[-1] else math.inf
    return _REPEATS.get(token)


def _characters(token: str, alphabet: set[str]) -> set[str]:
    """What a token that stands for one character matches, and nothing for any other token."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return set(filter(re.compile(token, re.ASCII).fullmatch, alphabet))
    except re.error:
        return set()
