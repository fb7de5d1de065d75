"""The application: it keeps the workspace up to date, and owns what is common to all screens."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, ClassVar

from textual import events
from textual.actions import ActionParseResult
from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.dom import DOMNode
from textual.notifications import SeverityLevel
from textual.screen import Screen

from mcpinspect.errors import Problem
from mcpinspect.files import replace_file
from mcpinspect.session.workspace import Workspace
from mcpinspect.text.safe import visible
from mcpinspect.tui.bars import keys_that_apply
from mcpinspect.tui.calling.caller import Caller
from mcpinspect.tui.dialogs import Confirm, Help
from mcpinspect.tui.page import Page
from mcpinspect.tui.start import Choice, StartScreen
from mcpinspect.tui.traffic.screen import TrafficScreen

POLL_SECONDS = 0.1
IDLE_POLL_SECONDS = 0.2
# Loading runs in slices on the event loop, and stands back while a key is being handled and drawn.
SLICE_SECONDS = 0.012
AFTER_INPUT_SECONDS = 0.04
LOADING_REDRAW_SECONDS = 0.3
# More new rows than this at one poll cannot be read anyway, and are drawn only as often as loading is.
TORRENT_ROWS = 50
REPEAT_SECONDS = 0.2


class Inspector(App[Choice]):
    """Exits with what the user chose on the start screen, if anything."""

    TITLE = "mcpinspect"
    CSS_PATH = "inspector.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (110, "-medium"), (180, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("colon", "command_palette", "commands", show=False, tooltip="The command palette, with themes"),
        Binding("question_mark", "help", "help", tooltip="The keys that apply here"),
        Binding("q", "quit", "quit"),
        Binding("ctrl+c", "quit", show=False, priority=True),
    ]

    def __init__(self, workspace: Workspace, caller: Caller | None = None) -> None:
        super().__init__()
        self.workspace = workspace
        self.caller = caller or Caller(workspace)
        self.caller.app = self
        self.animation_level = "none"
        self._woken = asyncio.Event()
        self._last_input = 0.0
        self._last_key = "", 0.0
        self.is_key_repeating = False
        self._told: set[str] = set()

    def get_default_screen(self) -> Screen[Any]:
        return TrafficScreen()

    def on_mount(self) -> None:
        with suppress(OSError, ValueError):
            if (theme := self._theme_file.read_text()) in self.available_themes:
                self.theme = theme
        self.theme_changed_signal.subscribe(self, lambda _: self._on_theme())
        if self.workspace.mode == "watch" and not self.workspace.session.feeds:
            self.push_screen(StartScreen())
        self.run_worker(self._keep_up())

    async def on_event(self, event: events.Event) -> None:
        if isinstance(event, events.Key | events.MouseScrollUp | events.MouseScrollDown | events.MouseDown):
            self._last_input = time.monotonic()
        if isinstance(event, events.Key) and not event.is_forwarded:
            # By the time of arrival, so that a slow frame cannot make a held key look like a new press.
            key, arrived = self._last_key
            self.is_key_repeating = event.key == key and event.time - arrived < REPEAT_SECONDS
            self._last_key = event.key, event.time
        await super().on_event(event)

    async def run_action(
        self,
        action: "str | ActionParseResult",
        default_namespace: DOMNode | None = None,
        namespaces: Mapping[str, DOMNode] | None = None,
    ) -> bool:
        # A server that answers one request at a time keeps a page busy until its slow call is cancelled.
        if isinstance(default_namespace, Page) and default_namespace.is_busy and action != "cancel":
            return True
        return await super().run_action(action, default_namespace, namespaces)

    def tell(self, text: str, severity: SeverityLevel = "information") -> None:
        """Replaces the last message, which is out of date by now. A server's traceback stays longest."""
        seconds = 3 if severity == "information" else 60 if "\n" in text else 10
        self.clear_notifications()
        self.notify(visible(text), severity=severity, markup=False, timeout=seconds)

    def in_background(self, work: Callable[[], Awaitable[object]]) -> None:
        """A Problem is shown, and ends only that work."""

        async def run() -> None:
            try:
                await work()
            except (Problem, OSError) as problem:
                self.tell(str(problem), "error")
            self.wake()

        self.run_worker(run())

    async def confirm(self, title: str, question: str) -> bool:
        answer: bool | None = await self.push_screen_wait(Confirm(title, question))
        return bool(answer)

    def wake(self) -> None:
        """Something has changed: do not wait for the next poll."""
        self._last_input = 0
        self._woken.set()

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        for binding in keys_that_apply(screen):
            if binding.tooltip and binding.action != "command_palette":
                press = partial(self.call_later, self.simulate_key, binding.key)
                yield SystemCommand(binding.tooltip, f"key: {self.get_key_display(binding)}", press)
        yield from (command for command in super().get_system_commands(screen) if command.title in ("Theme", "Quit"))

    def action_help(self) -> None:
        if isinstance(page := self.screen, Page):
            keys = [(self.get_key_display(b), b.tooltip or b.description.capitalize()) for b in keys_that_apply(page)]
            self.push_screen(Help(keys, page.NOTES))

    async def _keep_up(self) -> None:
        drawn = 0.0
        while True:
            self._woken.clear()
            started, rows, moment = time.monotonic(), len(self.workspace.session.table), self.workspace.view.moment
            for _ in self.workspace.catch_up():
                if time.monotonic() - started > SLICE_SECONDS:
                    drawn = await self._stand_back(drawn)
                    started = time.monotonic()
            if self.workspace.is_loading or self.workspace.view.is_behind:
                drawn = await self._stand_back(drawn)
                continue
            if len(self.workspace.session.table) - rows > TORRENT_ROWS:
                drawn = await self._stand_back(drawn)
            else:
                self._sync()
            self._tell_of_trouble()
            is_idle = (len(self.workspace.session.table), self.workspace.view.moment) == (rows, moment)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._woken.wait(), IDLE_POLL_SECONDS if is_idle else POLL_SECONDS)

    async def _stand_back(self, drawn: float) -> float:
        if time.monotonic() - drawn > LOADING_REDRAW_SECONDS:
            self._sync()
            drawn = time.monotonic()
        await asyncio.sleep(0.001)
        await asyncio.sleep(max(0, self._last_input + AFTER_INPUT_SECONDS - time.monotonic()))
        return drawn

    def _sync(self, everything: bool = False) -> None:
        page = next((screen for screen in reversed(self.screen_stack) if isinstance(screen, Page)), None)
        if page and page.is_mounted and page.is_running:
            page.sync(everything)

    def _tell_of_trouble(self) -> None:
        damage = [
            f"{path.name}: {feed.reader.damage}"
            for path, feed in self.workspace.session.feeds.items()
            if feed.reader.damage
        ]
        lockfiles = self.workspace.reviews.problems.values() if self.workspace.mode != "replay" else ()
        troubles = {*damage, *lockfiles}
        if news := troubles - self._told:
            self.tell("; ".join(sorted(news)), "warning")
        self._told = troubles

    @property
    def _theme_file(self) -> Path:
        return self.workspace.home / "theme"

    def _on_theme(self) -> None:
        self.call_after_refresh(self._sync, everything=True)
        with suppress(OSError):
            replace_file(self._theme_file, self.theme.encode())
