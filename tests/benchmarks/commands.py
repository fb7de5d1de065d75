"""The headless commands, and the guard."""

import json
import logging
import os
import subprocess
import sys
import threading
import time
from contextlib import closing
from http.server import BaseHTTPRequestHandler, HTTPServer

from tests.benchmarks.inputs import MCPINSPECT, catalog, edited, interleaved, recording, server, timed
from tests.benchmarks.proxy import Client, proxied

ONE_PASS = "import json, sys\nfor line in open(sys.argv[1], 'rb'): json.loads(line)"


def report(folder):
    for calls, rounds in ((100_000, 5), (1_000_000, 1)):
        path = recording(folder / "run.jsonl", calls)
        formats = {name: timed(MCPINSPECT, "report", path, "--format", name) for name in ("text", "jsonl", "junit")}
        times = interleaved(rounds, base=timed(sys.executable, "-c", ONE_PASS, path), **formats)
        figures = ", ".join(f"{name} {times[name] / times['base']:.1f} × ({times[name]:.1f} s)" for name in formats)
        yield f"`report` on {calls:,} calls, against one `json.loads` pass", figures


def contracts(folder):
    def write(name, tools):
        (folder / name).write_text(json.dumps({"tools": tools}))
        return folder / name

    def enum(values):
        return [{"name": "t", "inputSchema": {"properties": {"x": {"enum": [f"value-{n}" for n in values]}}}}]

    tools = catalog(1006)
    old = write("old.json", tools)
    target = ["--name", "bench", "--", *server(folder, tools)]
    timed(MCPINSPECT, "pin", *target)()
    times = interleaved(
        3,
        **{
            "`diff`, 1,006 tools, 51 edited": timed(MCPINSPECT, "diff", old, write("some.json", edited(tools, 20))),
            "`diff`, 1,006 tools, all edited": timed(MCPINSPECT, "diff", old, write("all.json", edited(tools, 1))),
            "`diff`, a 5,000-value enum less one": timed(
                MCPINSPECT, "diff", write("a.json", enum(range(5000))), write("b.json", enum(range(1, 5000)))
            ),
            "`verify`, 1,006 tools": timed(MCPINSPECT, "verify", *target),
            "`call`, 3 tools": timed(MCPINSPECT, "call", "tool_0", "--", *server(folder, catalog(3), "few.json")),
            "`--help`": timed(MCPINSPECT, "--help"),
        },
    )
    yield from ((what, f"{seconds:.2f} s") for what, seconds in times.items())


class Collector(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["content-length"]))
        self.send_response(200)
        self.send_header("content-length", "0")
        self.end_headers()

    def log_message(self, *_):
        pass


def recordings(folder):
    def first_answer(path):
        started, listing = time.perf_counter(), b'{"jsonrpc":"2.0","id":1,"method":"tools/list"}\n'
        assert (
            b"tool_0"
            in subprocess.run([MCPINSPECT, "serve", path], input=listing, capture_output=True, check=True).stdout
        )
        return time.perf_counter() - started

    command = server(folder, catalog(20))
    with HTTPServer(("127.0.0.1", 0), Collector) as collector:
        threading.Thread(target=collector.serve_forever, daemon=True).start()
        for calls in (10_000, 100_000):
            path = recording(folder / "run.jsonl", calls)
            export = timed(MCPINSPECT, "export", path, "--otlp", f"http://127.0.0.1:{collector.server_port}")
            yield f"`serve` ready; `export --otlp`, {calls:,} calls", f"{first_answer(path):.1f} s; {export():.1f} s"
        collector.shutdown()
    for calls in (1000, 10_000):
        path = folder / f"{calls}.jsonl"
        with closing(Client(proxied(command, "--record", str(path)))) as client:
            client.round_trips(200, calls)()
        yield f"`rerun`, {calls:,} calls", f"{timed(MCPINSPECT, 'rerun', path, '--', *command)():.1f} s"


def guard(folder):
    from mcpinspect.guard import guarded

    def search(query: str, limit: int = 10) -> str:
        return "Trail boots"

    def calling(handler):
        started = time.perf_counter()
        for _ in range(2000):
            handler(query="boots", limit=3)
        return (time.perf_counter() - started) / 2000

    with open(os.devnull, "w") as sink:
        logging.getLogger("mcpinspect.guard").handlers = [logging.StreamHandler(sink)]
        plain, timed_out = guarded(search), guarded(timeout=5)(search)
        times = interleaved(
            9, bare=lambda: calling(search), plain=lambda: calling(plain), timeout=lambda: calling(timed_out)
        )
    added = [f"{(times[name] - times['bare']) * 1e6:.0f} µs" for name in ("plain", "timeout")]
    yield "Added by `@guarded`, logging included; on a sync handler with `timeout`", "; ".join(added)
