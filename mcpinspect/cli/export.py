"""Sends a recording's exchanges to an OpenTelemetry collector, or saves some of them as a smaller recording."""

import argparse
import time
from pathlib import Path

from mcpinspect.cli.options import say
from mcpinspect.cli.recordings import add_filter, add_recording, load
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
    if args.otlp:
        say(f"sent {counted(_send_spans(args, wanted), 'span')}")
        return 0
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
    session = Session(follow=args.follow)
    session.add(args.recording)
    table, seen = session.table, 0
    waiting: list[int] = []
    while session.is_live:
        is_behind = session.step(1 << 20)
        waiting += range(seen, seen := len(table))
        for _ in wanted.prepare(session):
            pass
        ended = [row for row in waiting if table.took[row] != UNFINISHED]
        waiting = [row for row in waiting if table.took[row] == UNFINISHED]
        collector.send(session, [row for row in ended if not wanted.text or wanted.rows(session, row, row + 1)])
        time.sleep(POLL_SECONDS if session.is_live and not is_behind else 0)
    if damage := session.feeds[args.recording].reader.damage:
        say(f"{args.recording}: {damage}")
    return collector.sent
