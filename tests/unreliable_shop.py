"""A real SDK server in front of an unreliable back end: `python unreliable_shop.py BACK_END_URL [guarded]`."""

import os
import sys
from functools import wraps

import httpx2
from mcp.server.mcpserver import MCPServer

from mcpinspect.guard import guarded, refuse_unknown_arguments

server = MCPServer("shop", log_level="CRITICAL")


def connect():
    global back_end
    limits = httpx2.Limits(max_connections=None)
    back_end = httpx2.AsyncClient(base_url=sys.argv[1], timeout=None, limits=limits, trust_env=False, verify=False)


async def get_order(order_id: int, currency: str = "EUR") -> str | None:
    """The state and total of one order."""
    if currency not in ("EUR", "USD"):
        raise ValueError("currency must be EUR or USD")
    order = (await back_end.get(f"/{order_id}")).raise_for_status().json()
    return f"Order {order_id}: {order['state']}, {order['total']} {currency}" if order else None


def carelessly(handler):
    """The error handling that the guard replaces."""

    @wraps(handler)
    async def careless(**arguments):
        try:
            return await handler(**arguments)
        except httpx2.HTTPStatusError:
            return "Error: API rate limit exceeded"
        except httpx2.TransportError:
            return None

    return careless


@server.tool()
def process_id() -> int:
    return os.getpid()


if __name__ == "__main__":
    connect()
    if "guarded" in sys.argv:
        refuse_unknown_arguments(server)
        server.tool()(guarded(reconnect=connect, timeout=2)(get_order))
    else:
        server.tool()(carelessly(get_order))
    server.run()
