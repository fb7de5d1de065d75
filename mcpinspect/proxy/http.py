"""HTTP towards a server, for the reverse proxy and the HTTP upstream alike."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import aclosing, asynccontextmanager
from typing import Any

import httpx2

from mcpinspect.wire.framing import MAX_FRAME, TOO_LARGE
from mcpinspect.wire.sse import Event, EventSplitter

SESSION = "mcp-session-id"
VERSION = "mcp-protocol-version"
LAST_EVENT = "last-event-id"
EVENT_STREAM = "text/event-stream"
CONNECT_SECONDS = 10
MAX_REDIRECTS = 5
# The JSON-RPC code that the SDKs give a request whose connection failed.
TRANSPORT_ERROR = -32000
# What a request can fail with. ValueError is a message beyond the frame limit.
FAILURES = (httpx2.HTTPError, httpx2.InvalidURL, ValueError)

_running: set[asyncio.Task[None]] = set()


def spawn(work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    """A task that nobody awaits. The event loop alone would not keep it alive."""
    task = asyncio.create_task(work)
    _running.add(task)
    task.add_done_callback(_running.discard)
    return task


def new_client() -> httpx2.AsyncClient:
    """Calls and streams may last for hours, and there may be any number of them."""
    return httpx2.AsyncClient(
        timeout=httpx2.Timeout(None, connect=CONNECT_SECONDS),
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=20, keepalive_expiry=2),
    )


@asynccontextmanager
async def send(
    client: httpx2.AsyncClient, method: str, url: httpx2.URL, headers: httpx2.Headers, body: bytes = b""
) -> AsyncIterator[httpx2.Response]:
    """A streaming response. Redirects are followed only within the origin, since the headers hold credentials."""
    # The SDK's login gives its token to a redirected request only if that names the address it was first meant for.
    extensions = {"timeout": client.timeout.as_dict(), "mcp.server_url": str(url)}
    for _ in range(MAX_REDIRECTS):
        # Built bare, so that one caller's cookies are never sent for another.
        request = httpx2.Request(method, url, headers=headers, content=body or None, extensions=extensions)
        request.headers["accept-encoding"] = "identity"
        async with aclosing(await client.send(request, stream=True)) as response:
            moved = response.next_request.url if response.next_request and response.status_code in (307, 308) else None
            if not moved or (moved.scheme, moved.netloc) != (url.scheme, url.netloc):
                yield response
                return
        url = moved
    raise httpx2.TooManyRedirects("too many redirects", request=request)


def status_of(response: httpx2.Response) -> str:
    """A redirect's query is left out, since it may hold a token."""
    status = f"HTTP {response.status_code} {httpx2.codes.get_reason_phrase(response.status_code)}".strip()
    moved = response.next_request
    return f"{status} to {moved.url.copy_with(userinfo=b'', query=None, fragment=None)}" if moved else status


def is_stream(response: httpx2.Response) -> bool:
    return str(response.headers.get("content-type", "")).lower().startswith(EVENT_STREAM)


async def events(response: httpx2.Response) -> AsyncIterator[Event]:
    splitter = EventSplitter()
    async for chunk in response.aiter_bytes():
        for event in splitter.feed(chunk):
            yield event
    if (rest := splitter.end()).raw:
        yield rest


def opened(event: Event) -> tuple[Event, bytes]:
    """The event without its data, whose fields are cheap to read however large that is, and the message in it.

    Events of other types carry keep-alives and the like, which are no part of the conversation.
    """
    fields, data = Event(event.with_data(b"")), event.field(b"data") or b""
    return fields, data if fields.field(b"event") in (None, b"", b"message") or b'"jsonrpc"' in data else b""


def as_line(data: bytes) -> bytes:
    """A body as a stdio frame. In JSON a line break can only be white space."""
    return data.strip().replace(b"\n", b" ").replace(b"\r", b" ") + b"\n"


async def read_limited(chunks: AsyncIterator[bytes]) -> bytes:
    """Raises ValueError beyond the frame limit."""
    parts, size = [], 0
    async for chunk in chunks:
        parts.append(chunk)
        if (size := size + len(chunk)) > MAX_FRAME:
            raise ValueError(f"a message {TOO_LARGE}")
    return b"".join(parts)


def describe(error: BaseException) -> str:
    """The innermost cause, which names what happened: "Connection refused", not "All connection attempts failed"."""
    if isinstance(error, httpx2.ConnectTimeout):
        return f"no connection within {CONNECT_SECONDS} s"
    inner = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__ or error.__context__
    if isinstance(inner, Exception):
        return describe(inner)
    return "connection refused" if isinstance(error, ConnectionRefusedError) else str(error) or type(error).__name__
