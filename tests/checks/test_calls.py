"""No check raises, whatever a server or client sends."""

import json
from functools import reduce

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcpinspect.checks.calls import check_arguments, check_error, check_result
from mcpinspect.checks.definition import check_definition
from mcpinspect.checks.tool import Tool
from mcpinspect.text.safe import visible
from tests.checks.results import result_of

NAMES = """type properties items required enum anyOf oneOf $ref $schema $id pattern additionalProperties content text
    resource structuredContent isError error errors success failed status code errcode exitCode message result id"""
WORDS = ["", "object", "array", "null", "text", "#", "#/properties/id", "Error: no", "failed", "404", "\ud800", "[]"]
SCALARS = st.sampled_from([None, True, False, 0, 1, 404, 10**400, float("nan"), *WORDS]) | st.text(max_size=5)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(NAMES.split()), inner, max_size=4),
    max_leaves=12,
)
TOOLS = ["save", "read_file", "search", "run_command", "lint", "get_order"]


def run_all(name, schema, value, text):
    definition = {"name": name, "inputSchema": schema, "outputSchema": schema, "annotations": value}
    tool = Tool(name, definition)
    results = [value, {"content": value}, result_of(text), result_of(text, text), result_of(structuredContent=value)]
    results += [result_of(text, structuredContent=value, isError=True)]
    findings = [*check_definition(definition, "shop"), *check_arguments(tool, value), *check_error(tool, value)]
    findings += [finding for result in results for finding in check_result(tool, value, result)]
    for finding in findings:
        assert visible(finding.message).splitlines() == [finding.message]
        assert len(finding.message) < 2_500


@settings(max_examples=150, deadline=None, database=None)
@given(st.sampled_from(TOOLS), VALUES, VALUES)
def test_any_shape_gives_safe_findings(name, schema, value):
    run_all(name, schema, value, json.dumps(value))


@pytest.mark.parametrize("wrap", [lambda v: [v], lambda v: {"result": v}, lambda v: {"properties": {"error": v}}])
def test_deep_nesting_gives_safe_findings(wrap):
    deep = reduce(lambda value, _: wrap(value), range(1_000), "Error: no")
    for schema in (deep, {"type": "string"}, {"enum": [1]}, {"items": {"$ref": "#"}}):
        run_all("save", schema, deep, '{"error":' * 1_000 + "1" + "}" * 1_000)


@pytest.mark.parametrize("unit", ["error ", "a", " ", "\n", "'", "[", "a/", "exit code ", "错误", '{"error":'])
def test_long_repetitive_text_gives_safe_findings(unit):
    text = "error" + unit * 200_000
    for name in TOOLS:
        run_all(name, {"type": "object"}, {"error": text, text: [text]}, text)
