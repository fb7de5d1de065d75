"""JSON Schema validation that fetches nothing and does bounded work.

Schema and value both come from strangers. Patterns run on a linear-time engine, and those that need backtracking are
not enforced. References can multiply the work at every level, so it is counted first, and a value that would cost too
much is not validated. Whatever cannot be validated counts as valid.
"""

import copy
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple

from mcpinspect.checks.schemas import IN_PLACE, ON_MEMBERS, dotted, held_by, referenced, subschemas
from mcpinspect.text.redaction import has_placeholder
from mcpinspect.text.safe import one_line
from mcpinspect.wire.jsontext import Json, as_list, as_object, compact

if TYPE_CHECKING:
    import jsonschema_rs

MAX_STEPS = 20_000
MAX_STEPS_TO_EXPLAIN = 50_000
SMALL_SCHEMA = 1_000
MAX_VIOLATIONS = 5
DRAFT_07 = "http://json-schema.org/draft-07/schema#"

_ANY_VALUE = object()
_COMPARES_VALUES = frozenset({"enum", "const", "uniqueItems", "contains", "not", "oneOfMultipleValid"})
_NEGATES = frozenset({"not", "oneOfMultipleValid", "then", "else"})


class Violation(NamedTuple):
    path: list[str | int]
    keyword: str
    value: Any
    reason: str
    names: list[str]  # the names that `additionalProperties` refuses
    types: list[str]  # the types that `type` asks for

    def __str__(self) -> str:
        return f"`{one_line(dotted(self.path), 80)}`: {self.reason}" if self.path else self.reason


class Validator:
    def __init__(self, schema: Json) -> None:
        self._schema = schema
        self._is_small = _is_affordable(schema, _ANY_VALUE, SMALL_SCHEMA)
        self._compiled = _compile(schema)
        self._has_all_patterns = self._compiled is not None
        self._compiled = self._compiled or _compile_without_backtracking(schema)

    def violations(self, value: Any) -> list[Violation]:
        if self._compiled is None or not (self._is_small or _is_affordable(self._schema, value, MAX_STEPS)):
            return []
        try:
            if self._compiled.is_valid(value):
                return []
            # The library collects every error before it yields one.
            if _is_affordable(self._schema, value, MAX_STEPS_TO_EXPLAIN):
                return list(islice(self._explain(self._compiled.iter_errors(value)), MAX_VIOLATIONS))
            is_certain = self._has_all_patterns and not has_placeholder(value)
            return [Violation([], "", value, "the value is too large to say where", [], [])] if is_certain else []
        except (ValueError, RecursionError):  # Lone surrogates and deep nesting are beyond the library.
            return []

    def _explain(self, errors: Iterable["jsonschema_rs.ValidationError"]) -> Iterator[Violation]:
        for error in errors:
            keyword, details = type(error.kind).__name__, error.kind.as_dict()
            keyword = keyword[:1].lower() + keyword[1:]
            if keyword in ("anyOf", "oneOfNotValid"):
                yield from self._closest([list(self._explain(branch)) for branch in error.kind.context])  # type: ignore[attr-defined]
            elif not self._is_excused(error, keyword):
                names, types = (list(map(str, as_list(details.get(name)))) for name in ("unexpected", "types"))
                yield Violation(error.instance_path, keyword, error.instance, _reason(error), names, types)

    def _is_excused(self, error: "jsonschema_rs.ValidationError", keyword: str) -> bool:
        """A placeholder stands for a value that may have been valid, and a dropped pattern can tip a negation."""
        if (isinstance(error.instance, str) or keyword in _COMPARES_VALUES) and has_placeholder(error.instance):
            return True
        return not self._has_all_patterns and not _NEGATES.isdisjoint([keyword, *error.evaluation_path])

    @staticmethod
    def _closest(branches: list[list[Violation]]) -> list[Violation]:
        """The complaints of the alternative that the value was most likely meant for."""
        if not branches or not all(branches):
            return []
        depth = min(len(violation.path) for branch in branches for violation in branch)
        wrong_type = [[v for v in branch if v.keyword == "type" and len(v.path) == depth] for branch in branches]
        if fitting := [branch for branch, wrong in zip(branches, wrong_type, strict=True) if not wrong]:
            return min(fitting, key=lambda branch: (any(v.keyword == "constant" for v in branch), len(branch)))
        first, types = wrong_type[0][0], list(dict.fromkeys(name for wrong in wrong_type for name in wrong[0].types))
        return [first._replace(reason=f"{_shown(first.value)} is not of type {' or '.join(types)}", types=types)]


