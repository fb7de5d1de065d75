"""One exchange as one line, readable without opening it."""

import math
import time
from functools import lru_cache
from typing import NamedTuple

from rich.cells import cell_len
from rich.style import Style
from rich.text import Text

from mcpinspect.checks.finding import KINDS, SEVERITIES
from mcpinspect.session.exchange import Exchange
from mcpinspect.session.origin import FOREVER
from mcpinspect.session.table import Shape
from mcpinspect.session.view import View
from mcpinspect.text.safe import one_line
from mcpinspect.text.units import duration
from mcpinspect.tui.ink import Ink
from mcpinspect.tui.lines import clock, fit

_BAR = "▏▎▍▌▋▊▉█"
_SHORT_KINDS = {"unknown-argument": "UNKNOWN-ARG", "invalid-arguments": "INVALID-ARG", "output-mismatch": "BAD-OUTPUT"}
_STATES = {"blocked": "BLOCKED", "cancelled": "CANCELLED", "held": "HELD", "repaired": "REPAIRED", "task": "TASK"}


class Columns(NamedTuple):
    server: int
    tool: int
    bar: bool
    flag: int
    summary: int

    @classmethod
    def for_width(cls, width: int, servers: list[str], longest_tool: int) -> "Columns":
        is_roomy = width >= 100
        server = min(max(6, *map(len, servers)), 18 if is_roomy else 8) if len(servers) > 1 else 0
        tool = min(max(12, longest_tool), min(32, width // 6) if is_roomy else 12 if server else 15)
        flag = 14 if is_roomy else 11
        used = 1 + 9 + (server + 1 if server else 0) + tool + 1 + (10 if is_roomy else 8) + 8 + flag + 1
        return cls(server, tool, is_roomy, flag, max(4, width - used))

    def heading(self, sort: str) -> str:
        def name(title: str, key: str = "") -> str:
            return title + "↓" * (sort == key)

        server = fit("SERVER", self.server + 1) if self.server else ""
        latency = (
            fit(name("LATENCY", "latency"), 10) if self.bar else fit("LAT↓" if sort == "latency" else "LATENCY", 8)
        )
        summary = "SUMMARY" + " (largest first)" * (sort == "size")
        tool = fit(name("TOOL", "tool"), self.tool)
        return f" TIME     {server}{tool} {latency}isError {fit('FLAG', self.flag)} {summary}"


@lru_cache(1024)
def short_name(server: str) -> str:
    """A name made from a command is long; the end of its first word tells servers apart."""
    first = server.partition(" ")[0].rstrip("/")
    is_path = first.startswith(("/", "@")) or first.endswith((".py", ".js", ".ts", ".mjs"))
    return one_line(first.rpartition("/")[2] if is_path else server if "/" not in server else first, 60)


class RowPainter:
    def __init__(self, view: View) -> None:
        self._view = view
        self._words = lru_cache(2048)(self._read_words)

    def paint(self, row: int, columns: Columns, ink: Ink) -> Text:
        view, table = self._view, self._view.session.table
        shape = view.shape(row)
        flag, severity = self._flag(shape, columns.flag)
        quiet = ink.dim if shape.method != "tools/call" and severity == "note" else Style()
        line = Text(style={"error": ink.error_row, "warning": ink.warning_row}.get(severity, ""))
        line.append(f"{clock(table.time[row])} ", ink.dim)
        if columns.server:
            line.append(fit(short_name(shape.origin.server), columns.server) + " ", ink.accent)
        name = one_line(shape.tool or shape.method or "·", 80)
        line.append(fit("← " * (shape.mark == "asks") + name, columns.tool) + " ", quiet)
        line.append(self._latency(row, shape, columns, ink))
        is_error = {None: "", True: "true", False: "false"}[shape.is_error]
        if shape.outcome == "rpc_error" and shape.method != "server/discover":
            is_error = "rpc err"
        line.append(
            fit(is_error, 8), ink.error if shape.is_call and shape.outcome not in ("ok", "blocked") else ink.dim
        )
        line.append(fit(flag, columns.flag) + " ", ink.severity(severity))
        line.append(self._summary(row, shape, columns.summary, ink, quiet))
        return line

    def _flag(self, shape: Shape, width: int) -> tuple[str, str]:
        flags = sorted(
            self._view.session.flags(shape), key=lambda flag: (-SEVERITIES.index(flag[1]), KINDS.index(flag[0]))
        )
        state = _STATES.get(shape.outcome or "") or _STATES.get(shape.mark, "")
        if not flags or state in ("HELD", "BLOCKED"):
            return state, "warning" if state in ("HELD", "BLOCKED") else "note"
        kind, severity = flags[0]
        word = kind if severity == "note" else _SHORT_KINDS.get(kind, kind.upper())
        word += "?" * ((kind, severity) == ("misflagged", "warning"))
        others = len({kind for kind, _ in flags}) - 1
        return word + f" +{others}" * (others > 0 and len(word) + 3 <= width), severity

    def _latency(self, row: int, shape: Shape, columns: Columns, ink: Ink) -> Text:
        view, table = self._view, self._view.session.table
        seconds, tail, style = table.latency[row], " ", ink.dim if shape.method != "tools/call" else Style()
        if shape.outcome == "pending":
            now = time.time() if view.moment == FOREVER else view.moment
            seconds, style = max(0, min(now - table.time[row], table.took[row])), ink.warning
            tail = "…" if view.is_open(row) else " "
        elif seconds >= 0:
            # An eighth of a cell at a millisecond, and a whole one from ten seconds.
            tail = _BAR[min(7, max(0, int(math.log10(seconds * 1000 + 1) * 1.75)))]
        figure = duration(min(seconds, 1e9)) if seconds >= 0 else ""
        if columns.bar:
            return Text.assemble((f"{figure:>7} ", style), (f"{tail} ", ink.warning if seconds >= 1 else ink.accent))
        return Text(f"{figure:>6}{tail if tail == '…' else ' '} "[:8], style)

    def _summary(self, row: int, shape: Shape, width: int, ink: Ink, quiet: Style) -> Text:
        table = self._view.session.table
        extra = table.extras.get(row)
        asked, answered = self._words(
            row, table.shape[row], table.reply[row], table.findings.get(row) if not shape.method else None
        )
        if shape.outcome == "pending":
            answered = one_line(extra.progress) if extra and self._view.moment == FOREVER else ""
        if not answered:
            return Text(fit(asked, width), quiet)
        # The answer matters more, so the arguments give way first.
        room = min(cell_len(asked), max(width - cell_len(answered) - 3, width // 3 if width > 40 else 0))
        lead = f"{fit(asked, room)} → " if room > 3 or 0 < room == cell_len(asked) else ""
        return Text.assemble((lead, ink.dim), (fit(answered, width - cell_len(lead)), quiet))

    def _read_words(self, row: int, *_version: object) -> tuple[str, str]:
        exchange = Exchange(self._view.session, row)
        if (exchange.shape.method, exchange.shape.outcome) == ("server/discover", "rpc_error"):
            return "", "declined, as handshake-era servers do"
        if exchange.shape.outcome == "blocked" and exchange.findings:
            return exchange.asked(), f"not sent: {one_line(exchange.findings[0].message)}"
        repaired = "repaired: " * (exchange.shape.mark == "repaired" and exchange.instead is not None)
        return exchange.asked(), repaired + exchange.answered() if exchange.shape.method else ""
