"""Telling a rename from an unrelated removal and addition."""

import re
from collections.abc import Callable, Mapping
from difflib import SequenceMatcher
from typing import NamedTuple, TypeVar

from mcpinspect.contracts.normal import Schema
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
# Counterparts such as `start_date` and `end_date` are as alike as can be in name, description and type.
_OPPOSITES = [
    set(pair.split("/"))
    for line in (
        "start/end from/to since/until before/after min/max minimum/maximum first/last head/tail old/new width/height",
        "source/target source/destination input/output include/exclude add/remove created/updated allow/deny",
    )
    for pair in line.split()
]


def words(text: str) -> list[str]:
    """`perPage`, `per_page` and `Per Page` have the same words."""
    return [word.lower() for word in _WORD.findall(text[:LONGEST_TEXT])]


def _terms(text: object) -> set[str]:
    found = words(text) if isinstance(text, str) else []
    return {word.removesuffix("s") or word for word in found if word not in _FILLER}


def overlap(old: set[str], new: set[str]) -> float:
    """From 0 to 1. One text that extends the other counts for more than its share of the words."""
    shared = len(old & new)
    return shared and (shared / min(len(old), len(new)) + shared / max(len(old), len(new))) / 2


def pair_up(
    old: Mapping[Key, Thing],
    new: Mapping[Key, Thing],
    identity: Callable[[Thing], object],
    score: Callable[[Thing, Thing], float],
) -> dict[Key, Key]:
    """Things with one identity pair at once, however many there are. The rest pair best first, if they convince."""
    twins: dict[object, list[Key]] = {}
    for key in reversed(list(new)):
        twins.setdefault(identity(new[key]), []).append(key)
    pairs = {key: found.pop() for key in old if (mark := identity(old[key])) and (found := twins.get(mark))}
    taken = set(pairs.values())
    ones, others = [key for key in old if key not in pairs], [key for key in new if key not in taken]
    if len(ones) * len(others) <= MAX_CANDIDATES:
        scored = [(score(old[one], new[other]), one, other) for one in ones for other in others]
        for points, one, other in sorted(scored, key=lambda entry: -entry[0]):
            if points >= CONVINCING and one not in pairs and other not in taken:
                pairs[one] = other
                taken.add(other)
    return pairs


class _Property(NamedTuple):
    name: list[str]
    terms: set[str]
    types: set[str]
    contents: set[str]
    default: str
    required: bool


def _property(name: str, schema: Schema, required: bool) -> _Property:
    values = [value for value in as_list(schema["enum"].value)[:50] if isinstance(value, str)]
    inner = as_object(schema["properties"].value) or as_object(as_object(schema["items"].value).get("properties"))
    default = schema["default"].value
    return _Property(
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
    return pair_up(
        old,
        new,
        lambda each: "".join(each.name),
        lambda a, b: _likeness(a, b, swapped=lone_required and a.required and b.required, lone=lone),
    )


def _likeness(old: _Property, new: _Property, swapped: bool, lone: bool) -> float:
    """Evidence from name, description and type. `swapped`: one required name went and one came. `lone`: no rivals."""
    if any({one, other} in _OPPOSITES for one in {*old.name} - {*new.name} for other in {*new.name} - {*old.name}):
        return 0
    name = _name_likeness(old.name, new.name)
    described = bool(old.terms and new.terms)
    text = overlap(old.terms, new.terms)
    mentioned = (_terms(" ".join(old.name)) <= new.terms) + (_terms(" ".join(new.name)) <= old.terms)
    points = name * (0.8 if described else 1.2) + 1.2 * text + 0.1 * mentioned + 0.1 * lone
    points += 0.6 * overlap(old.contents, new.contents) + 0.2 * (old.default == new.default != "")
    points += 0.4 * swapped
    if old.types == new.types:
        return points + 0.2
    return points if old.types & new.types or "array" in old.types | new.types else points - 0.3


def _name_likeness(old: list[str], new: list[str]) -> float:
    short, long = sorted((old, new), key=lambda name: len("".join(name)))
    brief, full = "".join(short), "".join(long)
    if not brief:
        return 0
    if full in (f"{brief}s", f"{brief}es") or sorted(old) == sorted(new):
        return 0.95
    initials = "".join(word[0] for word in long)
    shared = sum(
        any(other.startswith(word) or (len(other) > 2 and word.startswith(other)) for other in long)
        or (len(word) > 1 and word in initials)
        for word in short
    )
    spelling = SequenceMatcher(None, brief[:60], full[:60])
    is_typo = spelling.real_quick_ratio() > 0.85 and spelling.quick_ratio() > 0.85 and spelling.ratio() > 0.85
    return 0.8 if is_typo else 0.7 * shared / len(short)


class _Tool(NamedTuple):
    name: set[str]
    terms: set[str]
    parameters: set[str]


def _tool(name: str, definition: Json) -> _Tool:
    parameters = as_object(as_object(definition.get("inputSchema")).get("properties"))
    return _Tool(set(words(name)), _terms(definition.get("description")), set(parameters))


def renamed_tools(gone: Mapping[str, Json], come: Mapping[str, Json]) -> dict[str, str]:
    def identity(tool: _Tool) -> object:
        return len(tool.terms) > 1 and (frozenset(tool.terms), frozenset(tool.parameters))

    def score(a: _Tool, b: _Tool) -> float:
        name = 0.75 if a.name == b.name else 0.45 * overlap(a.name, b.name)
        parameters = 1 if a.parameters == b.parameters else overlap(a.parameters, b.parameters)
        return name + 0.75 * overlap(a.terms, b.terms) ** 2 + 0.35 * parameters

    old, new = ({name: _tool(name, definition) for name, definition in side.items()} for side in (gone, come))
    return pair_up(old, new, identity, score)
