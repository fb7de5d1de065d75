"""Faces a client over this process's standard streams."""

import os
import select
import signal
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from mcpinspect.proxy.desk import Setup
from mcpinspect.proxy.process import reader_of, widen, write_all
from mcpinspect.proxy.relay import Relay, Upstream

STDIN, STDOUT, STDERR = 0, 1, 2


def serve(setup: Setup, upstream: Upstream) -> int:
    """Returns the server's exit status."""
    widen(STDOUT)
    relay = Relay(setup, upstream, partial(write_all, STDOUT), partial(write_all, STDERR))
    for name in ("SIGTERM", "SIGINT", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: relay.stop())
    client_is_gone = _watch_for_hangup()
    threading.Thread(target=_read_client, args=(relay,), daemon=True).start()
    return relay.run(client_is_gone)


def _read_client(relay: Relay) -> None:
    try:
        with suppress(OSError):
            for chunk in iter(reader_of(STDIN), b""):
                relay.from_client(chunk)
    finally:
        relay.from_client(b"")


def _watch_for_hangup() -> Callable[[], object]:
    """The end of our input can sit behind data that a stuck server will not take. A closed output shows at once."""
    if sys.platform == "win32":
        return bool
    os.set_blocking(STDIN, True)
    os.set_blocking(STDOUT, True)
    poller = select.poll()
    poller.register(STDOUT, 0)
    return lambda: any(events & (select.POLLERR | select.POLLHUP) for _, events in poller.poll(0))
