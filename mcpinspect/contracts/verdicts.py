"""One change, its verdict, and the phrases that summaries are made of.

Whatever a summary takes from a server stands between backticks, visible and clipped. Renderers rely on that.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

from mcpinspect.text.safe import one_line
from mcpinspect.text.units import counted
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
    return "`" + one_line(text, limit).replace("`", "'") + "`"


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
    return f"changed within {quoted(new)}"


def reworded(old: str, new: str) -> str:
    """How one text became another: the words between their common start and their common end."""
    if not old or not new:
        return f"added: {quoted(new, 100)}" if new else "removed"
    if _legible(old) == _legible(new):
        return "changed only in invisible characters"
    before, after = old.split(" "), new.split(" ")
    start, end = common_ends(before, after)
    before, after = (words[start : len(words) - end] for words in (before, after))
    gone, come = " ".join(before), " ".join(after)
    if come.startswith(gone) or gone.startswith(come):
        extra = max(gone, come, key=len)[min(len(gone), len(come)) :]
        if not (gone and come) or " " in extra:
            return f"{'gained' if len(come) > len(gone) else 'lost'} {quoted(extra.lstrip(' ,.;:') or extra, 100)}"
    if max(len(gone), len(come)) <= 60:
        return f"reworded: {quoted(gone)} became {quoted(come)}"
    removed, added = ((Counter(one) - Counter(other)).total() for one, other in ((before, after), (after, before)))
    return f"reworded ({counted(removed, 'word')} removed, {added:,} added)" if removed or added else "reordered"


def common_ends(old: Sequence[str], new: Sequence[str]) -> tuple[int, int]:
    """How many items two sequences share at their start, and how many of the rest at their end."""

    def shared(one: Sequence[str], other: Sequence[str]) -> int:
        differing = (index for index, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
        return next(differing, min(len(one), len(other)))

    start = shared(old, new)
    return start, shared(old[start:][::-1], new[start:][::-1])


def _legible(text: str) -> str:
    return (
        text
        if text.isprintable()
        else " ".join(filter(None, ("".join(filter(str.isprintable, word)) for word in text.split())))
    )
