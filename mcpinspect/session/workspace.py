"""All that one inspector has open: its recordings, the view of them, and the drift to review."""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Literal, NamedTuple

from mcpinspect.errors import Problem
from mcpinspect.files import is_locked
from mcpinspect.recording.format import Start
from mcpinspect.recording.reader import Reader
from mcpinspect.recording.register import Register
from mcpinspect.session.filter import Filter
from mcpinspect.session.reviews import Reviews
from mcpinspect.session.session import Session
from mcpinspect.session.view import View

Mode = Literal["watch", "connect", "replay"]

RECENT_RECORDINGS = 30
HISTORY_BYTES = 8 << 20


class Recent(NamedTuple):
    path: Path
    start: Start
    began: float
    size: int


class Workspace:
    """`watch` takes in every live session; `connect` and `replay` only the recordings that are added."""

    def __init__(self, mode: Mode, home: Path) -> None:
        self.mode = mode
        self.home = home
        self.session = Session(follow=True)
        self.view = View(self.session)
        self.reviews = Reviews(self.session, as_recorded=mode == "replay")
        self.is_loading = False
        self.history = cache(self._history)
        self._register = Register(home)
        self._last_entry = ""
        self._stamps: dict[str, int] = {}
        self._opened = time.time()
        self._discover()

    def catch_up(self) -> Iterator[None]:
        """Takes in what has happened, a little at each step. While `is_loading`, call it again at once."""
        self._discover()
        self.is_loading = self.session.step()
        yield
        revision, muted = self.reviews.revision, self._muted()
        self.reviews.refresh(self.view.moment)
        if revision != self.reviews.revision and muted != self._muted():
            self.view.change(Filter(self.view.filter.text))
        yield from self.view.catch_up()

    def recent(self) -> list[Recent]:
        """Newest first."""
        found: list[Recent] = []
        for path in dict.fromkeys(reversed(self._register.sessions().values())):
            with suppress(Problem, OSError):
                if len(found) < RECENT_RECORDINGS and path.is_file():
                    reader = Reader(path)
                    found.append(Recent(path, reader.start, reader.began, reader.size))
                    reader.close()
        return found

    def _muted(self) -> object:
        return {key: pins.muted for key, pins in self.session.pins.items() if pins.muted}

    def _history(self, lock: str, server: str) -> list[Session]:
        """The server's earlier recordings. After an update overnight, they hold the calls at risk."""
        sessions, room = [], HISTORY_BYTES
        for recent in self.recent() if self.mode != "replay" else ():
            is_same_server = (recent.start.lock, recent.start.server) == (lock, server)
            if is_same_server and recent.path not in self.session.feeds and recent.size <= room:
                room -= recent.size
                with suppress(Problem, OSError):
                    sessions.append(Session.load(recent.path))
        return sessions

    def _discover(self) -> None:
        is_first_look = not self._stamps
        if self.mode == "watch" and self._has_changed("sessions"):
            for entry, path in self._register.sessions(after=self._last_entry).items():
                self._last_entry = entry
                with suppress(Problem, OSError):
                    if path.is_file() and (not is_first_look or is_locked(path)):
                        self.session.add(path)
        if self.mode != "replay" and self._has_changed("pending"):
            self._take_pending()

    def _has_changed(self, folder: str) -> bool:
        """A folder's time is coarse, so one that has only just changed counts as changed once more."""
        before, stamp = self._stamps.get(folder), self._register.stamp(folder)
        self._stamps[folder] = stamp if abs(time.time_ns() - stamp) > 10**8 else -1
        return stamp != before

    def _take_pending(self) -> None:
        """`connect` is about one server, so it leaves older drift of others to a plain `mcpinspect`."""
        since = self._opened if self.mode == "connect" else 0
        reviews = [(pending, self.reviews.add_pending(pending)) for pending in self._register.pending(since)]
        self.reviews.refresh()
        for pending, review in reviews:
            if review.state != "open" and not review.was_open and review.lock not in self.reviews.problems:
                with suppress(OSError):
                    self._register.withdraw(pending.key)
