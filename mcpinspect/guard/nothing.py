"""Says in words that a handler returned nothing, within what its output schema allows."""

import sys
import typing
from collections.abc import Callable
from functools import cached_property
from types import NoneType
from typing import Any

from mcp.types import CallToolResult, TextContent
from pydantic import ConfigDict, PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from mcpinspect.guard.failures import tool_error
from mcpinspect.text.safe import BLANK_CHARACTERS

NOTHING = "The tool ran and returned nothing."


def is_nothing(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip().strip(BLANK_CHARACTERS)
    if isinstance(value, bytes):
        return not value.strip()
    if isinstance(value, list | tuple):
        return all(map(is_nothing, value))
    if isinstance(value, TextContent):
        return is_nothing(value.text)
    if _is_whole_result(value):
        return not value.is_error and is_nothing([*value.content, *_members(value.structured_content)])
    return value is None


def _is_whole_result(value: object) -> bool:
    """fastmcp's type is known by its exact name, since a subclass of it asks for input and is empty on purpose."""
    if type(value).__name__ == "ToolResult":
        return type(value).__module__.startswith("fastmcp.")
    return isinstance(value, CallToolResult)


def _members(structured: Any) -> list[Any]:
    return list(structured.values()) if isinstance(structured, dict) else [structured]


class ReturnType:
    """Both frameworks derive the output schema from the return annotation, so that says what may be sent."""

    def __init__(self, handler: Callable[..., Any]) -> None:
        self._handler = handler

    def in_words(self, value: Any) -> Any:
        """What to return in place of `value`. Raises the tool's error if the annotation promised more."""
        content: Any = [TextContent(type="text", text=NOTHING)]
        if _is_whole_result(value):
            return value.model_copy(update={"content": content})
        if self._allows(NOTHING) or (self._annotation is NoneType and _under_fastmcp()):
            return NOTHING
        if isinstance(value, TextContent) or (isinstance(value, list) and value and isinstance(value[0], TextContent)):
            return CallToolResult(content=content)
        if self._allows(value) or (value is None and NoneType in typing.get_args(self._annotation)):
            return CallToolResult(content=content, structured_content={"result": to_jsonable_python(value)})
        raise tool_error(f"{NOTHING} It should have returned a value, so this is a failure and not an empty result.")

    @cached_property
    def _annotation(self) -> Any:
        try:
            return typing.get_type_hints(self._handler, include_extras=True).get("return", Any)
        except (NameError, TypeError):
            return Any

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        # Inside a list, because pydantic takes no configuration for a bare model.
        return TypeAdapter(list[self._annotation], config=ConfigDict(arbitrary_types_allowed=True))  # type: ignore[name-defined]

    def _allows(self, value: Any) -> bool:
        try:
            self._adapter.validate_python([value], strict=isinstance(value, str))
        except (ValidationError, PydanticUserError):
            return False
        return True


def _under_fastmcp() -> bool:
    """fastmcp gives `-> None` no output schema, where mcp promises `{"result": null}`."""
    try:
        sys.modules["fastmcp.server.dependencies"].get_context()
    except (KeyError, RuntimeError):
        return False
    return True
