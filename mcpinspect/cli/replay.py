"""Opens the inspector on a recording, with a timeline. It starts no server and changes no lockfile unasked."""

import argparse
import asyncio

from mcpinspect.cli.recordings import add_filter, add_recording
from mcpinspect.cli.screen import inspect, need_terminal, take_keyboard_back
from mcpinspect.files import state_home
from mcpinspect.recording.reader import STDIN
from mcpinspect.session.filter import Filter
from mcpinspect.session.workspace import Workspace

EXAMPLES = """\
  mcpinspect replay session.jsonl
  ssh build-host cat session.jsonl.gz | mcpinspect replay -"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recording(parser)
    add_filter(parser)


def run(args: argparse.Namespace) -> int:
    workspace = Workspace("replay", state_home())
    workspace.view.change(Filter(args.filter))
    workspace.session.add(args.recording)
    need_terminal("`mcpinspect report RECORDING`", stdin_is_data=args.recording == STDIN)
    take_keyboard_back()
    asyncio.run(inspect(workspace))
    return 0
