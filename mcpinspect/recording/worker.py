"""A thread that does one job whenever it is woken."""

import threading
from collections.abc import Callable


class Worker:
    """Wakes that come while the job runs make it run once more."""

    def __init__(self, job: Callable[[], object], last_job: Callable[[], object] = bool) -> None:
        self._is_ending = False
        # A bare lock wakes a thread several times faster than threading.Event.
        self._wanted = threading.Lock()
        self._wanted.acquire()
        threading.Thread(target=self._serve, args=(job, last_job), daemon=True).start()

    def wake(self) -> None:
        try:  # noqa: SIM105
            self._wanted.release()
        except RuntimeError:
            pass

    def end(self) -> None:
        """The job runs once more, and then the last job."""
        self._is_ending = True
        self.wake()

    def _serve(self, job: Callable[[], object], last_job: Callable[[], object]) -> None:
        is_last = False
        while not is_last:
            self._wanted.acquire()
            is_last = self._is_ending
            job()
        last_job()
