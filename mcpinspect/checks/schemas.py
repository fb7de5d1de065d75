"""Finding one's way in a JSON Schema of any shape."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

from mcpinspect.wire.jsontext import Json, as_object

# Keywords whose schemas apply to the value itself, and those whose schemas apply to its members.
IN_PLACE = frozenset({"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"})
ON_MEMBERS = frozenset(
    {"properties", "patternProperties", "additionalProperties", "unevaluatedProperties", "propertyNames"}
    | {"items", "prefixItems", "additionalItems", "unevaluatedItems", "contains"}
)
_NESTING = IN_PLACE | ON_MEMBERS | {"$defs", "definitions"}
_BY_NAME = frozenset({"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"})


def held_by(keyword: str, value: Any) -> Iterator[tuple[str, Json]]:
    """The schemas under one keyword, each with the path that leads to it."""
    if isinstance(value, list):
        yield from ((f"/{keyword}/{index}", item) for index, item in enumerate(value) if isinstance(item, dict))
    elif isinstance(value, dict) and keyword in _BY_NAME:
        yield from ((f"/{keyword}/{name}", item) for name, item in value.items() if isinstance(item, dict))
    elif isinstance(value, dict):
        yield f"/{keyword}", value


def subschemas(schema: Json) -> list[tuple[str, Json]]:
    """The schema and all that are written inside it, outermost first, with their paths."""
    found = [("", schema)]
    for path, node in found:
        if not _NESTING.isdisjoint(node):
            found += [
                (path + step, child)
                for keyword, value in node.items()
                if keyword in _NESTING
                for step, child in held_by(keyword, value)
            ]
    return found


def referenced(root: Json, reference: Any) -> Any:
    """What a `$ref` within the same document points to, or None."""
    if not isinstance(reference, str) or not (reference == "#" or reference.startswith("#/")):
        return None
    target: Any = root
    for step in unquote(reference).split("/")[1:]:
        members = {str(index): item for index, item in enumerate(target)} if isinstance(target, list) else target
        target = as_object(members).get(step.replace("~1", "/").replace("~0", "~"))
    return target


def dotted(path: list[str | int]) -> str:
    """`filter.tags[0]`, as a model would write the place in a value."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")
