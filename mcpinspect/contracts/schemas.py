"""Walks two versions of an input or output schema together, and explains how they differ.

Each pair of subschemas is visited once, from a queue, so neither recursion nor nesting can run away. Every keyword
that differs goes to a rule, and a keyword without a rule is a change of meaning.
"""

from collections import deque
from collections.abc import Iterator
from itertools import zip_longest

from mcpinspect.contracts.keywords import RULES, Subject, is_generated, remark
from mcpinspect.contracts.normal import DEFINITIONS, TYPES, Schema, is_malformed, normal
from mcpinspect.contracts.pointers import NOTHING, Field, below, place_of
from mcpinspect.contracts.renames import matched_alternatives, renamed_properties
from mcpinspect.contracts.structure import differences, same
from mcpinspect.contracts.verdicts import Change, Verdict, listed, quoted
from mcpinspect.wire.jsontext import as_object, dumps

MAX_PAIRS = 20_000

_NESTED = ("properties", "required", "items", "prefixItems", "allOf", "additionalProperties")
_REMARKS = ("title", "description", "default", "examples", "$schema", *DEFINITIONS)


class TooComplex(Exception):
    """The schemas have more pairs of subschemas than are worth a wait."""


def schema_changes(old: Field, new: Field, subject: Subject) -> Iterator[Change]:
    return _Walk(old, new).changes(subject)


