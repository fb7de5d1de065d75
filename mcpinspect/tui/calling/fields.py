"""A schema as a flat list of fields, and what is typed in them as arguments."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, Literal, NamedTuple

from mcpinspect.wire.jsontext import Json, as_list, as_object, compact, escape_hidden, loads

Kind = Literal["choice", "string", "number", "list", "json"]

MAX_NESTING = 3
MAX_CHOICES = 200
MAX_FIELDS = 150
ABSENT: Any = object()


class Field(NamedTuple):
    """`path` has more than one name for a member of a nested object."""

    path: tuple[str, ...]
    kind: Kind
    required: bool
    hint: str
    description: str
    choices: list[Any]

    def text_for(self, value: Any) -> str | None:
        """What to show for a value, or None if this field cannot hold it."""
        if value is ABSENT:
            return ""
        if self.kind == "string":
            return value if isinstance(value, str) and value and value.isprintable() else None
        return escape_hidden(compact(value))

    def value_of(self, text: str) -> Any:
        """An empty field is left out. Raises ValueError, in words for the user."""
        if not text or self.kind == "string":
            return text or ABSENT
        if self.kind == "list" and not text.lstrip().startswith("["):
            return [item.strip() for item in text.split(",")]
        try:
            return loads(text)
        except ValueError:
            if self.kind == "json" and not text.lstrip().startswith(("{", "[", '"')):
                return text
            raise ValueError(
                f"{'.'.join(self.path)} is not {'a number' if self.kind == 'number' else 'valid JSON'}"
            ) from None


def fields_of(schema: Json) -> list[Field]:
    """Required ones first."""
    return sorted(islice(_fields(schema, schema, (), True), MAX_FIELDS), key=lambda field: not field.required)


def value_at(arguments: Any, path: tuple[str, ...]) -> Any:
    for name in path:
        arguments = as_object(arguments).get(name, ABSENT)
    return arguments


def assemble(values: dict[tuple[str, ...], Any]) -> Json:
    arguments: Json = {}
    for (*parents, name), value in values.items():
        if value is not ABSENT:
            place = arguments
            for parent in parents:
                place = place.setdefault(parent, {})
            place[name] = value
    return arguments


def _fields(schema: Json, root: Json, path: tuple[str, ...], is_required: bool) -> Iterator[Field]:
    schema = _plain(schema, root)
    for name, member in as_object(schema.get("properties")).items():
        member, required = _plain(as_object(member), root), is_required and name in as_list(schema.get("required"))
        if as_object(member.get("properties")) and len(path) < MAX_NESTING - 1:
            yield from _fields(member, root, (*path, name), required)
            continue
        kind, hint, choices = _kind(member, root)
        hint += f", default {compact(member['default'])}" if member.get("default") is not None else ""
        yield Field((*path, name), kind, required, hint, str(member.get("description", "")), choices)


def _kind(schema: Json, root: Json) -> tuple[Kind, str, list[Any]]:
    type, items = schema.get("type"), _plain(as_object(schema.get("items")), root)
    options = [as_object(option) for option in as_list(schema.get("oneOf") or schema.get("anyOf"))]
    constants = [option["const"] for option in options] if all("const" in option for option in options) else []
    choices = as_list(schema.get("enum")) or constants or ([True, False] if type == "boolean" else [])
    if 0 < len(choices) <= MAX_CHOICES:
        return "choice", "one of", choices
    if type == "array" and items.get("type") == "string":
        return "list", f"comma-separated {' | '.join(map(str, as_list(items.get('enum'))[:12])) or 'strings'}", []
    if type in ("string", "integer", "number"):
        return "string" if type == "string" else "number", type, []
    members = ", ".join(as_object(items.get("properties")))
    return "json", f"JSON {type if isinstance(type, str) else 'value'}" + f" of {{{members}}}" * bool(members), []


def _plain(schema: Json, root: Json) -> Json:
    """Follows local references, and takes "this or null" for this."""
    for _ in range(8):
        options = [option for key in ("anyOf", "oneOf", "allOf") for option in as_list(schema.get(key))]
        options = [option for option in options if as_object(option).get("type") != "null"]
        if isinstance(ref := schema.get("$ref"), str):
            inner = value_at(root, tuple(ref.split("/")[1:]))
        elif len(options) == 1:
            inner = options[0]
        else:
            break
        schema = as_object(inner) | {k: v for k, v in schema.items() if k not in ("$ref", "anyOf", "oneOf", "allOf")}
    types = [type for type in as_list(schema.get("type")) if type != "null"]
    return schema | {"type": types[0]} if len(types) == 1 else schema
