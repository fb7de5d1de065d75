"""One JSON line for each exchange, and for each event that has a finding."""

import sys
from collections.abc import Sequence

from mcpinspect.session.exchange import Exchange
from mcpinspect.session.session import Session
from mcpinspect.wire.jsontext import Json, dumps, escape_hidden


def entry(exchange: Exchange) -> Json:
    shape, extra, latency = exchange.shape, exchange.extra, exchange.latency
    line = {
        "id": exchange.id,
        "method": shape.method,
        "tool": shape.tool,
        "arguments": exchange.arguments if shape.method == "tools/call" else None,
        "latency_ms": None if latency is None else round(latency * 1000, 3),
        "outcome": shape.outcome,
        "is_error": shape.is_error,
        "findings": exchange.findings,
        "time": exchange.t,
        "server": shape.origin.server,
        "gate_ms": None if latency is None else round(exchange.gate_time * 1000, 3),
    }
    if shape.mark:
        line["mark"] = shape.mark
    if extra.handle is not None:
        line["handle_ms"] = round(extra.handle * 1000, 3)
    return line


def write(session: Session, rows: Sequence[int]) -> None:
    out = sys.stdout.buffer
    for row in rows:
        exchange = Exchange(session, row)
        if exchange.shape.method or exchange.findings:
            line = dumps(entry(exchange))
            out.write(
                (line if line.isascii() and b"\x7f" not in line else escape_hidden(line.decode()).encode()) + b"\n"
            )
