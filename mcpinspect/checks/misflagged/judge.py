"""Hands each part of a result to the rules for its form, and words the finding."""

import re
from typing import Any

from mcpinspect.checks.content import NOT_DATA, data_in
from mcpinspect.checks.finding import Finding
from mcpinspect.checks.misflagged.call import Call, Sign
from mcpinspect.checks.misflagged.envelope import in_data
from mcpinspect.checks.misflagged.prose import LONG, in_prose
from mcpinspect.checks.misflagged.status import edges, exit_code, failed_exit, in_http, in_shell, in_trace
from mcpinspect.checks.misflagged.vocabulary import has_cue
from mcpinspect.checks.misflagged.wording import wording
from mcpinspect.checks.purpose import Purpose
from mcpinspect.checks.tool import Tool
from mcpinspect.text.safe import one_line

FIX = "Return this with isError true: raise it in a `@guarded` handler, or use `mcpinspect proxy --repair`."
MAX_DEPTH = 6
MAX_BLOCKS = 8
MAX_READS = 200

_STARTS_JSON = re.compile(r'\s{0,9}(?:\{\s{0,9}"|\[\s{0,9}[{\["])')
_INTRODUCES_DATA = re.compile(r"(?:([^\n{\[]{0,100}?)[:\n]\s{0,9})?(?:```\w{0,9}\n)?(?=[{\[])")
_BATCH_SEPARATOR = re.compile(r"\n{1,3}-{3,80}\n{1,3}")


def misflagged_finding(tool: Tool, arguments: Any, texts: list[str], structured: Any) -> Finding | None:
    if structured is not None and texts and _is_mirrored(structured, texts[0]):
        structured = None
    if structured is None and len(texts) == 1 and not has_cue(edges(texts[0])):
        return None
    texts = [text for text in texts[:MAX_BLOCKS] if text and not text.isspace()]
    judge = _Judge(Call(tool, arguments))
    sign = judge.blocks(texts) or judge.value(structured)
    if sign is None:
        return None
    shown, evidence = one_line(sign.evidence, 160), _as_written(sign.evidence, texts)
    if sign.sure:
        return Finding("misflagged", "error", f"A failure with isError false: {shown}", FIX, evidence)
    return Finding("misflagged", "warning", f"A suspected failure with isError false: {shown}", FIX, evidence)


def _is_mirrored(structured: Any, text: str) -> bool:
    """The SDKs send a value twice: as JSON in both places, or as text and wrapped in one field."""
    if text.startswith("{"):
        return True
    return isinstance(structured, dict) and len(structured) == 1 and ("result" in structured or "content" in structured)


class _Judge:
    def __init__(self, call: Call) -> None:
        self._call = call
        self._reads_left = MAX_READS

    def blocks(self, texts: list[str]) -> Sign | None:
        call = self._call
        if not texts:
            return None
        if (len(texts) > 1 or not _STARTS_JSON.match(texts[0])) and (exited := exit_code(texts, call)):
            return failed_exit(*exited, edges(texts[0]), call)
        signs = [self.value(text) for text in texts]
        first = next(filter(None, signs), None)
        if first is None or len(texts) == 1:
            return first
        if call.purpose in (Purpose.QUERIES, Purpose.RELAYS) and call.asks_for_failures:
            return None
        if all(signs):
            return first
        # Advice often follows a failure, and a note on what was tried precedes it. JSON blocks are items of a list.
        is_remark = len(texts) <= 3 and not any(map(_STARTS_JSON.match, texts))
        return first.doubted() if is_remark and (signs[0] or (first.sure and not call.relays)) else None

    def value(self, value: Any, depth: int = MAX_DEPTH) -> Sign | None:
        self._reads_left -= 1
        if value is None or not depth or self._reads_left < 0:
            return None
        if not isinstance(value, str):
            return in_data(value, self._call, lambda inner: self.value(inner, depth - 1))
        if not has_cue(edges(value)):
            return None
        data = data_in(value)
        if data is not NOT_DATA:
            return self._unless_stored(self.value(data, depth - 1), value)
        if _STARTS_JSON.match(value):  # It is cut off, or too long to be a complaint.
            return None
        return self._text(value) or self._introduced(value, depth)

    def _text(self, text: str) -> Sign | None:
        call = self._call
        sign = in_http(text, call) or in_trace(text, call) or in_prose(text, call) or in_shell(text, call)
        if sign and 1 < len(parts := _BATCH_SEPARATOR.split(text[:LONG])) <= len(call.values):
            return sign if all(in_prose(part, call) for part in parts if part.strip()) else None
        return sign

    def _introduced(self, text: str, depth: int) -> Sign | None:
        """JSON in a code fence, or after a few words. Servers put "Done:" before whatever their back end said."""
        intro = _INTRODUCES_DATA.match(text) if len(text) <= LONG else None
        if not intro or not intro.end() or (intro[1] and (self._call.relays or self._call.asks_for_failures)):
            return None
        data = data_in(text[intro.end() :].rstrip().removesuffix("```"))
        sign = None if data is NOT_DATA else self._unless_stored(self.value(data, depth - 1), text)
        if sign and intro[1] and wording().success.search(intro[1].lower()):
            return sign.doubted() if sign.sure and self._call.does_something else None
        return sign

    def _unless_stored(self, sign: Sign | None, text: str) -> Sign | None:
        """A stored document can be an error envelope: a fixture, a cached reply."""
        call = self._call
        if not sign or not call.relays or call.is_named_in(sign.evidence):
            return sign
        if text.endswith("\n") or (
            call.asks_for_failures and not wording().about_reading.search(sign.evidence.lower())
        ):
            return None
        return sign.doubted()


def _as_written(evidence: str, texts: list[str]) -> str:
    """Words decoded from JSON are escaped in the text. Their longest plain stretch is there as it is."""
    if evidence.startswith('"') or not any(_STARTS_JSON.match(text) for text in texts):
        return evidence
    return max(re.split(r'["\\\t]', evidence), key=len).strip()
