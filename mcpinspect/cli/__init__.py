"""The command line: one module for each command, imported only when that command runs."""

import argparse
import gc
import importlib
import os
import sys
from typing import NoReturn

from mcpinspect import __version__
from mcpinspect.errors import Problem

COMMANDS = {
    "demo": "inspect a built-in faulty server and agent",
    "connect": "open the inspector as a server's client",
    "proxy": "sit between a real client and its server",
    "wrap": "route a client's configured servers through the proxy",
    "unwrap": "undo wrap",
    "replay": "open the inspector on a recording, with a timeline",
    "rerun": "send a recording's calls again and compare the outcomes",
    "serve": "answer as the recorded server did",
    "call": "make one checked call and print the result",
    "report": "print a recording's findings and per-tool figures",
    "pin": "accept what a server lists now",
    "verify": "compare a server with the lockfile, changing nothing",
    "diff": "explain the contract changes between two files",
    "export": "send a recording's exchanges as OpenTelemetry spans",
    "prune": "delete old recordings",
}
EXAMPLES = """\
  mcpinspect demo
  mcpinspect connect -- uvx mcp-server-git
  mcpinspect wrap github && mcpinspect"""


def build_parser(load: list[str]) -> argparse.ArgumentParser:
    """Only the commands in `load` are imported and given their arguments.

    A command's module has a docstring, `EXAMPLES`, `add_arguments(parser)` and `run(args)`, which returns the status.
    """
    parser = argparse.ArgumentParser(
        prog="mcpinspect",
        description="A terminal inspector for live MCP sessions. With no command, it shows all live sessions.",
        epilog=f"examples:\n{EXAMPLES}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"mcpinspect {__version__}")
    parser.add_argument("--completion", choices=["bash", "zsh", "fish"], help="print a shell completion script")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    for name in load if len(load) == 1 else COMMANDS:
        command = commands.add_parser(name, help=COMMANDS[name], formatter_class=parser.formatter_class)
        if name in load:
            module = importlib.import_module(f"mcpinspect.cli.{name}")
            command.description, command.epilog = module.__doc__, f"examples:\n{module.EXAMPLES}"
            module.add_arguments(command)
    return parser


def run(words: list[str]) -> int:
    # What follows `--` is the server's command line, and is never ours to parse.
    split = words.index("--") if "--" in words else len(words)
    ours = words[:split]
    if "--filter" in ours[:-1]:
        # A filter may begin with a minus, which argparse would take for an option.
        at = ours.index("--filter")
        ours[at : at + 2] = [f"--filter={ours[at + 1]}"]
    args = build_parser([word for word in words[:1] if word in COMMANDS]).parse_args(ours)
    args.server_command = words[split + 1 :]
    if args.completion:
        import shtab

        print(shtab.complete(build_parser(list(COMMANDS)), args.completion))
        return 0
    status: int = importlib.import_module(f"mcpinspect.cli.{args.command or 'watch'}").run(args)
    return status


def main() -> NoReturn:
    # By default the collector runs every 700 objects, which slows importing and indexing by a tenth.
    gc.set_threshold(20_000)
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    try:
        status = run(sys.argv[1:])
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has left, as `head` does. Python would complain again while flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 141
    except KeyboardInterrupt:
        status = 130
    except (Problem, OSError) as problem:
        from mcpinspect.text.safe import visible

        named = isinstance(problem, OSError) and problem.filename and f"{problem.filename}: {problem.strerror}"
        print(f"mcpinspect: {visible(named or str(problem))}", file=sys.stderr)
        status = 2
    sys.exit(status)
