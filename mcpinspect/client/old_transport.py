"""The HTTP+SSE transport of 2024-11-05, through the SDK: one stream brings every reply, and names where to post."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

import httpx2
from mcp.client.sse import sse_client
from mcp.shared.message import SessionMessage
from mcp_types import jsonrpc_message_adapter

from mcpinspect.proxy import http
from mcpinspect.proxy.inquiry import Refused, requests_in
from mcpinspect.wire.framing import MAX_FRAME
from mcpinspect.wire.message import Frame, Id, matching_id, parse
from mcpinspect.wire.target import Url

_A_YEAR = 365 * 86400


class OldTransport:
    """`on_end` hears why the stream can no longer be used."""

    def __init__(self, deliver: Callable[[Frame], Awaitable[None]], on_end: Callable[[str], None]) -> None:
        self._deliver = deliver
        self._on_end = on_end
        self._outgoing: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        self._answers: dict[Id, asyncio.Event] = {}

    async def open(self, target: Url, auth: httpx2.Auth | None) -> None:
        """Raises Refused, or whatever else kept the stream from opening."""
        http.spawn(self._receive(target, auth))
        try:
            await self._outgoing
        except httpx2.HTTPStatusError as error:
            raise Refused(error.response) from None

    async def post(self, frame: Frame) -> None:
        """Returns once the frame's requests are answered."""
        answered = {id: asyncio.Event() for id in requests_in(frame)}
        self._answers |= answered
        try:
            message = jsonrpc_message_adapter.validate_json(frame.data, by_name=False)
            await self._outgoing.result().send(SessionMessage(message))
            for event in answered.values():
                await event.wait()
        finally:
            for id in answered:
                self._answers.pop(id, None)

    async def _receive(self, target: Url, auth: httpx2.Auth | None) -> None:
        reason = "the server closed its stream"
        try:
            async with sse_client(
                target.address,
                target.headers,
                timeout=http.CONNECT_SECONDS,
                sse_read_timeout=_A_YEAR,
                httpx_client_factory=partial(httpx2.AsyncClient, event_hooks={"response": [self._see_status]}),
                auth=auth,
                max_sse_event_size=MAX_FRAME,
            ) as (incoming, outgoing):
                self._outgoing.set_result(outgoing)
                async for item in incoming:
                    if not isinstance(item, Exception):
                        await self._take(item)
        except Exception as error:  # The SDK's task groups raise all kinds.
            if not self._outgoing.done():
                self._outgoing.set_exception(error)
                return
            reason = http.describe(error)
        self._on_end(reason)

    async def _take(self, item: SessionMessage) -> None:
        frame = parse(item.message.model_dump_json(by_alias=True, exclude_unset=True).encode() + b"\n")
        await self._deliver(frame)
        for reply in (message for message in frame.messages if not message.method):
            if answered := self._answers.get(matching_id(reply.id, self._answers)):
                answered.set()

    async def _see_status(self, response: httpx2.Response) -> None:
        """After one refused message the SDK silently sends no more. A 401 or 403 is the login's to deal with."""
        if response.request.method == "POST" and response.is_error and response.status_code not in (401, 403):
            self._on_end(http.status_of(response))
