"""One change, its verdict, and the phrases that summaries are made of.

Whatever a summary takes from a server stands between backticks, visible and clipped. Renderers rely on that.
"""

import os.path
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from mcpinspect.text.safe import one_line
from mcpinspect.wire.jsontext import compact, shallow

Verdict = Literal["cosmetic", "compatible", "meaning", "breaking"]
VERDICTS: tuple[Verdict, ...] = ("cosmetic", "compatible", "meaning", "breaking")

LISTED = 5


class Change(NamedTuple):
    path: str
    """A JSON pointer into the new definition, or into the old one for what is gone or renamed."""
    summary: str
    verdict: Verdict
    renamed_to: str | None = None
    is_parameter: bool = False
    """Whether what was renamed is a top-level parameter."""


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    return max(verdicts, key=VERDICTS.index, default="cosmetic")


def quoted(value: Any, limit: int = 60) -> str:
    """A name or a piece of text as it is, and any other value as JSON."""
    text = value if isinstance(value, str) and value.strip() else compact(shallow(value, 8))
    return f"`{one_line(text, limit).replace('`', 'ˋ')}`"


def listed(values: Sequence[Any], joint: str = "and") -> str:
    words = [quoted(value) for value in values[:LISTED]]
    if len(values) > LISTED:
        words.append(f"{len(values) - LISTED:,} more")
    return f" {joint} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def replaced(old: Any, new: Any) -> str:
    if isinstance(old, str) != isinstance(new, str):
        old, new = (compact(shallow(value, 8)) for value in (old, new))
    if quoted(old) != quoted(new):
        return f"changed from {quoted(old)} to {quoted(new)}"
    return f"changed, near {quoted(new)}"


def reworded(old: str, new: str) -> str:
    """How one text became another: the words between their common start and their common end."""
    if not old or not new:
        return f"added: {quoted(new, 100)}" if new else "removed"
    before, after = old.split(" "), new.split(" ")
    start = len(os.path.commonprefix([before, after]))
    end = len(os.path.commonprefix([before[start:][::-1], after[start:][::-1]]))
    gone, come = (" ".join(words[start : len(words) - end]) for words in (before, after))
    if not gone or not come:
        return f"gained {quoted(come, 100)}" if come else f"lost {quoted(gone, 100)}"
    if max(len(gone), len(come)) <= 60 and quoted(gone) != quoted(come):
        return f"now says {quoted(come)} instead of {quoted(gone)}"
    return "reworded"
