"""A server on the official SDK, in both eras. Run as a script, it speaks stdio."""

import os
from typing import Annotated

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.streamable_http import EventMessage, EventStore
from pydantic import BaseModel, Field


class Consent(BaseModel):
    agreed: bool


class MemoryStore(EventStore):
    def __init__(self):
        self.events = []

    async def store_event(self, stream_id, message):
        self.events.append((stream_id, message))
        return str(len(self.events))

    async def replay_events_after(self, last_event_id, send_callback):
        stream = self.events[int(last_event_id) - 1][0]
        for number, (other, message) in enumerate(self.events, 1):
            if number > int(last_event_id) and other == stream and message:
                await send_callback(EventMessage(message, str(number)))
        return stream


def build():
    server = MCPServer("harbour", instructions="Ask about boats.", log_level="CRITICAL")

    @server.tool()
    async def echo(message: str) -> str:
        """Says it back."""
        return message

    @server.tool()
    async def berth(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]) -> str:
        """Finds a berth. Over modern HTTP the SDK refuses this call without its Mcp-Param-Region header."""
        return f"a berth in {region}"

    @server.tool()
    async def count(to: int, ctx: Context) -> str:
        """Counts, with progress."""
        for step in range(1, to + 1):
            await ctx.report_progress(step, to)
        return f"counted to {to}"

    @server.tool()
    async def sink() -> str:
        """Always fails."""
        raise ToolError("the hull has a hole; patch it first")

    @server.tool()
    async def confirm(ctx: Context) -> str:
        """Asks the user, in the handshake era."""
        return f"the user chose to {(await ctx.elicit('Cast off?', Consent)).action}"

    @server.tool()
    async def reconnect(ctx: Context) -> str:
        """Closes its stream before it answers."""
        await ctx.close_sse_stream()
        return "found again"

    @server.tool()
    async def pid() -> int:
        """Names the process."""
        return os.getpid()

    @server.resource("harbour://tides")
    def tides() -> str:
        return "High water at noon."

    @server.prompt()
    def greet() -> str:
        return "Greet the harbour master."

    return server


if __name__ == "__main__":
    build().run()
