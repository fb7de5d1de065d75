"""`vague-error`: a failure that the model can do nothing about, since it is not told why."""

import re
from typing import Any

from mcpinspect.checks.content import NOT_DATA, data_in
from mcpinspect.checks.finding import Finding
from mcpinspect.checks.tool import Tool
from mcpinspect.text.safe import one_line
from mcpinspect.wire.jsontext import as_object

REASON_FIX = "Say what failed and what to do about it. `@guarded` turns a raised exception into such a result."
CHANNEL_FIX = "Return a tool's failure as a result with isError true, which the model gets to read. `@guarded` does so."
LONGEST = 300

# Codes that servers give an uncaught exception: JSON-RPC's "internal error", and the Python SDK's 0.
_INTERNAL_CODES = (-32603, 0)
_WORD = re.compile(r"-32\d{3}|[^\W_]+")
_SAYS_NOTHING = """
    a an the is was has have there with while when during in on to for of or and it this your please again later try
    error errors exception failed failure fail fails failing unsuccessful problem issue oops sorry something went wrong
    unknown unexpected unhandled internal generic general server occurred occured happened encountered
    tool call calling execute executing execution run running invoke invoking invocation process processing request
    operation action command mcp -32603 none null undefined nil object true false success ok status message
    错误 失败 未知错误 操作失败 执行失败 调用失败 内部错误 エラー エラーが発生しました 오류 erro erreur fehler ошибка
    desconocido desconhecido inconnue unbekannter неизвестная interno interne interner внутренняя
"""
_FILLER = frozenset(_SAYS_NOTHING.split())


def vague_result(tool: Tool, texts: list[str], structured: Any) -> Finding | None:
    if any(_gives_reason(tool, part) for part in (*texts, structured)):
        return None
    return _without_reason(next((text.strip() for text in texts if text.strip()), ""))


def vague_rpc_error(tool: Tool, error: Any) -> Finding | None:
    fields = as_object(error)
    message = fields.get("message", error)
    text = message.strip() if isinstance(message, str) else ""
    if not _gives_reason(tool, text) and not _gives_reason(tool, fields.get("data")):
        return _without_reason(text)
    # The Python SDK also answers a cancelled call with code 0.
    if fields.get("code") in _INTERNAL_CODES and text != "Request cancelled":
        told = f"The failure came as a JSON-RPC internal error, which clients may keep from the model: {one_line(text)}"
        return Finding("vague-error", "warning", told, CHANNEL_FIX, text[:LONGEST].partition("\n")[0])
    return None


def _without_reason(text: str) -> Finding:
    message = f"The error gives no reason: {one_line(text)}" if text else "The error has no text."
    return Finding("vague-error", "warning", message, REASON_FIX, text.partition("\n")[0])


def _gives_reason(tool: Tool, value: Any, depth: int = 3) -> bool:
    if isinstance(value, str):
        if len(value) > LONGEST:
            return not value.isspace()
        if depth and (data := data_in(value)) is not NOT_DATA:
            return _gives_reason(tool, data, depth - 1)
        return not _FILLER.union(_WORD.findall(tool.name.lower())).issuperset(_WORD.findall(value.lower()))
    if isinstance(value, dict | list):
        members = value.values() if isinstance(value, dict) else value
        return not depth or any(_gives_reason(tool, member, depth - 1) for member in members)
    return value is not None and not isinstance(value, bool)
