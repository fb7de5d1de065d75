"""Accepts what a server lists now, and prints what that changed. The pins of tools that it does not list are kept."""

import argparse

from mcpinspect.cli.catalog import fetch_catalog
from mcpinspect.cli.comparisons import add_format_option, print_comparisons
from mcpinspect.cli.options import add_server_options, say
from mcpinspect.cli.sessions import prepare
from mcpinspect.contracts.contract import INSTRUCTIONS
from mcpinspect.contracts.lockfile import Lockfile
from mcpinspect.contracts.pins import ServerPins
from mcpinspect.text.safe import one_line
from mcpinspect.text.units import counted

EXAMPLES = """\
  mcpinspect pin --lock mcpinspect.lock -- uvx mcp-server-git
  mcpinspect pin --drop-unlisted github"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--drop-unlisted", action="store_true", help="also accept the removal of tools")
    add_format_option(parser)
    add_server_options(parser)


def run(args: argparse.Namespace) -> int:
    setup, servers = prepare(args)
    before = servers.get(setup.name) or ServerPins()
    catalog = fetch_catalog(args, setup, before)
    with Lockfile(setup.lock).edit(setup.name) as pins:
        unlisted = sorted(pins.pins.keys() - catalog.live.keys() - {INSTRUCTIONS})
        for tool in [*catalog.live, INSTRUCTIONS, *unlisted * args.drop_unlisted]:
            live, old = catalog.live.get(tool), pins.pins.get(tool)
            # An unchanged pin is left as it is, so that the lockfile's diff shows only real changes.
            pins.accept(tool, old if old and live and old.sha256 == live.sha256 else live)
        pins.listed = True
    if before.pins or args.format != "text":
        print_comparisons([c for c in catalog.comparisons if args.drop_unlisted or c.tool not in unlisted], args.format)
    say(f"pinned {counted(len(catalog.live.keys() - {INSTRUCTIONS}), 'tool')} of {setup.name} in {setup.lock}")
    if unlisted and not args.drop_unlisted:
        say(f"kept the pins of unlisted tools (--drop-unlisted removes them): {one_line(', '.join(unlisted), 400)}")
    return 0
