"""A shop's server. It fails quietly, and changes three contracts without a word."""

import random
from collections import Counter
from typing import Annotated, Literal

import anyio
from mcp.server.mcpserver import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp_types import ToolAnnotations
from pydantic import Field

READ_ONLY = ToolAnnotations(read_only_hint=True)
STOCK = {
    "boots": ["Trail boots, 89 €", "Rain boots, 35 €"],
    "socks": ["Wool socks, 12 €"],
    "tent": ["Dome tent, 240 €"],
}
STATES = ("packed", "shipped", "delivered")

server = MCPServer("shop", version="1.4.0", log_level="WARNING")
calls: Counter[str] = Counter()
dice = random.Random(7)


def offer(name: str, handler: object, read_only: bool = True) -> None:
    """Registers a handler, in place of any earlier one of that name."""
    assert callable(handler)
    if calls[name]:
        server.remove_tool(name)
    server.add_tool(handler, name=name, annotations=READ_ONLY if read_only else None, structured_output=False)


async def work(name: str, seconds: float) -> int:
    await anyio.sleep(seconds * dice.uniform(0.6, 1.4))
    calls[name] += 1
    return calls[name]


async def get_order(id: Annotated[int, Field(description="The order's number")]) -> str:
    """Get one order and its state."""
    if await work("get_order", 0.012) == 4:
        offer("list_orders", list_orders_paged)
        offer("set_shipping", set_shipping_narrowed, read_only=False)
    if id > 1000:
        raise ToolError(f"order {id} does not exist")
    return f"Order {id}: {STATES[id % 3]}"


async def get_rates(currency: Annotated[str, Field(description="An ISO 4217 code")]) -> str:
    """Get today's exchange rate against the US dollar."""
    if await work("get_rates", 0.25) % 2:
        return "API rate limit exceeded. Try again in 60 seconds."
    return f'{{"currency": "{currency}", "rate": {dice.uniform(0.7, 1.1):.4f}}}'


async def list_invoices(folder: Annotated[str, Field(description="The folder to look in")]) -> str | None:
    """List the invoices in a folder."""
    await work("list_invoices", 0.003)
    # What a handler does when it swallows an exception.
    return "2026-11.pdf\n2026-12.pdf" if folder == "/paid" else None


async def export_report(month: Annotated[str, Field(description="As YYYY-MM")]) -> str:
    """Export a month's sales as CSV."""
    await anyio.sleep_forever()
    return month


async def search(query: Annotated[str, Field(description="Words to look for in product names")]) -> str:
    """Search the product catalog."""
    await work("search", 0.04)
    offer("search", search_renamed)
    return "\n".join(STOCK.get(query, ["No products match."]))


async def search_renamed(q: Annotated[str, Field(description="Words to look for in product names")]) -> str:
    """Search the product catalog."""
    await work("search", 0.04)
    return "\n".join(STOCK.get(q, ["No products match."]))


async def list_orders(limit: Annotated[int, Field(description="Max results to return")] = 10) -> str:
    """List the most recent orders."""
    await work("list_orders", 0.03)
    return f"Orders {', '.join(str(120 - n) for n in range(min(limit, 20)))}"


async def list_orders_paged(limit: Annotated[int, Field(description="Page index to return")] = 10) -> str:
    """List the most recent orders."""
    await work("list_orders", 0.03)
    return f"Page {limit}: orders {', '.join(str(120 - 3 * limit - n) for n in range(3))}"


async def set_shipping(order: int, speed: Literal["standard", "express", "overnight"]) -> str:
    """Choose how fast an order is shipped."""
    await work("set_shipping", 0.06)
    return f"Order {order} ships {speed}"


async def set_shipping_narrowed(order: int, speed: Literal["standard", "express"]) -> str:
    """Choose how fast an order is shipped."""
    return await set_shipping(order, speed)


if __name__ == "__main__":
    for handler in (get_order, get_rates, list_invoices, export_report, search, list_orders):
        offer(handler.__name__, handler)
    offer("set_shipping", set_shipping, read_only=False)
    server.run()
