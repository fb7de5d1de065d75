"""What a server lists now, beside its pins: the common ground of `pin` and `verify`."""

import argparse
from typing import TYPE_CHECKING, NamedTuple

from mcpinspect.cli.sessions import as_client
from mcpinspect.contracts.changes import Comparison, compare_catalogs
from mcpinspect.contracts.contract import INSTRUCTIONS
from mcpinspect.contracts.pins import Pin, ServerPins
from mcpinspect.proxy.call import Policy
from mcpinspect.proxy.desk import Setup

if TYPE_CHECKING:
    from mcpinspect.client.connection import Connection

CAN_OFFER = frozenset({"elicitation", "roots", "sampling"})


class Catalog(NamedTuple):
    """`excused` are pinned, and not listed perhaps only because we lack a capability of the client that saw them."""

    live: dict[str, Pin]
    comparisons: list[Comparison]
    excused: list[str]


def fetch_catalog(args: argparse.Namespace, setup: Setup, pins: ServerPins) -> Catalog:
    """Lists vary with a client's capabilities, so we offer those that the pins were made under, as far as we can."""
    offered = CAN_OFFER & {capability for pin in pins.pins.values() for capability in pin.capabilities}

    async def work(connection: "Connection") -> dict[str, Pin]:
        await connection.listing("tools")
        return connection.link.relay.gate.ledger.live

    live = as_client(args, setup._replace(dry_run=True, policy=Policy(stop=False)), work, capabilities=offered)
    missing = pins.pins.keys() - live.keys() - {INSTRUCTIONS}
    excused = sorted(tool for tool in missing if not offered.issuperset(pins.pins[tool].capabilities))
    old = {tool: pin.definition for tool, pin in pins.pins.items() if tool not in excused}
    return Catalog(
        live, compare_catalogs(old, {tool: pin.definition for tool, pin in live.items()}, pins.ignored), excused
    )
