"""Refuses argument names that a tool does not have. mcp drops them silently, and fastmcp suggests no other."""

import logging
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from mcp.server.context import CallNext, HandlerResult, ServerRequestContext
from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult, TextContent

from mcpinspect.guard import log
from mcpinspect.guard.failures import tool_error
from mcpinspect.text.nearest import nearest
from mcpinspect.text.safe import one_line

if TYPE_CHECKING:
    from fastmcp import FastMCP

MOST_NAMED = 5


def refuse_unknown_arguments(server: "MCPServer[Any] | FastMCP[Any]") -> None:
    """Covers every tool of `server`, those added later too, and changes no definition."""
    if isinstance(server, MCPServer):
        _add_to_mcp(server)
    else:
        _add_to_fastmcp(server)


def _add_to_mcp(server: MCPServer[Any]) -> None:
    async def check(ctx: ServerRequestContext[Any, Any], call_next: CallNext) -> HandlerResult:
        params = ctx.params or {}
        if ctx.method == "tools/call" and isinstance(arguments := params.get("arguments"), dict):
            tool = next((tool for tool in await server.list_tools() if tool.name == params.get("name")), None)
            if tool and (refusal := _refusal(tool.name, tool.input_schema, arguments)):
                return CallToolResult(content=[TextContent(type="text", text=refusal)], is_error=True)
        return await call_next(ctx)

    server.middleware.append(check)


def _add_to_fastmcp(server: "FastMCP[Any]") -> None:
    from fastmcp.server.middleware import Middleware

    class Check(Middleware):
        async def on_call_tool(self, context: Any, call_next: Any) -> Any:
            tool = await server.get_tool(context.message.name)
            if tool and (refusal := _refusal(tool.name, tool.parameters, context.message.arguments or {})):
                raise tool_error(refusal)
            return await call_next(context)

    server.add_middleware(Check())


def _refusal(tool: str, schema: Mapping[str, Any], arguments: dict[str, Any]) -> str | None:
    """The message for a call that has unknown names, which is then logged as well."""
    real = schema.get("properties", {})
    unknown = [name for name in arguments if name not in real]
    if not unknown or schema.get("additionalProperties", False) is not False or "patternProperties" in schema:
        return None
    sentences = []
    for name in unknown[:MOST_NAMED]:
        sentences.append(f"Unknown argument `{one_line(name, 80)}`.")
        if meant := nearest(name, real):
            sentences.append(f"Did you mean `{meant}`?")
    message = " ".join([*sentences, f"The tool did not run. It takes {', '.join(real) or 'no arguments'}."])
    fields = {"latency_ms": 0, "attempts": 0, "outcome": "failure", "kind": "arguments", "error": message}
    log.write(logging.WARNING, tool, log.loggable(arguments), **fields)
    return message
