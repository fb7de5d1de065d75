"""A tool's definition and the SHA-256 that pins it."""

import hashlib
import math
from functools import cached_property
from json.encoder import encode_basestring
from typing import Any

import rfc8785

from mcpinspect.wire.jsontext import Json, as_object

# A server's instructions are pinned like a tool of this name, which is not a legal tool name.
INSTRUCTIONS = "(instructions)"

SET_KEYWORDS = frozenset({"required", "enum", "type"})
DATA_KEYWORDS = frozenset({"default", "const", "examples", "enum"})
NAME_KEYWORDS = frozenset({"properties", "patternProperties", "$defs", "definitions", "dependentSchemas"})
LEVELS_AT_ONCE = 100


class Contract:
    def __init__(self, definition: Json) -> None:
        self.definition = definition

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(canonical(self.definition)).hexdigest()


def instructions_definition(text: Any) -> Json:
    return {"name": INSTRUCTIONS, "description": text}


def is_named(tool: Any) -> bool:
    return isinstance(tool, dict) and isinstance(tool.get("name"), str)


def parameter_names(definition: Json | None) -> set[str]:
    return set(as_object(as_object(as_object(definition).get("inputSchema")).get("properties")))


def by_name(tools: Any) -> dict[str, Json]:
    """The named definitions of a `tools` list. Of two with one name, the last counts, as in most clients."""
    listed = tools if isinstance(tools, list) else []
    return {tool["name"]: tool for tool in listed if is_named(tool)}


def canonical(definition: Any) -> bytes:
    """RFC 8785, with `required`, `enum` and `type` lists sorted.

    What the RFC refuses takes an exact form: any integer is written in full, a lone surrogate as its lower-case
    escape, and a number that is not finite as null.
    """
    return _written(definition, "keywords").encode("utf-8", "backslashreplace")


def canonical_data(value: Any) -> str:
    """The same form for a value that is no schema, such as a default: every list keeps its order."""
    return _written(value, "data")


def _written(value: Any, keys_are: str) -> str:
    """JSON may nest deeper than Python recurses. What lies too deep leaves a NUL, which JSON never has, for later."""
    deferred: list[tuple[Any, str]] = []
    text, *rest = _write(value, keys_are, LEVELS_AT_ONCE, deferred).split("\0")
    for deep, after in zip(deferred, rest, strict=True):
        text += _written(*deep) + after
    return text


def _write(value: Any, keys_are: str, levels: int, deferred: list[tuple[Any, str]]) -> str:
    """`keys_are` tells schema keywords from property names and from plain data, whose lists keep their order."""
    if isinstance(value, str):
        return encode_basestring(value)
    if not levels:
        deferred.append((value, keys_are))
        return "\0"
    if isinstance(value, dict):
        members = []
        for key in sorted(value, key=None if "".join(value).isascii() else _utf16):
            member = value[key]
            if isinstance(member, str):
                members.append(f"{encode_basestring(key)}:{encode_basestring(member)}")
                continue
            if keys_are != "keywords":
                inner = "data" if keys_are == "data" else "keywords"
            elif key in SET_KEYWORDS and isinstance(member, list):
                member, inner = sorted(member, key=_set_order), "data"
            else:
                inner = "data" if key in DATA_KEYWORDS else "names" if key in NAME_KEYWORDS else keys_are
            members.append(f"{encode_basestring(key)}:{_write(member, inner, levels - 1, deferred)}")
        return f"{{{','.join(members)}}}"
    if isinstance(value, list):
        return f"[{','.join([_write(item, keys_are, levels - 1, deferred) for item in value])}]"
    if type(value) is int:
        return str(value)
    return rfc8785.dumps(value if value is None or math.isfinite(value) else None).decode()


def _utf16(text: str) -> bytes:
    return text.encode("utf-16-be", "surrogatepass")


def _set_order(value: Any) -> tuple[bool, str]:
    return (False, value) if isinstance(value, str) else (True, canonical_data(value))
