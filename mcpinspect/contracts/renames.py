"""Telling a rename from an unrelated removal and addition, and which alternative became which."""

import re
from collections.abc import Callable, Mapping
from difflib import SequenceMatcher
from typing import NamedTuple, TypeVar

from mcpinspect.contracts.normal import TYPES, Schema
from mcpinspect.wire.jsontext import Json, as_list, as_object

Key = TypeVar("Key", str, int)
Thing = TypeVar("Thing")

MAX_CANDIDATES = 10_000
LONGEST_TEXT = 600
CONVINCING = 1.0

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|[^\W\d_]")
_FILLER = frozenset(
    _WORD.findall("a an and are as be by e for from g if in is it of on optional or required that the this to use with")
)


def words(text: str) -> list[str]:
    """`perPage`, `per_page` and `Per Page` have the same words."""
    return [word.lower() for word in _WORD.findall(text[:LONGEST_TEXT])]


def _terms(text: object) -> set[str]:
    found = words(text) if isinstance(text, str) else []
    return {word.removesuffix("s") or word for word in found if word not in _FILLER}


def _overlap(old: set[str], new: set[str]) -> float:
    """From 0 to 1. One text that extends the other counts for more than its share of the words."""
    shared = len(old & new)
    return shared and (shared / min(len(old), len(new)) + shared / max(len(old), len(new))) / 2


def pair_up(
    old: Mapping[Key, Thing], new: Mapping[Key, Thing], score: Callable[[Thing, Thing], float]
) -> dict[Key, Key]:
    """The convincing pairs, best first, with each thing in one pair at most."""
    if len(old) * len(new) > MAX_CANDIDATES:
        return {}
    scored = [(score(before, after), one, other) for one, before in old.items() for other, after in new.items()]
    pairs: dict[Key, Key] = {}
    for points, one, other in sorted(scored, key=lambda entry: -entry[0]):
        if points >= CONVINCING and one not in pairs and other not in pairs.values():
            pairs[one] = other
    return pairs


class Property(NamedTuple):
    name: list[str]
    terms: set[str]
    types: set[str]
    contents: set[str]
    default: str
    required: bool


def _property(name: str, schema: Schema, required: bool) -> Property:
    values = [value for value in as_list(schema["enum"].value)[:50] if isinstance(value, str)]
    inner = as_object(schema["properties"].value) or as_object(as_object(schema["items"].value).get("properties"))
    default = schema["default"].value
    return Property(
        words(name),
        _terms(schema["description"].value),
        schema.types - {"null"},
        _terms(" ".join([*values, *inner])),
        str(default) if isinstance(default, str | int | float) and default not in (0, 1, "") else "",
        required,
    )


def renamed_properties(gone: Mapping[str, Schema], come: Mapping[str, Schema], required: set[str]) -> dict[str, str]:
    old, new = (
        {name: _property(name, schema, name in required) for name, schema in side.items()} for side in (gone, come)
    )
    lone = len(old) == len(new) == 1
    lone_required = all(sum(each.required for each in side.values()) == 1 for side in (old, new))
    return pair_up(old, new, lambda a, b: _likeness(a, b, (lone or lone_required) and a.required and b.required, lone))


def _likeness(old: Property, new: Property, swapped: bool, lone: bool) -> float:
    """Evidence from name, description and type. No one kind convinces alone, short of the same words."""
    name = _name_likeness(old.name, new.name)
    if name == 1:
        return 3
    described = bool(old.terms and new.terms)
    text = _overlap(old.terms, new.terms)
    mentioned = (_terms(" ".join(old.name)) <= new.terms) + (_terms(" ".join(new.name)) <= old.terms)
    points = name * (0.8 if described else 1.2) + 1.1 * text + 0.1 * mentioned + 0.1 * lone
    points += 0.6 * _overlap(old.contents, new.contents) + 0.2 * (old.default == new.default != "")
    points += (0.35 if described else 0.75) * swapped
    if old.types == new.types:
        return points + 0.2
    return points if old.types & new.types or "array" in old.types | new.types else points - 0.3


def _name_likeness(old: list[str], new: list[str]) -> float:
    short, long = sorted((old, new), key=lambda name: len("".join(name)))
    brief, full = "".join(short), "".join(long)
    if not brief or brief == full:
        return float(bool(brief))
    if full in (f"{brief}s", f"{brief}es") or sorted(old) == sorted(new):
        return 0.95
    initials = "".join(word[0] for word in long)
    shared = sum(
        any(other.startswith(word) or (len(other) > 2 and word.startswith(other)) for other in long)
        or (len(word) > 1 and word in initials)
        for word in short
    )
    spelling = SequenceMatcher(None, brief[:60], full[:60]).ratio()
    return max(0.7 * shared / len(short), 0.9 * spelling if spelling > 0.85 else 0)


def matched_alternatives(old: Mapping[int, Schema], new: Mapping[int, Schema]) -> dict[int, int]:
    """Alternatives match by type, then by the constants that tell them apart, their properties and their place."""

    def traits(index: int, schema: Schema) -> tuple[set[str], set[str], set[str], int]:
        properties = as_object(schema["properties"].value)
        tags = [as_object(each).get("const", as_object(each).get("enum")) for each in properties.values()]
        tags = [tag[0] if isinstance(tag, list) and len(tag) == 1 else tag for tag in tags]
        constants = {tag for tag in [*tags, *as_list(schema["enum"].value)[:50]] if isinstance(tag, str)}
        return schema.types, constants, {*properties, *schema.required, *schema.keywords, schema.name}, index

    def score(a: tuple[set[str], set[str], set[str], int], b: tuple[set[str], set[str], set[str], int]) -> float:
        if not a[0] & b[0] or (a[1] and b[1] and not a[1] & b[1]):
            return 0
        typed = a[0] == b[0] != set(TYPES)
        return CONVINCING + typed + 2 * _overlap(a[1], b[1]) + _overlap(a[2], b[2]) + 0.01 * (a[3] == b[3])

    return pair_up(*({index: traits(index, schema) for index, schema in side.items()} for side in (old, new)), score)


def renamed_tools(gone: Mapping[str, Json], come: Mapping[str, Json]) -> dict[str, str]:
    def traits(name: str, definition: Json) -> tuple[list[str], set[str], set[str]]:
        parameters = as_object(as_object(definition.get("inputSchema")).get("properties"))
        return words(name), _terms(definition.get("description")), set(parameters)

    def score(a: tuple[list[str], set[str], set[str]], b: tuple[list[str], set[str], set[str]]) -> float:
        name = 1 if "".join(a[0]) == "".join(b[0]) else _overlap(set(a[0]), set(b[0]))
        parameters = _overlap(a[2], b[2]) if a[2] or b[2] else 1
        return 0.45 * name + 0.75 * _overlap(a[1], b[1]) ** 2 + 0.35 * parameters + 0.3 * (name == 1)

    old, new = ({name: traits(name, definition) for name, definition in side.items()} for side in (gone, come))
    return pair_up(old, new, score)
