"""What the keys for calling do, step by step."""

import asyncio
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from msgspec import UNSET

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
    from mcpinspect.tui.app import Inspector


async def call_a_tool(app: "Inspector", near: Exchange | None, on_sent: Callable[[], None]) -> None:
    """The picker shows what an agent would be shown: pinned contracts, and no unreviewed tool."""
    if not (connection := await app.caller.connection(near)):
        return
    tools = list(by_name(await connection.listing("tools")).values())
    if not tools:
        raise Problem(
            f"{connection.setup.name} lists no tools"
            + ", or none that is reviewed" * bool(app.workspace.reviews.open())
        )
    chosen = await app.push_screen_wait(Choose("Call a tool", [(tool["name"], _about(tool)) for tool in tools]))
    if chosen is not None and isinstance(arguments := await app.push_screen_wait(_form(tools[chosen])), dict):
        on_sent()
        await app.caller.send(connection, lambda receipt: connection.call(tools[chosen]["name"], arguments, receipt))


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
    receipt = await app.caller.send(connection, lambda receipt: connection.call(name, arguments, receipt))
    if receipt.reply and (new := await _recorded(app, connection, receipt.id)):
        await app.push_screen(OutcomeScreen(old, new))


async def browse(app: "Inspector", near: Exchange | None, on_sent: Callable[[], None]) -> None:
    from mcp.shared.uri_template import UriTemplate

    if not (connection := await app.caller.connection(near)):
        return
    offers = connection.client.server_capabilities
    kinds = ["resources", "resourceTemplates"] * bool(offers.resources) + ["prompts"] * bool(offers.prompts)
    listings = await asyncio.gather(*map(connection.listing, kinds), return_exceptions=True)
    items = [item for listing in listings if isinstance(listing, list) for item in listing]
    if not items:
        raise Problem(f"{connection.setup.name} offers no resources and no prompts")
    names = [str(item.get("uri") or item.get("uriTemplate") or f"prompt {item.get('name')}") for item in items]
    chosen = await app.push_screen_wait(
        Choose("Resources and prompts", list(zip(names, map(_about, items), strict=True)))
    )
    if chosen is None:
        return
    item, uri = items[chosen], names[chosen]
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
        await app.caller.send(
            connection, lambda receipt: connection.read(template.expand(texts) if template else uri, receipt)
        )
    else:
        await app.caller.send(connection, lambda receipt: connection.prompt(str(item.get("name")), texts, receipt))


async def restart(app: "Inspector", near: Exchange | None) -> None:
    connection = await app.caller.reopen(app.caller.own(near))
    tools = await connection.listing("tools")
    app.tell(f"Restarted. It lists {counted(len(tools), 'accepted tool')}.")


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
