"""The normal form of a schema, in which different spellings of one rule look alike.

A schema is normalised one level at a time, as the comparison reaches it, so recursive and exponential `$ref`s cost
nothing. Each keyword remembers where it stands in the raw definition. No keyword is dropped, unless it spells out a
default.
"""

import re
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import unquote

from mcpinspect.contracts.pointers import ABSENT, Field, below, steps
from mcpinspect.contracts.structure import same
from mcpinspect.wire.jsontext import Json, as_list, as_object, compact

TYPES = ("string", "integer", "number", "boolean", "array", "object", "null")
DEFINITIONS = ("$defs", "definitions")
REMARKS = ("title", "description", "default", "examples", "$schema")
MAX_LAYERS = 32

_TYPE_OF = {str: "string", int: "integer", float: "number", bool: "boolean", list: "array", dict: "object"}
_REFERENCE = re.compile(r'"\$ref":"([^"\\]*)"')
_NULL = {"type": "null"}
_DEFAULTS: dict[str, tuple[Any, ...]] = {
    **dict.fromkeys(["additionalProperties", "items", "additionalItems"], (True, {})),
    **dict.fromkeys(["properties", "patternProperties", *DEFINITIONS], ({},)),
    **dict.fromkeys(["minLength", "minItems", "minProperties"], (0,)),
    **dict.fromkeys(["uniqueItems", "deprecated", "readOnly", "writeOnly", "nullable"], (False,)),
    "required": ([], None),
    "propertyNames": (True, {}, {"type": "string"}),
}


@dataclass
class Schema:
    path: str
    keywords: dict[str, Field] = field(default_factory=dict)
    alternatives: list[Field] = field(default_factory=list)
    """The branches of its `anyOf` or `oneOf`."""
    choice: str = "anyOf"
    shadowed: "Schema | None" = None
    """Keywords that it has twice, as when a `$ref` and its target both have a description."""
    targets: dict[str, str] = field(default_factory=dict)
    """Where each of its `$ref`s led, and where that `$ref` stands."""
    nullable: bool = False
    """Whether an `anyOf` around it added null, so that its `type` and `enum` are more than their paths hold."""

    def __getitem__(self, keyword: str) -> Field:
        return self.keywords.get(keyword) or Field(ABSENT, below(self.path, keyword))

    def add(self, keyword: str, given: Field) -> None:
        if not same(self.keywords.setdefault(keyword, given).value, given.value):
            self.shadowed = self.shadowed or Schema(self.path)
            self.shadowed.add(keyword, given)

    def only(self, *keywords: str) -> "Schema":
        kept = {keyword: given for keyword, given in self.keywords.items() if keyword in keywords}
        return replace(self, keywords=kept, alternatives=[])

    @property
    def origin(self) -> tuple[object, ...]:
        """Where its parts stand, which is the same for every `$ref` to it."""
        parts = (*self.keywords.values(), *self.alternatives[:1])
        return self.nullable, *self.targets, *(part.path for part in parts)

    @property
    def name(self) -> str:
        """The name of the shared definition that it came from, if any."""
        names = [route[-1] for route in map(steps, self.targets) if len(route) > 1 and route[-2] in DEFINITIONS]
        return " ".join(names)

    @property
    def contents(self) -> Json:
        return {keyword: given.value for keyword, given in self.keywords.items()}

    @property
    def required(self) -> list[str]:
        return [name for name in as_list(self["required"].value) if isinstance(name, str)]

    @property
    def types(self) -> set[str]:
        """The types of the values that it allows. Every integer is a number."""
        types = set(_type_names(self["type"].value) or TYPES)
        if "number" in types:
            types.add("integer")
        if isinstance(values := self["enum"].value, list):
            types &= {_TYPE_OF.get(kind, "null") for kind in set(map(type, values))}
        return types


