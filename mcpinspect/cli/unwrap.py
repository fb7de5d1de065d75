"""Take the proxy out of your MCP clients' configuration, keeping later edits. With no name, list the servers found."""

import argparse

from mcpinspect.cli import rewiring
from mcpinspect.cli.options import say
from mcpinspect.client.configs.document import Document
from mcpinspect.client.configs.servers import ConfiguredServer
from mcpinspect.client.configs.wrapping import unwrap

EXAMPLES = """\
  mcpinspect unwrap github
  mcpinspect unwrap --all"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    rewiring.add_choice_arguments(parser, "unwrap")


def run(args: argparse.Namespace) -> int:
    servers = rewiring.found_servers(args)
    if not (chosen := rewiring.chosen_servers(args, servers)):
        rewiring.list_servers(args, servers)
    elif not (wrapped := [server for server in chosen if server.wrapped]):
        say(f"Nothing to do: {', '.join(args.names) or 'what was found'} is not wrapped.")
    elif written := rewiring.rewrite(args, wrapped, change):
        say(f"Next, restart {rewiring.clients_of(written)}. The pins and recordings are kept.")
    return 0


def change(server: ConfiguredServer, entry: Document) -> None:
    assert server.proxy
    unwrap(entry, server.source.client, server.launch, server.proxy)
