"""`blank` and `empty`: a successful result that says nothing, or only that there is nothing."""

from typing import Any

from mcpinspect.checks.content import NOT_DATA, data_in
from mcpinspect.checks.finding import Finding
from mcpinspect.checks.tool import Tool
from mcpinspect.text.safe import BLANK_CHARACTERS, one_line

BLANK_FIX = "Say what happened, and set isError if it failed. `@guarded` does so, as does `mcpinspect proxy --repair`."
EMPTY_FIX = 'Say "no matches" in words, and make sure that no failure is caught and returned as an empty collection.'

# Ordered, so that the part of a result that says most decides.
BLANK, EMPTY, SOMETHING = range(3)
MAX_DEPTH = 4
MAX_PARTS = 8
LONGEST = 120

_NOTHING = frozenset({"", "null", "none", "undefined", "nil", "<nil>", "(null)", "[object object]", "[object promise]"})
_EMPTY_COLLECTIONS = frozenset({"()", "set()", "map[]"})
_WRAPPERS = frozenset(
    {"result", "results", "data", "content", "contents", "text", "value", "output", "response", "body", "message"}
    | {"payload", "items", "rows", "error"}
)


def blank_finding(tool: Tool, texts: list[str], structured: Any) -> Finding | None:
    said = BLANK
    for part in (*texts, structured):
        said = max(said, _says(part, MAX_DEPTH))
        if said == SOMETHING:
            return None
    evidence = next((text.strip() for text in texts if text.strip(BLANK_CHARACTERS).strip()), "")
    shown = one_line(evidence, 60)
    if said == EMPTY:
        return Finding("empty", "note", f"The result is only an empty collection: {shown or '[]'}", EMPTY_FIX, evidence)
    what = f"says only {shown}" if shown else "holds only whitespace" if any(texts) else "has no content"
    message = f"The result {what}, but isError is false: the model cannot tell no data from a failure."
    return Finding("blank", "error" if tool.read_only else "warning", message, BLANK_FIX, evidence)


def _says(value: Any, depth: int) -> int:
    if value is None:
        return BLANK
    if not depth:
        return SOMETHING
    if isinstance(value, str):
        text = value.strip().strip(BLANK_CHARACTERS)
        if len(text) > LONGEST:
            return SOMETHING
        if text.lower() in _NOTHING:
            return BLANK
        if text in _EMPTY_COLLECTIONS:
            return EMPTY
        value = data_in(text)
        return SOMETHING if value is NOT_DATA else _says(value, depth - 1)
    if not isinstance(value, list | dict) or len(value) > MAX_PARTS:
        return SOMETHING
    if not value:
        return EMPTY
    if isinstance(value, dict):
        if not _WRAPPERS.issuperset(value):
            return EMPTY if all(member == [] for member in value.values()) else SOMETHING
        return max(_says(member, depth - 1) for member in value.values())
    # A row of nulls is data, so a list is looked into no further than its scalars.
    return max(SOMETHING if member and isinstance(member, dict) else _says(member, depth - 1) for member in value)
