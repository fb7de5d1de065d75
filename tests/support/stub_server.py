"""A stdio server that does as each call says, for the frames that no SDK would send: `python stub_server.py FOLDER`.

It lists FOLDER/tools.json, read afresh each time and never announced, and appends every line that it gets to
FOLDER/received.jsonl. FOLDER/hello.json, if there is one, is merged into its handshake. It speaks both eras.

A call's `do` argument, or FOLDER/answers.json[tool] if it has none, may hold these steps:

    stderr: text    sleep: seconds    exit: status    hang: true    raw: text, with $ID for the id    result: object
    size: a number of characters to return    error: object

With none of them it answers "ok".
"""

import json
import os
import sys
import time
from pathlib import Path

folder = Path(sys.argv[1])
received = open(folder / "received.jsonl", "ab", buffering=0)  # noqa: SIM115
(folder / "pid").write_text(str(os.getpid()))
FILLER = "A narrow boat drifted down the canal while the baker opened her shop. "


def read(name):
    return json.loads((folder / name).read_bytes()) if (folder / name).exists() else {}


def send(text):
    sys.stdout.buffer.write(text.encode("utf-8", "surrogateescape"))
    sys.stdout.buffer.flush()


def answer(request, result=None, error=None):
    if result is not None and "io.modelcontextprotocol/protocolVersion" in request.get("params", {}).get("_meta", {}):
        result = {"resultType": "complete"} | result
    send(
        json.dumps({"jsonrpc": "2.0", "id": request["id"]} | ({"error": error} if error else {"result": result})) + "\n"
    )


def call(request):
    params = request["params"]
    steps = params.get("arguments", {}).get("do") or read("answers.json").get(params["name"], {})
    sys.stderr.write(steps.get("stderr", ""))
    sys.stderr.flush()
    time.sleep(steps.get("sleep", 0))
    if "exit" in steps:
        os._exit(steps["exit"])
    if "raw" in steps:
        send(steps["raw"].replace("$ID", json.dumps(request["id"])))
    elif "hang" not in steps:
        text = (FILLER * (steps["size"] // len(FILLER) + 1))[: steps["size"]] if "size" in steps else "ok"
        answer(request, steps.get("result", {"content": [{"type": "text", "text": text}]}), steps.get("error"))


def serve(request):
    if request["method"] == "initialize":
        hello = {"protocolVersion": "2025-11-25", "capabilities": {"tools": {"listChanged": True}}}
        answer(request, hello | {"serverInfo": {"name": "stub", "version": "1"}} | read("hello.json"))
    elif request["method"] == "tools/list":
        answer(request, {"tools": read("tools.json"), "ttlMs": 0, "cacheScope": "private"})
    elif request["method"] == "tools/call":
        call(request)
    elif request["method"] == "ping":
        answer(request, {})
    else:
        answer(request, error={"code": -32601, "message": "Method not found"})


for line in sys.stdin.buffer:
    received.write(line)
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        continue
    for request in message if isinstance(message, list) else [message]:
        if "id" in request and "method" in request:
            serve(request)
