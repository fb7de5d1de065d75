"""Sits between a real client and its server: records the traffic, and stops calls whose contract has changed."""

import argparse
import os

from mcpinspect.cli.options import add_server_options, make_setup, port, resolve_target, say, seconds
from mcpinspect.client.upstream import open_upstream
from mcpinspect.wire.target import Url

EXAMPLES = """\
  mcpinspect proxy -- uvx mcp-server-git
  mcpinspect proxy --bearer-env API_TOKEN https://mcp.example.com/mcp
  mcpinspect proxy --listen 8765 http://127.0.0.1:8000/mcp"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--listen", type=port, metavar="PORT", help="face clients over HTTP on 127.0.0.1, not stdio")
    parser.add_argument("--repair", action="store_true", help="mend silent failures before the client sees them")
    parser.add_argument(
        "--timeout", type=seconds, default=50, metavar="SECONDS", help="when --repair gives up a call (50)"
    )
    add_server_options(parser, as_client=False)


def run(args: argparse.Namespace) -> int:
    target = resolve_target(args)
    if args.listen is not None:
        from mcpinspect.proxy.front import serve_relayed
        from mcpinspect.proxy.reverse import serve_reverse

        return (serve_reverse if isinstance(target, Url) else serve_relayed)(make_setup(args, target), args.listen, say)
    # The server starts first, so that it loads while we do.
    upstream = open_upstream(target, args.home)
    from mcpinspect.proxy.stdio import serve

    status = serve(make_setup(args, target), upstream)
    # Threads may still be waiting on pipes, and everything is written.
    os._exit(status)