def normal(raw: Field, root: Field) -> Schema:
    """Merges into one schema what `raw` wraps: a `$ref`, a lone `allOf`, or an `anyOf` that only adds null."""
    schema, layers, null = Schema(raw.path), [raw], None
    for layer in layers:
        keywords = _keywords(layer)
        if len(layers) < MAX_LAYERS:
            target = _target(keywords.get("$ref"), root)
            if target and target.path not in schema.targets:
                schema.targets[target.path] = keywords.pop("$ref").path
                layers.append(target)
            if len(parts := layer.child("allOf").items()) == 1:
                del keywords["allOf"]
                layers += parts
            choice = "anyOf" if "anyOf" in keywords else "oneOf"
            if not schema.alternatives and (branches := layer.child(choice).items()):
                others = [branch for branch in branches if branch.value != _NULL]
                untyped = not {"type", "enum"} & {*keywords, *schema.keywords}
                written = keywords.pop(choice)
                if len(others) == 1 and (untyped or len(branches) == 1):
                    layers += others
                    null = next((branch for branch in branches if branch not in others), null)
                elif untyped and (merged := _as_keywords(written)):
                    keywords |= merged
                else:
                    schema.alternatives, schema.choice = branches, choice
        for keyword, given in keywords.items():
            schema.add(keyword, given)
    if null:
        _allow_null(schema, null)
    return schema


def add_reachable(start: Field, root: Field, reached: set[str]) -> None:
    """Adds to `reached` where the `$ref`s in a schema lead, directly or through others."""
    fields = [start]
    for each in fields:
        for reference in _REFERENCE.findall(compact(each.value)):
            target = _target(Field(reference), root)
            if target and target.path not in reached:
                reached.add(target.path)
                fields.append(target)


def is_malformed(keyword: str, value: Any) -> bool:
    """Whether a keyword's rule would overlook part of this value."""
    if value is ABSENT:
        return False
    if keyword == "type":
        return not _type_names(value)
    if keyword == "required":
        return not (isinstance(value, list) and all(isinstance(name, str) for name in value))
    expected = {"properties": dict, "enum": list, "allOf": list, "prefixItems": list, "pattern": str}
    return not isinstance(value, expected.get(keyword, object))


def _keywords(layer: Field) -> dict[str, Field]:
    if layer.value is True or not layer.present:
        return {}
    if not isinstance(layer.value, dict):
        return {"not": Field({}, layer.path)} if layer.value is False else {"(schema)": layer}
    keywords = {
        keyword: given
        for keyword, given in layer.members().items()
        if not any(given.value == default and same(given.value, default) for default in _DEFAULTS.get(keyword, ()))
    }
    if "const" in keywords and "enum" not in keywords:
        const = keywords.pop("const")
        keywords["enum"] = Field([const.value], const.path)
    if isinstance(layer.value.get("items"), list) and "prefixItems" not in keywords:
        keywords["prefixItems"] = keywords.pop("items")
    return keywords


def _target(reference: Field | None, root: Field) -> Field | None:
    """Only a pointer into the same schema is followed. Any other `$ref` is compared as text."""
    if not reference or not isinstance(reference.value, str) or reference.value.partition("/")[0] != "#":
        return None
    target = root.at(unquote(reference.value[1:]))
    return target if target.present else None


def _type_names(value: Any) -> list[str]:
    names = value if isinstance(value, list) else [value]
    return names if all(name in TYPES for name in names) else []


def _as_keywords(choice: Field) -> dict[str, Field]:
    """Alternatives that are bare types or bare constants, as one `type` or `enum`."""
    branches = [as_object(branch) for branch in choice.value]
    if all(branch.keys() == {"type"} and _type_names(branch["type"]) for branch in branches):
        return {"type": Field([name for branch in branches for name in _type_names(branch["type"])], choice.path)}
    values: list[Any] = []
    for branch in branches:
        allowed = [None] if branch == _NULL else [branch["const"]] if "const" in branch else as_list(branch.get("enum"))
        if not allowed or len(branch.keys() - {"type"}) > 1:
            return {}
        if any(branch.get("type", kind) != kind for kind in {_TYPE_OF.get(type(value), "null") for value in allowed}):
            return {}
        values += allowed
    return {"enum": Field(values, choice.path)}


def _allow_null(schema: Schema, null: Field) -> None:
    schema.nullable = True
    if names := _type_names(schema["type"].value):
        schema.keywords["type"] = Field([*names, "null"], schema["type"].path)
    if isinstance(schema["enum"].value, list):
        schema.keywords["enum"] = Field([*schema["enum"].value, None], schema["enum"].path)
    if schema.alternatives:
        schema.alternatives.append(null)
