"""`mcpinspect` with no command: the traffic of all live sessions."""

import argparse
import asyncio
import sys
from contextlib import suppress

from mcpinspect import cli
from mcpinspect.cli.screen import inspect, need_terminal
from mcpinspect.files import state_home


def run(args: argparse.Namespace) -> int:
    need_terminal("`mcpinspect report RECORDING`; `mcpinspect --help` lists the commands")
    from mcpinspect.session.workspace import Workspace

    if sys.platform != "win32":
        import resource

        # Every session's recording stays open, and a day may bring a thousand.
        with suppress(ValueError, OSError):
            _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 10240), most))
    while choice := asyncio.run(inspect(Workspace("watch", state_home()))):
        cli.run(choice)
    return 0
