"""Opens the inspector on a built-in faulty server and a scripted agent. It uses no network, and keeps no pins."""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

from mcpinspect.cli.connect import open_inspector
from mcpinspect.cli.screen import need_terminal
from mcpinspect.contracts.lockfile import NAME
from mcpinspect.proxy.desk import Setup
from mcpinspect.wire.target import Command

if TYPE_CHECKING:
    from mcpinspect.client.connection import Connection

EXAMPLES = """\
  mcpinspect demo
  mcpinspect demo --record demo.jsonl && mcpinspect replay demo.jsonl"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--record", type=Path, metavar="FILE", help="keep the recording in this file")
    parser.set_defaults(era="auto", timeout=60)


def demo_setup(home: Path, record: Path | None = None) -> Setup:
    """A state directory of its own keeps the demo apart from real sessions, and them from it."""
    return Setup(Command([sys.executable, "-m", "mcpinspect.demo.server"]), "shop", home / NAME, home, record)


def run(args: argparse.Namespace) -> int:
    need_terminal("`mcpinspect call`, `report` or `verify` on a server of your own")
    with tempfile.TemporaryDirectory(prefix="mcpinspect-demo-") as home:
        open_inspector(args, demo_setup(Path(home), args.record), _run_agent)
    return 0


async def _run_agent(connection: "Connection") -> None:
    from mcpinspect.demo.agent import Agent

    await Agent(connection).run()
