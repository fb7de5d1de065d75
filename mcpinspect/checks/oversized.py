"""`oversized`: a result beyond what common clients pass on to the model."""

from typing import Any

from mcpinspect.checks.finding import Finding
from mcpinspect.wire.jsontext import Json, as_list, as_object, compact

MAX_TOKENS = 25_000
SAMPLE = 4_000
FIX = "Return a page, a summary or a resource link, and offer a parameter that narrows the result."


def oversized_finding(texts: list[str], result: Json) -> Finding | None:
    """Images, audio and blobs are not read as text. structuredContent counts only where no text mirrors it."""
    embedded = (as_object(as_object(block).get("resource")).get("text") for block in as_list(result.get("content")))
    read = [*texts, *(text for text in embedded if isinstance(text, str))]
    tokens = sum(map(_tokens, read)) if result.get("content") else _structured_tokens(result.get("structuredContent"))
    if tokens <= MAX_TOKENS:
        return None
    message = (
        f"The result is about {round(tokens, -3):,} tokens. Common clients cut or refuse more than {MAX_TOKENS:,}."
    )
    return Finding("oversized", "warning", message, FIX)


def _structured_tokens(structured: Any) -> int:
    try:
        return _tokens(compact(structured))
    except RecursionError:
        return 0


def _tokens(text: str) -> int:
    """Four ASCII characters make a token, and so does about one Chinese or Japanese one."""
    if text.isascii():
        return len(text) // 4
    sample = text[:: len(text) // SAMPLE + 1]
    extra_bytes = len(sample.encode("utf-8", "replace")) / len(sample) - 1
    return int(len(text) * (0.25 + extra_bytes * 0.3))
