"""The checks that need one call and nothing else."""

import re
from collections.abc import Sequence
from typing import Any

from mcpinspect.checks.finding import Finding
from mcpinspect.checks.tool import Tool
from mcpinspect.text.safe import one_line
from mcpinspect.wire.jsontext import Json, as_list, as_object


def check_arguments(tool: Tool, arguments: Any) -> Sequence[Finding]:
    known = as_object(as_object(as_object(tool.definition).get("inputSchema")).get("properties"))
    return [
        Finding("unknown-argument", "error", f"`{one_line(name)}` is not a parameter.", "Use a listed name.", name)
        for name in as_object(arguments)
        if known and name not in known
    ]


def check_result(tool: Tool, arguments: Any, result: Json) -> Sequence[Finding]:
    text = "".join(str(as_object(block).get("text", "media")) for block in as_list(result.get("content"))).strip()
    if result.get("isError") is True:
        return () if text else check_error(tool, {})
    if text in ("", "null", "None", "undefined") and not result.get("structuredContent"):
        return [Finding("blank", "error" if tool.read_only else "warning", "The result says nothing.", "Say why.")]
    if re.search(r"(?i)^error|rate limit exceeded", text[:200]):
        return [Finding("misflagged", "error", one_line(text), "Return this with isError true.", text[:200])]
    return ()


def check_error(tool: Tool, error: Any) -> Sequence[Finding]:
    if as_object(error).get("message"):
        return ()
    return [Finding("vague-error", "warning", "The error gives no reason.", "Say what failed.")]
