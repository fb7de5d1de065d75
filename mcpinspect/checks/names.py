"""The argument names that a schema knows, at every level where its list of them is complete."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from mcpinspect.checks.schemas import IN_PLACE, referenced
from mcpinspect.wire.jsontext import Json, as_list, as_object

MAX_DEPTH = 4
MAX_SCHEMAS = 2_000
MAX_ITEMS = 50


class Names(NamedTuple):
    known: dict[str, Any]
    nested: dict[str, "Names"]  # for parameters that are objects, or lists of objects

    def unknown(self, value: Any, path: list[str | int]) -> Iterator[tuple[list[str | int], str, list[str]]]:
        """Each name in `value` that is not known: where it stands, itself, and the real names there."""
        if isinstance(value, list) and path:
            for index, item in enumerate(value[:MAX_ITEMS]):
                if isinstance(item, dict):
                    yield from self.unknown(item, [*path, index])
        for name, member in as_object(value).items():
            if name not in self.known:
                yield path, name, list(self.known)
            elif name in self.nested:
                yield from self.nested[name].unknown(member, [*path, name])


def names_of(root: Json) -> Names | None:
    """None when the schema may take names that it does not list."""
    budget = MAX_SCHEMAS

    def names(schema: Json, depth: int) -> Names | None:
        nonlocal budget
        properties = as_object(schema.get("properties"))
        if not properties or _is_open(schema):
            return None
        required = {name: True for name in as_list(schema.get("required")) if isinstance(name, str)}
        budget -= len(properties)
        members = properties.items() if depth < MAX_DEPTH and budget > 0 else ()
        nested = {name: inner for name, member in members if (inner := names(_object_in(root, member), depth + 1))}
        return Names(properties | required, nested)

    return names(root, 0)


def _is_open(schema: Json) -> bool:
    return (
        any(schema.get(keyword, False) is not False for keyword in ("additionalProperties", "unevaluatedProperties"))
        or not schema.keys().isdisjoint(("patternProperties", "propertyNames", "$ref", "$dynamicRef"))
        or not IN_PLACE.isdisjoint(schema)
    )


def _object_in(root: Json, parameter: Any) -> Json:
    """The schema behind the usual wrappers: a reference, a list, "or null"."""
    schema = as_object(parameter)
    for _ in range(MAX_DEPTH):
        choices = as_list(schema.get("anyOf") or schema.get("oneOf") or schema.get("allOf"))
        choices = [choice for choice in choices if as_object(choice).get("type") != "null"]
        if "properties" in schema or len(choices) > 1:
            break
        schema = as_object(choices[0] if choices else referenced(root, schema.get("$ref")) or schema.get("items"))
    return schema
