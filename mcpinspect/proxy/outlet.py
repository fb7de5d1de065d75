"""Ordered writes to one peer, from several threads."""

import threading
from collections import deque
from collections.abc import Callable

from mcpinspect.recording.worker import Worker


class Outlet:
    """Data is queued under the gate's lock, which fixes its order, and written outside it.

    A thread that may wait for this peer calls `drain`, which gives back-pressure. One that must not, because the peer
    may itself be waiting for that thread, calls `drain_soon`.
    """

    def __init__(self, write: Callable[[bytes], object], close: Callable[[], object] = bool) -> None:
        self.queue: deque[bytes] = deque()
        self.is_broken = False
        self._write = write
        self._writing = threading.Lock()
        worker = Worker(self.drain, close)
        self.drain_soon, self.close_soon = worker.wake, worker.end

    @property
    def is_idle(self) -> bool:
        return not self.queue and not self._writing.locked()

    def drain(self) -> None:
        with self._writing:
            while queue := self.queue:
                data = queue.popleft() if len(queue) == 1 else b"".join([queue.popleft() for _ in range(len(queue))])
                try:
                    if not self.is_broken:
                        self._write(data)
                except (OSError, ValueError):
                    self.is_broken = True
