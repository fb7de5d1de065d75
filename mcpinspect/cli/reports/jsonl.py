"""One JSON line for each exchange, and for each event that has a finding."""

from collections.abc import Iterator, Sequence
from typing import Any

import msgspec
from msgspec import UNSET

from mcpinspect.checks.finding import Finding
from mcpinspect.cli.reports.output import write_lines
from mcpinspect.session.exchange import request_of
from mcpinspect.session.session import Session
from mcpinspect.wire.jsontext import dumps, escape_hidden, shallow


class Entry(msgspec.Struct, omit_defaults=True, gc=False):
    """docs/recordings.md describes the fields."""

    id: Any
    method: str | None
    tool: str | None
    arguments: Any
    latency_ms: float | None
    outcome: str | None
    is_error: bool | None
    findings: Sequence[Finding]
    time: float
    server: str
    gate_ms: float | None
    mark: str = ""
    handle_ms: float | None = None


def write(session: Session, rows: Sequence[int]) -> None:
    write_lines(map(_line, _entries(session, rows)))


def _entries(session: Session, rows: Sequence[int]) -> Iterator[Entry]:
    """Reads the columns themselves: an Exchange for each row would double the time of a long report."""
    table = session.table
    shapes = [(*shape, shape.is_error) for shape in table.shapes]
    for row in rows:
        origin, method, tool, outcome, mark, flags, is_error = shapes[table.shape[row]]
        findings = session.findings(row) if flags else ()
        entry = Entry(
            None, method, tool, None, None, outcome, is_error, findings, table.time[row], origin.server, None, mark
        )
        if method:
            request = request_of(table, origin, row)
            entry.id = None if request.id is UNSET else request.id
            entry.arguments = request.params.get("arguments", {}) if method == "tools/call" else None
            if (latency := table.latency[row]) >= 0:
                entry.latency_ms, entry.gate_ms = _milliseconds(latency), _milliseconds(table.took[row] - latency)
            if mark == "task":
                entry.handle_ms = _milliseconds(table.extras[row].handle or 0)
        if method or findings:
            yield entry


def _milliseconds(seconds: float) -> float:
    """To the microsecond, in a third of the time that `round` takes."""
    return (seconds * 1e6 + 0.5) // 1 / 1000 if seconds > 0 else 0.0


def _line(entry: Entry) -> bytes:
    try:
        line = dumps(entry)
    except RecursionError:
        entry.arguments = shallow(entry.arguments)
        line = dumps(entry)
    return line if line.isascii() and 0x7F not in line else escape_hidden(line.decode()).encode()
