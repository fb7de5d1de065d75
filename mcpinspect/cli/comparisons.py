"""Prints contract changes as text, JSON or Markdown, for `diff`, `verify` and `pin`."""

import argparse
import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.text import Text

from mcpinspect.contracts.changes import VERDICTS, Comparison
from mcpinspect.contracts.contract import INSTRUCTIONS, Contract
from mcpinspect.contracts.sides import Line, side_by_side
from mcpinspect.contracts.verdicts import quoted
from mcpinspect.text.safe import one_line
from mcpinspect.text.units import counted
from mcpinspect.wire.jsontext import Json

LOG_WIDTH = 100
LABEL_WIDTH = 14
MARKDOWN_DIFF_LINES = 80

STYLES = {"breaking": "bold red", "meaning": "bold yellow", "compatible": "bold green", "cosmetic": "dim"}
EXPLANATIONS = {
    "breaking": "calls that worked may now fail or be misread, promised output is gone, or the tool is less safe",
    "meaning": "text or a default that the model reads has changed",
    "compatible": "only additions and widenings",
    "cosmetic": "nothing that a model or validator acts on",
}


def add_format_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format", choices=["text", "json", "markdown"], default="text", help="how to print changes (default: text)"
    )


def exit_status(comparisons: Sequence[Comparison]) -> int:
    return int(any(comparison.verdict != "cosmetic" for comparison in comparisons))


def print_comparisons(comparisons: Sequence[Comparison], format: str) -> None:
    if format == "json":
        print(json.dumps([_entry(comparison) for comparison in comparisons], indent=2))
    elif format == "markdown":
        print("\n".join(_markdown(comparisons)))
    elif (console := Console()).is_terminal:
        # Console.print would meet a closed pipe with an exit status of its own.
        with console.capture() as capture:
            console.print(Text("\n").join(_text(comparisons, console)), soft_wrap=True)
        print(capture.get(), end="")
    else:
        print("\n".join(line.plain.rstrip() for line in _text(comparisons, console)))


def _entry(comparison: Comparison) -> Json:
    return ({"server": comparison.server} if comparison.server else {}) | {
        "tool": comparison.tool,
        "status": comparison.status,
        "verdict": comparison.verdict,
        "renamed": comparison.renamed,
        "changes": [{"path": change.path, "summary": change.summary} for change in comparison.changes],
    }


def _title(comparison: Comparison) -> str:
    return f"{comparison.server}: {comparison.tool}" if comparison.server else comparison.tool


def _hashes(comparison: Comparison) -> Iterator[tuple[str, str]]:
    for side, definition in (("old", comparison.old), ("new", comparison.new)):
        if definition is not None:
            yield side, f"sha256:{Contract(definition).sha256}"


def _in_brief(comparison: Comparison) -> str:
    summaries = [change.summary for change in comparison.changes] or ["only in spelling, or in ignored fields"]
    return summaries[0] + (f", and {len(summaries) - 1} more" if len(summaries) > 1 else "")


def _tally(comparisons: Sequence[Comparison]) -> str:
    if not comparisons:
        return "No contract changes."
    counts = Counter(comparison.verdict for comparison in comparisons)
    figures = ", ".join(f"{counts[verdict]:,} {verdict}" for verdict in reversed(VERDICTS) if counts[verdict])
    return f"{counted(len(comparisons), 'contract')} changed: {figures}."


def _shows_definition(comparison: Comparison) -> bool:
    """New text wants reading. That of a tool that is gone does not."""
    return comparison.status != "removed" or comparison.tool == INSTRUCTIONS


def _text(comparisons: Sequence[Comparison], console: Console) -> Iterator[Text]:
    """In a log, each summary keeps to one line and the definitions stand one above the other, for `grep` to find."""
    width = console.width if console.is_terminal else LOG_WIDTH
    for comparison in comparisons:
        title, verdict = one_line(_title(comparison)), comparison.verdict
        if verdict == "cosmetic":
            yield Text(f"{title} changed (cosmetic): {_in_brief(comparison)}", "dim")
            continue
        yield Text.assemble((title, "bold"), f" {comparison.status} (", (verdict, STYLES[verdict]), ")")
        for change in comparison.changes:
            summary = Text(change.summary, "dim" if change.verdict == "cosmetic" else "")
            summary.highlight_regex("`[^`]*`", "cyan")
            label = Text(f"  {change.verdict}".ljust(LABEL_WIDTH), STYLES[change.verdict])
            for row in summary.wrap(console, max(20, width - LABEL_WIDTH)) if console.is_terminal else [summary]:
                yield Text.assemble(label, row)
                label = Text(" " * LABEL_WIDTH)
        yield from (Text(f"  {side} {digest}", "dim") for side, digest in _hashes(comparison))
        yield Text()
        if _shows_definition(comparison):
            two_sided = comparison.status == "changed" and console.is_terminal
            lines = side_by_side(comparison, width) if two_sided else _unified(comparison, width)
            yield from (line.text for line in lines)
            yield Text()
    if comparisons and comparisons[-1].verdict == "cosmetic":
        yield Text()
    for verdict in dict.fromkeys(comparison.verdict for comparison in comparisons):
        yield Text(f"{verdict}: {EXPLANATIONS[verdict]}", "dim")
    yield Text(_tally(comparisons), "bold")


def _unified(comparison: Comparison, width: int) -> list[Line]:
    return side_by_side(comparison, width, unified_below=width + 1)


def _markdown(comparisons: Sequence[Comparison]) -> Iterator[str]:
    """A server's text stands only in code spans and fences, where markup, links and mentions do nothing."""
    yield f"**{_tally(comparisons)}**"
    cosmetic = [comparison for comparison in comparisons if comparison.verdict == "cosmetic"]
    for comparison in comparisons:
        if comparison.verdict == "cosmetic":
            continue
        yield from ("", f"### {quoted(_title(comparison), 200)} {comparison.status} ({comparison.verdict})", "")
        yield from (f"- **{change.verdict}**: {change.summary}" for change in comparison.changes)
        yield from ("", "<details><summary>Hashes and definition</summary>", "")
        yield from (f"- {side} `{digest}`" for side, digest in _hashes(comparison))
        if _shows_definition(comparison):
            yield from ("", _fenced([line.text.plain.rstrip() for line in _unified(comparison, LOG_WIDTH)]))
        yield from ("", "</details>")
    if cosmetic:
        yield from ("", f"<details><summary>{counted(len(cosmetic), 'cosmetic change')}</summary>", "")
        yield from (f"- {quoted(_title(comparison), 200)}: {_in_brief(comparison)}" for comparison in cosmetic)
        yield from ("", "</details>")


def _fenced(lines: list[str]) -> str:
    body = "\n".join(lines[:MARKDOWN_DIFF_LINES])
    if len(lines) > MARKDOWN_DIFF_LINES:
        body += f"\n  ⋯ {counted(len(lines) - MARKDOWN_DIFF_LINES, 'more line')}, which --format text shows"
    fence = max(["``", *re.findall("`+", body)], key=len) + "`"
    return f"{fence}diff\n{body}\n{fence}"
