"""The pane that follows the cursor."""

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Vertical

from mcpinspect.session.exchange import Exchange
from mcpinspect.session.workspace import Workspace
from mcpinspect.text.safe import one_line
from mcpinspect.tui.bars import Bar, on_click
from mcpinspect.tui.document import Block
from mcpinspect.tui.ink import ink_of
from mcpinspect.tui.payload import Payload
from mcpinspect.tui.traffic import tabs
from mcpinspect.tui.traffic.tabs import TABS


class Detail(Vertical):
    """Until the user picks a tab, it opens on what matters most about each exchange."""

    def __init__(self, workspace: Workspace) -> None:
        super().__init__()
        self.exchange: Exchange | None = None
        self.payload = Payload()
        self.tab = TABS[0]
        self._workspace = workspace
        self._chosen_tab: str | None = None
        self._version: object = None
        self._shown: tuple[object, ...] = ()
        self._bar = Bar(self._tab_bar, id="tabs")
        self._bar.auto_links = False

    def compose(self) -> ComposeResult:
        yield self._bar
        yield self.payload

    def choose(self, tab: str | None) -> None:
        self._chosen_tab = tab
        self.show(self.exchange.row if self.exchange else None)

    def step(self, direction: int) -> None:
        self.choose(TABS[(TABS.index(self.tab) + direction) % len(TABS)])

    def show(self, row: int | None, everything: bool = False) -> None:
        """Reads the recording only if what is to be shown has changed."""
        session, view = self._workspace.session, self._workspace.view
        if row is None:
            if self.exchange:
                self.payload.show([])
            self.exchange, self._shown = None, ()
            self._bar.redraw()
            return
        shape, table = view.shape(row), session.table
        version = row, shape, table.findings.get(row), session.muted(shape), table.reply[row]
        if self.exchange is None or version != self._version:
            self.exchange, self._version = Exchange(session, row), version
            if shape != self.exchange.shape:
                self.exchange.rewind(shape)
        exchange = self.exchange
        self.tab = self._chosen_tab or _default_tab(exchange)
        shown: tuple[object, ...] = row, self.tab, version, exchange.extra.progress
        if self.tab == "Log":
            shown = shape.origin, self.tab, len(shape.origin.log), view.moment
        if shown != self._shown or everything:
            evidence = [finding.evidence for finding in exchange.findings]
            self.payload.show(self._blocks(exchange), evidence, shown[:2] == self._shown[:2], to_end=self.tab == "Log")
            self._shown = shown
        self._bar.redraw()

    def _blocks(self, exchange: Exchange) -> list[Block]:
        if self.tab == "Finding":
            return tabs.finding_tab(self._workspace.session, exchange)
        if self.tab == "Log":
            return tabs.log_tab(exchange.shape.origin, self._workspace.view.moment)
        return {"Arguments": tabs.arguments_tab, "Result": tabs.result_tab, "Raw": tabs.raw_tab}[self.tab](exchange)

    def _tab_bar(self, width: int) -> Text:
        ink, exchange = ink_of(self.app), self.exchange
        rule = ink.accent if self.payload.has_focus else ink.dim
        if exchange is None:
            return Text("─" * width, rule)
        name = one_line(exchange.shape.tool or exchange.shape.method or "event", max(10, width - 56))
        labels = [
            Text(
                f"[{tab}]" if tab == self.tab else f" {tab} ",
                (ink.key if tab == self.tab else ink.dim) + on_click(f"screen.show_tab({tab!r})"),
            )
            for tab in TABS
        ]
        line = Text.assemble(("─ ", rule), (name, "bold"), (" ─", rule), Text("│", ink.dim).join(labels))
        facts = tabs.facts(self._workspace.session, exchange)
        facts = f" {facts} " if facts and line.cell_len + len(facts) + 4 <= width else ""
        return Text.assemble(
            line, ("─" * (width - line.cell_len - len(facts) - 1), rule), (facts, ink.dim), ("─", rule)
        )


def _default_tab(exchange: Exchange) -> str:
    if exchange.findings or not exchange.shape.method:
        return "Finding"
    return "Arguments" if exchange.shape.outcome == "pending" else "Result"
