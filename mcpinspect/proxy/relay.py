"""Threads that carry a client's byte stream through the gate to an upstream, and back.

The caller's thread brings the client's bytes; one thread reads the server, one its log, and `run` keeps time. The
thread that reads the server never waits to write to it, so a server that writes before it reads cannot deadlock us.
"""

import threading
import time
from collections.abc import Callable
from operator import attrgetter
from typing import Protocol

from mcpinspect.proxy.call import NEVER
from mcpinspect.proxy.desk import Desk, Setup
from mcpinspect.proxy.outlet import Outlet
from mcpinspect.recording.format import Closed, Exited, Stderr
from mcpinspect.text.safe import visible
from mcpinspect.wire.framing import Framer
from mcpinspect.wire.message import Frame

TICK_SECONDS = 0.1
# Clients send SIGTERM two seconds after closing our input, and the server must be gone by then.
GRACE_SECONDS = 1.1
MAX_LOG_BACKLOG = 4 << 20
MAX_LOG_LINE = 1 << 16

_BYTES_OF = attrgetter("data")


class Upstream(Protocol):
    """A server as a stream of newline-delimited frames. Reads wait, and return nothing at the end."""

    @property
    def read(self) -> Callable[[], bytes]: ...
    def read_log(self) -> bytes: ...
    def write(self, data: bytes) -> None: ...
    def close_input(self) -> None: ...
    def wait(self, seconds: float) -> int | None: ...
    def stop(self) -> int: ...


