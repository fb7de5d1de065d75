"""Route servers in your MCP clients' configuration through the proxy. With no name, list the servers found."""

import argparse
import os
import shutil
import sys
import sysconfig
from pathlib import Path

from mcpinspect.cli import rewiring
from mcpinspect.cli.options import say, seconds
from mcpinspect.client.configs.document import Document
from mcpinspect.client.configs.pin_names import PinNames
from mcpinspect.client.configs.servers import ConfiguredServer
from mcpinspect.client.configs.wrapping import wrap
from mcpinspect.contracts.lockfile import default_lockfile
from mcpinspect.errors import Problem
from mcpinspect.files import state_home

EXAMPLES = """\
  mcpinspect wrap
  mcpinspect wrap github --dry-run
  mcpinspect wrap --all --config .mcp.json --lock mcpinspect.lock"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    rewiring.add_choice_arguments(parser, "wrap")
    proxy = parser.add_argument_group("passed on to the proxy")
    proxy.add_argument("--lock", type=Path, metavar="FILE", help="the lockfile for these servers' pins")
    proxy.add_argument("--repair", action="store_true", help="repair silent failures on their way to the client")
    proxy.add_argument("--on-drift", choices=["stop", "warn"], help="what a changed contract does (default: stop)")
    proxy.add_argument("--recheck", metavar="always|never|SECONDS", type=recheck, help="how often to fetch the tools")


def recheck(text: str) -> str:
    """Checked now, since a client would show the proxy's complaint to nobody."""
    if text not in ("always", "never", "0"):
        seconds(text)
    return text


def run(args: argparse.Namespace) -> int:
    servers = rewiring.found_servers(args)
    if not (chosen := rewiring.chosen_servers(args, servers)):
        rewiring.list_servers(args, servers)
        return 0
    for server in chosen:
        if server.wrapped:
            say(f"{rewiring.describe(server)} is already wrapped. To change how, unwrap it first.")

    # Clients start servers in any directory and with little environment, so nothing is left to either.
    lock, home = Path(os.path.abspath(args.lock or default_lockfile())), state_home()
    if args.lock and (lock.is_dir() or not lock.parent.is_dir()):
        raise Problem(f"--lock {args.lock} must be a file in a folder that exists")
    options = ["--lock", str(lock), "--home", str(home), *(["--repair"] if args.repair else [])]
    options += ["--on-drift", args.on_drift] if args.on_drift else []
    options += ["--recheck", args.recheck] if args.recheck else []
    names = PinNames(lock, home, servers)

    def change(server: ConfiguredServer, entry: Document) -> None:
        name = names.choose(server)
        if name != server.name:
            say(f"A different {server.name} uses this lockfile, so {server.client}'s is pinned as {name}.")
        naming = [f"--name={name}"] if name.startswith("-") else ["--name", name]
        wrap(entry, server.source.client, server.launch, [own_program(), "proxy", *naming, *options])

    if written := rewiring.rewrite(args, [server for server in chosen if not server.wrapped], change):
        names.remember()
        for file in dict.fromkeys(server.file for server in written if server.in_project):
            say(f"{file} now holds paths of this machine: unwrap it before you commit it.")
        say(
            f"Next, restart {rewiring.clients_of(written)} and run `mcpinspect` to watch the calls."
            " `mcpinspect unwrap` undoes this."
        )
    return 0


def own_program() -> str:
    """The `mcpinspect` of this installation, before any other on the PATH."""
    folders = [sysconfig.get_path("scripts"), os.path.dirname(sys.argv[0]), *os.get_exec_path()]
    if program := shutil.which("mcpinspect", path=os.pathsep.join(filter(None, folders))):
        return os.path.abspath(program)
    raise Problem("there is no `mcpinspect` program for a client to start; install the package first")
