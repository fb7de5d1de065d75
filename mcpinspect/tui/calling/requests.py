"""What the keys for calling do, step by step."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import TYPE_CHECKING, Any

from msgspec import UNSET
from textual.widgets import Input

from mcpinspect.checks.tool import Tool
from mcpinspect.contracts.contract import by_name
from mcpinspect.errors import Problem
from mcpinspect.session.exchange import Exchange
from mcpinspect.text.redaction import has_placeholder
from mcpinspect.text.units import counted
from mcpinspect.tui.calling.form import Form
from mcpinspect.tui.calling.outcome import OutcomeScreen
from mcpinspect.tui.dialogs import Choose
from mcpinspect.wire.jsontext import Json, as_list, as_object

if TYPE_CHECKING:
    from mcpinspect.client.connection import Connection
    from mcpinspect.client.link import Receipt
    from mcpinspect.tui.app import Inspector


async def call_a_tool(app: "Inspector", near: Exchange | None, on_sent: Callable[[], None]) -> None:
    """The picker shows what an agent would be shown: pinned contracts, and no unreviewed tool."""
    if not (connection := await app.caller.connection(near)):
        return

    async def tools() -> list[Json]:
        if listed := list(by_name(await connection.listing("tools")).values()):
            return listed
        unreviewed = ", or none that is reviewed" if app.workspace.reviews.open() else ""
        raise Problem(f"{connection.setup.name} lists no tools{unreviewed}")

    tool = await _pick(app, "Call a tool", tools(), lambda tool: str(tool["name"]))
    if tool and isinstance(arguments := await app.push_screen_wait(_form(tool)), dict):
        on_sent()
        _send(app, connection, partial(connection.call, tool["name"], arguments))


async def resend(app: "Inspector", old: Exchange, edit: bool) -> None:
    name, arguments = old.shape.tool or "", old.arguments
    if not (connection := await app.caller.connection(old)):
        return
    definition = by_name(await connection.listing("tools")).get(name)
    if edit or has_placeholder(arguments):
        arguments = await app.push_screen_wait(_form(definition or {"name": name}, arguments))
        if not isinstance(arguments, dict):
            return
    question = f"{name} is not marked read-only, so calling it again may change something. Send it?"
    if not Tool(name, definition).read_only and not await app.confirm("Send again?", question):
        return
    asked_from = app.screen

    async def compare() -> None:
        receipt = await app.caller.send(connection, partial(connection.call, name, arguments))
        new = await _recorded(app, connection, receipt.id) if receipt.reply else None
        # After a slow call the user may be typing somewhere else. The answer is in the list then.
        if new and app.screen is asked_from and not isinstance(app.focused, Input):
            await app.push_screen(OutcomeScreen(old, new))

    app.in_background(compare)


async def browse(app: "Inspector", near: Exchange | None, on_sent: Callable[[], None]) -> None:
    from mcp.shared.uri_template import UriTemplate

    if not (connection := await app.caller.connection(near)):
        return
    if not (item := await _pick(app, "Resources and prompts", _resources_and_prompts(connection), _address)):
        return
    uri = _address(item)
    try:
        template = UriTemplate.parse(uri) if "uriTemplate" in item else None
    except ValueError as error:
        raise Problem(f"the server's URI template is not valid: {error}") from None
    parameters = [{"name": name} for name in template.variable_names] if template else as_list(item.get("arguments"))
    form = Form(uri, _about(item), _strings([as_object(parameter) for parameter in parameters]))
    if not isinstance(values := await app.push_screen_wait(form) if parameters else {}, dict):
        return
    texts = {name: str(value) for name, value in values.items()}
    on_sent()
    if template or "uri" in item:
        _send(app, connection, partial(connection.read, template.expand(texts) if template else uri))
    else:
        _send(app, connection, partial(connection.prompt, str(item.get("name")), texts))


async def restart(app: "Inspector", near: Exchange | None) -> None:
    connection = await app.caller.reopen(app.caller.own(near))
    tools = await connection.listing("tools")
    app.tell(f"Restarted. It lists {counted(len(tools), 'accepted tool')}.")


async def _pick(
    app: "Inspector", title: str, listing: Awaitable[list[Json]], name_of: Callable[[Json], str]
) -> Json | None:
    """The picker opens before the server has answered, so that a name typed ahead lands in it."""
    picker = Choose(title)
    choice, items = app.push_screen(picker, wait_for_dismiss=True), asyncio.ensure_future(listing)
    try:
        either: list[asyncio.Future[Any]] = [choice, items]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if not choice.done():
            picker.offer([(name_of(item), _about(item)) for item in items.result()])
        index = await asyncio.shield(choice)
    except Problem:
        picker.answer(None)
        raise
    finally:
        items.cancel()
    return None if index is None else items.result()[index]


def _send(app: "Inspector", connection: "Connection", request: Callable[["Receipt"], Awaitable[object]]) -> None:
    """The keys are free again while the server works."""
    app.in_background(partial(app.caller.send, connection, request))


async def _resources_and_prompts(connection: "Connection") -> list[Json]:
    offers = connection.client.server_capabilities
    offered = {"resources": offers.resources, "resourceTemplates": offers.resources, "prompts": offers.prompts}
    listings = await asyncio.gather(
        *(connection.listing(kind) for kind in offered if offered[kind]), return_exceptions=True
    )
    if items := [item for listing in listings if isinstance(listing, list) for item in listing]:
        return items
    raise Problem(f"{connection.setup.name} offers no resources and no prompts")


def _address(item: Json) -> str:
    return str(item.get("uri") or item.get("uriTemplate") or f"prompt {item.get('name')}")


async def _recorded(app: "Inspector", connection: "Connection", id: Any) -> Exchange | None:
    """The exchange as the recording has it, redacted and checked like the one that it is compared with."""
    session = app.workspace.session
    for _ in range(50 if id is not UNSET else 0):
        app.wake()
        await asyncio.sleep(0.03)
        for row in range(len(session.table) - 1, max(-1, len(session.table) - 5000), -1):
            shape = session.table.shape_of(row)
            is_ours = shape.is_call and shape.origin.reader.path == connection.recording
            if is_ours and (exchange := Exchange(session, row)).id == id:
                if shape.outcome != "pending":
                    return exchange
                break
    return None


def _about(item: Json) -> str:
    return str(item.get("description") or item.get("title") or "")


def _form(tool: Json, arguments: Any = None) -> Form:
    return Form(tool["name"], _about(tool), as_object(tool.get("inputSchema")), arguments)


def _strings(parameters: list[Json]) -> Json:
    return {
        "properties": {str(p.get("name")): {"type": "string", "description": _about(p)} for p in parameters},
        "required": [str(p.get("name")) for p in parameters if p.get("required")],
    }
