"""What a plain `mcpinspect` shows while no session is live: configured servers and recent recordings."""

import time
from typing import ClassVar, NamedTuple

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType

from mcpinspect.session.stats import Tally
from mcpinspect.text.safe import one_line
from mcpinspect.text.units import duration, size
from mcpinspect.tui.bars import Bar, KeyBar
from mcpinspect.tui.lines import Rows, fit, short_path
from mcpinspect.tui.page import Page, attempt
from mcpinspect.tui.review.screen import ReviewScreen
from mcpinspect.tui.traffic.rows import short_name
from mcpinspect.tui.traffic.sharing import positional
from mcpinspect.tui.traffic.status import alert

# The arguments of the command to run next.
Choice = list[str]


class Offer(NamedTuple):
    """With a `question`, the user is asked first."""

    verb: str
    name: str
    where: str
    detail: str
    choice: Choice
    question: str = ""


class StartScreen(Page):
    AUTO_FOCUS = "Rows"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "open", priority=True),
        Binding("d", "review", "review", tooltip="Review changed contracts"),
    ]

    def __init__(self) -> None:
        super().__init__()
        self._offers: list[Offer] = []
        self._rows = Rows(self._row)

    def compose(self) -> ComposeResult:
        self._alert = Bar(lambda width: Text(alert(self.workspace, Tally(), width)), id="alert")
        yield Bar(lambda _: Text.assemble((" mcpinspect  ", self.ink.key), "○ no live session"), id="headline")
        yield self._alert
        command = "mcpinspect wrap NAME"
        yield Bar(
            lambda _: Text.assemble(" To watch your agent, run ", (command, self.ink.key), " and restart it."),
            id="lead",
        )
        yield Bar(lambda _: Text(" Its traffic appears here as soon as it starts. Meanwhile you can:", self.ink.dim))
        yield from (self._rows, KeyBar())

    def on_mount(self) -> None:
        from mcpinspect.client.configs.servers import configured_servers

        for server in configured_servers():
            question = f"This project's {server.file} would start:\n\n{server.full_summary}\n\nRun it?"
            where = f"{server.client}, wrapped" if server.wrapped else server.client
            choice = ["connect", f"--config={server.file}", positional(server.name)]
            self._offers.append(
                Offer("connect", server.name, where, server.summary, choice, question if server.in_project else "")
            )
        for recent in self.workspace.recent():
            seconds = time.time() - recent.began
            age = f"{'just now' if seconds < 120 else duration(seconds) + ' ago'}, {size(recent.size)}"
            path = short_path(recent.path)
            self._offers.append(
                Offer("replay", short_name(recent.start.server), age, path, ["replay", str(recent.path)])
            )
        self._offers.append(Offer("try", "the demo", "", "a faulty server and a scripted agent", ["demo"]))
        self._rows.set_count(len(self._offers))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "review" or bool(self.workspace.reviews.listed())

    def sync(self, everything: bool = False) -> None:
        if self.workspace.session.feeds and self.is_active:
            self.app.pop_screen()
        self._alert.display = bool(self.workspace.reviews.open())
        super().sync()

    def on_rows_chosen(self) -> None:
        self.action_open()

    def action_review(self) -> None:
        self.app.push_screen(ReviewScreen())

    @attempt
    async def action_open(self) -> None:
        offer = self._offers[self._rows.cursor]
        if not offer.question or await self.inspector.confirm("Start this server?", offer.question):
            self.app.exit(offer.choice)

    def _row(self, index: int) -> Text:
        offer, ink = self._offers[index], self.ink
        detail = fit(one_line(offer.detail, 400), max(4, self._rows.width - 56), keep_end=offer.verb == "replay")
        name, where = fit(one_line(offer.name), 22), fit(offer.where, 23)
        return Text.assemble((f"{offer.verb:<8}", ink.accent), (name, "bold"), f" {where} ", (detail, ink.dim))
