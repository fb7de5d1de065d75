"""The alternatives of an `anyOf` or `oneOf`: which became which, and what it means that one came or went.

A plain schema stands against alternatives as if it were a choice of one, so `X` to `anyOf: [X, Y]` is a widening.
"""

from collections.abc import Iterator
from typing import NamedTuple

from mcpinspect.contracts.contract import canonical_data
from mcpinspect.contracts.keywords import Subject
from mcpinspect.contracts.normal import DEFINITIONS, REMARKS, TYPES, Schema, is_malformed, normal
from mcpinspect.contracts.pointers import Field
from mcpinspect.contracts.renames import CONVINCING, overlap, pair_up
from mcpinspect.contracts.verdicts import Change, Verdict, listed, quoted
from mcpinspect.wire.jsontext import as_list, as_object


class Split(NamedTuple):
    shared: Schema
    """What holds whatever the alternative."""
    branches: list[Schema]
    choices: tuple[str, ...] = ()
    """The `anyOf`s and `oneOf`s that the branches came from."""


def split(schema: Schema, other: Schema, root: Field) -> Split:
    if schema.alternatives:
        return _flattened(schema, root)
    inside = {keyword for branch in other.alternatives for keyword in as_object(branch.value)}
    shared = schema.only(*other.keywords, *DEFINITIONS, *set(REMARKS) - inside)
    rest = {keyword: given for keyword, given in schema.keywords.items() if keyword not in shared.keywords}
    if "type" in rest and isinstance(rest["type"].value, list) and not is_malformed("type", rest["type"].value):
        typed = {name: {"type": Field(name, rest["type"].path)} for name in rest["type"].value}
        return Split(
            shared, [Schema(schema.path, own if name == "null" else rest | own) for name, own in typed.items()]
        )
    return Split(shared, [Schema(schema.path, rest, targets=schema.targets)] if rest else [])


def _flattened(schema: Schema, root: Field) -> Split:
    """A branch that is nothing but a further choice gives way to that choice's branches."""
    branches, opened, flat = list(schema.alternatives), {schema.alternatives[0].path: schema.choice}, []
    for branch in branches:
        inner = normal(branch, root)
        if inner.alternatives and not inner.keywords and inner.alternatives[0].path not in opened:
            opened[inner.alternatives[0].path] = inner.choice
            branches += inner.alternatives
        else:
            flat.append(inner)
    return Split(schema, flat, tuple(opened.values()))


class _Traits(NamedTuple):
    spelling: str
    types: set[str]
    constants: set[str]
    names: set[str]


def _traits(schema: Schema) -> _Traits:
    properties = as_object(schema["properties"].value)
    tags = [as_object(each).get("const", as_object(each).get("enum")) for each in properties.values()]
    tags = [tag[0] if isinstance(tag, list) and len(tag) == 1 else tag for tag in tags]
    return _Traits(
        canonical_data([schema.contents, [branch.value for branch in schema.alternatives]]),
        schema.types,
        {tag for tag in [*tags, *as_list(schema["enum"].value)[:50]] if isinstance(tag, str)},
        {*properties, *schema.required, *schema.keywords, schema.name},
    )


def matched(before: list[Schema], after: list[Schema]) -> dict[int, int]:
    """Alternatives match by type, then by the constants that tell them apart, then by their properties."""

    def score(a: _Traits, b: _Traits) -> float:
        if not a.types & b.types or (a.constants and b.constants and not a.constants & b.constants):
            return 0
        return CONVINCING + (a.types == b.types) + 2 * overlap(a.constants, b.constants) + overlap(a.names, b.names)

    old, new = (dict(enumerate(map(_traits, side))) for side in (before, after))
    return pair_up(old, new, lambda each: each.spelling, score)


def unmatched(before: list[Schema], after: list[Schema], pairs: dict[int, int], subject: Subject) -> Iterator[Change]:
    known_types = {name for schema in before for name in schema.types}
    free_types = {name for schema in after if schema.keywords.keys() == {"type"} for name in schema.types}
    for schema in (schema for index, schema in enumerate(before) if index not in pairs):
        if schema.types <= free_types:
            yield Change(schema.path, f"{subject} no longer sets apart {_kind(schema)}", "compatible")
        else:
            yield Change(schema.path, f"{subject} may no longer be {_kind(schema)}", subject.narrowing)
    for schema in (after[index] for index in sorted(set(range(len(after))) - set(pairs.values()))):
        verdict: Verdict = "breaking" if subject.output and not schema.types & known_types else "compatible"
        yield Change(schema.path, f"{subject} may now also be {_kind(schema)}", verdict)


def _kind(schema: Schema) -> str:
    if values := as_list(schema["enum"].value):
        return listed(values, "or")
    if properties := list(as_object(schema["properties"].value)) or schema.required:
        return quoted(schema.name) if schema.name else f"an object with {listed(properties)}"
    types = schema.types
    names = [name for name in reversed(TYPES) if name in types]
    if not names or len(names) == len(TYPES):
        return "another kind of value"
    return "null" if names == ["null"] else f"{'an' if names[0][0] in 'aio' else 'a'} {names[0]}"
