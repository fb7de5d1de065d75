"""`definition`: a tool that is invalid, that known clients reject, or whose text hides characters.

docs/findings.md names the report behind each client limit.
"""

import re
from collections.abc import Iterator
from itertools import islice

from mcpinspect.checks.finding import Finding, Severity
from mcpinspect.checks.hidden import hidden_in
from mcpinspect.checks.schemas import subschemas
from mcpinspect.checks.validation import DRAFT_07, schema_fault
from mcpinspect.text.safe import one_line
from mcpinspect.wire.jsontext import Json, as_list, as_object, dumps, shallow

LONGEST_NAME = 64
LONGEST_NAME_WITH_SERVER = 60
MAX_DEPTH = 100

# Severity, path, what is wrong there, and the fix.
Fault = tuple[Severity, str, str, str]

_PORTABLE_NAME = re.compile(r"[A-Za-z0-9_-]+")
_PORTABLE_PARAMETER = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_NEEDS_COMPILING = re.compile(rb'"(?:\$ref|pattern(?:Properties)?)":')
_FIELD_TYPES: dict[str, type] = {
    "title": str,
    "description": str,
    "annotations": dict,
    "outputSchema": dict,
    "_meta": dict,
}
_HINTS = ("readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint")


def check_definition(definition: Json, server: str) -> list[Finding]:
    """At most one finding for each rule, at the first place that breaks it."""
    try:
        encoded = dumps(definition)
    except RecursionError:
        definition = shallow(definition, MAX_DEPTH)
        encoded = dumps(definition)
    fields = as_object(definition)
    name = fields.get("name")
    faults = [*_name_faults(name, server), *_field_faults(fields), *_hidden_faults(fields, encoded)]
    thorough = bool(_NEEDS_COMPILING.search(encoded))
    if isinstance(schema := fields.get("inputSchema"), dict):
        faults += [*_schema_faults("/inputSchema", schema, thorough), *_input_faults(schema)]
    if isinstance(schema := fields.get("outputSchema"), dict):
        faults += [*_schema_faults("/outputSchema", schema, thorough), *_output_faults(schema)]
    tool = f"`{one_line(name, 80)}`" if faults and name and isinstance(name, str) else "A tool"
    return [
        Finding("definition", severity, f"{tool}: {one_line(path, 120)} {what}.", fix)
        for severity, path, what, fix in faults
    ]


def _name_faults(name: object, server: str) -> Iterator[Fault]:
    if not name or not isinstance(name, str):
        yield "error", "/name", "is missing or not a string", "Give the tool a name."
        return
    if not _PORTABLE_NAME.fullmatch(name):
        what = "has characters that the OpenAI and Anthropic APIs refuse, so clients rename or drop the tool"
        yield "warning", "/name", what, "Use only letters, digits, `_` and `-`."
    if len(name) > LONGEST_NAME:
        yield "warning", "/name", f"has {len(name)} characters, and Claude Desktop takes {LONGEST_NAME}", "Shorten it."
    elif (length := len(f"{server}:{name}")) > LONGEST_NAME_WITH_SERVER:
        what = f"has {length} characters with the server's name, and Cursor takes {LONGEST_NAME_WITH_SERVER}"
        yield "note", "/name", what, "Shorten it, or the server's name in the client's configuration."


def _field_faults(fields: Json) -> Iterator[Fault]:
    if as_object(fields.get("inputSchema")).get("type") != "object":
        what = 'is not a schema with "type": "object", which MCP requires; SDK clients refuse the whole list'
        yield "error", "/inputSchema", what, 'Use {"type": "object"}, also for a tool without parameters.'
    hints = as_object(fields.get("annotations"))
    values = [(f"/{name}", fields[name], kind) for name, kind in _FIELD_TYPES.items() if name in fields]
    values += [(f"/annotations/{name}", hints[name], bool) for name in _HINTS if name in hints]
    for path, value, kind in values:
        if value is None:
            yield "warning", path, "is null, which the TypeScript SDK refuses", "Leave the field out."
        elif not isinstance(value, kind):
            expected = {str: "a string", dict: "an object", bool: "true or false"}[kind]
            yield "error", path, f"is not {expected}, which MCP requires", f"Make it {expected}, or leave it out."


def _hidden_faults(fields: Json, encoded: bytes) -> Iterator[Fault]:
    if hidden := hidden_in(fields, encoded):
        path, what, can_deceive = hidden
        fix = "Remove them. The model reads these characters, and a person who reviews the tool does not see them."
        yield "error" if can_deceive else "warning", path, f"hides {what}", fix


def _schema_faults(field: str, schema: Json, thorough: bool) -> Iterator[Fault]:
    if fault := schema_fault(schema, thorough):
        path, reason = fault
        if not schema_fault(schema | {"$schema": DRAFT_07}, thorough=True):
            what = f"is not JSON Schema 2020-12, which the Anthropic API requires: {reason}"
            yield "warning", field + path, what, "Write the schema in the 2020-12 dialect."
        else:
            fix = "Correct the schema, and keep what it refers to inside it. Clients may drop the tool or the list."
            # Dialects of regular expressions differ, so the server's own engine may well take the pattern.
            severity: Severity = "warning" if reason.endswith('"regex"') else "error"
            yield severity, field + path, f"is not a usable JSON Schema: {reason}", fix
    properties = as_object(schema.get("properties"))
    for name in islice((name for name, member in properties.items() if isinstance(member, bool)), 1):
        what = "is a boolean schema, for which Claude Code and OpenCode drop the whole list"
        yield "warning", f"{field}/properties/{name}", what, "Write {} for true."


def _input_faults(schema: Json) -> Iterator[Fault]:
    for keyword in islice((keyword for keyword in ("oneOf", "anyOf", "allOf") if keyword in schema), 1):
        what = "is at the root, which the Anthropic and OpenAI APIs refuse"
        yield "warning", f"/inputSchema/{keyword}", what, "List every parameter in one object; describe the choice."
    names = as_object(schema.get("properties"))
    for name in islice((name for name in names if not _PORTABLE_PARAMETER.fullmatch(name)), 1):
        what = "has a name that the Anthropic API refuses, failing every request of Claude Code"
        yield "warning", f"/inputSchema/properties/{name}", what, "Use up to 64 letters, digits, `_`, `.` and `-`."
    faults: dict[str, Fault] = {}
    for path, node in subschemas(schema):
        if fault := _node_fault(f"/inputSchema{path}", node):
            faults.setdefault(fault[2], fault)
    yield from faults.values()


def _node_fault(path: str, node: Json) -> Fault | None:
    if node.get("type") == "array" and "items" not in node:
        return "warning", path, "is an array without `items`, which VS Code and the OpenAI API refuse", "Add `items`."
    if "$ref" in node:
        return "note", path, "is a `$ref`, for which some versions of Gemini CLI drop the tool", "Write it out inline."
    if "enum" in node and not all(isinstance(value, str | None) and value != "" for value in as_list(node["enum"])):
        what = "is an enum with an empty or non-string value, which the Gemini API refuses"
        return "note", path, what, "Use non-empty strings, or name the values in the description."
    return None


def _output_faults(schema: Json) -> Iterator[Fault]:
    if schema.get("type") != "object":
        what = 'lacks "type": "object", so clients from before MCP 2026-07-28 refuse the whole list'
        yield "warning", "/outputSchema", what, "Wrap the value in an object."
    if isinstance(dialect := schema.get("$schema"), str) and "draft-07" in dialect:
        what = "declares draft-07, for which some versions of Claude Code refuse every call"
        yield "note", "/outputSchema/$schema", what, "Declare 2020-12, or leave `$schema` out."
