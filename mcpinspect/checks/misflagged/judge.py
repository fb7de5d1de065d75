"""Hands each part of a result to the rules for its form, and words the finding."""

import re
from typing import Any

from mcpinspect.checks.content import NOT_DATA, data_in
from mcpinspect.checks.finding import Finding
from mcpinspect.checks.misflagged.call import Call, Sign
from mcpinspect.checks.misflagged.envelope import in_data
from mcpinspect.checks.misflagged.prose import in_prose
from mcpinspect.checks.misflagged.status import EDGE, edges, exit_code, failed_exit, in_http, in_trace
from mcpinspect.checks.misflagged.wording import has_cue, wording
from mcpinspect.checks.purpose import Purpose
from mcpinspect.checks.tool import Tool
from mcpinspect.text.safe import one_line

FIX = (
    "Return this with isError true: raise in a `@guarded` handler, or run the server under `mcpinspect proxy --repair`."
)
MAX_DEPTH = 5
MAX_BLOCKS = 8

_INTRODUCED_DATA = re.compile(r"([^\n{\[]{0,100}?)[:\n]\s{0,9}(?:```\w{0,9}\n)?(?=[{\[])|```\w{0,9}\n")
_BATCH_SEPARATOR = re.compile(r"\n+-{3,}\n+")


def misflagged_finding(tool: Tool, arguments: Any, texts: list[str], structured: Any) -> Finding | None:
    texts = texts[:MAX_BLOCKS]
    if structured is None and not any(has_cue(edges(text)) for text in texts):
        return None
    call = Call(tool, arguments)
    sign = _in_blocks([text for text in texts if text and not text.isspace()], call)
    if sign is None and not _mirrors(structured, texts):
        sign = _in_value(structured, call, MAX_DEPTH)
    if sign is None:
        return None
    evidence = _as_written(sign.evidence, texts)
    if sign.sure:
        message = f"The result reports a failure, but isError is false: {one_line(sign.evidence, 160)}"
        return Finding("misflagged", "error", message, FIX, evidence)
    message = f"Suspected failure with isError false: {one_line(sign.evidence, 160)}"
    return Finding("misflagged", "warning", message, FIX, evidence)


def _mirrors(structured: Any, texts: list[str]) -> bool:
    """The SDKs wrap a plain return value in an object of one field."""
    return structured is None or (bool(texts) and isinstance(structured, dict) and len(structured) == 1)


def _in_blocks(texts: list[str], call: Call) -> Sign | None:
    if not texts:
        return None
    if texts[0][0] not in "{[" and (exited := exit_code(texts, call)):
        return failed_exit(*exited, edges(texts[0]), call)
    signs = [_in_value(text, call, MAX_DEPTH) for text in texts]
    first = next(filter(None, signs), None)
    if len(texts) == 1 or first is None:
        return first
    if call.purpose in (Purpose.QUERIES, Purpose.RELAYS) and call.asks_for_failures:
        return None
    if all(signs):
        return first
    # Advice often follows a failure, and a note on what was tried precedes it. JSON blocks are items of a list.
    is_remark = len(texts) <= 3 and not any(text[0] in "{[" for text in texts)
    return first.doubted() if is_remark and (signs[0] or (first.sure and not call.relays)) else None


def _in_value(value: Any, call: Call, depth: int) -> Sign | None:
    if not depth:
        return None
    if not isinstance(value, str):
        return in_data(value, call, lambda inner: _in_value(inner, call, depth - 1))
    text = value.strip()
    data = data_in(text)
    if data is NOT_DATA:
        if not has_cue(edges(text)):
            return None
        if sign := _in_text(value, call):
            return sign
        intro = _INTRODUCED_DATA.match(text)
        if not intro or (intro[1] and (call.relays or wording().success.search(intro[1].lower()))):
            return None
        data = data_in(text[intro.end() :].removesuffix("```").strip())
    sign = _in_value(data, call, depth - 1)
    if sign and call.relays and not call.is_named_in(sign.evidence):
        # A stored document can be an error envelope: a fixture, a cached reply.
        if value.endswith("\n") or (
            call.asks_for_failures and not wording().about_reading.search(sign.evidence.lower())
        ):
            return None
        return sign.doubted()
    return sign


def _in_text(text: str, call: Call) -> Sign | None:
    if text.lstrip()[:2] in ('{"', "{\n", "[{", "[\n", '["'):
        return None  # JSON that is cut off, or too long to be a complaint.
    sign = in_http(text, call) or in_trace(text, call) or in_prose(text, call)
    if sign and len(parts := _BATCH_SEPARATOR.split(text[: 10 * EDGE])) > 1 and len(call.values) >= len(parts):
        return sign if all(in_prose(part, call) for part in parts if part.strip()) else None
    return sign


def _as_written(evidence: str, texts: list[str]) -> str:
    """Words decoded from JSON may be escaped in the text. Their longest plain stretch is there as it is."""
    if any(evidence in text for text in texts):
        return evidence
    return max(re.split(r'["\\\t]', evidence), key=len) if not evidence.startswith('"') else evidence
