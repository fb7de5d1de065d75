"""The tools view: each tool's pin, calls, failure rates, latency and sizes."""

import asyncio
import time
from collections.abc import Callable, Sequence
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from mcpinspect.contracts.contract import INSTRUCTIONS
from mcpinspect.session.stats import ToolStats, by_tool
from mcpinspect.session.workspace import Workspace
from mcpinspect.text.safe import one_line
from mcpinspect.text.units import counted, duration, size
from mcpinspect.tui.bars import Bar, KeyBar
from mcpinspect.tui.document import Block, json_block
from mcpinspect.tui.lines import Rows, fit
from mcpinspect.tui.page import Page
from mcpinspect.tui.payload import Payload
from mcpinspect.tui.traffic.rows import short_name
from mcpinspect.wire.jsontext import Json, dumps

SPARKS = "▁▂▃▄▅▆▇"
SPARK_CALLS = 16


class Entry(NamedTuple):
    server: str
    tool: str
    pin: str
    definition: Json | None
    definition_bytes: int
    stats: ToolStats
    percentiles: list[float | None]


_SORTS: dict[str, Callable[[Entry], float]] = {
    "silent failures": lambda entry: entry.stats.silent + entry.stats.calls / 1e9,
    "calls": lambda entry: entry.stats.calls,
    "p95": lambda entry: entry.percentiles[1] or 0,
    "definition size": lambda entry: entry.definition_bytes,
    "result size": lambda entry: entry.stats.mean_result_bytes,
}
# Title, width, and the width of screen from which it is shown.
_COLUMNS = [
    ("CALLS", 7, 0),
    ("FAILED", 7, 0),
    ("SILENT", 7, 0),
    ("P50", 8, 90),
    ("P95", 8, 0),
    ("P99", 8, 100),
    ("DEF", 9, 0),
    ("RESULT", 9, 110),
]


def entries(workspace: Workspace) -> list[Entry]:
    """As they were at the view's moment."""
    session, view = workspace.session, workspace.view
    rows: Sequence[int] = range(view.arrived)
    waiting = set(view.open_rows()) if view.arrived < len(session.table) else set()
    stats = by_tool(session, [row for row in rows if row not in waiting] if waiting else rows)
    definitions: dict[tuple[str, str], Json | None] = dict.fromkeys(stats)
    for origin in list(session.origins):
        definitions |= {(origin.server, name): tool for name, tool in origin.catalog(view.moment).items()}
    states = {"open": "changed", "rejected": "rejected"}
    pins = {
        (r.server, r.tool): states[r.state] if r.event.pinned else "new"
        for r in workspace.reviews.listed()
        if r.state in states
    }
    return [
        Entry(
            *key,
            pins.get(key, "pinned" if definition else "unlisted"),
            definition,
            len(dumps(definition)) if definition else 0,
            figures := stats.get(key, ToolStats()),
            figures.percentiles(),
        )
        for key, definition in definitions.items()
        if key[1] != INSTRUCTIONS or key in pins
    ]


