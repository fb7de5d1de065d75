"""Recordings written by hand, on a clock that the test moves."""

import json
from pathlib import Path

from mcpinspect.contracts.contract import Contract
from mcpinspect.session.exchange import Exchange
from mcpinspect.session.session import Session
from tests.support.rig import text, tool

BEGINNING = 1_790_000_000.0
TOOLS = [tool("search", read_only=True, query="string"), tool("save")]


class Tape:
    """Starts after a handshake and a list, unless `tools` is None. Each record takes a millisecond."""

    def __init__(self, path="tape.jsonl", tools=TOOLS, server="shop", t=BEGINNING):
        self.path, self.t, self.lines, self.conn = Path(path), t, [], ""
        self._ids = iter(range(1, 10**9))
        self.start(server)
        if tools is not None:
            self.reply(self.ask("initialize"), {"protocolVersion": "2025-11-25", "capabilities": {}})
            self.list_tools(tools)

    def start(self, server):
        event = {"type": "start", "server": server, "lock": "pins.lock"}
        self._add({"mcpinspect": "recording", "version": 1, "t": self.t, "event": event})

    def wait(self, seconds):
        self.t += seconds

    def record(self, members):
        self.t += 0.001
        self._add({"t": round(self.t, 6), **members, **({"conn": self.conn} if self.conn else {})})

    def event(self, type, **members):
        self.record({"event": {"type": type, **members}})

    def send(self, sender, why=None, **message):
        self.record({"from": sender, "msg": {"jsonrpc": "2.0", **message}, **({"why": why} if why else {})})

    def raw(self, line, sender="server", **members):
        self.record({"from": sender, "raw": line if isinstance(line, str) else json.dumps(line), **members})

    def ask(self, method, params=None, sender="client", id=None):
        id = next(self._ids) if id is None else id
        self.send(sender, id=id, method=method, params=params or {})
        return id

    def reply(self, id, result=None, sender="server", why=None):
        self.send(sender, why, id=id, result=text("Three pairs of boots.") if result is None else result)

    def notify(self, method, sender="server", **params):
        self.send(sender, method=f"notifications/{method}", params=params)

    def list_tools(self, tools=TOOLS):
        id = self.ask("tools/list")
        self.event("listed", tools=tools)
        self.reply(id, {"tools": tools})

    def start_call(self, name="search", arguments=None, id=None, **params):
        arguments = {"query": "boots"} if arguments is None else arguments
        return self.ask("tools/call", {"name": name, "arguments": arguments, **params}, id=id)

    def call(self, name="search", arguments=None, result=None, took=0.01, **params):
        id = self.start_call(name, arguments, **params)
        self.wait(took - 0.001)
        self.reply(id, result)
        return id

    def drift(self, verdict="breaking", **members):
        definitions = TOOLS[0], tool("search", read_only=True, q="string")
        pinned, live = ({"sha256": Contract(each).sha256, "definition": each} for each in definitions)
        changes = ["parameter `query` renamed to `q`"]
        self.event("drifted", tool="search", verdict=verdict, changes=changes, pinned=pinned, live=live, **members)

    def close(self, status=0):
        self.event("closed")
        self.event("exited", status=status)
        return self

    def data(self):
        return "".join(line + "\n" for line in self.lines).encode()

    def save(self):
        self.path.write_bytes(self.data())
        return self.path

    def load(self):
        return Session.load(self.save())

    def calls(self):
        return [each for each in exchanges(self.load()) if each.shape.method == "tools/call"]

    def findings(self):
        return [finding for each in exchanges(self.load()) for finding in each.findings]

    def flags(self):
        return [(finding.kind, finding.severity) for finding in self.findings()]

    def _add(self, record):
        self.lines.append(json.dumps(record, separators=(",", ":")))


def exchanges(session):
    return [Exchange(session, row) for row in range(len(session.table))]


def kinds(exchange):
    return [finding.kind for finding in exchange.findings]


def rows_of(session):
    """All that a row shows, in a form that two sessions can be compared by."""
    return [
        (each.t, each.shape.origin.server, each.shape[1:], each.latency, tuple(each.findings), each.answered())
        for each in exchanges(session)
    ]


def eventful(path="tape.jsonl", **options):
    """A session with a little of everything."""
    tape = Tape(path, **options)
    tape.raw("Server ready")
    tape.call()
    slow = tape.start_call(arguments={"query": "slow"}, _meta={"progressToken": "p"})
    tape.call(result=text("API rate limit exceeded"))
    tape.call(result={"content": []})
    tape.call("save", result=text("The disk is full: free some space.", isError=True))
    tape.notify("progress", progressToken="p", progress=1, total=2)
    tape.notify("tools/list_changed")
    tape.call("save", {"note": "après"})
    tape.list_tools()
    tape.reply(slow)
    tape.raw("debug: cache warm")
    tape.drift()
    held = tape.start_call()
    tape.event("held", id=held, until=tape.t + 45)
    tape.wait(45)
    tape.reply(held, text("The contract changed.", isError=True), "gate", "drift")
    tape.start_call("save", {"note": "never answered"})
    tape.wait(40)
    return tape.close()
