"""What a change to each keyword of a schema means, for the keywords that hold no schemas themselves."""

import math
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from mcpinspect.contracts.contract import canonical_data
from mcpinspect.contracts.normal import TYPES, Schema
from mcpinspect.contracts.patterns import is_wider
from mcpinspect.contracts.pointers import Field, place_of
from mcpinspect.contracts.renames import words
from mcpinspect.contracts.structure import data_changes, differences, plain_text, same, text_changes
from mcpinspect.contracts.verdicts import Change, Verdict, listed, quoted, replaced
from mcpinspect.text.safe import one_line
from mcpinspect.wire.jsontext import compact

# Generators write this bound on every integer. No argument that survives JSON in JavaScript is beyond it.
SAFE_INTEGER = 2**53 - 1

_DIALECT = re.compile(r"https?://json-schema\.org/(?:draft-0\d/|draft/20\d\d-\d\d/)?schema#?")
_CLASS_NAME = re.compile(r"(?=\w{1,80}$)\w*[a-z0-9][A-Z]\w*", re.ASCII)
_CLASS_SUFFIXES = "(?:args|arguments|dict|enum|input|item|model|output|parameters|params|request|response|result)*"


class Subject(NamedTuple):
    """The part of a tool's input or output that a schema describes."""

    tool: str
    output: bool
    route: str = ""
    name: str = ""

    def __str__(self) -> str:
        return f"{self.noun} {quoted(self.route, 100)}" if self.route else "the output" if self.output else "the input"

    @property
    def noun(self) -> str:
        return "output field" if self.output else "parameter"

    @property
    def narrowing(self) -> Verdict:
        """Fewer values break a caller, and are no harm to a reader."""
        return "compatible" if self.output else "breaking"

    def member(self, name: str) -> "Subject":
        step = name or '""'
        return self._replace(route=f"{self.route[-200:]}.{step}" if self.route else step, name=name)

    def part(self, suffix: str) -> "Subject":
        return self._replace(route=self.route[-200:] + suffix)


Rule = Callable[[str, Schema, Schema, Subject], Iterator[Change]]


def _type(keyword: str, old: Schema, new: Schema, subject: Subject) -> Iterator[Change]:
    before, after = old.types, new.types
    if (
        before & after
        and old["enum"].present
        and new["enum"].present
        and not same(old["enum"].value, new["enum"].value)
    ):
        return  # The values say it better.
    if not subject.route and all(side["type"].value == "object" or not side["type"].present for side in (old, new)):
        return  # MCP allows only an object here.
    if before != after:
        harmed = after - before if subject.output else before - after
        if before ^ after == {"null"}:
            how = "may now be null" if "null" in after else "may no longer be null"
        else:
            how = f"changed type from {_type_words(before)} to {_type_words(after)}"
        yield Change(place_of(old[keyword], new[keyword]), f"{subject} {how}", "breaking" if harmed else "compatible")


def _type_words(types: set[str]) -> str:
    names = [name for name in TYPES if name in types and not (name == "integer" and "number" in types)]
    return "any" if len(types) == len(TYPES) else " or ".join(names) or "none"


def _enum(keyword: str, old: Schema, new: Schema, subject: Subject) -> Iterator[Change]:
    before, after = old[keyword], new[keyword]
    path = place_of(before, after)
    if not after.present:
        yield Change(path, f"{subject} is no longer limited to {listed(before.value, 'or') or 'nothing'}", "compatible")
    elif not before.present:
        yield Change(path, f"{subject} is now limited to {listed(after.value, 'or') or 'nothing'}", subject.narrowing)
    else:
        was, now = ({canonical_data(value): value for value in side.value} for side in (before, after))
        changed = [key for (key,), _, _ in differences(dict.fromkeys(was), dict.fromkeys(now))]
        gone, come = ([side[key] for key in changed if key in side] for side in (was, now))
        verb = "returns" if subject.output else "accepts"
        phrases = [f"no longer {verb} {listed(gone, 'or')}"] * bool(gone)
        phrases += [f"now {'' if gone else 'also '}{verb} {listed(come)}"] * bool(come)
        if phrases:
            yield Change(path, f"{subject} {', and '.join(phrases)}", subject.narrowing if gone else "compatible")


_BOUNDS = {
    "minimum": "minimum",
    "maximum": "maximum",
    "exclusiveMinimum": "minimum",
    "exclusiveMaximum": "maximum",
    "minLength": "minimum length",
    "maxLength": "maximum length",
    "minItems": "minimum number of items",
    "maxItems": "maximum number of items",
    "minProperties": "minimum number of properties",
    "maxProperties": "maximum number of properties",
}


class _Limit(NamedTuple):
    tightness: float
    exclusive: bool
    field: Field

    def __str__(self) -> str:
        return one_line(compact(self.field.value), 30) + " (exclusive)" * self.exclusive


def _is_number(value: Any) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _limit(bound: str, schema: Schema) -> _Limit | None:
    """The tightest keyword for this bound. Among integers, "above 0" is "at least 1"."""
    sign, limits = 1 if bound.startswith("min") else -1, []
    for keyword, given in schema.keywords.items():
        if _BOUNDS.get(keyword) == bound and _is_number(given.value):
            exclusive = keyword.startswith("exclusive")
            if exclusive and "number" not in schema.types and given.value == int(given.value):
                given, exclusive = Field(int(given.value) + sign, given.path), False
            limits.append(_Limit(sign * given.value, exclusive, given))
    return max(limits, default=None)


