"""Real processes for tests: the command line, a stub server in a folder, and a client that speaks raw lines."""

import json
import queue
import subprocess
import sys
import threading
import time
from pathlib import Path

MCPINSPECT = [sys.executable, "-m", "mcpinspect"]
PATIENCE = 30


def run(*words, **options):
    command = [*MCPINSPECT, *map(str, words)]
    return subprocess.run(command, capture_output=True, text=True, timeout=4 * PATIENCE, check=False, **options)


def report(recording, *flags):
    done = run("report", recording, "--format", "jsonl", *flags)
    assert done.returncode in (0, 1), done.stderr
    assert "Traceback" not in done.stderr
    return [json.loads(line) for line in done.stdout.split("\n") if line]


def eventually(condition):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def tool(name, description="Does its job.", read_only=False, **properties):
    """A property is a schema, or the name of a type. With none, the tool takes any arguments."""
    schemas = {key: {"type": value} if isinstance(value, str) else value for key, value in properties.items()}
    definition = {"name": name, "description": description, "inputSchema": {"type": "object"}}
    definition["inputSchema"] |= {"properties": schemas} if schemas else {}
    return definition | ({"annotations": {"readOnlyHint": True}} if read_only else {})


def text(words, **members):
    """A tool result."""
    return {"content": [{"type": "text", "text": words}], **members}


class RawClient:
    def __init__(self, command, stderr, **options):
        self._stderr = Path(stderr)
        with open(stderr, "ab") as log:
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log, **options
            )
        self.passed_over = []
        self._lines = queue.SimpleQueue()
        self._ids = iter(range(1, 10**9))
        threading.Thread(target=self._read, daemon=True).start()

    def _read(self):
        with self.process.stdout as lines:
            for line in lines:
                self._lines.put(line)
        self._lines.put(b"")

    @property
    def stderr(self):
        return self._stderr.read_text()

    def send(self, message):
        self.process.stdin.write(message if isinstance(message, bytes) else json.dumps(message).encode() + b"\n")
        self.process.stdin.flush()

    def line(self):
        """The next line's bytes, which are empty at the end."""
        return self._lines.get(timeout=PATIENCE)

    def start(self, method, params=None):
        id = next(self._ids)
        self.send({"jsonrpc": "2.0", "id": id, "method": method} | ({"params": params} if params else {}))
        return id

    def reply(self, id):
        """Other messages gather in `passed_over`."""
        while not (found := [message for message in self.passed_over if message.get("id") == id]):
            self.passed_over.append(json.loads(self.line()))
        self.passed_over.remove(found[0])
        return found[0]

    def start_call(self, name, /, **arguments):
        return self.start("tools/call", {"name": name, "arguments": arguments})

    def call(self, name, /, **arguments):
        return self.reply(self.start_call(name, **arguments))["result"]

    def tools(self):
        return self.reply(self.start("tools/list"))["result"]["tools"]

    def greet(self):
        hello = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
        self.hello = self.reply(self.start("initialize", hello))["result"]
        self.send({"jsonrpc": "2.0", "method": "notifications/initialized"})
        return self

    def close(self):
        self.process.stdin.close()
        return self.process.wait(PATIENCE)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        try:
            self.close()
        finally:
            self.process.kill()


class Stub:
    """See stub_server.py. `flags` name its pins, and `target` is all that a command needs to reach it."""

    def __init__(self, folder, tools, name="stub"):
        self.folder = Path(folder)
        self.folder.mkdir(parents=True, exist_ok=True)
        self.name, self.lock, self.recording = name, self.folder / "pins.lock", self.folder / "session.jsonl"
        self.command = [sys.executable, str(Path(__file__).with_name("stub_server.py")), str(self.folder)]
        self.write("tools.json", tools)

    @property
    def flags(self):
        return ["--name", self.name, "--lock", str(self.lock)]

    @property
    def target(self):
        return [*self.flags, "--", *self.command]

    def write(self, name, value):
        (self.folder / "next").write_text(json.dumps(value))
        (self.folder / "next").replace(self.folder / name)

    def set_tools(self, tools):
        self.write("tools.json", tools)

    def received(self):
        return (self.folder / "received.jsonl").read_bytes()

    def calls(self):
        """The parameters of each call that reached the server."""
        messages = [json.loads(line) for line in self.received().splitlines()]
        return [m["params"] for m in messages if isinstance(m, dict) and m.get("method") == "tools/call"]

    def proxy(self, *flags):
        """A client that has shaken hands through a recording proxy. Use it in a `with`."""
        command = [*MCPINSPECT, "proxy", "--record", str(self.recording), *flags, *self.target]
        return RawClient(command, self.folder / "stderr").greet()
