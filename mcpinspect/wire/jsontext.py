"""JSON as peers really send it.

msgspec is fast and refuses lone surrogates, NaN and huge exponents, which other parsers accept and act on. Those take
the standard library's slower path, so that the gate sees every call that a server would.
"""

import json
import re
from contextlib import suppress
from typing import Any

import msgspec

Json = dict[str, Any]

MAX_DEPTH = 200
TOO_DEEP = "(nested too deeply)"

_decode = msgspec.json.Decoder().decode
_encode = msgspec.json.Encoder().encode
_STRUCTURE = re.compile(r'"(?:[^"\\]++|\\.)*+"?|[\[{]++|[\]}]++', re.DOTALL)


def loads(data: bytes | str | msgspec.Raw) -> Any:
    """Raises ValueError for what is not JSON. Nesting that no parser can follow is cut at MAX_DEPTH."""
    try:
        return _decode(data)
    except (ValueError, RecursionError):
        text = data if isinstance(data, str) else bytes(data).decode("utf-8-sig", "replace")
    try:
        return json.loads(text, parse_int=_integer, strict=False)
    except RecursionError:
        return json.loads(_cut_depth(text), parse_int=_integer, strict=False)


def dumps(value: Any) -> bytes:
    try:
        return _encode(value)
    except RecursionError:
        return dumps(shallow(value))
    except UnicodeEncodeError:
        return json.dumps(shallow(value, MAX_DEPTH + 50), separators=(",", ":"), default=_plain).encode()


def pretty(value: Any, sort_keys: bool = False) -> str:
    with suppress(ValueError, RecursionError):
        data = msgspec.json.encode(value, order="sorted" if sort_keys else None)
        # msgspec writes NaN and infinities as null.
        if b"null" not in data or _decode(data) == value:
            return msgspec.json.format(data).decode()
    return json.dumps(shallow(value, 2 * MAX_DEPTH), indent=2, ensure_ascii=False, sort_keys=sort_keys)


def compact(value: Any) -> str:
    return dumps(value).decode()


def escape_hidden(text: str) -> str:
    """The same JSON with its invisible characters escaped, so that it is safe to print and honest in a review."""

    def escape(match: re.Match[str]) -> str:
        return match[0] if match[0].isprintable() else json.dumps(match[0])[1:-1].replace("\x7f", "\\u007f")

    return re.sub(r"[^\n -~]", escape, text)


def shallow(value: Any, depth: int = MAX_DEPTH) -> Any:
    """A copy cut at `depth`, which recursive code can walk safely."""
    if not isinstance(value, dict | list):
        return value
    if not depth:
        return TOO_DEEP
    if isinstance(value, list):
        return [shallow(item, depth - 1) for item in value]
    return {name: shallow(item, depth - 1) for name, item in value.items()}


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def _plain(value: Any) -> Any:
    return loads(value) if isinstance(value, msgspec.Raw) else msgspec.to_builtins(value)


def _integer(digits: str) -> int | str:
    """Python refuses to convert more than 4,300 digits, since that takes quadratic time."""
    try:
        return int(digits)
    except ValueError:
        return digits


def _cut_depth(text: str) -> str:
    kept, depth, resume = [], 0, 0
    for token in _STRUCTURE.finditer(text):
        first = token[0][0]
        if first in "[{":
            if depth <= MAX_DEPTH < depth + len(token[0]):
                kept += [text[resume : token.start() + MAX_DEPTH - depth], f'"{TOO_DEEP}"']
                resume = len(text)
            depth += len(token[0])
        elif first != '"':
            if depth - len(token[0]) <= MAX_DEPTH < depth:
                resume = token.start() + depth - MAX_DEPTH
            depth -= len(token[0])
    return "".join([*kept, text[resume:]])
