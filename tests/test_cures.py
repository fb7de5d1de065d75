"""The same 2,000 calls go to one server: unguarded, guarded, and unguarded behind `--repair`."""

import json
import random
import subprocess
import sys
import threading
from collections import defaultdict
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

MCPINSPECT = [sys.executable, "-m", "mcpinspect"]
SHOP = [sys.executable, str(Path(__file__).with_name("unreliable_shop.py"))]
META = {"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}}
AT_ONCE = 16
SILENT = {"blank", "misflagged", "vague-error", "hung", "mute", "exited", "output-mismatch"}

WRONG_ARGUMENTS = {"wrong name": {"curency": "USD"}, "wrong type": {"currency": 5}, "wrong value": {"currency": "yen"}}
WEIGHTS = {"healthy": 77, "drop": 3, "stall": 2, "rate limit": 3, "crash": 3, "nothing": 3}
WEIGHTS |= dict.fromkeys(WRONG_ARGUMENTS, 3)
FATES = dict(enumerate(random.Random(6).choices(list(WEIGHTS), list(WEIGHTS.values()), k=2000)))


def having(*fates):
    return {id for id, fate in FATES.items() if fate in fates}


class BackEnd(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        fate = FATES[int(self.path[1:])]
        if fate == "stall":
            self.rfile.read()
        if fate in ("stall", "drop"):
            self.close_connection = True
            return
        body = json.dumps({"nothing": None, "crash": {"total": 1}}.get(fate, {"state": "shipped", "total": 12.5}))
        self.send_response_only(429 if fate == "rate limit" else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body.encode())


class RoomyServer(ThreadingHTTPServer):
    request_queue_size = 256


@pytest.fixture
def shop():
    with RoomyServer(("127.0.0.1", 0), BackEnd) as back_end:
        threading.Thread(target=back_end.serve_forever, args=[0.05], daemon=True).start()
        yield [*SHOP, f"http://127.0.0.1:{back_end.server_port}"]
        back_end.shutdown()


def converse(command, ids=FATES, stalls_are_answered=False):
    """Each call's reply as it arrived. The first and the last call ask which process the server is."""
    replies, waiting = {}, set()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        watchdog = threading.Timer(120, process.terminate)
        watchdog.daemon = True
        watchdog.start()

        def send(id, tool, arguments):
            params = {"name": tool, "arguments": arguments, "_meta": META}
            request = {"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params}
            process.stdin.write(json.dumps(request).encode() + b"\n")
            process.stdin.flush()
            if FATES.get(id) != "stall":
                waiting.add(id)

        def read_until(open_calls):
            while len(waiting) > open_calls:
                line = process.stdout.readline()
                assert line, f"no answer to {waiting}"
                id = json.loads(line)["id"]
                assert id not in replies
                replies[id] = line
                waiting.discard(id)

        send("first", "process_id", {})
        read_until(0)
        for id in ids:
            send(id, "get_order", {"order_id": id, **WRONG_ARGUMENTS.get(FATES[id], {})})
            read_until(AT_ONCE)
        waiting.update(having("stall") - replies.keys() if stalls_are_answered else ())
        read_until(0)
        send("last", "process_id", {})
        read_until(0)
        watchdog.cancel()
        process.stdin.close()
        process.stdout.read()
    assert result(replies.pop("first"))["structuredContent"] == result(replies.pop("last"))["structuredContent"]
    return replies


def through_proxy(server, *options, **expecting):
    """The replies, and for each kind of finding the calls in which `report` found it."""
    replies = converse([*MCPINSPECT, "proxy", "--record", "shop.jsonl", *options, "--", *server], **expecting)
    report = subprocess.run([*MCPINSPECT, "report", "shop.jsonl", "--format", "jsonl"], stdout=subprocess.PIPE)
    rows = [json.loads(line) for line in report.stdout.splitlines()]
    assert {row["id"] for row in rows} >= FATES.keys()
    found = defaultdict(set)
    for row in rows:
        for finding in row["findings"]:
            found[finding["kind"]].add(row["id"])
    return replies, found


def result(reply):
    return json.loads(reply)["result"]


def text(reply):
    return "".join(block["text"] for block in result(reply)["content"])


def saying(words, replies):
    return {id for id, reply in replies.items() if words in text(reply)}


def flagged(replies):
    return {id for id, reply in replies.items() if result(reply).get("isError")}


def test_unguarded_the_report_finds_silent_failures(shop):
    replies, found = through_proxy(shop)
    assert replies.keys() == FATES.keys() - having("stall")
    assert found["hung"] == having("stall")
    assert found["blank"] == having("drop", "nothing")
    assert found["misflagged"] == having("rate limit")
    assert found["vague-error"] == having("crash", "wrong value")
    assert found["unknown-argument"] == having("wrong name")
    assert not having("wrong name") & flagged(replies)


def test_guarded_every_call_is_answered_and_none_fails_silently(shop):
    replies, found = through_proxy([*shop, "guarded"], stalls_are_answered=True)
    assert replies.keys() == FATES.keys()
    assert not SILENT & found.keys()
    assert flagged(replies) == FATES.keys() - having("healthy", "nothing")
    assert saying("Temporary failure", replies) == having("drop", "stall", "rate limit")
    assert saying("`currency`", replies) == having("wrong name", "wrong value")
    assert saying("returned nothing", replies) == having("nothing")


def test_repair_leaves_no_blank_and_no_call_unanswered(shop):
    replies, found = through_proxy(shop, "--repair", "--timeout", "2", stalls_are_answered=True)
    assert replies.keys() == FATES.keys()
    assert all(text(reply).strip() for reply in replies.values())
    assert flagged(replies) == FATES.keys() - having("healthy", "drop", "nothing")
    assert saying("returned nothing", replies) == found["blank"] == having("drop", "nothing")
    assert saying("may still have happened", replies) == found["hung"] == having("stall")
    assert found["misflagged"] == having("rate limit")
    assert {id: replies[id] for id in having("healthy")} == converse(shop, having("healthy"))
