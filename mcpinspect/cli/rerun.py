"""Sends a recording's calls again, and reports what got worse, what got better and what merely differs."""

import argparse
import sys
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import UNSET

from mcpinspect.cli.options import add_server_options, say
from mcpinspect.cli.paint import paint
from mcpinspect.cli.recordings import add_filter, add_recording, load, mute
from mcpinspect.cli.sessions import as_client, prepare
from mcpinspect.client.rerun import Change, Trend, compare_calls, contract_change, obstacle
from mcpinspect.errors import Problem
from mcpinspect.session.exchange import Exchange
from mcpinspect.session.filter import Filter
from mcpinspect.session.session import Session
from mcpinspect.text.safe import one_line
from mcpinspect.text.units import counted

if TYPE_CHECKING:
    from mcpinspect.client.connection import Connection

EXAMPLES = """\
  mcpinspect rerun session.jsonl -- python server.py
  mcpinspect rerun session.jsonl --filter tool:search --allow add_item https://mcp.example.com/mcp"""

_STYLES: dict[Trend, str] = {"worse": "error", "better": "good", "differs": "note"}
SHOWN_EACH = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_recording(parser)
    add_filter(parser)
    parser.add_argument(
        "--allow", action="append", default=[], metavar="TOOL", help="send it though it is not read-only"
    )
    parser.add_argument("--allow-writes", action="store_true", help="send every tool, read-only or not")
    add_server_options(parser)


class _Run:
    def __init__(self, args: argparse.Namespace, old: Session, rows: list[int]) -> None:
        self.sent: dict[Any, int] = {}
        self.skipped: Counter[tuple[str, str]] = Counter()
        self.drifts: dict[str, Change | None] = {}
        self._args, self._old, self._rows = args, old, rows

    async def send(self, connection: "Connection") -> Path:
        from mcpinspect.client.link import Receipt

        await connection.listing("tools")
        live = connection.link.relay.gate.ledger.live
        allowed = {*self._args.allow, *"*" * self._args.allow_writes}
        for done, row in enumerate(self._rows):
            _progress(done, len(self._rows))
            exchange = Exchange(self._old, row)
            tool = exchange.shape.tool or ""
            definition = live[tool].definition if tool in live else None
            if reason := obstacle(exchange, definition, allowed) or (
                not connection.is_open and "the server had exited"
            ):
                self.skipped[tool, reason] += 1
                continue
            if tool not in self.drifts:
                self.drifts[tool] = contract_change(exchange.shape.origin.catalog().get(tool), definition)
            receipt = Receipt()
            # A call that was slow when it was recorded gets that much longer.
            patience = self._args.timeout + (exchange.latency or 0)
            with suppress(TimeoutError, Problem):
                await connection.call(tool, exchange.arguments, receipt, patience)
            if receipt.id is UNSET:
                self.skipped[tool, "the SDK's client cannot send its arguments"] += 1
            else:
                self.sent[receipt.id] = row
        _progress(len(self._rows), len(self._rows))
        return connection.recording


def run(args: argparse.Namespace) -> int:
    wanted, old = Filter(args.filter), load(args.recording)
    rows = [row for row in wanted.all_rows(old) if old.table.shape_of(row).is_call]
    if not rows:
        raise Problem(f"{args.recording} holds no {'matching ' * bool(args.filter)}tool calls, so nothing was sent")
    attempt = _Run(args, old, rows)
    setup, servers = prepare(args)
    new = Session.load(as_client(args, setup, attempt.send))
    for session in (old, new):
        mute(session, servers.get(setup.name))
    changes = [(change, tool) for tool, change in attempt.drifts.items() if change]
    for exchange in (Exchange(new, row) for row in range(len(new.table))):
        if exchange.shape.origin is new.origins[-1] and exchange.shape.is_call and exchange.id in attempt.sent:
            before = Exchange(old, attempt.sent[exchange.id])
            change = compare_calls(before, exchange)
            changes.append((change, "" if change.trend == "same" else f"{before.shape.tool} {before.asked()}"))
    counts = Counter(change.trend for change, _ in changes)
    for trend, style in _STYLES.items():
        for change, call in [entry for entry in changes if entry[0].trend == trend][:SHOWN_EACH]:
            print(f"{paint(trend.ljust(8), style)} {one_line(call, 120)}\n{'':9}{one_line(change.reason, 400)}")
        if counts[trend] > SHOWN_EACH:
            print(f"{'':9}and {counts[trend] - SHOWN_EACH:,} more; narrow them down with --filter")
    for (tool, reason), count in attempt.skipped.items():
        print(f"{paint('skipped ', 'dim')} {one_line(tool)} ×{count:,}: {reason}")
    if not attempt.sent:
        raise Problem("no call could be sent. --allow TOOL or --allow-writes sends tools that are not marked read-only")
    figures = ", ".join(f"{counts[trend]:,} {trend}" for trend in ("worse", "better", "differs", "same"))
    print(f"{counted(len(attempt.sent), 'call')} sent: {figures}; {attempt.skipped.total():,} skipped.")
    return int(counts["worse"] > 0)


def _progress(done: int, total: int) -> None:
    """A terminal gets one line that updates; a log gets a line for each tenth."""
    if sys.stderr.isatty():
        print(f"\r{done:,}/{total:,} calls" if done < total else "\r\x1b[K", end="", file=sys.stderr, flush=True)
    elif done * 10 // total > (done - 1) * 10 // total and done:
        say(f"{done:,}/{total:,} calls")
