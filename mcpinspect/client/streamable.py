"""Streamable HTTP as a client, one frame at a time.

The SDK's transport parses and rewrites each message. This one sends and delivers the bytes that it is given.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress
from typing import Any

import httpx2
from msgspec import UNSET

from mcpinspect.client.target import Url
from mcpinspect.contracts.contract import by_name
from mcpinspect.proxy import http
from mcpinspect.wire import eras
from mcpinspect.wire.jsontext import Json, as_object
from mcpinspect.wire.message import Frame, Id, Message, error_reply, frame_of, matching_id, parse

MAX_RESUMES = 5
TRANSPORT_ERROR = -32000


class Refused(Exception):
    """The server answered with an HTTP error status."""

    def __init__(self, response: httpx2.Response, body: bytes) -> None:
        super().__init__(f"HTTP {response.status_code} {response.reason_phrase}".strip())
        self.status = response.status_code
        self.error: Json = next((as_object(message.error) for message in parse(body).messages), {})


class Streamable:
    def __init__(self, client: httpx2.AsyncClient, target: Url, deliver: Callable[[Frame], Awaitable[None]]) -> None:
        self.session: dict[str, str] = {}
        self._client = client
        self._target = target
        self._deliver = deliver
        self._header_schemas: dict[str, Any] = {}

    async def post(self, frame: Frame) -> None:
        """Sends a frame and delivers all that answers it. Raises if a request in it is left unanswered."""
        waiting: dict[Id, Message] = {
            message.id: message for message in frame.messages if message.method and message.id is not UNSET
        }
        headers = {"content-type": "application/json", **self._modern_headers(frame.messages[0])}
        is_handshake = frame.messages[0].method == "initialize"
        if is_handshake:
            self.session = {}
        resume = await self._exchange("POST", headers, waiting, frame.data.strip())
        failures = 0
        while waiting and resume.last_id and failures < MAX_RESUMES:
            await asyncio.sleep(resume.seconds)
            earlier, resume = resume, await self._exchange("GET", resume.headers(), waiting, resume=resume)
            failures = failures + 1 if resume.last_id == earlier.last_id else 0
        if waiting:
            raise ConnectionError("the server closed the response without answering")

    async def listen(self) -> None:
        """The handshake era's stream for messages that belong to no request. A server need not offer one."""
        resume, failures = _Resume(), 0
        while failures < MAX_RESUMES:
            try:
                resume, failures = await self._exchange("GET", resume.headers(), None, resume=resume), 0
            except Refused:
                return
            except (httpx2.HTTPError, ValueError):
                failures += 1
            await asyncio.sleep(resume.seconds)

    async def end_session(self) -> None:
        if http.SESSION in self.session:
            with suppress(httpx2.HTTPError, Refused):
                await self._exchange("DELETE", {}, None)

    async def _exchange(
        self,
        method: str,
        headers: dict[str, str],
        waiting: dict[Id, Message] | None,
        body: bytes = b"",
        resume: "_Resume | None" = None,
    ) -> "_Resume":
        resume = _Resume(resume.last_id, resume.seconds) if resume else _Resume()
        own = {name.lower(): value for name, value in self._target.headers.items()}
        headers = {"accept": http.ACCEPT, "user-agent": "mcpinspect", **own, **self.session, **headers}
        async with aclosing(await http.send(self._client, method, self._target.address, headers, body)) as response:
            if not response.is_success:
                raise Refused(response, await http.read_limited(response.aiter_bytes()))
            if http.SESSION in response.headers:
                self.session[http.SESSION] = response.headers[http.SESSION]
            if not http.is_stream(response):
                data = await http.read_limited(response.aiter_bytes())
                if waiting:
                    await self._receive(data, waiting)
                return resume
            try:
                async for event in http.events(response):
                    resume.see(event.field(b"id"), event.field(b"retry"))
                    await self._receive(event.field(b"data") or b"", waiting or {})
                    if waiting == {}:
                        break
            except httpx2.TransportError:
                if not resume.last_id:
                    raise
        return resume

    async def _receive(self, data: bytes, waiting: dict[Id, Message]) -> None:
        if not data.strip():
            return
        frame = parse(data.strip().replace(b"\n", b" ") + b"\n")
        for message in frame.messages:
            request = None if message.method else waiting.pop(matching_id(message.id, waiting), None)
            if request and request.method == "initialize":
                version = message.result_object().get("protocolVersion")
                self.session |= {"mcp-protocol-version": version} if isinstance(version, str) else {}
            elif request and request.method == "tools/list" and (self._header_schemas or b"x-mcp-header" in data):
                tools = by_name(message.result_object().get("tools"))
                self._header_schemas |= {name: tool.get("inputSchema") for name, tool in tools.items()}
        await self._deliver(frame)

    def _modern_headers(self, request: Message) -> dict[str, str]:
        if not eras.is_modern(request):
            return {}
        from mcp.shared import inbound

        headers = {"mcp-protocol-version": str(eras.meta(request)[eras.VERSION]), "mcp-method": request.method or ""}
        name = request.params.get(inbound.NAME_BEARING_METHODS.get(request.method or "", "taskId"))
        if isinstance(name, str):
            headers["mcp-name"] = name
        headers = {header: inbound.encode_header_value(value) for header, value in headers.items()}
        if request.method == "tools/call" and (schema := self._header_schemas.get(str(name))):
            arguments = as_object(request.params.get("arguments"))
            headers |= inbound.mcp_param_headers(inbound.x_mcp_header_map(schema), arguments)
        return headers


class _Resume:
    """Where a stream stopped, and how long its server wants us to wait."""

    def __init__(self, last_id: str = "", seconds: float = 1) -> None:
        self.last_id = last_id
        self.seconds = seconds

    def see(self, id: bytes | None, retry: bytes | None) -> None:
        self.last_id = self.last_id if id is None else id.decode("latin-1")
        self.seconds = min(int(retry[:9]) / 1000, 60) if retry and retry.isdigit() else self.seconds

    def headers(self) -> dict[str, str]:
        return {"accept": "text/event-stream"} | ({"last-event-id": self.last_id} if self.last_id else {})


def failure_replies(frame: Frame, error: Exception, text: str) -> list[Frame]:
    """An error for each request in the frame: the server's own if it sent one, else `text`."""
    own = error.error if isinstance(error, Refused) and isinstance(error.error.get("code"), int) else None
    return [
        frame_of(error_reply(message.id, TRANSPORT_ERROR, text) | ({"error": own} if own else {}))
        for message in frame.messages
        if message.method and message.id is not UNSET
    ]