class Relay:
    """`deliver` takes bytes for the client. `log` takes the server's stderr and our own messages. Both may wait."""

    def __init__(
        self, setup: Setup, upstream: Upstream, deliver: Callable[[bytes], object], log: Callable[[bytes], object]
    ) -> None:
        self._upstream = upstream
        self._to_server = Outlet(upstream.write, upstream.close_input)
        self._to_client = Outlet(deliver)
        self._to_log = Outlet(log)
        self._log_backlog = 0
        self.desk = Desk(setup, self._say)
        self.gate = self.desk.new_gate()
        self._recorder = self.desk.recorder
        self._rechecks = setup.policy.recheck < NEVER
        self._lock = threading.Lock()
        self._client_framer = Framer()
        self._wake = threading.Event()
        self._client_left = False
        self._stopping = False
        self._is_relaying = False
        self._last_answer = 0.0
        self._pumps = [threading.Thread(target=pump, daemon=True) for pump in (self._pump_server, self._pump_log)]

    def from_client(self, chunk: bytes) -> None:
        """Waits while the server is not reading. An empty chunk is the end of the client's stream."""
        frames = self._client_framer.feed(chunk) if chunk else self._client_framer.end()
        with self._lock:
            now = time.time()
            # With no check to make and nothing in doubt, the ticks' look at the lockfile is enough.
            if (self._rechecks or self.gate.ledger.has_doubts) and self.desk.refresh(self.gate.ledger):
                self.gate.tick(now)
            if not chunk and frames and self.gate.has_waiting_calls:
                # The last line has no line feed, and a waiting call may be written after it.
                frames[0].data += b"\n"
            self.gate.from_client(frames, now)
            if not chunk:
                self._recorder.queue.append((now, b"", Closed()))
                self.gate.client_closed(now)
            self._queue_output()
        if self._to_server.queue:
            self._to_server.drain()
        if self._to_client.queue:
            self._to_client.drain()
        self._recorder.flush_soon(len(chunk))
        if not chunk:
            self._client_left, self._last_answer = True, time.time()
            self._wake.set()
        while self.gate.is_full and not self._stopping:
            time.sleep(0.001)

    def stop(self) -> None:
        """Safe in a signal handler."""
        self._stopping = True

    def run(self, client_is_gone: Callable[[], object] = bool) -> int:
        """Returns the server's exit status once it has ended, by itself or because the client left."""
        for pump in self._pumps:
            pump.start()
        while self._upstream.wait(0) is None and self._pumps[0].is_alive() and not self._is_over():
            self._wake.wait(0.002 if self._client_left else TICK_SECONDS)
            self._wake.clear()
            self._stopping |= self._to_client.is_broken or bool(client_is_gone())
            self._step(self._tick)
        if self._stopping and not self._client_left:
            self._recorder.add(Closed())
        while self._client_left and self.gate.has_waiting_calls:
            self._step(lambda now: self.gate.fail_check("the session ended", now))
        self._to_server.close_soon()
        self._upstream.wait(0.3 if self._stopping or not self._pumps[0].is_alive() else 0)
        status = self._upstream.stop()
        self._finish(status)
        return status

    def _is_over(self) -> bool:
        if self._stopping or not self._client_left:
            return self._stopping
        # Outside the lock a call can be between the gate and the outlet, and the end of input would overtake it.
        with self._lock:
            if not self.gate.has_waiting_calls:
                self._to_server.close_soon()
            elif not self.gate.has_open_calls:
                # The check has its own deadline, and a server may just be slow to start.
                self._last_answer = time.time()
        return time.time() - self._last_answer > GRACE_SECONDS

    def _finish(self, status: int) -> None:
        """What the server wrote before it ended still reaches a client that is reading."""
        # A process that left the group can keep the pipes open, so a pump that stays idle is not waited for.
        self._pumps[0].join(0.2)
        while self._owes_client and not (self._stopping or self._to_client.is_broken):
            time.sleep(0.001)
            self._pumps[0].join(0.2)
        self._pumps[1].join(0.2)
        self._stopping = True
        self._recorder.add(Exited(status))
        self._recorder.close()
        deadline = time.time() + 0.2
        while not self._to_log.is_idle and time.time() < deadline:
            time.sleep(0.001)
        self._to_client.close_soon()
        self._to_log.close_soon()

    @property
    def _owes_client(self) -> bool:
        return (self._is_relaying and self._pumps[0].is_alive()) or not self._to_client.is_idle

    def _tick(self, now: float) -> None:
        self.desk.refresh(self.gate.ledger)
        self.gate.tick(now)

    def _step(self, change: Callable[[float], None]) -> None:
        with self._lock:
            change(time.time())
            self._queue_output()
        for outlet in (self._to_server, self._to_client):
            if outlet.queue:
                outlet.drain_soon()
        if self._recorder.queue:
            self._recorder.flush_soon(0)

    def _queue_output(self) -> None:
        gate = self.gate
        if gate.events:
            self.desk.act(gate)
        if gate.to_server:
            self._to_server.queue.extend(map(_BYTES_OF, gate.to_server))
            gate.to_server.clear()
        if gate.to_client:
            self._to_client.queue.extend(map(_BYTES_OF, gate.to_client))
            gate.to_client.clear()

    def _pump_server(self) -> None:
        framer = Framer()
        while chunk := self._upstream.read():
            self._is_relaying = True
            if frames := framer.feed(chunk):
                self._from_server(frames)
            self._recorder.flush_soon(len(chunk))
            self._is_relaying = False
        self._is_relaying = True
        self._from_server(framer.end())
        self._wake.set()

    def _from_server(self, frames: list[Frame]) -> None:
        with self._lock:
            now = time.time()
            self.gate.from_server(frames, now)
            self._queue_output()
        if self._to_server.queue:
            self._to_server.drain_soon()
        if self._to_client.queue:
            self._to_client.drain()
        if self._client_left and any(message.method is None for frame in frames for message in frame.messages):
            self._last_answer = time.time()

    def _pump_log(self) -> None:
        """Records whole lines and whole private keys, so that a secret is never split across entries and missed."""
        rest = b""
        while chunk := self._upstream.read_log():
            self._log(chunk)
            rest += chunk
            if rest.count(b"PRIVATE KEY-----") % 2 and len(rest) < MAX_LOG_LINE:
                continue
            if end := rest.rfind(b"\n") + 1 or (len(rest) if len(rest) > MAX_LOG_LINE else 0):
                self._recorder.add(Stderr(rest[:end].decode("utf-8", "replace")))
                rest = rest[end:]
        if rest:
            self._recorder.add(Stderr(rest.decode("utf-8", "replace")))

    def _log(self, data: bytes) -> None:
        """A client that never reads our stderr must not block the server. What it misses is in the recording."""
        self._log_backlog = (self._log_backlog if self._to_log.queue else 0) + len(data)
        if self._log_backlog < MAX_LOG_BACKLOG:
            self._to_log.queue.append(data)
        self._to_log.drain_soon()

    def _say(self, text: str) -> None:
        self._log(f"mcpinspect: {visible(text)}\n".encode())