def schema_fault(schema: Json, thorough: bool) -> tuple[str, str] | None:
    """The path and the reason of what makes a schema unusable. Only `thorough` tries patterns and references."""
    import jsonschema_rs

    try:
        if thorough or not jsonschema_rs.meta.is_valid(schema):
            jsonschema_rs.validator_for(schema, offline=True)
    except jsonschema_rs.ValidationError as error:
        return "".join(f"/{step}" for step in error.instance_path), _reason(error)
    except (ValueError, jsonschema_rs.ReferencingError) as error:
        return "", one_line(str(error), 120)
    return None


def _compile(schema: Json) -> "jsonschema_rs.Validator | None":
    import jsonschema_rs

    # Servers from before MCP named a default dialect write draft-07 without saying so.
    for candidate in (schema, schema | {"$schema": DRAFT_07}):
        try:
            linear = jsonschema_rs.RegexOptions()
            return jsonschema_rs.validator_for(candidate, offline=True, validate_formats=False, pattern_options=linear)
        except (ValueError, jsonschema_rs.ReferencingError):
            continue
    return None


def _compile_without_backtracking(schema: Json) -> "jsonschema_rs.Validator | None":
    try:
        schema = copy.deepcopy(schema)
    except RecursionError:
        return None
    for _, node in subschemas(schema):
        if "pattern" in node and not _compile({"pattern": node["pattern"]}):
            del node["pattern"]
    return _compile(schema)


def _is_affordable(root: Json, value: Any, steps: int) -> bool:
    """Whether validation applies a schema to a value at most `steps` times. Errs on the side of more."""
    pending: list[tuple[Json, Any, int]] = [(root, value, 1)]
    while pending:
        schema, value, weight = pending.pop()
        if "$dynamicRef" in schema or "$recursiveRef" in schema:
            return False
        if "unevaluatedProperties" in schema or "unevaluatedItems" in schema:
            weight *= 2  # These evaluate their siblings again.
        for child, member in _applications(root, schema, value):
            steps -= weight
            if steps < 0 or child is None or _moves_references(child, root):
                return False
            pending.append((child, member, weight))
    return True


def _moves_references(schema: Json, root: Json) -> bool:
    """Under an inner `$id`, a reference points to something other than what `referenced` finds."""
    is_resource = schema is not root and ("$id" in schema or "id" in schema)
    return is_resource and any("$ref" in node for _, node in subschemas(schema))


def _applications(root: Json, schema: Json, value: Any) -> Iterator[tuple[Json | None, Any]]:
    """Each schema that `schema` applies, and to what. None is a reference that cannot be followed."""
    for keyword, held in schema.items():
        if keyword == "$ref":
            target = referenced(root, held)
            yield (None if target is None else as_object(target)), value
        elif keyword in IN_PLACE or (keyword in ON_MEMBERS and value is _ANY_VALUE):
            yield from ((child, value) for _, child in held_by(keyword, held))
        elif keyword == "properties":
            known = as_object(held)
            yield from ((as_object(known.get(name)), member) for name, member in as_object(value).items())
        elif keyword in ON_MEMBERS:
            members = value.values() if isinstance(value, dict) else as_list(value)
            yield from ((child, member) for _, child in held_by(keyword, held) for member in members)


def _reason(error: "jsonschema_rs.ValidationError") -> str:
    """The library's message, with the value cut short and the choices of an enum spelled out."""
    if options := error.kind.as_dict().get("options"):
        return f"{_shown(error.instance)} is not one of {one_line(', '.join(map(compact, options[:40])), 300)}"
    message = error.message
    return one_line(message if len(message) <= 200 else f"{message[:60]}… {message[-120:]}")


def _shown(value: Any) -> str:
    return one_line(compact(value), 60)
