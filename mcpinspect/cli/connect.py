"""Opens the inspector as a server's client: call its tools, read its resources, and review its changes."""

import argparse
import asyncio
from collections.abc import Callable, Coroutine
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mcpinspect.cli.options import add_server_options, say
from mcpinspect.cli.screen import inspect, need_terminal
from mcpinspect.cli.sessions import as_client, prepare
from mcpinspect.errors import Problem
from mcpinspect.proxy.desk import Setup

if TYPE_CHECKING:
    from mcpinspect.client.connection import Connection

EXAMPLES = """\
  mcpinspect connect -- uvx mcp-server-git
  mcpinspect connect --lock mcpinspect.lock https://mcp.example.com/mcp
  mcpinspect connect github"""

Script = Callable[["Connection"], Coroutine[Any, Any, None]]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_server_options(parser)


def run(args: argparse.Namespace) -> int:
    setup, _ = prepare(args)
    need_terminal("`mcpinspect call`, `pin` or `verify`")
    say(f"the recording is {open_inspector(args, setup, _list_tools)}")
    return 0


def open_inspector(args: argparse.Namespace, setup: Setup, script: Script) -> Path:
    """Runs `script` beside the inspector, and returns where the session was recorded."""
    from mcpinspect.session.workspace import Workspace
    from mcpinspect.tui.calling.caller import Caller

    workspace = Workspace("connect", setup.home)
    caller = Caller(workspace, args.era, args.timeout)

    async def work(connection: "Connection") -> Path:
        caller.adopt(connection)
        beside = asyncio.create_task(script(connection))
        try:
            await inspect(workspace, caller)
        finally:
            beside.cancel()
        return connection.recording

    return as_client(
        args, setup, work, ask=caller.ask, say=lambda text: caller.say(text) if caller.app_is_open else say(text)
    )


async def _list_tools(connection: "Connection") -> None:
    if connection.client.server_capabilities.tools:
        with suppress(Problem):
            await connection.listing("tools")
