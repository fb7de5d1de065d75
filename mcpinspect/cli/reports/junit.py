"""JUnit XML: a test case for each tool call, and for any other row with a finding."""

import sys
from collections.abc import Sequence
from xml.sax.saxutils import escape, quoteattr

from mcpinspect.cli.recordings import Fails
from mcpinspect.session.exchange import Exchange
from mcpinspect.session.session import Session
from mcpinspect.text.safe import one_line, visible


def write(session: Session, rows: Sequence[int], fails: Fails) -> None:
    table = session.table
    flags = [session.flags(shape) for shape in table.shapes]
    cases = [row for row in rows if table.shape_of(row).is_call or flags[table.shape[row]]]
    failures = sum(fails(flags[table.shape[row]]) for row in cases)
    counts = f'tests="{len(cases)}" failures="{failures}" errors="0" skipped="0"'
    out = sys.stdout.buffer
    out.write(f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites {counts}>\n'.encode())
    out.write(f'<testsuite name="mcpinspect" {counts}>\n'.encode())
    out.writelines(_case(Exchange(session, row), fails).encode() for row in cases)
    out.write(b"</testsuite>\n</testsuites>\n")


def _case(exchange: Exchange, fails: Fails) -> str:
    shape, findings = exchange.shape, exchange.findings
    name = f"{shape.tool or shape.method or 'server'} #{exchange.row + 1}"
    server = _attribute(shape.origin.server)
    head = f'<testcase classname={server} name={_attribute(name)} time="{exchange.latency or 0:.6f}"'
    if not findings:
        return f"{head}/>\n"
    lines = [f"{f.kind} ({f.severity}): {f.message}\nFix: {f.fix}" for f in findings]
    lines += [f"Asked: {exchange.asked()}", f"Answered: {exchange.answered()}"] if shape.method else []
    body = escape(visible("\n".join(lines)))
    if failed := next((finding for finding in findings if fails([(finding.kind, finding.severity)])), None):
        return (
            f'{head}><failure type="{failed.kind}" message={_attribute(failed.message)}>{body}</failure></testcase>\n'
        )
    return f"{head}><system-out>{body}</system-out></testcase>\n"


def _attribute(text: str) -> str:
    return quoteattr(one_line(text, 500))
