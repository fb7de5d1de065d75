"""Makes one call through the gate. The result goes to stdout and its findings to stderr."""

import argparse
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from mcpinspect.cli.options import add_server_options, say
from mcpinspect.cli.paint import paint
from mcpinspect.cli.recordings import add_fail_on, mute
from mcpinspect.cli.sessions import as_client, prepare
from mcpinspect.errors import Problem
from mcpinspect.session.exchange import Exchange, describe_block
from mcpinspect.session.session import Session
from mcpinspect.text.safe import one_line, visible
from mcpinspect.text.units import duration
from mcpinspect.wire.jsontext import Json, as_list, as_object, escape_hidden, loads, pretty, shallow
from mcpinspect.wire.message import Message

if TYPE_CHECKING:
    from mcpinspect.client.connection import Connection

EXAMPLES = """\
  mcpinspect call git_status --args '{"repo_path": "."}' -- uvx mcp-server-git
  mcpinspect call search --args @arguments.json --format json https://mcp.example.com/mcp"""

# These have rows of their own, and yet may be why the call went wrong.
_OF_THE_WIRE = ("junk", "protocol")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("tool", metavar="TOOL")
    parser.add_argument("--args", default="{}", metavar="JSON", help="the arguments: a JSON object, or @FILE")
    parser.add_argument("--format", choices=["text", "json"], default="text", help="the content, or the whole result")
    add_fail_on(parser)
    add_server_options(parser)


def run(args: argparse.Namespace) -> int:
    arguments = _arguments(args.args)
    setup, servers = prepare(args)

    async def work(connection: "Connection") -> tuple[Path, Message | Problem]:
        try:
            return connection.recording, await connection.call(args.tool, arguments, timeout=args.timeout)
        except TimeoutError:
            return connection.recording, Problem(f"no answer and no progress for {args.timeout:g} s")
        except Problem as problem:
            return connection.recording, problem

    recording, answer = as_client(args, setup, work)
    session = Session.load(recording)
    mute(session, servers.get(setup.name))
    table = session.table
    rows = [row for row in range(len(table)) if table.shape_of(row).origin is session.origins[-1]]
    calls = [row for row in rows if table.shape_of(row).method == "tools/call"]
    if not calls:
        raise answer if isinstance(answer, Problem) else Problem(f"the call is missing from {recording}")
    exchange = Exchange(session, calls[-1])
    if isinstance(answer, Problem):
        say(f"{args.tool}: {answer}")
    else:
        print(_shown(answer, args.format), flush=True)
        latency = f" in {duration(exchange.latency)}" if exchange.latency is not None else ""
        say(f"{args.tool}: {exchange.shape.outcome}{latency}")
    events = [row for row in rows if table.shape_of(row).method is None]
    findings = [*exchange.findings, *(f for row in events for f in session.findings(row) if f.kind in _OF_THE_WIRE)]
    for finding in findings:
        label = paint(f"{finding.severity}: {finding.kind}", finding.severity, sys.stderr)
        print(f"{label}  {one_line(finding.message, 1000)}\n  Fix: {one_line(finding.fix, 400)}", file=sys.stderr)
    has_result = isinstance(answer, Message) and exchange.shape.is_call and exchange.shape.outcome != "blocked"
    return int(not has_result or args.fail_on((finding.kind, finding.severity) for finding in findings))


def _arguments(text: str) -> Json:
    try:
        value = loads(Path(text[1:]).read_bytes() if text.startswith("@") else text)
    except ValueError as error:
        raise Problem(f"--args is not JSON: {error}") from None
    if not isinstance(value, dict):
        raise Problem("""--args must be a JSON object, such as '{"query": "boots"}'""")
    return value


def _shown(reply: Message, format: str) -> str:
    result = shallow(reply.result_object())
    blocks = [as_object(block) for block in as_list(result.get("content"))]
    if format == "json" or not blocks:
        return escape_hidden(pretty(result if reply.result else {"error": shallow(reply.error)}))
    return visible("\n".join(str(block["text"]) if "text" in block else describe_block(block) for block in blocks))
