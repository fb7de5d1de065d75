"""Streamable HTTP as a client, one frame at a time.

The SDK's transport parses and rewrites each message. This one sends and delivers the bytes that it is given.
"""

from collections.abc import Awaitable, Callable
from typing import Any

import httpx2

from mcpinspect.contracts.contract import by_name
from mcpinspect.proxy import http
from mcpinspect.proxy.inquiry import Inquiry
from mcpinspect.wire import eras
from mcpinspect.wire.jsontext import as_object
from mcpinspect.wire.message import Frame, Message
from mcpinspect.wire.target import Url


class Streamable:
    def __init__(self, client: httpx2.AsyncClient, target: Url, deliver: Callable[[Frame], Awaitable[None]]) -> None:
        self._client = client
        self._url = httpx2.URL(target.address)
        self._deliver = deliver
        self._own = httpx2.Headers({"accept": f"application/json, {http.EVENT_STREAM}", "user-agent": "mcpinspect"})
        self._own.update(target.headers)
        self._session: dict[str, str] = {}
        self._header_schemas: dict[str, Any] = {}

    @property
    def has_session(self) -> bool:
        return http.SESSION in self._session

    async def post(self, frame: Frame) -> None:
        """Sends a frame and delivers all that answers it."""
        first = frame.messages[0]
        if first.method == "initialize":
            self._session = {}
        headers = self._modern_headers(first) if eras.is_modern(first) else self._session
        await self._inquiry({"content-type": "application/json", **headers}).post(frame)

    async def listen(self) -> None:
        await self._inquiry(self._session).listen()

    async def end_session(self) -> None:
        if self.has_session:
            async with http.send(self._client, "DELETE", self._url, self._headers(self._session)):
                pass

    def _headers(self, more: dict[str, str]) -> httpx2.Headers:
        headers = self._own.copy()
        headers.update(more)
        return headers

    def _inquiry(self, more: dict[str, str]) -> Inquiry:
        headers = self._headers(more)

        async def receive(frame: Frame, answers: list[tuple[Message, Message]]) -> None:
            for request, reply in answers:
                if request.method == "initialize":
                    found = {http.SESSION: headers.get(http.SESSION)}
                    found[http.VERSION] = reply.result_object().get("protocolVersion")
                    self._session = {name: value for name, value in found.items() if isinstance(value, str)}
                elif request.method == "tools/list" and (self._header_schemas or b"x-mcp-header" in frame.data):
                    tools = by_name(reply.result_object().get("tools"))
                    self._header_schemas |= {name: tool.get("inputSchema") for name, tool in tools.items()}
            await self._deliver(frame)

        return Inquiry(self._client, self._url, headers, receive)

    def _modern_headers(self, request: Message) -> dict[str, str]:
        """A modern request repeats parts of its body in headers, for routers that do not read bodies."""
        from mcp.shared import inbound

        headers = {http.VERSION: str(eras.meta(request)[eras.VERSION]), "mcp-method": request.method or ""}
        name = request.params.get(inbound.NAME_BEARING_METHODS.get(request.method or "", "taskId"))
        if isinstance(name, str):
            headers["mcp-name"] = name
        headers = {header: inbound.encode_header_value(value) for header, value in headers.items()}
        if request.method == "tools/call" and (schema := self._header_schemas.get(str(name))):
            arguments = as_object(request.params.get("arguments"))
            headers |= inbound.mcp_param_headers(inbound.x_mcp_header_map(schema), arguments)
        return headers
