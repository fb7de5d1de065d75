"""One version of a tool, and what the checks derive from it."""

from functools import cached_property

from mcpinspect.checks.names import Names, names_of
from mcpinspect.checks.purpose import Purpose, purpose_of
from mcpinspect.checks.validation import Validator
from mcpinspect.wire.jsontext import Json, as_object


class Tool:
    """`definition` is None for a tool that was never listed. Nothing is derived until a call needs it."""

    def __init__(self, name: str, definition: Json | None) -> None:
        self.name = name
        self.definition = definition

    @cached_property
    def read_only(self) -> bool:
        return as_object(self._field("annotations")).get("readOnlyHint") is True

    @cached_property
    def purpose(self) -> Purpose:
        description = self._field("description")
        return purpose_of(self.name, description if isinstance(description, str) else "")

    @cached_property
    def parameters(self) -> Names | None:
        return names_of(as_object(self._field("inputSchema")))

    @cached_property
    def input(self) -> Validator | None:
        return self._validator("inputSchema")

    @cached_property
    def output(self) -> Validator | None:
        return self._validator("outputSchema")

    def _validator(self, field: str) -> Validator | None:
        schema = self._field(field)
        return Validator(schema) if isinstance(schema, dict) else None

    def _field(self, name: str) -> object:
        return as_object(self.definition).get(name)
