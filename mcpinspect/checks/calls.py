"""The checks that need one call and nothing else. Each returns `()` for a healthy one, and never raises."""

from collections.abc import Sequence
from typing import Any

from mcpinspect.checks.arguments import argument_findings
from mcpinspect.checks.blank import blank_finding
from mcpinspect.checks.content import texts_of
from mcpinspect.checks.finding import Finding
from mcpinspect.checks.misflagged.judge import misflagged_finding
from mcpinspect.checks.output import output_finding
from mcpinspect.checks.oversized import MAX_TOKENS, oversized_finding
from mcpinspect.checks.tool import Tool
from mcpinspect.checks.vague import vague_result, vague_rpc_error
from mcpinspect.wire.jsontext import Json

check_arguments = argument_findings


def check_result(tool: Tool, arguments: Any, result: Json) -> Sequence[Finding]:
    """For the final result of a `tools/call`, whatever its `isError`."""
    if not isinstance(result, dict):
        result = {}
    texts, has_other = texts_of(result.get("content"))
    structured = result.get("structuredContent")
    said = mismatch = oversized = None
    if result.get("isError") is True:
        said = None if has_other else vague_result(tool, texts, structured)
    else:
        said = None if has_other else blank_finding(tool, texts, structured)
        said = said or misflagged_finding(tool, arguments, texts, structured)
        mismatch = tool.output and output_finding(tool.output, result)
    if has_other or len(texts) != 1 or len(texts[0]) > MAX_TOKENS // 2:
        oversized = oversized_finding(texts, result)
    if said is None and mismatch is None and oversized is None:
        return ()
    return [finding for finding in (said, mismatch, oversized) if finding]


def check_error(tool: Tool, error: Any) -> Sequence[Finding]:
    """For a JSON-RPC error that answers a `tools/call`."""
    finding = vague_rpc_error(tool, error)
    return (finding,) if finding else ()
