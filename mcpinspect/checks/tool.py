"""One version of a tool, and what the checks derive from it."""

from mcpinspect.wire.jsontext import Json, as_object


class Tool:
    """`definition` is None for a tool that was never listed."""

    def __init__(self, name: str, definition: Json | None) -> None:
        self.name = name
        self.definition = definition

    @property
    def read_only(self) -> bool:
        return as_object(as_object(self.definition).get("annotations")).get("readOnlyHint") is True
