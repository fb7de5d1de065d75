"""One HTTP request on its way through the reverse proxy."""

import asyncio

import httpx2
from starlette.requests import Request

from mcpinspect.proxy import http
from mcpinspect.proxy.inquiry import requests_in
from mcpinspect.proxy.listener import JSON, RawHeaders, Response
from mcpinspect.text.redaction import is_secret_name
from mcpinspect.wire import eras
from mcpinspect.wire.message import Frame, Id, matching_id, parse

# Each hop sets its own, and bodies are decoded and may be edited.
_NOT_RELAYED = {
    *(b"connection", b"keep-alive", b"proxy-authenticate", b"proxy-authorization", b"te", b"trailer", b"upgrade"),
    *(b"transfer-encoding", b"host", b"expect", b"content-length", b"content-encoding"),
}
_OF_ONE_MESSAGE = ("mcp-method", "mcp-name", "mcp-param-", http.LAST_EVENT, "idempotency-key", "content-digest")


def end_to_end(headers: RawHeaders) -> RawHeaders:
    return [(name, value) for name, value in headers if name.lower() not in _NOT_RELAYED]


class Passage:
    """`own` are the headers that the user gave us, which replace the client's."""

    def __init__(self, request: Request, body: bytes, response: Response, url: httpx2.URL, own: dict[str, str]) -> None:
        self.method = request.method
        self.response = response
        self.frame = parse(body, self)
        self.unanswered: set[Id] = set(requests_in(self.frame))
        self.is_modern = any(map(eras.is_modern, self.frame.messages))
        self.is_handshake = any(message.method == "initialize" for message in self.frame.messages)
        self.headers = httpx2.Headers(end_to_end(request.headers.raw))
        self.headers.update(own)
        self.credentials = {name: value for name, value in self.headers.items() if is_secret_name(name)}
        query = request.scope["query_string"]
        self.url = url.copy_with(query=b"&".join(filter(None, [url.query, query]))) if query else url
        # Relays the server's response, once the gate has let the request go.
        self.forwarding: asyncio.Task[None] | None = None
        # Where the client could resume the response.
        self.last_event = ""

    @property
    def is_waiting(self) -> bool:
        """Whether it is still at the gate."""
        return bool(self.unanswered) and not self.forwarding

    def headers_for(self, method: str) -> httpx2.Headers:
        """For a message of the gate's own, sent on this caller's behalf."""
        kept = [header for header in self.headers.raw if not header[0].decode().lower().startswith(_OF_ONE_MESSAGE)]
        return httpx2.Headers(kept + [(b"mcp-method", method.encode())] * self.is_modern)

    def note_answers(self, frame: Frame) -> None:
        self.unanswered -= {
            matching_id(message.id, self.unanswered) for message in frame.messages if not message.method
        }

    def deliver(self, frame: Frame) -> None:
        """For a frame that is not part of the server's response to this request."""
        had_questions = bool(self.unanswered)
        self.note_answers(frame)
        is_last = had_questions and not self.unanswered
        if is_last and not self.response.is_started:
            self.response.whole(200, JSON, frame.data)
            return
        self.response.event(frame.data)
        if is_last:
            self.response.end()
