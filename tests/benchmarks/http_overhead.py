"""What the HTTP proxies add to a call.

The server answers from memory with streamed replies, and the clients do not parse them, so the figures are the proxy's.
"""

import asyncio
import json
import os
import socket
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from tests.support.rig import MCPINSPECT, text, tool
from tests.support.web import HELLO, Listening, listening

SIZES = {"200 B": (200, 500), "64 kB": (64_000, 300), "5 MB": (5_000_000, 15)}
CLIENTS, CALLS_EACH = 50, 40
HEAD = b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\nmcp-session-id: %b\r\ncontent-length: %d\r\n\r\n"


@cache
def result(method, size):
    words = ("A narrow boat drifted down the canal. " * (size // 30 + 1))[:size]
    tools = [tool(f"tool{number}", size="integer") for number in range(10)]
    return json.dumps({"initialize": HELLO, "tools/list": {"tools": tools}}.get(method) or text(words)).encode()


async def serve():
    async def converse(reader, writer):
        try:
            while head := await reader.readuntil(b"\r\n\r\n"):
                length = int(head.lower().partition(b"content-length:")[2].partition(b"\r")[0] or 0)
                message = json.loads(await reader.readexactly(length) or "{}")
                size = message.get("params", {}).get("arguments", {}).get("size", 0)
                answer = json.dumps(message.get("id")).encode(), result(message.get("method"), size)
                body = b'data: {"jsonrpc":"2.0","id":%b,"result":%b}\n\n' % answer
                writer.write(HEAD % (os.urandom(8).hex().encode(), len(body)) + body)
        except (asyncio.IncompleteReadError, ConnectionError):
            writer.close()

    server = await asyncio.start_server(converse, "127.0.0.1", 0)
    print(f"listening on http://127.0.0.1:{server.sockets[0].getsockname()[1]}/mcp", flush=True)
    await server.serve_forever()


def request(method, params, id=1):
    return json.dumps({"jsonrpc": "2.0", "id": id, "method": method, "params": params}).encode()


def call(size, id=1):
    return request("tools/call", {"name": "tool0", "arguments": {"size": size}}, id)


def over_http(url):
    connection, headers = HTTPConnection(urlsplit(url).netloc), {"content-type": "application/json"}
    connection.connect()
    connection.sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def send(body):
        connection.request("POST", "/mcp", body, headers)
        response = connection.getresponse()
        headers.setdefault("mcp-session-id", response.headers["mcp-session-id"])
        return response.read()

    send(request("initialize", HELLO))
    return send


def over_stdio(process):
    def send(*bodies):
        process.stdin.write(b"".join(body + b"\n" for body in bodies))
        process.stdin.flush()
        return [process.stdout.readline() for _ in bodies][-1]

    send(request("initialize", HELLO))
    return send


def median_ms(send, size, repeats):
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        assert len(send(call(size))) > size
        times.append(time.perf_counter() - began)
    return statistics.median(times) * 1000


def row(label, send, crowd):
    medians = [f"{median_ms(send, *shape):.2f} ms" for shape in SIZES.values()]
    began = time.perf_counter()
    crowd()
    rate = CLIENTS * CALLS_EACH / (time.perf_counter() - began)
    return f"{label}: {', '.join(SIZES)}; {CLIENTS} at once", f"{', '.join(medians)}; {rate:,.0f}/s"


def http_row(label, url):
    senders = [over_http(url) for _ in range(CLIENTS)]
    with ThreadPoolExecutor(CLIENTS) as pool:
        return row(label, senders[0], lambda: list(pool.map(lambda send: median_ms(send, 200, CALLS_EACH), senders)))


def stdio_row(label, *words):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([*MCPINSPECT, "proxy", *words], **pipes) as process:
        send = over_stdio(process)
        return row(label, send, lambda: [send(*(call(200, id) for id in range(CLIENTS))) for _ in range(CALLS_EACH)])


def round_trips(folder):
    with Listening([sys.executable, "-m", __name__], cwd=Path(__file__).parents[2]) as server:
        yield http_row("HTTP direct", server.url)
        with listening("proxy", server.url) as proxy:
            yield http_row("`proxy --listen PORT URL`", proxy.url)
        yield stdio_row("`proxy URL`", server.url)


if __name__ == "__main__":
    asyncio.run(serve())