class ToolsScreen(Page):
    AUTO_FOCUS = "Rows"
    NOTES = """\
FAILED counts every failure, SILENT those without isError.
DEF is the definition's size, RESULT the mean result's."""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "show_calls", "show its calls", priority=True),
        Binding("s", "sort", "sort", tooltip="Sort by the next figure"),
        Binding("escape,t", "app.pop_screen", "back"),
    ]

    def __init__(self, set_filter: Callable[[str], None]) -> None:
        super().__init__()
        self._set_filter = set_filter
        self._entries: list[Entry] = []
        self._sort = next(iter(_SORTS))
        self._has_servers, self._longest_name = False, 8
        self._counted: object = None
        self._next_count = 0.0
        self._rows, self._definition = Rows(self._row), Payload()

    def compose(self) -> ComposeResult:
        yield from (Bar(self._headline, id="headline"), Bar(self._heading, id="heading"), self._rows)
        yield from (Bar(lambda width: Text("─" * width, self.ink.dim)), self._definition, KeyBar())

    def sync(self, everything: bool = False) -> None:
        state = self.workspace.session.table.counts.copy(), self.workspace.reviews.revision
        if state != self._counted and time.monotonic() > self._next_count:
            self._counted, self._next_count = state, float("inf")
            self.run_worker(self._count())
        super().sync()

    async def _count(self) -> None:
        started = time.monotonic()
        self._arrange(await asyncio.to_thread(entries, self.workspace), keep_cursor=True)
        # Counting a million calls takes a while, so it is done that much less often.
        self._next_count = time.monotonic() + 0.5 + 10 * (time.monotonic() - started)

    def _arrange(self, found: list[Entry], keep_cursor: bool) -> None:
        chosen = self._entries[self._rows.cursor][:2] if self._entries and keep_cursor else None
        self._entries = sorted(found, key=lambda entry: (-_SORTS[self._sort](entry), entry.server, entry.tool))
        self._rows.when_empty = [
            Text(),
            Text("  No tools yet. They appear once the server has listed them.", self.ink.dim),
        ]
        self._has_servers = len({entry.server for entry in found}) > 1
        self._longest_name = max(map(len, map(self._label, found)), default=8)
        self._rows.set_count(len(found))
        self._rows.put_cursor(next((index for index, entry in enumerate(self._entries) if entry[:2] == chosen), 0))
        self.on_rows_moved()
        super().sync()

    def on_rows_moved(self) -> None:
        if self._entries:
            definition = self._entries[self._rows.cursor].definition
            blocks = [json_block(definition) if definition else Block("The server does not list this tool.", "dim")]
            if blocks != self._definition.blocks:
                self._definition.show(blocks)

    def on_rows_chosen(self) -> None:
        self.action_show_calls()

    def action_show_calls(self) -> None:
        if self._entries:
            tool = self._entries[self._rows.cursor].tool.replace('"', "?")
            self._set_filter(f"tool:{tool}" if tool.replace("-", "_").isidentifier() else f'tool:"{tool}"')
        self.app.pop_screen()

    def action_sort(self) -> None:
        names = list(_SORTS)
        self._sort = names[(names.index(self._sort) + 1) % len(names)]
        self._arrange(self._entries, keep_cursor=False)

    def _label(self, entry: Entry) -> str:
        return one_line(entry.tool) + f" ({short_name(entry.server)})" * self._has_servers

    def _line(self, name: str, pin: Text, cells: Sequence[str | Text], spark: str) -> Text:
        width = self.size.width
        shown = [(cell, room) for cell, (_, room, needs) in zip(cells, _COLUMNS, strict=True) if width >= needs]
        spark_room = SPARK_CALLS if width >= 120 else 6
        name_room = min(self._longest_name + 2, max(12, width - sum(room for _, room in shown) - spark_room - 13))
        padded = [Text.assemble(" " * (room - len(cell)), cell) for cell, room in shown]
        pin.truncate(8, pad=True)
        return Text.assemble(fit(name, name_room), " ", pin, *padded, " ", (spark[-spark_room:], self.ink.accent))

    def _heading(self, width: int) -> Text:
        return Text.assemble(
            " ", self._line("TOOL", Text("PIN"), [title for title, _, _ in _COLUMNS], "").plain, "RECENT"
        )

    def _row(self, index: int) -> Text:
        entry, ink = self._entries[index], self.ink
        stats = entry.stats

        def rate(count: int, is_alarming: bool) -> Text:
            if not count:
                return Text("0%" if stats.calls else "", ink.dim)
            return Text(
                f"{count / stats.calls:.0%}" if count * 100 >= stats.calls else "<1%", ink.error if is_alarming else ""
            )

        recent = stats.latencies[-SPARK_CALLS:]
        spark = "".join(SPARKS[int(6 * latency / (max(recent) or 1))] for latency in recent)
        cells: list[str | Text] = [
            f"{stats.calls:,}" if stats.calls < 100_000 else f"{stats.calls // 1000}k",
            rate(stats.errors + stats.silent, False),
            rate(stats.silent, True),
            *("" if value is None else duration(value) for value in entry.percentiles),
            size(entry.definition_bytes) if entry.definition else "",
            size(stats.mean_result_bytes) if stats.latencies else "",
        ]
        pin = Text(entry.pin, {"pinned": ink.dim, "rejected": ink.error}.get(entry.pin, ink.warning))
        return self._line(self._label(entry), pin, cells, spark)

    def _headline(self, width: int) -> Text:
        total = size(sum(entry.definition_bytes for entry in self._entries))
        figures = f"{counted(len(self._entries), 'tool')}, {total} of definitions"
        return Text.assemble((" Tools  ", self.ink.key), figures, (f"  sorted by {self._sort}", self.ink.dim))
