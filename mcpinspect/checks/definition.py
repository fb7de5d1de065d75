"""Tool definitions that are invalid."""

from mcpinspect.checks.finding import Finding
from mcpinspect.wire.jsontext import Json, as_object


def check_definition(definition: Json, server: str) -> list[Finding]:
    if as_object(definition.get("inputSchema")).get("type") == "object":
        return []
    return [Finding("definition", "error", "/inputSchema is not an object schema.", 'Give it "type": "object".')]
