"""What the review says about a changed tool: its row in the list, and the lines above its comparison."""

from rich.style import Style
from rich.text import Text

from mcpinspect.contracts.changes import Comparison
from mcpinspect.contracts.pins import Pin
from mcpinspect.session.impact import Impact
from mcpinspect.session.reviews import Review
from mcpinspect.text.safe import one_line
from mcpinspect.text.units import counted
from mcpinspect.tui.ink import Ink
from mcpinspect.tui.lines import fit
from mcpinspect.tui.traffic.rows import short_name

_GLYPHS = {"open": "●", "unlisted": "○", "accepted": "✓", "rejected": "✗", "ignored": "~", "outdated": "·"}
_MEANINGS = {
    "open": "Calls are stopped until you decide.",
    "unlisted": "Pinned, but not listed for this client. If it is gone for good, accept to drop its pin.",
    "accepted": "Accepted: this definition is now pinned.",
    "rejected": "Rejected: calls fail at once, until the definition changes again or you accept it.",
    "ignored": "The changed fields are ignored, and calls go on.",
    "outdated": "The server or the pin has changed again since, so there is nothing to decide.",
}


def row(review: Review, width: int, longest_name: int, ink: Ink) -> Text:
    style, name_style = _state_style(review, ink), ink.dim
    word: str = review.state
    if review.state == "open":
        style, name_style = ink.verdict(review.event.verdict), Style()
        word = review.event.verdict if review.event.pinned else "new"
    name_room = max(4, min(width - 15, longest_name + 1))
    room = width - name_room - 16
    return Text.assemble(
        (f"{_GLYPHS[review.state]} ", style),
        (fit(one_line(review.tool), name_room), name_style),
        (f" {word:<11}", style),
        (fit(one_line("; ".join(review.event.changes[:3])), room) if room > 15 else "", ink.dim),
    )


def standing(review: Review, trouble: str, ink: Ink) -> list[Text]:
    """`trouble` is what is wrong with the lockfile, if anything."""
    verdict, how = review.event.verdict, "announced" if review.event.announced else "not announced"
    return [
        Text.assemble(
            (one_line(review.tool), "bold"),
            "  ",
            (verdict, ink.verdict(verdict)),
            (f"  {short_name(review.server)}, {how}", ink.dim),
        ),
        Text(f"✖ {one_line(trouble, 600)}", ink.error)
        if trouble
        else Text(_MEANINGS[review.state], _state_style(review, ink)),
    ]


def changes(comparison: Comparison, ink: Ink) -> list[Text]:
    lines = []
    for change in comparison.changes:
        if change.verdict != "cosmetic":
            summary = Text(one_line(change.summary, 600))
            summary.highlight_regex("`[^`]*`", ink.accent)
            lines.append(Text.assemble((f"{change.verdict:<11}", ink.verdict(change.verdict)), summary))
    if cosmetic := len(comparison.changes) - len(lines):
        lines.append(Text(f"{'cosmetic':<11}{counted(cosmetic, 'more change')} that no model acts on", ink.dim))
    return lines


def consequences(review: Review, impact: Impact | None, examples: int, ink: Ink) -> list[Text]:
    """`impact` is None while it is being measured, and its line is kept free so that nothing jumps."""
    if impact is None:
        return [Text()]
    if not impact.calls:
        return [Text("No recorded calls to try it on.", ink.dim)]
    calls = counted(impact.calls, "recorded call")
    if not impact.broken:
        caveat = ", though they may now mean something else" if review.event.verdict == "meaning" else ""
        return [Text(f"The {calls} would still be valid{caveat}.", ink.dim)]
    distinct = list(dict(impact.broken).items())[:examples]
    return [
        Text(f"This would break {len(impact.broken):,} of the {calls}:", ink.error),
        *(Text.assemble(f"  {one_line(asked, 60)}  ", (one_line(why, 100), ink.dim)) for asked, why in distinct),
    ]


def title(side: str, pin: Pin | None) -> str:
    return f"{side}  sha256:{one_line(pin.sha256)}" if pin else f"{side}  (none)"


def _state_style(review: Review, ink: Ink) -> Style:
    return {"accepted": ink.good, "rejected": ink.error}.get(review.state, ink.dim)
