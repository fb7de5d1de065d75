"""Sends a recording's exchanges to an OpenTelemetry collector, or saves some of them as a smaller recording."""

import argparse
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from mcpinspect.cli.options import say
from mcpinspect.cli.recordings import add_filter, add_recording, load, tell_of_damage
from mcpinspect.errors import Problem
from mcpinspect.session.excerpt import write_excerpt
from mcpinspect.session.filter import Filter
from mcpinspect.session.session import Session
from mcpinspect.session.table import UNFINISHED
from mcpinspect.text.units import counted

EXAMPLES = """\
  mcpinspect export session.jsonl --otlp http://127.0.0.1:4318 --follow
  mcpinspect export session.jsonl --filter finding:misflagged --to for-a-colleague.jsonl"""

POLL_SECONDS = 0.25


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recording(parser)
    where = parser.add_mutually_exclusive_group(required=True)
    where.add_argument("--otlp", metavar="URL", help="an OTLP/HTTP collector; $OTEL_EXPORTER_OTLP_HEADERS is honoured")
    where.add_argument("--to", type=Path, metavar="FILE", help="a new recording")
    add_filter(parser)
    parser.add_argument(
        "--follow", action="store_true", help="with --otlp: keep up with a live recording until it ends"
    )
    parser.add_argument("--payloads", action="store_true", help="with --otlp: include arguments, results and evidence")


def run(args: argparse.Namespace) -> int:
    wanted = Filter(args.filter)
    if args.otlp is not None:
        say(f"sent {counted(_send_spans(args, wanted), 'span')}")
        return 0
    if args.follow or args.payloads:
        raise Problem("--follow and --payloads go with --otlp")
    session = load(args.recording)
    write_excerpt(session, rows := wanted.all_rows(session), args.to)
    say(f"saved {counted(len(rows), 'row')} in {args.to}")
    return 0


def _send_spans(args: argparse.Namespace, wanted: Filter) -> int:
    try:
        from mcpinspect.cli.spans import Collector
    except ImportError:
        raise Problem('export needs the otlp extra: in a clone of mcpinspect, run pip install ".[otlp]"') from None
    collector = Collector(args.otlp, args.payloads)
    if args.follow:
        for session, rows in _ended_rows(args.recording, wanted):
            collector.send(session, rows)
    else:
        session = load(args.recording)
        collector.send(session, wanted.all_rows(session))
    return collector.sent


def _ended_rows(path: Path, wanted: Filter) -> Iterator[tuple[Session, Sequence[int]]]:
    """Each wanted row once, as soon as it has ended."""
    session = Session(follow=True)
    session.add(path)
    table, seen = session.table, 0
    waiting: list[int] = []
    while session.is_live:
        is_behind = session.step(1 << 20)
        for _ in wanted.prepare(session):
            pass
        rows = [row for row in waiting if table.took[row] != UNFINISHED and wanted.rows(session, row, row + 1)]
        rows += [row for row in wanted.rows(session, seen, len(table)) if table.took[row] != UNFINISHED]
        waiting = [row for row in (*waiting, *range(seen, len(table))) if table.took[row] == UNFINISHED]
        seen = len(table)
        yield session, rows
        time.sleep(POLL_SECONDS if session.is_live and not is_behind else 0)
    tell_of_damage(session)