class _Walk:
    def __init__(self, old_root: Field, new_root: Field) -> None:
        self._old_root, self._new_root = old_root, new_root
        self._queue: deque[tuple[Schema, Schema, Subject]] = deque()
        self._seen: set[tuple[object, ...]] = set()
        self._old_targets: set[str] = set()
        self._new_targets: set[str] = set()

    def changes(self, subject: Subject) -> Iterator[Change]:
        self._visit(self._old_root, self._new_root, subject)
        yield from self._drain()
        for keyword in DEFINITIONS:
            yield from self._unreached(self._old_root.child(keyword), self._new_root.child(keyword), subject)
        yield from self._drain()

    def _visit(self, old: Field, new: Field, subject: Subject) -> None:
        if not same(old.value, new.value) or (new.present and b'"$ref"' in dumps(new.value)):
            self._enqueue(normal(old, self._old_root), normal(new, self._new_root), subject)

    def _enqueue(self, old: Schema, new: Schema, subject: Subject) -> None:
        key = tuple((side.path, *(given.path for given in side.keywords.values())) for side in (old, new))
        if len(self._seen) > MAX_PAIRS:
            raise TooComplex
        if key not in self._seen:
            self._seen.add(key)
            self._queue.append((old, new, subject))

    def _drain(self) -> Iterator[Change]:
        while self._queue:
            yield from self._pair(*self._queue.popleft())

    def _pair(self, old: Schema, new: Schema, subject: Subject) -> Iterator[Change]:
        self._old_targets.update(old.targets)
        self._new_targets.update(new.targets)
        if new.name not in ("", old.name) and not is_generated(new.name, subject):
            yield Change(below(new.path, "$ref"), f"{subject} now refers to {quoted(new.name)}", "compatible")
        if old.shadowed or new.shadowed:
            self._enqueue(_shadowed(old), _shadowed(new), subject)
        if old.alternatives or new.alternatives:
            (old, before), (new, after) = _split(old, new, self._old_root), _split(new, old, self._new_root)
            yield from self._alternatives(old, new, before, after, subject)
        if not old.types & new.types and not any(is_malformed("type", side["type"].value) for side in (old, new)):
            # What constrained the old type says nothing about the new one.
            yield from RULES["type"]("type", old, new, subject)
            old, new = _only(old, _REMARKS), _only(new, _REMARKS)
        values = [{keyword: given.value for keyword, given in side.keywords.items()} for side in (old, new)]
        for (keyword,), before_value, after_value in differences(*values):
            if is_malformed(keyword, before_value) or is_malformed(keyword, after_value):
                yield from remark(keyword, old, new, subject)
            elif keyword not in _NESTED and not self._are_root_definitions(keyword, old, new):
                yield from RULES.get(keyword, remark)(keyword, old, new, subject)
        yield from self._properties(old, new, subject)
        yield from self._extras(old, new, subject)
        self._visit(old["items"], new["items"], subject.part("[]"))
        for keyword in ("prefixItems", "allOf"):
            for index, pair in enumerate(zip_longest(old[keyword].items(), new[keyword].items())):
                before_part, after_part = (part or Field(True, (pair[0] or pair[1]).path) for part in pair)
                self._visit(before_part, after_part, subject if keyword == "allOf" else subject.part(f"[{index}]"))

    def _are_root_definitions(self, keyword: str, old: Schema, new: Schema) -> bool:
        return keyword in DEFINITIONS and all(
            not given.present or (isinstance(given.value, dict) and given.path == below(root.path, keyword))
            for given, root in ((old[keyword], self._old_root), (new[keyword], self._new_root))
        )

    def _properties(self, old: Schema, new: Schema, subject: Subject) -> Iterator[Change]:
        before, after = old["properties"].members(), new["properties"].members()
        was_required, required = set(old.required), set(new.required)
        gone = {name: normal(given, self._old_root) for name, given in before.items() if name not in after}
        come = {name: normal(given, self._new_root) for name, given in after.items() if name not in before}
        renamed = renamed_properties(gone, come, (was_required & gone.keys()) | (required & come.keys()))
        for name, given in before.items():
            member = subject.member(name)
            if name in renamed:
                successor = subject.member(renamed[name])
                summary = f"{member} renamed to {quoted(successor.route)}"
                yield Change(given.path, summary, "breaking", renamed[name], not (subject.output or subject.route))
                self._enqueue(_untitled(gone[name], member), _untitled(come.pop(renamed[name]), successor), successor)
            elif name in gone:
                yield Change(given.path, f"{member} removed", "breaking")
            else:
                self._visit(given, after[name], member)
        for name in come:
            kind = "" if subject.output else "required " if name in required else "optional "
            verdict = subject.narrowing if name in required - was_required else "compatible"
            yield Change(after[name].path, f"{kind}{subject.member(name)} added", verdict)
        was_required = {renamed.get(name, name) for name in was_required if name in renamed or name not in gone}
        required, was_required = required - come.keys(), was_required - come.keys()
        yield from _required(was_required, required, place_of(old["required"], new["required"]), subject)

    def _extras(self, old: Schema, new: Schema, subject: Subject) -> Iterator[Change]:
        before, after = old["additionalProperties"], new["additionalProperties"]
        if (before.value is False) == (after.value is False):
            self._visit(before, after, subject.member("*"))
        elif before.value is False:
            yield Change(
                place_of(before, after), f"{subject} now allows properties that it does not list", "compatible"
            )
        else:
            was_map = before.present or (subject.route and not new["properties"].present)
            verdict = subject.narrowing if was_map else "compatible"
            yield Change(after.path, f"{subject} now forbids properties that it does not list", verdict)

    def _alternatives(
        self, old: Schema, new: Schema, before: list[Schema], after: list[Schema], subject: Subject
    ) -> Iterator[Change]:
        path = (new.alternatives or old.alternatives)[0].path.rpartition("/")[0]
        if not before or not after:
            how = f"must now match one of {len(after)}" if after else "no longer has to match one of its"
            yield Change(path, f"{subject} {how} alternatives", subject.narrowing if after else "compatible")
            return
        unchanged = len(old.alternatives) == len(new.alternatives) and all(
            same(one.value, other.value) for one, other in zip(old.alternatives, new.alternatives, strict=True)
        )
        sides = dict(enumerate(before)), dict(enumerate(after))
        pairs = {index: index for index in sides[0]} if unchanged else matched_alternatives(*sides)
        for one, other in pairs.items():
            self._enqueue(before[one], after[other], subject)
        for index in sorted(sides[0].keys() - pairs.keys()):
            yield Change(before[index].path, f"{subject} may no longer be {_kind(before[index])}", subject.narrowing)
        for index in sorted(sides[1].keys() - pairs.values()):
            is_new_type = not any(after[index].types & each.types for each in before)
            verdict: Verdict = "breaking" if subject.output and is_new_type else "compatible"
            yield Change(after[index].path, f"{subject} may now also be {_kind(after[index])}", verdict)
        both = old.alternatives and new.alternatives
        if old.choice != new.choice if both else len(pairs) == len(before) == len(after):
            yield Change(path, f"alternatives of {subject} are written another way", "compatible")

    def _unreached(self, old: Field, new: Field, subject: Subject) -> Iterator[Change]:
        """Shared definitions that no compared `$ref` led to. A model reads them all the same."""
        before, after = old.members(), new.members()
        for name in before | after:
            one, other = before.get(name, NOTHING), after.get(name, NOTHING)
            if other.path in self._new_targets or (not other.present and one.path in self._old_targets):
                continue
            if one.present and other.present:
                self._visit(one, other, subject.member(name))
            else:
                how = "added to" if other.present else "removed from"
                yield Change(place_of(one, other), f"definition {quoted(name)} {how} {subject}", "compatible")


