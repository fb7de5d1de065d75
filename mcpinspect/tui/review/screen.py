"""The review: each changed contract beside its pin, to accept or reject by key. It never opens by itself."""

import asyncio
import time
from pathlib import Path
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container

from mcpinspect.contracts.changes import Comparison
from mcpinspect.errors import Problem
from mcpinspect.session.impact import Impact, impact
from mcpinspect.session.reviews import Review
from mcpinspect.text.safe import one_line
from mcpinspect.text.units import counted
from mcpinspect.tui.bars import Bar, KeyBar
from mcpinspect.tui.dialogs import Choose
from mcpinspect.tui.lines import Rows, fit, short_path
from mcpinspect.tui.page import Page, attempt
from mcpinspect.tui.review import wording
from mcpinspect.tui.sides import Sides
from mcpinspect.tui.traffic.status import seconds_left

# A decision moves on to the next tool, so a key that is held down or typed ahead would decide on what nobody has seen.
GLANCE_SECONDS = 0.25


class ReviewScreen(Page):
    AUTO_FOCUS = "Rows"
    NOTES = """\
breaking: calls that worked now fail or are misread
meaning: text or a default changed
compatible: only additions"""
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("a", "accept", "accept", tooltip="Accept: pin the definition on the right"),
        Binding("x", "reject", "reject", tooltip="Reject: keep the pin, and fail this tool's calls"),
        Binding("i", "ignore", "ignore", tooltip="Ignore one field of this tool from now on"),
        Binding("z", "undo", "undo", tooltip="Undo the last decision"),
        Binding("A", "accept_all", "all", tooltip="Accept all that are still open"),
        Binding("escape,d", "app.pop_screen", "back"),
        Binding("n", "step(1)", "next change", tooltip="Next change, then the next tool"),
        Binding("N", "step(-1)", "previous", show=False, tooltip="Previous change"),
        Binding("space", "page", "scroll", tooltip="Scroll the comparison down"),
        Binding("u", "unfold", "unfold", tooltip="Show or fold the unchanged lines"),
    ]

    def __init__(self, tool: str | None = None) -> None:
        super().__init__()
        self._wanted_tool = tool
        self._reviews: list[Review] = []
        self._impacts: dict[Review, Impact | None] = {}
        self._decided: list[Review] = []
        self._revision = -1
        self._longest_name = 0
        self._on_screen: Review | None = None
        self._shown_at = 0.0
        self._rows, self._sides = Rows(self._row), Sides()

    @property
    def review(self) -> Review:
        return self._reviews[self._rows.cursor]

    def compose(self) -> ComposeResult:
        yield Bar(self._headline, id="headline")
        yield Container(self._rows, self._sides, id="review")
        yield KeyBar()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if not self._reviews:
            return action not in ("accept", "reject", "ignore", "accept_all")
        return {
            "accept": self.review.state in ("open", "unlisted", "rejected"),
            "reject": self.review.state in ("open", "accepted"),
            "ignore": self.review.state in ("open", "rejected")
            and bool(self.review.event.pinned and self.review.event.live),
            "accept_all": len(self._open()) > 1,
            "undo": self.workspace.reviews.can_undo,
        }.get(action, True)

    def sync(self, everything: bool = False) -> None:
        reviews = self.workspace.reviews
        if everything or self._revision != reviews.revision:
            self._revision, is_first = reviews.revision, not self._reviews
            # New drift joins at the end, so that nothing moves under a key that is about to be pressed.
            self._reviews += [review for review in reviews.listed() if review not in self._reviews]
            self._longest_name = max((len(review.tool) for review in self._reviews), default=0)
            self._rows.set_count(len(self._reviews))
            self.set_class(len(self._reviews) < 2, "-single")
            if is_first and (waiting := self._open()):
                wanted = [review for review in waiting if review.tool == self._wanted_tool and len(waiting) <= 3]
                self._rows.put_cursor(self._reviews.index((wanted or waiting)[0]))
            if len(self._reviews) == 1:
                self._sides.focus()
            self._show()
        super().sync()

    def on_rows_moved(self) -> None:
        self._show()
        self._allow_decision()
        super().sync()

    def on_rows_chosen(self) -> None:
        self._sides.focus()

    def action_step(self, direction: int) -> None:
        if not self._sides.step(direction):
            self._rows.action_move(direction)

    def action_page(self) -> None:
        self._sides.action_page(1)

    def action_unfold(self) -> None:
        self._sides.folds = not self._sides.folds
        self._sides.lay_out()

    @attempt
    async def action_accept(self) -> None:
        if (review := self._seen()) and await self.may_change(review.lock):
            self.workspace.reviews.accept([review])
            self._after(review)

    @attempt
    async def action_reject(self) -> None:
        if (review := self._seen()) and await self.may_change(review.lock):
            self.workspace.reviews.reject(review)
            self._after(review)

    @attempt
    async def action_accept_all(self) -> None:
        waiting = self._open()
        breaking = sum(review.event.verdict == "breaking" for review in waiting)
        locks = "\n".join(dict.fromkeys(review.lock for review in waiting))
        question = f"Accept {counted(len(waiting), 'changed tool')}, {breaking} of them breaking, into\n\n{locks}"
        if await self.inspector.confirm("Accept all", question):
            self.workspace.reviews.accept(waiting)
            self._after(self.review)

    @attempt
    async def action_ignore(self) -> None:
        if not (review := self._seen()):
            return
        path = self._sides.path
        changes = [change for change in self.workspace.reviews.comparison(review).changes if change.path]
        changes.sort(key=lambda change: not path.startswith(change.path))
        if not changes:
            raise Problem("this change has no single field to ignore")
        choices = [(change.path, change.summary) for change in changes]
        chosen = await self.app.push_screen_wait(Choose("Ignore which field?", choices)) if len(changes) > 1 else 0
        if chosen is not None and await self.may_change(review.lock):
            self.workspace.reviews.ignore(review, changes[chosen].path)
            self.inspector.tell(f"{changes[chosen].path} of {review.tool} is ignored from now on. z undoes.")
            self._after(review)

    @attempt
    async def action_undo(self) -> None:
        self.undo()
        if self._decided:
            self._rows.put_cursor(self._reviews.index(self._decided.pop()))
        self._refresh()

    def _allow_decision(self) -> None:
        """A tool that the user asked to see, by opening the review or moving to it, needs no time for a glance."""
        self._shown_at = 0

    def _seen(self) -> Review | None:
        """The tool to decide on, unless the key is held down or came too soon after the tool appeared."""
        has_been_seen = self.review is self._on_screen and time.monotonic() - self._shown_at >= GLANCE_SECONDS
        if has_been_seen and not self.inspector.is_key_repeating:
            return self.review
        self.inspector.tell(f"That key came too quickly, so {self.review.tool} is left as it was.")
        return None

    def _after(self, decided: Review) -> None:
        """Moves on to the next open one."""
        self._decided.append(decided)
        self.workspace.reviews.refresh(self.workspace.view.moment)
        here = self._reviews.index(decided)
        order = [*range(here, len(self._reviews)), *range(here)]
        self._rows.put_cursor(next((index for index in order if self._reviews[index].state == "open"), here))
        self._refresh()

    def _refresh(self) -> None:
        self.workspace.reviews.refresh(self.workspace.view.moment)
        self.sync(everything=True)

    def _open(self) -> list[Review]:
        return [review for review in self._reviews if review.state == "open"]

    def _show(self) -> None:
        if not self._reviews:
            return
        review, comparison = self.review, self.workspace.reviews.comparison(self.review)
        if self._on_screen is None:
            self.call_after_refresh(self._allow_decision)
        if review is not self._on_screen:
            self._on_screen, self._shown_at = review, time.monotonic()
        intro = [
            *wording.standing(review, self.workspace.reviews.trouble(review), self.ink),
            Text(),
            *wording.changes(comparison, self.ink),
            *wording.consequences(review, self._impacts.get(review), 3 if self.app.size.height > 30 else 1, self.ink),
            Text(),
        ]
        titles = wording.title("pinned", review.event.pinned), wording.title("live", review.event.live)
        self._sides.show(comparison, intro, titles)
        if review not in self._impacts:
            self._impacts[review] = None
            self.run_worker(self._weigh(review, comparison))

    async def _weigh(self, review: Review, comparison: Comparison) -> None:
        def measure() -> Impact:
            sessions = [self.workspace.session, *self.workspace.history(review.lock, review.server)]
            return impact(sessions, review.server, comparison)

        self._impacts[review] = await asyncio.to_thread(measure)
        if review is self.review:
            self._show()

    def _row(self, index: int) -> Text:
        return wording.row(self._reviews[index], self._rows.width, self._longest_name, self.ink)

    def _headline(self, width: int) -> Text:
        waiting, held = len(self._open()), self.workspace.view.tally().held
        state = Text(f"{waiting:,} of {len(self._reviews):,} to decide")
        if not waiting:
            state = Text("Nothing left to decide. esc goes back", self.ink.good)
        clock = f"  {counted(held, 'call')} held, {seconds_left(self.workspace):.0f} s left" if held else ""
        line = Text.assemble((" Review  ", self.ink.key), state, (clock, self.ink.warning))
        if self._reviews and (room := width - line.cell_len - 3) > 20:
            line.append(
                f"  {fit(one_line(short_path(Path(self.review.lock)), 500).rjust(room), room, keep_end=True)}",
                self.ink.dim,
            )
        return line
