"""HTTP towards a server, for the reverse proxy and the HTTP upstream alike."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Mapping, Sequence
from typing import Any

import httpx2

from mcpinspect.wire.framing import MAX_FRAME, TOO_LARGE
from mcpinspect.wire.sse import Event, EventSplitter

SESSION = "mcp-session-id"
ACCEPT = "application/json, text/event-stream"
CONNECT_SECONDS = 10
MAX_REDIRECTS = 5

Headers = Mapping[str, str] | Sequence[tuple[bytes, bytes]]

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


async def send(
    client: httpx2.AsyncClient, method: str, url: httpx2.URL | str, headers: Headers, body: bytes = b""
) -> httpx2.Response:
    """A streaming response. Redirects are followed only within the origin, since the headers hold credentials."""
    for _ in range(MAX_REDIRECTS):
        # Built bare, so that one caller's cookies are never sent for another.
        request = httpx2.Request(method, url, headers=headers, content=body or None)
        request.headers["accept-encoding"] = "identity"
        request.extensions["timeout"] = client.timeout.as_dict()
        response = await client.send(request, stream=True)
        url = request.url.join(response.headers.get("location", ""))
        is_same_origin = (url.scheme, url.netloc) == (request.url.scheme, request.url.netloc)
        if response.status_code not in (307, 308) or not is_same_origin:
            return response
        await response.aclose()
    raise httpx2.TooManyRedirects("too many redirects", request=request)


def is_stream(response: httpx2.Response) -> bool:
    return str(response.headers.get("content-type", "")).lower().startswith("text/event-stream")


async def events(response: httpx2.Response) -> AsyncIterator[Event]:
    splitter = EventSplitter()
    async for chunk in response.aiter_bytes():
        for event in splitter.feed(chunk):
            yield event
    if (rest := splitter.end()).raw:
        yield rest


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
    while (
        inner := error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__ or error.__context__
    ):
        if not isinstance(inner, Exception):
            break
        error = inner
    if isinstance(error, ConnectionRefusedError):
        return "connection refused"
    return str(error) or type(error).__name__
