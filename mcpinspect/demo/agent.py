"""A scripted agent. Like a model, it writes each call from the contract that it last read."""

import asyncio
import random
from contextlib import suppress
from itertools import cycle

from mcpinspect.client.connection import Connection
from mcpinspect.contracts.contract import by_name
from mcpinspect.errors import Problem
from mcpinspect.wire.jsontext import Json

PAUSE_SECONDS = 2.5
ROUND = ("get_order", "search", "get_rates", "list_orders", "get_order", "set_shipping", "search", "list_invoices")


class Agent:
    def __init__(self, connection: Connection, pause: float = PAUSE_SECONDS) -> None:
        self._connection = connection
        self._pause = pause
        self._tools: dict[str, Json] = {}
        self._busy: set[str] = set()
        self._dice = random.Random(3)

    async def run(self) -> None:
        """Goes on until it is cancelled, or the server ends."""
        with suppress(Problem):
            await self._read_contracts()
            async with asyncio.TaskGroup() as group:
                for tool in ("list_orders", "set_shipping", "search"):
                    await self._call(tool)
                await self._call("get_order", {"id": 17})
                await self._call("get_order", {"id": 9999})
                await self._call("get_rates", {"currency": "EUR"})
                await self._call("list_invoices", {"folder": "/inbox"})
                group.create_task(self._call("export_report", {"month": "2026-12"}))
                group.create_task(self._call("search"))
                for tool in cycle(ROUND):
                    await asyncio.sleep(self._pause)
                    if tool not in self._busy:
                        group.create_task(self._call(tool))

    async def _read_contracts(self) -> None:
        self._tools = by_name(await self._connection.listing("tools"))

    async def _call(self, tool: str, arguments: Json | None = None) -> None:
        self._busy.add(tool)
        with suppress(Problem):
            reply = await self._connection.call(tool, arguments or self._arguments(tool))
            if b"accepted contract" in bytes(reply.result):
                await self._read_contracts()
                await self._connection.call(tool, self._arguments(tool))
        self._busy.discard(tool)

    def _arguments(self, tool: str) -> Json:
        parameters, pick = self._tools[tool]["inputSchema"]["properties"], self._dice.choice
        if tool == "search":
            return dict.fromkeys(parameters, pick(["boots", "socks", "tent"]))
        if tool == "list_orders":
            return {"limit": 0 if "Page" in parameters["limit"]["description"] else pick([3, 5])}
        if tool == "set_shipping":
            return {"order": pick(range(100, 120)), "speed": parameters["speed"]["enum"][-1]}
        others: dict[str, Json] = {
            "get_order": {"id": pick(range(10, 120))},
            "get_rates": {"currency": pick(["EUR", "GBP", "CHF", "CAD"])},
            "list_invoices": {"folder": pick(["/paid", "/paid", "/inbox", "/drafts"])},
        }
        return others[tool]
