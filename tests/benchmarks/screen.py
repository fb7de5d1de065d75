"""The inspector in a 140×40 pseudo-terminal, timed by the bytes that it writes."""

import fcntl
import os
import pty
import re
import select
import struct
import subprocess
import termios
import threading
import time
from contextlib import closing
from itertools import cycle, islice
from pathlib import Path

from tests.benchmarks.inputs import MCPINSPECT, catalog, edited, megabytes, recording, server, timed
from tests.benchmarks.proxy import Client, pipeline, proxied

ESCAPES = re.compile(rb"\x1b\[[0-9;?]*[A-Za-z]")


class Terminal:
    def __init__(self, *words):
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", 40, 140, 0, 0))
        environment = os.environ | {"TERM": "xterm-256color", "COLORTERM": "truecolor"}
        self._asked, self._seen = time.perf_counter(), b""
        self.process = subprocess.Popen(
            [MCPINSPECT, *map(str, words)], stdin=slave, stdout=slave, stderr=slave, env=environment
        )
        os.close(slave)

    def until(self, pattern):
        """Seconds from the last key, or from the start, until the screen gets this."""
        while not re.search(pattern.encode(), ESCAPES.sub(b"", self._seen)):
            assert select.select([self._master], [], [], 120)[0], f"never saw {pattern}"
            self._seen = self._seen[-40_000:] + os.read(self._master, 1 << 16)
        return time.perf_counter() - self._asked

    def rest(self, seconds):
        end = time.perf_counter() + seconds
        while select.select([self._master], [], [], max(0, end - time.perf_counter()))[0] and time.perf_counter() < end:
            os.read(self._master, 1 << 16)

    def press(self, keys, pattern):
        self.rest(0.13)
        self._asked, self._seen = time.perf_counter(), b""
        os.write(self._master, keys.encode())
        return self.until(pattern)

    def filter(self, text):
        self.press("/", "words")
        seconds = self.press(f"\x1b[200~{text}\x1b[201~", rf"[1-9][\d,]* of [\d,]+ match {re.escape(text)}")
        self.press("\x1b", "filter")
        self.rest(0.5)
        return seconds

    def key_p95(self):
        self.press("l", r"\[Log\]")
        tabs = islice(cycle(("Finding", "Arguments", "Result", "Raw", "Log")), 100)
        return sorted(self.press("]", rf"\[{tab}\]") for tab in tabs)[94]

    def cpu_share(self, seconds):
        def used():
            return sum(map(int, Path(f"/proc/{self.process.pid}/stat").read_text().split()[13:15])) / os.sysconf(
                "SC_CLK_TCK"
            )

        before = used()
        self.rest(seconds)
        return (used() - before) / seconds

    def close(self):
        os.write(self._master, b"\x03")
        try:
            while os.read(self._master, 1 << 16):
                pass
        except OSError:
            self.process.wait()
        os.close(self._master)


def opening(folder):
    for calls in (100_000, 1_000_000):
        with closing(Terminal("replay", recording(folder / "run.jsonl", calls))) as terminal:
            first, whole = terminal.until(r"tool_\d"), terminal.until(rf"replay  {calls:,} calls")
            yield f"First rows; all rows, {calls:,} calls", f"{first:.2f} s; {whole:.1f} s"
            filters = [terminal.filter(text) for text in ("tool:tool_7 latency:>20ms", "lantern")]
            yield (
                f"Filter by field; by free text, {calls:,} calls",
                "; ".join(f"{seconds:.2f} s" for seconds in filters),
            )
            yield (
                f"Peak memory; idle CPU, {calls:,} calls",
                f"{megabytes(terminal.process.pid):.0f} MB; {terminal.cpu_share(5):.1%}",
            )


def keys(folder):
    with closing(Terminal("replay", recording(folder / "big.jsonl", 20, big=1))) as terminal:
        terminal.until("20 calls")
        yield "Key to repaint on a 5 MB result, p95", f"{terminal.key_p95() * 1e3:.0f} ms"
    with closing(Terminal("replay", recording(folder / "run.jsonl", 1_000_000))) as terminal:
        terminal.until(r"tool_\d")
        yield "Key to repaint while 1,000,000 calls load, p95", f"{terminal.key_p95() * 1e3:.0f} ms"
    with closing(Client(proxied(server(folder, catalog(12))))) as client, closing(Terminal()) as terminal:
        stop = threading.Event()

        def traffic():
            started, sent = time.perf_counter(), 0
            while not stop.wait(max(0, started + sent / 2000 - time.perf_counter())):
                pipeline(client, sent, 20)
                sent += 20

        sender = threading.Thread(target=traffic)
        sender.start()
        terminal.until("tool_0")
        p95 = terminal.key_p95()
        stop.set()
        sender.join()
        yield "Key to repaint at 2,000 calls/s, p95", f"{p95 * 1e3:.0f} ms"


def review(folder):
    tools = catalog(1006)
    timed(MCPINSPECT, "pin", "--name", "bench", "--", *server(folder, tools))()
    with closing(Terminal("connect", "--name", "bench", "--", *server(folder, edited(tools, 20)))) as terminal:
        yield "`connect` to 1,006 tools, until 51 drifts show", f"{terminal.until('51 tools changed'):.1f} s"
        steps = (
            terminal.press("d", "51 of 51"),
            terminal.press("j", r"tool_100  breaking"),
            terminal.press("a", "50 of 51"),
        )
        yield "Open that review; next tool; accept", "; ".join(f"{seconds * 1e3:.0f} ms" for seconds in steps)
    with closing(Terminal("demo")) as terminal:
        yield "`demo`, until every fault shows", f"{terminal.until('HELD'):.1f} s"
