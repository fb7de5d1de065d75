"""A session with a server, as the SDK's client. Every call goes through the gate and into a recording."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import mcp_types
from mcp import Client
from mcp.shared.exceptions import MCPError

from mcpinspect import __version__
from mcpinspect.client.link import Link, Receipt, receipt
from mcpinspect.client.upstream import open_upstream
from mcpinspect.errors import Problem
from mcpinspect.proxy.desk import Setup
from mcpinspect.proxy.http import describe
from mcpinspect.proxy.relay import Upstream
from mcpinspect.proxy.survey import MAX_PAGES
from mcpinspect.text.safe import one_line
from mcpinspect.wire.jsontext import Json, as_list, as_object
from mcpinspect.wire.message import Message
from mcpinspect.wire.target import Command, Url

MODES = {"auto": "auto", "legacy": "legacy", "modern": "2026-07-28"}
# The SDK waits 10 s for `server/discover`, which some stdio servers never answer. Giving up early costs a server that
# is only slow to start nothing: it refuses the `initialize` that follows, and the SDK asks again.
PROBE_SECONDS = 1.5

# Takes an elicitation's parameters and returns its result.
Ask = Callable[[Json], Awaitable[Json]]


class Manner(NamedTuple):
    """How to behave as a client. Questions are declined unless `ask` is given."""

    era: str = "auto"
    timeout: float = 30
    capabilities: Collection[str] = ()
    ask: Ask | None = None
    say: Callable[[str], None] = lambda _: None


class Connection:
    def __init__(self, setup: Setup, manner: Manner, link: Link) -> None:
        self.setup = setup
        self.link = link
        self.client = Client(link.streams(), **_client_options(manner))
        self._manner = manner

    @property
    def recording(self) -> Path:
        return self.link.relay.desk.recorder.path

    @property
    def is_open(self) -> bool:
        return not self.link.status.done()

    async def call(
        self, tool: str, arguments: Any, paper: Receipt | None = None, timeout: float | None = None
    ) -> Message:
        """The reply as it was sent. Progress restarts `timeout`. Raises TimeoutError, or Problem if the server ends."""
        async with asyncio.timeout(None) as deadline:

            async def extend(*_: object, **__: object) -> None:
                if timeout and not deadline.expired():
                    deadline.reschedule(asyncio.get_running_loop().time() + timeout)

            async def extend_while_at_gate() -> None:
                await asyncio.sleep(0.5)
                while self.link.relay.gate.has_waiting_calls:
                    await extend()
                    await asyncio.sleep(0.5)

            await extend()
            waiter = asyncio.create_task(extend_while_at_gate())
            try:
                return await self._raw(self.client.call_tool(tool, arguments, progress_callback=extend), paper)
            finally:
                waiter.cancel()

    async def read(self, uri: str, paper: Receipt | None = None) -> Message:
        return await self._raw(self.client.read_resource(uri), paper)

    async def prompt(self, name: str, arguments: dict[str, str], paper: Receipt | None = None) -> Message:
        return await self._raw(self.client.get_prompt(name, arguments), paper)

    async def listing(self, what: str) -> list[Json]:
        """All pages of `tools`, `resources`, `resourceTemplates` or `prompts`, as the gate lets a client read them."""
        request = {
            "tools": self.client.list_tools,
            "resources": self.client.list_resources,
            "resourceTemplates": self.client.list_resource_templates,
            "prompts": self.client.list_prompts,
        }[what]
        items: list[Json] = []
        cursor = None
        for _ in range(MAX_PAGES):
            try:
                reply = await asyncio.wait_for(self._raw(request(cursor=cursor)), self._manner.timeout)
            except TimeoutError:
                raise self.problem(f"did not list its {what} within {self._manner.timeout:g} s") from None
            if not isinstance((result := reply.result_object()).get(what), list):
                reason = as_object(reply.error).get("message", "its answer holds no list")
                raise self.problem(f"did not list its {what}: {one_line(str(reason))}")
            items += [item for item in as_list(result[what]) if isinstance(item, dict)]
            if not isinstance(cursor := result.get("nextCursor"), str):
                return items
        raise self.problem(f"lists its {what} on more than {MAX_PAGES:,} pages")

    def problem(self, what_happened: str) -> Problem:
        redact = self.link.relay.desk.redactor.text
        log = "".join(f"\n  {one_line(redact(line), 300)}" for line in list(self.link.last_log_lines))
        return Problem(f"{self.setup.name} {redact(what_happened)}" + (f". Its last stderr lines:{log}" if log else ""))

    async def _raw(self, request: Awaitable[object], paper: Receipt | None = None) -> Message:
        paper = paper or Receipt()
        token = receipt.set(paper)
        try:
            await request
        except (MCPError, ValueError, RuntimeError) as error:
            if not paper.reply:
                ended = not self.is_open and f"exited with status {self.link.status.result()} before it answered"
                raise self.problem(ended or f"failed: {describe(error)}") from None
        finally:
            receipt.reset(token)
        assert paper.reply
        return paper.reply


@asynccontextmanager
async def connect(setup: Setup, manner: Manner, upstream: Upstream | None = None) -> AsyncIterator[Connection]:
    """`upstream` is the target, if it was started already so that it could load while the SDK did."""
    for name in ("mcp", "client"):
        logging.getLogger(name).addHandler(logging.NullHandler())
    link = Link(setup, upstream or open_upstream(setup.target, setup.home), manner.say)
    if manner.era == "auto" and isinstance(setup.target, Command):
        link.probe_seconds = min(PROBE_SECONDS, manner.timeout / 2)
    connection = Connection(setup, manner, link)
    ready: asyncio.Future[None] = asyncio.get_running_loop().create_future()
    leave = asyncio.Event()

    async def hold_session() -> None:
        # The SDK's task groups must be entered and left by one task, and must not wrap the caller's exceptions.
        async with connection.client:
            if manner.era == "modern":
                await _discover(connection.client)
            ready.set_result(None)
            await leave.wait()

    session = asyncio.create_task(hold_session())
    try:
        waited = 0.0
        while not (ready.done() or session.done() or waited > manner.timeout):
            await asyncio.wait([ready, session], timeout=0.25, return_when=asyncio.FIRST_COMPLETED)
            waited = 0 if getattr(link.upstream, "is_logging_in", False) else waited + 0.25
        if ready.done():
            yield connection
            return
        failure = session.exception() if session.done() else None
        await asyncio.wait([asyncio.wrap_future(link.status)], timeout=0.3 if failure else 0)
        has_exited = not connection.is_open
    finally:
        leave.set()
        if not ready.done():
            session.cancel()
        await asyncio.wait([session], timeout=1)
        with suppress(asyncio.CancelledError, asyncio.InvalidStateError):
            session.exception()
        status = await link.close()
    if has_exited and manner.era == "auto" and "server/discover" in " ".join(link.last_log_lines):
        # Early releases of the Python SDK crash on a method that they do not know.
        async with connect(setup, manner._replace(era="legacy")) as connection:
            yield connection
    elif has_exited and isinstance(setup.target, Url):
        raise Problem(f"cannot connect to {setup.name}")
    elif failure is None:
        raise connection.problem(f"is running, but did not answer the handshake within {manner.timeout:g} s")
    else:
        raise connection.problem(
            f"exited with status {status} at start-up" if has_exited else f"refused the handshake: {describe(failure)}"
        )


async def _discover(client: Client) -> None:
    """Told the version, the SDK opens with no request, and we would miss a dead server and its instructions."""
    try:
        await client.session.send_discover(MODES["modern"])
    except MCPError as error:
        if error.code != mcp_types.METHOD_NOT_FOUND:
            raise


def _client_options(manner: Manner) -> dict[str, Any]:
    async def elicit(_: object, params: mcp_types.ElicitRequestParams) -> mcp_types.ElicitResult:
        answer = (
            await manner.ask(params.model_dump(by_alias=True, mode="json")) if manner.ask else {"action": "decline"}
        )
        return mcp_types.ElicitResult.model_validate(answer)

    async def list_roots(_: object) -> mcp_types.ListRootsResult:
        return mcp_types.ListRootsResult(roots=[])

    async def sample(*_: object) -> mcp_types.ErrorData:
        return mcp_types.ErrorData(code=mcp_types.INVALID_REQUEST, message="mcpinspect has no model to sample")

    return {
        "mode": MODES[manner.era],
        "client_info": mcp_types.Implementation(name="mcpinspect", version=__version__),
        "cache": None,
        "validate_tool_results": False,
        "elicitation_callback": elicit if manner.ask or "elicitation" in manner.capabilities else None,
        "list_roots_callback": list_roots if "roots" in manner.capabilities else None,
        "sampling_callback": sample if "sampling" in manner.capabilities else None,
    }
