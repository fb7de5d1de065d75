"""Follows announcements of a changed list, until the client lists again."""

from mcpinspect.checks.drift import STALE_LIST
from mcpinspect.session.calls import Request
from mcpinspect.session.events import EventRows
from mcpinspect.session.table import Table

# A client that leaves sooner than this after an announcement had no time to act on it.
GRACE_SECONDS = 1


class Staleness:
    """The first call after an announcement bears the finding, and a later list takes it back.

    `announcement` is the time and offset of one that no call has followed yet.
    """

    def __init__(self, table: Table, events: EventRows) -> None:
        self.announcement: tuple[float, int] | None = None
        self._table = table
        self._events = events
        self._has_listed = False
        self._stale_call: Request | None = None

    def see_announcement(self, t: float, offset: int) -> None:
        if self._has_listed and not self._stale_call:
            self.announcement = self.announcement or (t, offset)

    def see_call(self, request: Request) -> None:
        request.found += (STALE_LIST,)
        self._stale_call, self.announcement = request, None

    def see_listing(self) -> None:
        if call := self._stale_call:
            call.found = tuple(finding for finding in call.found if finding != STALE_LIST)
            self._table.update(call.row, [f for f in self._table.findings.get(call.row, ()) if f != STALE_LIST])
        self._has_listed, self.announcement, self._stale_call = True, None, None

    def finish(self, t: float) -> None:
        if self.announcement and t - self.announcement[0] > GRACE_SECONDS:
            self._events.add(t, self.announcement[1], [STALE_LIST])
        self.announcement = None