def _required(before: set[str], after: set[str], path: str, subject: Subject) -> Iterator[Change]:
    promised = ("always present", "no longer always present") if subject.output else ("required", "optional")
    for names, state, harms in ((after - before, 0, not subject.output), (before - after, 1, subject.output)):
        if names:
            routes = [subject.member(name).route for name in sorted(names)]
            noun, verb = (f"{subject.noun}s", "are") if len(names) > 1 else (subject.noun, "is")
            now = "" if promised[state].startswith("no ") else "now "
            yield Change(
                path, f"{noun} {listed(routes)} {verb} {now}{promised[state]}", "breaking" if harms else "compatible"
            )


def _split(schema: Schema, other: Schema, root: Field) -> tuple[Schema, list[Schema]]:
    """What holds for every alternative, and the alternatives. A plain schema has one for each of its types."""
    if schema.alternatives:
        return schema, [normal(branch, root) for branch in schema.alternatives]
    shared = _only(schema, (*other.keywords, *_REMARKS))
    rest = {keyword: given for keyword, given in schema.keywords.items() if keyword not in shared.keywords}
    if "type" in rest and isinstance(rest["type"].value, list) and not is_malformed("type", rest["type"].value):
        return shared, [
            Schema(schema.path, (rest if name != "null" else {}) | {"type": Field(name, rest["type"].path)})
            for name in dict.fromkeys(rest["type"].value)
        ]
    return shared, [Schema(schema.path, rest)] if rest else []


def _only(schema: Schema, keywords: tuple[str, ...]) -> Schema:
    kept = {keyword: given for keyword, given in schema.keywords.items() if keyword in keywords}
    return Schema(schema.path, kept, targets=schema.targets)


def _shadowed(schema: Schema) -> Schema:
    shadowed = schema.shadowed or Schema(schema.path)
    shadowed.targets = schema.targets
    return shadowed


def _untitled(schema: Schema, subject: Subject) -> Schema:
    """A generated title follows its property's name, so it is part of the rename."""
    if isinstance(title := schema["title"].value, str) and is_generated(title, subject):
        del schema.keywords["title"]
    return schema


def _kind(schema: Schema) -> str:
    if isinstance(values := schema["enum"].value, list) and values:
        return listed(values, "or")
    if properties := list(as_object(schema["properties"].value)) or schema.required:
        return quoted(schema.name) if schema.name else f"an object with {listed(properties)}"
    names = [name for name in reversed(TYPES) if name in schema.types]
    if not names or len(names) == len(TYPES):
        return "another kind of value"
    return "null" if names == ["null"] else f"{'an' if names[0][0] in 'aio' else 'a'} {names[0]}"
