"""Deletes old recordings from the state directory. Live ones, and files named with --record, are never touched."""

import argparse
import time

from mcpinspect.cli.options import say
from mcpinspect.errors import Problem
from mcpinspect.files import state_home
from mcpinspect.recording.register import Register
from mcpinspect.text.safe import visible
from mcpinspect.text.units import counted, parse_duration, size

EXAMPLES = "  mcpinspect prune --older-than 30d"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--older-than", required=True, metavar="AGE", help="since it was last written: 12h, 30d, 2w")
    parser.add_argument("--dry-run", action="store_true", help="list them and delete nothing")


def run(args: argparse.Namespace) -> int:
    try:
        before = time.time() - parse_duration(args.older_than)
    except ValueError as error:
        raise Problem(str(error)) from None
    pruned = dict(Register(state_home()).prune(before, args.dry_run))
    for path in pruned:
        print(visible(str(path)))
    verb = "would delete" if args.dry_run else "deleted"
    say(f"{verb} {counted(len(pruned), 'recording')} ({size(sum(pruned.values()))})")
    return 0
