"""`unknown-argument` and `invalid-arguments`. The messages are written for a model that has to correct its call."""

from collections.abc import Sequence
from itertools import islice
from typing import Any

from mcpinspect.checks.finding import Finding, Severity
from mcpinspect.checks.schemas import dotted
from mcpinspect.checks.tool import Tool
from mcpinspect.checks.validation import MAX_VIOLATIONS, Violation
from mcpinspect.text.nearest import nearest
from mcpinspect.text.safe import one_line
from mcpinspect.wire.jsontext import loads

UNKNOWN_FIX = "Use a listed name. `refuse_unknown_arguments(server)` or `mcpinspect proxy --repair` refuses such calls."
INVALID_FIX = "Send what the tool's inputSchema asks for, or correct the schema."

_JSON_TYPES = {bool: {"boolean"}, int: {"integer", "number"}, float: {"number"}, list: {"array"}, dict: {"object"}}


def argument_findings(tool: Tool, arguments: Any) -> Sequence[Finding]:
    if arguments is None:
        arguments = {}
    violations = tool.input.violations(arguments) if tool.input else []
    names = tool.parameters
    if not violations and (
        names is None
        or not isinstance(arguments, dict)
        or (arguments.keys() <= names.known.keys() and (not names.nested or names.nested.keys().isdisjoint(arguments)))
    ):
        return ()

    refused = [(v.path, name) for v in violations for name in v.names[:MAX_VIOLATIONS] if _refuses_names(v)]
    unlisted = list(islice(names.unknown(arguments, []), MAX_VIOLATIONS)) if names else []
    findings = [
        # Nested objects are often passed on whole to an API that knows more names than the schema does.
        _unknown(path, name, real, "error" if not path or (path, name) in refused else "warning")
        for path, name, real in unlisted
    ]
    if not findings:
        findings = [_unknown(path, name, [], "error") for path, name in refused[:MAX_VIOLATIONS]]
    if invalid := [violation for violation in violations if not _refuses_names(violation)]:
        severity: Severity = "warning" if all(map(_is_often_accepted, invalid)) else "error"
        message = f"Invalid arguments: {'; '.join(map(str, invalid))}."
        findings.append(Finding("invalid-arguments", severity, message, INVALID_FIX))
    return findings or ()


def _refuses_names(violation: Violation) -> bool:
    return violation.keyword in ("additionalProperties", "unevaluatedProperties") and bool(violation.names)


def _unknown(path: list[str | int], name: str, real: list[str], severity: Severity) -> Finding:
    message = f"Unknown argument `{one_line(dotted([*path, name]), 80)}`."
    if meant := nearest(name, real):
        message += f" Did you mean `{one_line(meant, 80)}`?"
    if real:
        message += f" The names are: {one_line(', '.join(real), 300)}."
    return Finding("unknown-argument", severity, message, UNKNOWN_FIX, name)


def _is_often_accepted(violation: Violation) -> bool:
    """Many servers read "5" as 5, JSON inside a string as that JSON, and null as "not given"."""
    if violation.value is None:
        return True
    if violation.keyword != "type" or not isinstance(violation.value, str):
        return False
    try:
        return not _JSON_TYPES.get(type(loads(violation.value)), set()).isdisjoint(violation.types)
    except ValueError:
        return False