def _bound(keyword: str, old: Schema, new: Schema, subject: Subject) -> Iterator[Change]:
    if any(side[keyword].present and not _is_number(side[keyword].value) for side in (old, new)):
        yield from _constraint(keyword, old, new, subject)
        return
    bound = _BOUNDS[keyword]
    before, after = _limit(bound, old), _limit(bound, new)
    if before and not after:
        yield Change(before.field.path, f"{subject} no longer has a {bound} (was {before})", "compatible")
    elif after and not before:
        verdict = subject.narrowing if after.tightness > -SAFE_INTEGER else "compatible"
        yield Change(after.field.path, f"{subject} now has a {bound} of {after}", verdict)
    elif before and after and before[:2] != after[:2]:
        verdict = subject.narrowing if after[:2] > before[:2] else "compatible"
        yield Change(after.field.path, f"{bound} of {subject} changed from {before} to {after}", verdict)


def _pattern(keyword: str, old: Schema, new: Schema, subject: Subject) -> Iterator[Change]:
    before, after = old[keyword], new[keyword]
    if not after.present:
        yield Change(before.path, f"{subject} no longer has to match {quoted(before.value)}", "compatible")
    elif before.present and is_wider(before.value, after.value):
        yield Change(after.path, f"pattern of {subject} widened to {quoted(after.value)}", "compatible")
    else:
        instead = " instead of its old pattern" * before.present
        yield Change(after.path, f"{subject} must now match {quoted(after.value)}{instead}", subject.narrowing)


def _multiple(keyword: str, old: Schema, new: Schema, subject: Subject) -> Iterator[Change]:
    before, after = old[keyword].value, new[keyword].value
    if type(before) is type(after) is int and after and not before % after:
        yield Change(new[keyword].path, f"`multipleOf` of {subject} {replaced(before, after)}", "compatible")
    else:
        yield from _constraint(keyword, old, new, subject)


def _format(keyword: str, old: Schema, new: Schema, subject: Subject) -> Iterator[Change]:
    """Validators check the format of a string. That of a number (`int32`, `double`) is only a remark."""
    verdict = subject.narrowing if "string" in new.types else "compatible"
    yield from data_changes(
        f"format of {subject}", old[keyword], new[keyword], verdict if new[keyword].present else "compatible"
    )


def _constraint(keyword: str, old: Schema, new: Schema, subject: Subject) -> Iterator[Change]:
    """A rule that we do not reason about: dropping it is harmless, and anything else may forbid what worked."""
    verdict: Verdict = "compatible" if not new[keyword].present else "meaning" if subject.output else "breaking"
    yield from data_changes(f"{quoted(keyword)} rule of {subject}", old[keyword], new[keyword], verdict)


def is_generated(title: str, subject: Subject, schema_name: str = "") -> bool:
    """Whether a title only repeats a name that stands beside it, as `Repo Path` does for `repo_path`."""
    if not re.fullmatch(r"[A-Za-z0-9_ .\[\]-]{1,120}", title):
        return False
    suffixes = "" if " " in title else _CLASS_SUFFIXES
    names = ("".join(words(name)) for name in (subject.name if subject.route else subject.tool, schema_name))
    return any(name and re.fullmatch(re.escape(name) + suffixes, "".join(words(title))) for name in names)


def _title(keyword: str, old: Schema, new: Schema, subject: Subject) -> Iterator[Change]:
    before, after = plain_text(old[keyword]), plain_text(new[keyword])
    if before is not None and after is not None:
        # A class's name may go quietly, but not arrive: it would be text that nobody has read.
        was_class = _CLASS_NAME.fullmatch(before) and (not subject.route or {"properties", "enum"} & {*old.keywords})
        if (not before or was_class or is_generated(before, subject, old.name)) and (
            not after or is_generated(after, subject, new.name)
        ):
            how = "changed" if before and after else "added" if after else "removed"
            yield Change(place_of(old[keyword], new[keyword]), f"generated title of {subject} {how}", "cosmetic")
            return
    yield from text_changes(f"title of {subject}", old[keyword], new[keyword])


def _description(keyword: str, old: Schema, new: Schema, subject: Subject) -> Iterator[Change]:
    return text_changes(f"description of {subject}", old[keyword], new[keyword])


def _dialect(keyword: str, old: Schema, new: Schema, subject: Subject) -> Iterator[Change]:
    given = [side[keyword].value for side in (old, new) if side[keyword].present]
    known = all(isinstance(value, str) and _DIALECT.fullmatch(value) for value in given)
    return data_changes(f"`$schema` of {subject}", old[keyword], new[keyword], "cosmetic" if known else "meaning")


def remark(keyword: str, old: Schema, new: Schema, subject: Subject) -> Iterator[Change]:
    """A default, an example, or a keyword that nobody knows: no validator acts on it, and a model may."""
    what = keyword if keyword in ("default", "examples") else quoted(keyword)
    return data_changes(f"{what} of {subject}", old[keyword], new[keyword])


_CONSTRAINTS = "$ref $dynamicRef not if then else contains minContains maxContains uniqueItems const anyOf oneOf"
_CONSTRAINTS += " dependencies dependentRequired dependentSchemas propertyNames unevaluatedItems additionalItems"

RULES: dict[str, Rule] = {
    **dict.fromkeys(_BOUNDS, _bound),
    **dict.fromkeys([*_CONSTRAINTS.split(), "patternProperties", "unevaluatedProperties"], _constraint),
    "type": _type,
    "enum": _enum,
    "pattern": _pattern,
    "multipleOf": _multiple,
    "format": _format,
    "title": _title,
    "description": _description,
    "$schema": _dialect,
}
