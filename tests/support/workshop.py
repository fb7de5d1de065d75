"""A real SDK server with one of all that the inspector can show. `workshop.py FILE` reads a description there."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import anyio
from mcp.server.mcpserver import Context, Elicit, Image, MCPServer, Resolve
from mcp_types import ToolAnnotations
from pydantic import BaseModel

server = MCPServer("workshop", log_level="WARNING")


class Address(BaseModel):
    city: str
    floor: int | None = None


class Name(BaseModel):
    name: str


@server.tool(description=Path(sys.argv[1]).read_text(), annotations=ToolAnnotations(read_only_hint=True))
def quote(to: Address, speed: Literal["slow", "fast"], tags: list[str] | None = None, gift: bool = False) -> str:
    return f"{speed} to {to.city}, floor {to.floor}, tags {tags}, gift {gift}"


@server.tool()
async def slow(context: Context) -> str:
    print("the kettle is on", file=sys.stderr, flush=True)
    await context.report_progress(1, 4, "warming up")
    await anyio.sleep_forever()


def ask_name():
    return Elicit("Who is there?", Name)


@server.tool()
def greet(who: Annotated[Name, Resolve(ask_name)]) -> str:
    return f"Hello, {who.name}"


@server.tool()
def photo() -> Image:
    return Image(data=b"\x89PNG not really", format="png")


@server.resource("notes://today")
def today() -> str:
    return "Buy nails"


@server.resource("notes://day/{day}")
def day(day: str) -> str:
    return f"Nothing on {day}"


@server.prompt()
def summarise(topic: str) -> str:
    return f"Summarise {topic}"


server.run()
