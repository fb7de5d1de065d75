"""Runs a command's work as a server's client."""

import argparse
import asyncio
import signal
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any, TypeVar

from mcpinspect.cli.options import make_setup, resolve_target, say
from mcpinspect.client.upstream import open_upstream
from mcpinspect.contracts.lockfile import Lockfile
from mcpinspect.contracts.pins import ServerPins
from mcpinspect.errors import Problem
from mcpinspect.proxy.desk import Setup

if TYPE_CHECKING:
    from mcpinspect.client.connection import Connection

T = TypeVar("T")


def prepare(args: argparse.Namespace) -> tuple[Setup, dict[str, ServerPins]]:
    """Reads the lockfile too, so that a damaged one stops the command before any server starts."""
    setup = make_setup(args, resolve_target(args))
    return setup, Lockfile(setup.lock).read()


def as_client(args: argparse.Namespace, setup: Setup, work: Callable[["Connection"], Awaitable[T]], **manner: Any) -> T:
    manner.setdefault("say", say)
    # The server loads while the SDK does.
    upstream = open_upstream(setup.target, setup.home)

    async def main() -> T:
        with suppress(NotImplementedError):
            _cancel_on_signals()
        from mcpinspect.client.connection import Manner, connect

        async with connect(setup, Manner(args.era, args.timeout, **manner), upstream) as connection:
            if not setup.dry_run and not connection.link.relay.desk.recorder.is_writing:
                raise Problem(f"findings are read from the recording, and {connection.recording} cannot be written")
            return await work(connection)

    try:
        return asyncio.run(main())
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None
    finally:
        if upstream.wait(0) is None:
            upstream.stop()


def _cancel_on_signals() -> None:
    """The server has a process group of its own, and would outlive us."""
    task = asyncio.current_task()
    assert task
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            asyncio.get_running_loop().add_signal_handler(getattr(signal, name), task.cancel)
