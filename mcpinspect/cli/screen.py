"""Opens the inspector on this terminal."""

import asyncio
import gc
import os
import signal
import sys
from contextlib import nullcontext
from typing import TYPE_CHECKING

from mcpinspect.errors import Problem

if TYPE_CHECKING:
    from mcpinspect.session.workspace import Workspace
    from mcpinspect.tui.app import Inspector
    from mcpinspect.tui.calling.caller import Caller


def need_terminal(instead: str, stdin_is_data: bool = False) -> None:
    if not (sys.stdout.isatty() and (stdin_is_data or sys.stdin.isatty())):
        raise Problem(f"the inspector needs a terminal. Without one, use {instead}")


def take_keyboard_back() -> None:
    """After a recording has been read from stdin."""
    if not sys.stdin.isatty():
        os.dup2(os.open("CONIN$" if sys.platform == "win32" else os.ttyname(sys.stdout.fileno()), os.O_RDWR), 0)


async def inspect(workspace: "Workspace", caller: "Caller | None" = None) -> list[str] | None:
    """Returns the command that the user chose on the start screen, if any."""
    from mcpinspect.recording.register import Register
    from mcpinspect.tui.app import Inspector

    app = Inspector(workspace, caller)
    if sys.platform != "win32":
        for number in (signal.SIGHUP, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(number, _leave, app, number)
    # Going over all that has been imported would make each full collection a visible pause.
    gc.freeze()
    with Register(workspace.home).watching() if workspace.mode != "replay" else nullcontext():
        async with app.caller:
            choice = await app.run_async()
    if app.return_code:
        raise SystemExit(app.return_code)
    return choice


def _leave(app: "Inspector", number: signal.Signals) -> None:
    """An orderly exit restores the terminal and ends the servers, which have process groups of their own."""
    if number.name == "SIGHUP":
        # Writing to a closed terminal fails, and Textual would wait for ever on its dead writer.
        nowhere = os.open(os.devnull, os.O_WRONLY)
        os.dup2(nowhere, 1)
        os.dup2(nowhere, 2)
    app.exit(return_code=128 + number)
