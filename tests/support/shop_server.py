"""A shop on the real SDK, in both eras. As a script, it speaks stdio. SHOP_RELEASE=2 renames a parameter."""

import os
import sys
from typing import Annotated

from mcp.server.mcpserver import Elicit, MCPServer, Resolve
from mcp_types import ToolAnnotations
from pydantic import BaseModel

COMMAND = [sys.executable, __file__]


class Address(BaseModel):
    town: str


def ask_for_address() -> Elicit[Address]:
    return Elicit("Where to?", Address)


def search(query: str) -> str:
    return f"Three pairs of {query}."


def renamed_search(q: str) -> str:
    return search(q)


def build():
    server = MCPServer("shop", instructions="Search before you order.", log_level="CRITICAL")
    read_only = ToolAnnotations(read_only_hint=True)
    chosen = renamed_search if os.environ.get("SHOP_RELEASE") == "2" else search
    server.tool("search", description="Finds products.", annotations=read_only)(chosen)

    @server.tool()
    def order(address: Annotated[Address, Resolve(ask_for_address)]) -> str:
        return f"On its way to {address.town}."

    @server.resource("shop://hours")
    def hours() -> str:
        return "Nine to five."

    @server.prompt()
    def greet(name: str) -> str:
        return f"Greet {name}."

    return server


if __name__ == "__main__":
    build().run()
