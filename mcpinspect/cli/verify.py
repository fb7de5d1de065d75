"""Compares a server with the lockfile and explains each difference. It changes nothing."""

import argparse

from mcpinspect.cli.catalog import fetch_catalog
from mcpinspect.cli.comparisons import add_format_option, exit_status, print_comparisons
from mcpinspect.cli.options import add_server_options, say
from mcpinspect.cli.sessions import prepare
from mcpinspect.errors import Problem
from mcpinspect.text.safe import one_line
from mcpinspect.text.units import counted

EXAMPLES = """\
  mcpinspect verify --lock mcpinspect.lock -- uvx mcp-server-git
  mcpinspect verify --format markdown github > comment.md"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_format_option(parser)
    add_server_options(parser)


def run(args: argparse.Namespace) -> int:
    setup, servers = prepare(args)
    pins = servers.get(setup.name)
    if not pins or not (pins.pins or pins.listed):
        others = f" It has pins for: {one_line(', '.join(servers), 400)} (choose one with --name)." if servers else ""
        raise Problem(f"{setup.lock} has no pins for {setup.name!r}; run `mcpinspect pin` first.{others}")
    catalog = fetch_catalog(args, setup, pins)
    print_comparisons(catalog.comparisons, args.format)
    if catalog.excused:
        say(f"not listed, but pinned under other client capabilities: {one_line(', '.join(catalog.excused), 400)}")
    if rejected := [c.tool for c in catalog.comparisons if pins.is_rejected(c.tool, catalog.live.get(c.tool))]:
        say(f"reviewed and rejected: {one_line(', '.join(rejected), 400)}")
    if status := exit_status(catalog.comparisons):
        say(
            f"{setup.name} no longer matches {setup.lock}. Review it with `mcpinspect connect`, or accept it with `pin`"
        )
    else:
        say(f"{setup.name} matches its {counted(len(pins.pins), 'pin')}")
    return status
