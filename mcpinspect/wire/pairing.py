"""Pairs replies with the requests of one sender, and names what is wrong when they do not pair cleanly."""

from collections import deque
from typing import Generic, Literal, TypeVar

from msgspec import UNSET

from mcpinspect.wire.message import Id, matching_id

T = TypeVar("T")
Oddity = Literal["wrong-type", "after-cancel", "orphan"]

REMEMBERED_CANCELLATIONS = 1000


class Pairing(Generic[T]):
    """A request whose id is in use queues behind the first, and replies are given out in that order."""

    def __init__(self) -> None:
        self.open: dict[Id, T] = {}
        self._behind: dict[Id, deque[T]] = {}
        self._cancelled: dict[Id, T] = {}

    @property
    def is_empty(self) -> bool:
        return not (self.open or self._cancelled)

    def unanswered(self) -> list[T]:
        return [*self.open.values(), *(request for queue in self._behind.values() for request in queue)]

    def ask(self, id: Id, request: T) -> bool:
        """Returns whether the id was free."""
        if self.open.setdefault(id, request) is request:
            return True
        self._behind.setdefault(id, deque()).append(request)
        return False

    def answer(self, id: Id) -> tuple[T | None, Oddity | None]:
        if id in self.open:
            return self._take(id), None
        if id in self._cancelled:
            return self._cancelled.pop(id), "after-cancel"
        twin = matching_id(id, self.open)
        return (None, "orphan") if twin is UNSET else (self._take(twin), "wrong-type")

    def cancel(self, id: Id) -> T | None:
        if id not in self.open:
            return None
        request = self._cancelled[id] = self._take(id)
        if len(self._cancelled) > REMEMBERED_CANCELLATIONS:
            del self._cancelled[next(iter(self._cancelled))]
        return request

    def _take(self, id: Id) -> T:
        request = self.open.pop(id)
        if self._behind and (queue := self._behind.get(id)):
            self.open[id] = queue.popleft()
            if not queue:
                del self._behind[id]
        return request
