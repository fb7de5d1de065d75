"""What a result holds for the model to read."""

import ast
import re
from typing import Any

from mcpinspect.wire.jsontext import as_object, loads

LONGEST_JSON = 64_000
LONGEST_REPR = 4_000
NOT_DATA: Any = object()

# No backslash escapes that Python would warn about, and no operators to evaluate.
_PYTHON_REPR = re.compile(
    r"""(?:'(?:[^'\\]|\\[\\'"nrtxu])*+'|"(?:[^"\\]|\\[\\'"nrtxu])*+"|True|False|None|[-\d\s.,:()\[\]{}])++"""
)


def texts_of(content: Any) -> tuple[list[str], bool]:
    """The text blocks, and whether there is anything else: an image, audio, a resource."""
    texts, has_other = [], False
    for block in content if isinstance(content, list) else (content,):
        text = block.get("text") if isinstance(block, dict) else block
        if isinstance(text, str):
            texts.append(text)
        elif text is not None or _holds_something(as_object(block)):
            has_other = True
    return texts, has_other


def _holds_something(block: dict[str, Any]) -> bool:
    if block.get("type") in ("image", "audio"):
        return bool(block.get("data"))
    return bool(block) and block.get("type") != "text"


def data_in(text: str) -> Any:
    """The value that the text spells out as JSON or as Python prints it, or NOT_DATA."""
    text = text.strip() if len(text) <= LONGEST_JSON else ""
    if not text or text[0] not in '{["' or text[-1] not in '}]"':
        return NOT_DATA
    try:
        return loads(text)
    except ValueError:
        if len(text) > LONGEST_REPR or not _PYTHON_REPR.fullmatch(text):
            return NOT_DATA
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return NOT_DATA
