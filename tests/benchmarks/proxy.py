"""What the proxy adds, with recording and redaction on."""

import json
import os
import shlex
import subprocess
import threading
import time
from contextlib import ExitStack, closing

from tests.benchmarks.inputs import MCPINSPECT, catalog, interleaved, megabytes, server

HELLO = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "bench", "version": "1"}}


def request(id, method, params):
    return json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).encode() + b"\n"


def call(id, size):
    return request(id, "tools/call", {"name": "tool_0", "arguments": {"size": size}})


def proxied(command, *flags):
    return [MCPINSPECT, "proxy", "--name", "bench", *flags, "--", *command]


class Client:
    def __init__(self, command):
        started, pipe = time.perf_counter(), subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, bufsize=1 << 20)
        self.exchange(request("hello", "initialize", HELLO))
        self.started_in = time.perf_counter() - started
        self.exchange(request("list", "tools/list", {}))
        self._id = 0

    def exchange(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()
        return self.process.stdout.readline()

    def round_trips(self, size, count):
        """A measure: the median of some calls, each parsed as a real client would."""

        def one():
            self._id += 1
            data, started = call(self._id, size), time.perf_counter()
            assert len(json.loads(self.exchange(data))["result"]["content"][0]["text"]) == size
            return time.perf_counter() - started

        return lambda: interleaved(count, one=one)["one"]

    def close(self):
        self.process.stdin.close()
        self.process.wait()
        self.process.stdout.close()


def latency(folder):
    command = server(folder, catalog(3))
    commands = command, ["sh", "-c", f"cat | {shlex.join(command)} | cat"], proxied(command, "--recheck", "never")
    with ExitStack() as stack:
        clients = [stack.enter_context(closing(Client(each))) for each in commands]
        for label, size, count in (("200 B", 200, 300), ("64 kB", 64_000, 100), ("5 MB", 5_000_000, 5)):
            measures = {
                name: client.round_trips(size, count)
                for name, client in zip(("direct", "cat", "proxy"), clients, strict=True)
            }
            direct, cat, proxy = interleaved(15, **measures).values()
            ratio = (
                f"{(proxy - direct) / direct:.2f} of direct"
                if size > 1e6
                else f"{(proxy - direct) / (cat - direct):.2f} × cat"
            )
            figures = (
                f"+{(proxy - direct) * 1e6:,.0f} µs; cat {(cat - direct) * 1e6:+,.0f} µs; direct {direct * 1e6:,.0f} µs"
            )
            yield f"Round trip added, {label} result", f"{ratio} ({figures})"


def check(folder):
    command = server(folder, catalog(72))
    with ExitStack() as stack:
        direct, never, always = (
            stack.enter_context(closing(Client(each)))
            for each in (command, proxied(command, "--recheck", "never"), proxied(command))
        )

        def listing():
            started = time.perf_counter()
            direct.exchange(request(1, "tools/list", {}))
            return time.perf_counter() - started

        measures = {"never": never.round_trips(200, 100), "always": always.round_trips(200, 100)}
        times = interleaved(15, list=lambda: interleaved(100, one=listing)["one"], **measures)
    added = times["always"] - times["never"] - times["list"]
    yield (
        f"Added by the check, {os.path.getsize(command[-1]) / 1e3:.0f} kB catalog",
        f"{added * 1e3:.2f} ms beyond the server's own {times['list'] * 1e3:.2f} ms",
    )


def start(folder):
    command, sizes = server(folder, catalog(12)), []

    def starting(words):
        with closing(Client(words)) as client:
            client.round_trips(200, 10)()
            sizes.append(megabytes(client.process.pid))
            return client.started_in

    times = interleaved(21, direct=lambda: starting(command), proxy=lambda: starting(proxied(command)))
    yield (
        "Proxy start-up added; resident memory",
        f"{(times['proxy'] - times['direct']) * 1e3:.0f} ms; {sizes[-1]:.0f} MB",
    )


def pipeline(client, first, count):
    data = b"".join(call(id, 200) for id in range(first, first + count))
    started = time.perf_counter()
    writer = threading.Thread(target=lambda: (client.process.stdin.write(data), client.process.stdin.flush()))
    writer.start()
    assert all(b"Rain" in client.process.stdout.readline() for _ in range(count))
    writer.join()
    return count / (time.perf_counter() - started)


def pipelined(folder):
    command = server(folder, catalog(12))
    for label, flags in (("default check", []), ("--recheck never", ["--recheck", "never"])):
        path, rates, states = folder / "run.jsonl", [], []
        with closing(Client(proxied(command, "--record", str(path), *flags))) as client:
            for first in range(0, 1_000_000, 100_000):
                rates.append(pipeline(client, first, 100_000))
                pid = client.process.pid
                states.append(f"{megabytes(pid, 'VmRSS'):.0f} MB, {len(os.listdir(f'/proc/{pid}/fd'))} descriptors")
        with open(path, "rb") as file:
            recorded = sum(b"Rain was" in line for line in file)
        path.unlink()
        yield f"100,000 pipelined calls, {label}", f"{sorted(rates)[5]:,.0f}/s; {recorded:,} of 1,000,000 recorded"
        yield f"After 100,000 and 1,000,000 calls, {label}", f"{states[0]}; {states[-1]}"
