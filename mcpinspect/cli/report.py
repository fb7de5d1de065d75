"""Prints a recording's findings and per-tool figures. The exit status is 1 if it holds a finding of severity error."""

import argparse
from pathlib import Path

from mcpinspect.cli.recordings import add_fail_on, add_filter, add_recording, honour_mutes, load
from mcpinspect.cli.reports import jsonl, text
from mcpinspect.session.filter import Filter

EXAMPLES = """\
  mcpinspect report session.jsonl
  mcpinspect report session.jsonl --format jsonl --filter finding:misflagged
  mcpinspect report session.jsonl --format junit --lock mcpinspect.lock --fail-on warning > junit.xml"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recording(parser)
    parser.add_argument("--format", choices=["text", "jsonl", "junit"], default="text", help="default: text")
    add_filter(parser)
    add_fail_on(parser)
    parser.add_argument("--lock", type=Path, metavar="FILE", help="hide the findings that this lockfile mutes")


def run(args: argparse.Namespace) -> int:
    wanted = Filter(args.filter)
    session = load(args.recording)
    if args.lock:
        honour_mutes(session, args.lock)
    rows = wanted.all_rows(session)
    if args.format == "junit":
        from mcpinspect.cli.reports import junit

        junit.write(session, rows, args.fail_on)
    else:
        (text if args.format == "text" else jsonl).write(session, rows)
    shapes = set(map(session.table.shape.__getitem__, rows))
    return int(any(args.fail_on(session.flags(session.table.shapes[number])) for number in shapes))
