"""Deadlines and reconnection, written once for sync and async handlers."""

import inspect
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

import anyio
import anyio.from_thread
import anyio.to_thread

T = TypeVar("T")

POLL_SECONDS = 0.005


def blocking(function: Callable[..., Coroutine[Any, Any, T]], *args: Any) -> T:
    """Awaits `function` from sync code: on the server's event loop, or on a new one if no server is calling."""
    try:
        anyio.from_thread.check_cancelled()
    except anyio.NoEventLoopError:
        pass
    else:
        return anyio.from_thread.run(function, *args)
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(copy_context().run, lambda: anyio.run(function, *args)).result()


async def in_thread(function: Callable[[], T], timeout: float | None) -> Future[T]:
    """Raises TimeoutError at the deadline. Python cannot stop a thread, so that one is left to finish.

    The outcome comes boxed, because a SystemExit that crossed the event loop would stop it.
    """
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(function())
        except BaseException as error:
            outcome.set_exception(error)

    with anyio.fail_after(timeout):
        # A limiter of its own: the shared one may be used up by the very handlers that wait for this.
        await anyio.to_thread.run_sync(run, abandon_on_cancel=True, limiter=anyio.CapacityLimiter(1))
    return outcome


class Connection:
    """Whatever one `reconnect` function rebuilds. `generation` counts the rebuilds."""

    def __init__(self, reconnect: Callable[[], object]) -> None:
        self._reconnect = reconnect
        self._rebuilding = threading.Lock()
        self.generation = 0

    async def rebuild(self, failed_generation: int, timeout: float) -> None:
        """Calls that failed on the same connection share one rebuild, and all wait for it."""
        # Polled, so that threads and tasks on any event loop can share the lock.
        while not self._rebuilding.acquire(blocking=False):
            await anyio.sleep(POLL_SECONDS)
        try:
            if self.generation == failed_generation:
                # The other calls count on this rebuild, even if the one that began it is cancelled.
                with anyio.fail_after(timeout, shield=True):
                    result = (await in_thread(self._reconnect, None)).result()
                    if inspect.isawaitable(result):
                        await result
        finally:
            self.generation = max(self.generation, failed_generation + 1)
            self._rebuilding.release()


@cache
def connection_of(reconnect: Callable[[], object]) -> Connection:
    """Tools that name the same function share a connection."""
    return Connection(reconnect)
