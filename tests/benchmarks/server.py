"""A stdio server that does next to nothing, so that the proxy's cost shows: `server.py TOOLS_FILE`."""

import json
import sys
from functools import cache

with open(sys.argv[1], "rb") as file:
    TOOLS = b'{"tools":%b}' % file.read()
HELLO = b'{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"bench","version":"1"}}'
PROSE = "Rain was forecast for Tuesday, so the market moved indoors and the stalls kept shorter hours. "


@cache
def result(size):
    return json.dumps({"content": [{"type": "text", "text": (PROSE * (size // len(PROSE) + 1))[:size]}]}).encode()


for line in sys.stdin.buffer:
    request = json.loads(line)
    if "id" in request:
        if request["method"] == "tools/call":
            member = b'"result":' + result(request["params"]["arguments"].get("size", 100))
        elif request["method"] in ("initialize", "tools/list"):
            member = b'"result":' + (HELLO if request["method"] == "initialize" else TOOLS)
        else:
            member = b'"error":{"code":-32601,"message":"Method not found"}'
        sys.stdout.buffer.write(b'{"jsonrpc":"2.0","id":%b,%b}\n' % (json.dumps(request["id"]).encode(), member))
        sys.stdout.buffer.flush()
