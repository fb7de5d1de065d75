"""Walks two versions of an input or output schema together, and explains how they differ.

Each pair of subschemas is visited once, from a queue, so neither recursion nor nesting can run away. Every keyword
that differs goes to a rule, and a keyword without a rule is a change of meaning.
"""

from collections import deque
from collections.abc import Iterator
from itertools import zip_longest

from mcpinspect.contracts.alternatives import Split, matched, split, unmatched
from mcpinspect.contracts.keywords import RULES, Subject, is_generated, remark
from mcpinspect.contracts.normal import DEFINITIONS, REMARKS, Schema, add_reachable, is_malformed, normal
from mcpinspect.contracts.pointers import NOTHING, Field, below, place_of
from mcpinspect.contracts.renames import renamed_properties
from mcpinspect.contracts.structure import differences, same
from mcpinspect.contracts.verdicts import Change, listed, quoted
from mcpinspect.wire.jsontext import MAX_DEPTH, dumps

MAX_TASKS = 20_000

_NESTED = ("properties", "required", "items", "prefixItems", "allOf", "additionalProperties")


class TooComplex(Exception):
    """The schemas nest deeper, or have more pairs of subschemas, than is worth a wait."""


def schema_changes(old: Field, new: Field, subject: Subject) -> Iterator[Change]:
    return _Walk(old, new).changes(subject)


class _Walk:
    def __init__(self, old_root: Field, new_root: Field) -> None:
        self._old_root, self._new_root = old_root, new_root
        self._old_names = {name for keyword in DEFINITIONS for name in old_root.child(keyword).members()}
        self._queue: deque[tuple[Schema, Schema, Subject]] = deque()
        self._seen: set[tuple[object, ...]] = set()
        self._reached: tuple[set[str], set[str]] = set(), set()

    def changes(self, subject: Subject) -> Iterator[Change]:
        self._visit(self._old_root, self._new_root, subject)
        yield from self._drain()
        for keyword in DEFINITIONS:
            yield from self._unreached(self._old_root.child(keyword), self._new_root.child(keyword), subject)
        yield from self._drain()

    def _visit(self, old: Field, new: Field, subject: Subject) -> None:
        if new.path.count("/") > MAX_DEPTH:
            raise TooComplex
        if (new.present and b'"$ref"' in dumps(new.value)) or not same(old.value, new.value):
            self._enqueue(normal(old, self._old_root), normal(new, self._new_root), subject)

    def _enqueue(self, old: Schema, new: Schema, subject: Subject) -> None:
        if self._is_first(old.origin, new.origin):
            self._queue.append((old, new, subject))

    def _is_first(self, *task: object) -> bool:
        """What several `$ref`s lead to is compared once."""
        known = len(self._seen)
        if known > MAX_TASKS:
            raise TooComplex
        self._seen.add(task)
        return len(self._seen) > known

    def _is_first_for(self, old: Schema, new: Schema, *keywords: str) -> bool:
        return self._is_first(keywords, old.only(*keywords).origin, new.only(*keywords).origin)

    def _drain(self) -> Iterator[Change]:
        while self._queue:
            yield from self._pair(*self._queue.popleft())

    def _pair(self, old: Schema, new: Schema, subject: Subject) -> Iterator[Change]:
        self._reached[0].update(old.targets)
        self._reached[1].update(new.targets)
        if (
            new.name
            and new.name not in self._old_names
            and new.name != old.name
            and not is_generated(new.name, subject)
        ):
            yield Change(min(new.targets.values()), f"{subject} now refers to {quoted(new.name)}", "compatible")
        if old.shadowed or new.shadowed:
            self._enqueue(_shadowed(old), _shadowed(new), subject)
        if old.alternatives or new.alternatives:
            path = (new.alternatives or old.alternatives)[0].path.rpartition("/")[0]
            old_split, new_split = split(old, new, self._old_root), split(new, old, self._new_root)
            yield from self._alternatives(old_split, new_split, path, subject)
            old, new = old_split.shared, new_split.shared
        if _is_replaced(old, new):
            # What constrained the old type says nothing about the new one.
            yield from RULES["type"]("type", old, new, subject)
            old, new = old.only(*REMARKS), new.only(*REMARKS)
        for (keyword,), before, after in differences(old.contents, new.contents):
            if is_malformed(keyword, before) or is_malformed(keyword, after):
                yield from remark(keyword, old, new, subject)
            elif self._has_own_rule(keyword, old, new) and self._is_first_for(old, new, keyword):
                yield from RULES.get(keyword, remark)(keyword, old, new, subject)
        if self._is_first_for(old, new, "properties", "required"):
            yield from self._properties(old, new, subject)
        yield from self._extras(old, new, subject)
        self._visit(old["items"], new["items"], subject.part("[]"))
        for keyword in ("prefixItems", "allOf"):
            for index, pair in enumerate(zip_longest(old[keyword].items(), new[keyword].items())):
                before_part, after_part = (part or Field(True, (pair[0] or pair[1]).path) for part in pair)
                self._visit(before_part, after_part, subject if keyword == "allOf" else subject.part(f"[{index}]"))

    def _has_own_rule(self, keyword: str, old: Schema, new: Schema) -> bool:
        """False for the keywords that hold schemas, which the walk goes into."""
        if keyword not in DEFINITIONS:
            return keyword not in _NESTED
        return any(
            given.present and not (isinstance(given.value, dict) and given.path == below(root.path, keyword))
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
                add_reachable(given, self._old_root, self._reached[0])
                yield Change(given.path, f"{member} removed", "breaking")
            else:
                self._visit(given, after[name], member)
        for name in come:
            add_reachable(after[name], self._new_root, self._reached[1])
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

    def _alternatives(self, old: Split, new: Split, path: str, subject: Subject) -> Iterator[Change]:
        before, after = old.branches, new.branches
        if not before or not after:
            how = f"must now match one of {len(after)}" if after else "no longer has to match one of its"
            yield Change(path, f"{subject} {how} alternatives", subject.narrowing if after else "compatible")
            return
        if not self._is_first(
            old.choices, new.choices, *(tuple(each.origin for each in side) for side in (before, after))
        ):
            return
        pairs = matched(before, after)
        for one, other in pairs.items():
            self._enqueue(before[one], after[other], subject)
        yield from unmatched(before, after, pairs, subject)
        if len(pairs) == len(before) == len(after) and old.choices != new.choices:
            yield Change(path, f"alternatives of {subject} are written another way", "compatible")

    def _unreached(self, old: Field, new: Field, subject: Subject) -> Iterator[Change]:
        """Shared definitions that no compared `$ref` led to. A model reads them all the same."""
        before, after = old.members(), new.members()
        for name in before | after:
            one, other = before.get(name, NOTHING), after.get(name, NOTHING)
            if all(
                not side.present or side.path in reached
                for side, reached in zip((one, other), self._reached, strict=True)
            ):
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


def _is_replaced(old: Schema, new: Schema) -> bool:
    before, after = old.types, new.types
    return bool(before and after and not before & after) and not any(
        is_malformed("type", side["type"].value) for side in (old, new)
    )


def _shadowed(schema: Schema) -> Schema:
    shadowed = schema.shadowed or Schema(schema.path)
    shadowed.targets = schema.targets
    return shadowed


def _untitled(schema: Schema, subject: Subject) -> Schema:
    """A generated title follows its property's name, so it is part of the rename."""
    if isinstance(title := schema["title"].value, str) and is_generated(title, subject):
        del schema.keywords["title"]
    return schema
