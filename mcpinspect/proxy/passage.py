"""One HTTP request on its way through the reverse proxy."""

import asyncio

import httpx2
from msgspec import UNSET
from starlette.requests import Request

from mcpinspect.client.target import Url
from mcpinspect.proxy.listener import JSON, RawHeaders, Response
from mcpinspect.wire.message import Frame, Id, matching_id

# Each hop sets its own, and bodies are decoded and may be edited.
_NOT_RELAYED = {
    *(b"connection", b"keep-alive", b"proxy-authenticate", b"proxy-authorization", b"te", b"trailer", b"upgrade"),
    *(b"transfer-encoding", b"host", b"expect", b"content-length", b"content-encoding"),
}


def end_to_end(headers: RawHeaders) -> RawHeaders:
    return [(name, value) for name, value in headers if name.lower() not in _NOT_RELAYED]


class Passage:
    """`forwarding` is the task that relays the server's response, once the gate has let the request go."""

    def __init__(self, request: Request, response: Response, target: Url) -> None:
        self.method = request.method
        self.response = response
        self.unanswered: set[Id] = set()
        self.is_modern = False
        self.forwarding: asyncio.Task[None] | None = None
        own = {name.lower().encode(): value.encode() for name, value in target.headers.items()}
        self.headers = [header for header in end_to_end(request.headers.raw) if header[0] not in own] + [*own.items()]
        self.url = httpx2.URL(target.address)
        if query := request.scope["query_string"]:
            self.url = self.url.copy_with(query=b"&".join(filter(None, [self.url.query, query])))

    def headers_for(self, method: str) -> RawHeaders:
        """For a message of the gate's own, sent on this caller's behalf."""
        of_the_call = (b"mcp-method", b"mcp-name", b"mcp-param-", b"last-event-id")
        kept = [header for header in self.headers if not header[0].startswith(of_the_call)]
        return kept + [(b"mcp-method", method.encode())] * self.is_modern

    def expect(self, frame: Frame) -> None:
        self.unanswered = {message.id for message in frame.messages if message.method and message.id is not UNSET}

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
