"""What `wrap` and `unwrap` share: choosing configured servers, showing each change, and writing the files."""

import argparse
from collections.abc import Callable
from functools import partial
from pathlib import Path

from mcpinspect.cli.options import say
from mcpinspect.client.configs.document import Document
from mcpinspect.client.configs.revision import Revision
from mcpinspect.client.configs.servers import ConfiguredServer, named, survey
from mcpinspect.errors import Problem
from mcpinspect.files import state_home
from mcpinspect.text.safe import one_line, visible


def add_choice_arguments(parser: argparse.ArgumentParser, verb: str) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"servers to {verb}; with none, list what was found")
    parser.add_argument("--all", action="store_true", help=f"{verb} every server that was found")
    parser.add_argument("--config", type=Path, metavar="FILE", help="use this file instead of the clients' usual ones")
    parser.add_argument("--dry-run", action="store_true", help="show the change and write nothing")


def found_servers(args: argparse.Namespace) -> list[ConfiguredServer]:
    if args.server_command or (args.names and args.all):
        raise Problem(f"{args.command} takes either the names of configured servers or --all")
    servers, unreadable = survey(args.config)
    for problem in unreadable.values():
        say(str(problem))
    return servers


def chosen_servers(args: argparse.Namespace, servers: list[ConfiguredServer]) -> list[ConfiguredServer]:
    return servers if args.all else [server for name in dict.fromkeys(args.names) for server in named(name, servers)]


def list_servers(args: argparse.Namespace, servers: list[ConfiguredServer]) -> None:
    width = max((len(one_line(server.name)) for server in servers), default=0)
    for source in dict.fromkeys(server.source for server in servers):
        print(visible(f"{source.client.name}: {source.path}"))
        for server in (server for server in servers if server.source == source):
            scope = f"  (in {server.project})" if server.project != source.project else ""
            state = "wrapped" if server.wrapped else "direct"
            print(visible(f"  {one_line(server.name):{width}}  {state:7}  {server.summary}{scope}"), flush=True)
    if servers:
        say(f"Choose with `mcpinspect {args.command} NAME`, or take them all with --all.")
    elif args.config:
        say(f"{args.config} configures no servers.")
    else:
        say("Found no configured servers. If yours are in another file, name it with --config FILE.")


def describe(server: ConfiguredServer) -> str:
    return f"{one_line(server.name)} ({server.client}, {server.file})"


def rewrite(
    args: argparse.Namespace, servers: list[ConfiguredServer], change: Callable[[ConfiguredServer, Document], None]
) -> list[ConfiguredServer]:
    """Returns the servers whose entries were written. If one that was named cannot be changed, none is."""
    revisions: dict[Path, Revision] = {}
    changes: list[tuple[ConfiguredServer, list[str]]] = []
    for server in servers:
        try:
            revision = revisions.get(server.file) or Revision(server.file)
            changes.append((server, revision.edit(server, partial(change, server))))
            revisions[server.file] = revision
        except Problem as problem:
            if not args.all:
                raise Problem(f"cannot {args.command} {describe(server)}: {problem}") from None
            say(f"Skipped {describe(server)}: {problem}")
    for server, lines in changes:
        print(visible("\n  ".join([describe(server), *lines])), flush=True)
    if args.dry_run:
        say("Dry run: nothing was written.")
        return []
    for revision in revisions.values():
        say(f"Wrote {revision.path}; its backup is {revision.write(state_home())}")
    return [server for server, _ in changes]


def clients_of(servers: list[ConfiguredServer]) -> str:
    return ", ".join(dict.fromkeys(server.client for server in servers))
