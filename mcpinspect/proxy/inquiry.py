"""A message that we send over Streamable HTTP ourselves, and everything that comes back for it."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

import httpx2
from msgspec import UNSET

from mcpinspect.proxy import http
from mcpinspect.wire.jsontext import Json, as_object
from mcpinspect.wire.message import Frame, Id, Message, matching_id, parse
from mcpinspect.wire.sse import Event

MAX_RESUMES = 5
# A connection is used again only if its response is read to the end, but some servers never end theirs.
LINGER_SECONDS = 0.2

# Takes a frame, and the requests that it answers, each with its reply.
Receive = Callable[[Frame, list[tuple[Message, Message]]], Awaitable[None]]


class Refused(httpx2.HTTPError):
    """The server answered with a status other than success. `error` is the JSON-RPC error in its body, if any."""

    def __init__(self, response: httpx2.Response, body: bytes = b"") -> None:
        super().__init__(http.status_of(response))
        self.status = response.status_code
        self.headers = response.headers
        self.body = body
        self.error: Json = next((as_object(message.error) for message in parse(body).messages), {})

    @property
    def suggests_old_transport(self) -> bool:
        """How a server on HTTP+SSE answers a handshake that is posted to it."""
        return self.status in (400, 404, 405) and "code" not in self.error


def requests_in(frame: Frame) -> dict[Id, Message]:
    return {message.id: message for message in frame.messages if message.method and message.id is not UNSET}


class Inquiry:
    """`headers` gains the session's id when the server gives one."""

    def __init__(self, client: httpx2.AsyncClient, url: httpx2.URL, headers: httpx2.Headers, receive: Receive) -> None:
        self.headers = headers
        self._client = client
        self._url = url
        self._receive = receive
        self._waiting: dict[Id, Message] = {}
        self._last_event = ""
        self._pause = 1.0

    async def post(self, frame: Frame) -> None:
        """Resumes a stream that closes early. Raises one of http.FAILURES if a request is left unanswered."""
        self._waiting = requests_in(frame)
        await self._read("POST", self.headers, frame.data.strip(), until_answered=True)
        fruitless = 0
        while self._waiting and self._last_event and fruitless < MAX_RESUMES:
            await asyncio.sleep(self._pause)
            before = self._last_event
            await self._read("GET", self._stream_headers(), until_answered=True)
            fruitless = fruitless + 1 if self._last_event == before else 0
        if self._waiting:
            raise httpx2.RemoteProtocolError("the server's response held no answer")

    async def listen(self) -> None:
        """The handshake era's stream for messages that belong to no request. A server need not offer one."""
        failures = 0
        while failures < MAX_RESUMES:
            try:
                failures = 0 if await self._read("GET", self._stream_headers()) else failures + 1
            except Refused:
                return
            except http.FAILURES:
                failures += 1
            await asyncio.sleep(self._pause)

    def _stream_headers(self) -> httpx2.Headers:
        headers = self.headers.copy()
        headers.pop("content-type", None)
        headers.update({"accept": http.EVENT_STREAM})
        headers.update({http.LAST_EVENT: self._last_event} if self._last_event else {})
        return headers

    async def _read(
        self, method: str, headers: httpx2.Headers, body: bytes = b"", until_answered: bool = False
    ) -> bool:
        """Returns whether the response was a stream."""
        async with http.send(self._client, method, self._url, headers, body) as response:
            if not response.is_success:
                raise Refused(response, await http.read_limited(response.aiter_bytes()))
            if http.SESSION in response.headers:
                self.headers[http.SESSION] = response.headers[http.SESSION]
            if http.is_stream(response):
                await self._read_events(response, until_answered)
                return True
            data = await http.read_limited(response.aiter_bytes())
            # Others are a web page, or the word "Accepted".
            if self._waiting and "html" not in response.headers.get("content-type", ""):
                await self._take(data)
            return False

    async def _read_events(self, response: httpx2.Response, until_answered: bool) -> None:
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(LINGER_SECONDS if until_answered and not self._waiting else None) as linger:
                    async for event in http.events(response):
                        fields, data = http.opened(event)
                        self._note_place(fields)
                        await self._take(data)
                        if until_answered and not self._waiting and linger.when() is None:
                            linger.reschedule(asyncio.get_running_loop().time() + LINGER_SECONDS)
        except httpx2.TransportError:
            if self._waiting and not self._last_event:
                raise

    def _note_place(self, event: Event) -> None:
        if (id := event.field(b"id")) is not None:
            self._last_event = id.decode("utf-8", "replace")
        if (retry := event.field(b"retry")) and retry.isdigit():
            self._pause = min(max(int(retry[:9]) / 1000, 0.01), 60)

    async def _take(self, data: bytes) -> None:
        if not data or data.isspace():
            return
        frame = parse(http.as_line(data))
        replies = (message for message in frame.messages if not message.method)
        pairs = [(self._waiting.pop(matching_id(reply.id, self._waiting), None), reply) for reply in replies]
        await self._receive(frame, [(request, reply) for request, reply in pairs if request])
