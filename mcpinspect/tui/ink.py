"""The current theme as rich styles, for lines that we draw ourselves."""

from functools import cache
from typing import Any, NamedTuple

from rich.style import Style
from textual.app import App
from textual.color import Color

from mcpinspect.contracts.sides import Palette

SEVERITY_GLYPHS = {"error": "✖", "warning": "▲", "note": "·"}


class Ink(NamedTuple):
    dim: Style
    accent: Style
    key: Style
    good: Style
    warning: Style
    error: Style
    cursor: Style
    resting_cursor: Style
    error_row: Style
    warning_row: Style
    match: Style
    evidence: Style
    diff: Palette

    def severity(self, severity: str) -> Style:
        return {"error": self.error, "warning": self.warning}.get(severity, self.dim)

    def verdict(self, verdict: str) -> Style:
        return {"breaking": self.error, "meaning": self.warning, "compatible": self.good}.get(verdict, self.dim)


def ink_of(app: App[Any]) -> Ink:
    names = ("foreground", "background", "primary", "text-primary", "text-success", "text-warning", "text-error")
    return _ink(*(app.theme_variables[name] for name in names))


@cache
def _ink(*colours: str) -> Ink:
    text, paper, primary, accent, good, warning, error = map(Color.parse, colours)
    is_ansi = paper.ansi is not None

    def pen(colour: Color, bold: bool | None = None) -> Style:
        return Style(color=colour.rich_color, bold=bold)

    def wash(colour: Color, strength: float) -> Style:
        """A terminal's own palette cannot be blended, and there the glyphs do the work."""
        return Style() if is_ansi else Style(bgcolor=paper.blend(colour, strength).rich_color)

    dim = Style(dim=True) if is_ansi else pen(paper.blend(text, 0.66))
    emphasis = Style(bold=True, underline=True)
    return Ink(
        dim=dim,
        accent=pen(accent),
        key=pen(accent, bold=True),
        good=pen(good),
        warning=pen(warning, bold=True),
        error=pen(error, bold=True),
        cursor=Style(reverse=True) if is_ansi else wash(primary, 0.35 if paper.brightness < 0.5 else 0.2),
        resting_cursor=wash(text, 0.12),
        error_row=wash(error, 0.14),
        warning_row=wash(warning, 0.1),
        match=Style(reverse=True, bold=True),
        evidence=wash(error, 0.3) + emphasis,
        diff=Palette(
            wash(error, 0.14),
            wash(good, 0.14),
            wash(error, 0.38) + emphasis,
            wash(good, 0.38) + emphasis,
            dim,
        ),
    )
