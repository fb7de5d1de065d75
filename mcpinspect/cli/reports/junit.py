"""JUnit XML: a test case for each tool call, and for any other row with a finding."""

from collections.abc import Iterator, Sequence
from html import escape

from mcpinspect.cli.recordings import Fails
from mcpinspect.cli.reports.output import write_lines
from mcpinspect.session.exchange import Exchange
from mcpinspect.session.session import Session
from mcpinspect.session.table import Shape
from mcpinspect.text.safe import one_line, visible


def write(session: Session, rows: Sequence[int], fails: Fails) -> None:
    write_lines(map(str.encode, _lines(session, rows, fails)))


def _lines(session: Session, rows: Sequence[int], fails: Fails) -> Iterator[str]:
    table = session.table
    flags = [session.flags(shape) for shape in table.shapes]
    heads = [_head(shape) if shape.is_call or flags[number] else "" for number, shape in enumerate(table.shapes)]
    cases = [row for row in rows if heads[table.shape[row]]]
    failing = list(map(fails, flags))
    counts = f'tests="{len(cases)}" failures="{sum(failing[table.shape[row]] for row in cases)}" errors="0" skipped="0"'
    yield f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites {counts}>\n<testsuite name="mcpinspect" {counts}>'
    for row in cases:
        number = table.shape[row]
        head = f'{heads[number]} #{row + 1}" time="{max(0.0, table.latency[row]):.6f}"'
        yield f"{head}>{_details(Exchange(session, row), fails)}</testcase>" if flags[number] else f"{head}/>"
    yield "</testsuite>\n</testsuites>"


def _head(shape: Shape) -> str:
    """The opening tag, as far as it is the same for all rows of a shape."""
    server, name = _attribute(shape.origin.server), _attribute(shape.tool or shape.method or "server")
    return f'<testcase classname="{server}" name="{name}'


def _details(exchange: Exchange, fails: Fails) -> str:
    findings = exchange.findings
    lines = [f"{f.kind} ({f.severity}): {f.message}\nFix: {f.fix}" for f in findings]
    lines += [f"Asked: {exchange.asked()}", f"Answered: {exchange.answered()}"] if exchange.shape.method else []
    body = escape(visible("\n".join(lines)), quote=False)
    if failed := next((finding for finding in findings if fails([(finding.kind, finding.severity)])), None):
        return f'<failure type="{failed.kind}" message="{_attribute(failed.message)}">{body}</failure>'
    return f"<system-out>{body}</system-out>"


def _attribute(text: str) -> str:
    return escape(one_line(text, 500))
