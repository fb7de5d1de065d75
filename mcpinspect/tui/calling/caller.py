"""The inspector's own connections. One is opened only for a server that the user named, or whose command they saw."""

import asyncio
import importlib
import shlex
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from mcpinspect.contracts.lockfile import default_lockfile
from mcpinspect.errors import Problem
from mcpinspect.proxy.desk import Setup
from mcpinspect.recording.format import Start
from mcpinspect.session.exchange import Exchange
from mcpinspect.session.workspace import Workspace
from mcpinspect.text.redaction import Redactor, has_placeholder
from mcpinspect.tui.calling.form import Form
from mcpinspect.tui.dialogs import Confirm
from mcpinspect.wire.jsontext import Json, as_object
from mcpinspect.wire.target import Command, Target, Url

if TYPE_CHECKING:
    from mcpinspect.client.connection import Connection
    from mcpinspect.client.link import Receipt
    from mcpinspect.tui.app import Inspector


class Caller:
    """Leave it with `async with`, which ends the servers that it started."""

    app: "Inspector"

    def __init__(self, workspace: Workspace, era: str = "auto", timeout: float = 30) -> None:
        self._workspace = workspace
        self._era, self._timeout = era, timeout
        self._connections: dict[str, Connection] = {}
        self._in_flight: dict[Receipt, tuple[Connection, asyncio.Future[object]]] = {}
        self._exits = AsyncExitStack()

    async def __aenter__(self) -> "Caller":
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._exits.aclose()

    @property
    def app_is_open(self) -> bool:
        return hasattr(self, "app")

    def adopt(self, connection: "Connection") -> None:
        self._connections[connection.setup.name] = connection
        self._workspace.session.add(connection.recording)

    def is_own(self, exchange: Exchange | None) -> bool:
        return exchange.shape.origin.server in self._connections if exchange else len(self._connections) == 1

    def own(self, exchange: Exchange | None) -> "Connection":
        return self._connections[exchange.shape.origin.server if exchange else next(iter(self._connections))]

    async def connection(self, exchange: Exchange | None) -> "Connection | None":
        """To the server of that exchange, or of the latest session. None if the user declines to start it."""
        start = (exchange.shape.origin if exchange else self._workspace.session.origins[-1]).start
        if known := self._connections.get(start.server):
            return known if known.is_open else await self.reopen(known)
        target = _target(start)
        if not await self.app.confirm(f"Connect to {start.server}?", _describe(target)):
            return None
        lock = Path(start.lock) if Path(start.lock).is_file() else default_lockfile(self._workspace.home)
        dry_run = self._workspace.mode == "replay"
        return await self._open(
            Setup(target, start.server, lock, self._workspace.home, configured=start.configured, dry_run=dry_run)
        )

    async def reopen(self, connection: "Connection") -> "Connection":
        connection.link.relay.stop()
        await asyncio.wrap_future(connection.link.status)
        return await self._open(connection.setup)

    async def send(self, connection: "Connection", request: Callable[["Receipt"], Awaitable[object]]) -> "Receipt":
        """Its outcome is in the recording, whatever it is. The receipt says which exchange it was."""
        from mcpinspect.client.link import Receipt

        receipt = Receipt()
        self._in_flight[receipt] = connection, (task := asyncio.ensure_future(request(receipt)))
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
            del self._in_flight[receipt]
        if not task.cancelled():
            task.result()
        return receipt

    def can_cancel(self, exchange: Exchange) -> bool:
        return self._task_of(exchange) is not None

    def cancel(self, exchange: Exchange) -> None:
        if task := self._task_of(exchange):
            task.cancel()

    async def ask(self, params: Json) -> Json:
        """Puts a server's elicitation to the user."""
        answer: asyncio.Future[object] = asyncio.get_running_loop().create_future()
        message, url = str(params.get("message")), params.get("url")
        dialog = (
            Confirm("The server asks you to visit a page", f"{message}\n\n{url}\n\nOpen it yourself, then answer y.")
            if url
            else Form("The server asks", message, as_object(params.get("requestedSchema")), can_decline=True)
        )
        # This runs in the SDK's task, and screens must be pushed from the app's.
        self.app.call_later(
            self.app.push_screen, dialog, lambda result: None if answer.done() else answer.set_result(result)
        )
        result = await answer
        if isinstance(result, dict):
            return {"action": "accept", "content": result}
        return {"action": "accept" if result else "cancel" if result is None else "decline"}

    async def _open(self, setup: Setup) -> "Connection":
        self.app.tell(f"Connecting to {setup.name}…")
        # The SDK takes half a second to load, which would freeze the screen.
        await asyncio.to_thread(importlib.import_module, "mcpinspect.client.connection")
        from mcpinspect.client.connection import Manner, connect

        manner = Manner(self._era, self._timeout, ask=self.ask, say=self.say)
        connection = await self._exits.enter_async_context(connect(setup, manner))
        self.adopt(connection)
        return connection

    def say(self, text: str) -> None:
        """Drift and pins show in the traffic. A login or a lost connection would not."""
        if "login" in text or "cannot" in text:
            self.app.call_later(self.app.tell, text, "warning")

    def _task_of(self, exchange: Exchange) -> "asyncio.Future[object] | None":
        path = exchange.shape.origin.reader.path
        ours = (
            task
            for receipt, (via, task) in self._in_flight.items()
            if via.recording == path and receipt.id == exchange.id
        )
        return next(ours, None)


def _target(start: Start) -> Target:
    """A configured server has its environment and secrets in the client's file. The recording has neither."""
    from mcpinspect.client.configs.servers import configured_servers

    for server in configured_servers():
        if start.configured == server.name or (server.wrapped and server.pin_name == start.server):
            return server.target()
    if has_placeholder([start.command, start.url, start.headers]) or not (start.command or start.url):
        raise Problem(
            "the server's address or command was redacted in the recording; reach it with `mcpinspect connect`"
        )
    return Url(start.url, start.headers) if start.url else Command(start.command, cwd=Path(start.cwd))


def _describe(target: Target) -> str:
    if isinstance(target, Url):
        return f"This opens a session of its own with\n\n{Redactor().url(target.address)}"
    return f"This runs a copy of the server, in {target.cwd or Path.cwd()}:\n\n{shlex.join(target.words)}"
