import pytest

from mcpinspect.checks.calls import check_arguments
from mcpinspect.checks.tool import Tool
from tests.checks.results import kinds

SECRET = "[redacted:0123456789ab]"
SEARCH = {
    "type": "object",
    "properties": {
        "query": {"type": "string"},
        "limit": {"anyOf": [{"type": "integer", "minimum": 1}, {"type": "null"}]},
        "order": {"enum": ["new", "old", "cheap", "dear", "near"]},
        "token": {"anyOf": [{"type": "string", "pattern": "^t_"}, {"type": "null"}]},
        "filters": {"anyOf": [{"type": "array", "items": {"$ref": "#/$defs/Filter"}}, {"type": "null"}]},
    },
    "required": ["query"],
    "$defs": {"Filter": {"type": "object", "properties": {"colour": {"type": "string"}}}},
}


def check(arguments, schema=SEARCH):
    return check_arguments(Tool("search", {"inputSchema": schema}), arguments)


def test_good_arguments_are_clean():
    assert check({"query": "boots", "limit": None, "filters": [{"colour": "red"}]}) == ()


def test_a_tool_that_was_never_listed_takes_anything():
    assert check_arguments(Tool("search", None), {"q": 1}) == ()


@pytest.mark.parametrize("closed", [{}, {"additionalProperties": False}])
def test_an_unknown_name_is_reported_once_with_the_nearest_real_one(closed):
    (finding,) = check({"query": "boots", "limt": 5}, SEARCH | closed)
    assert (finding.kind, finding.severity, finding.evidence) == ("unknown-argument", "error", "limt")
    assert "Did you mean `limit`?" in finding.message


def test_an_unknown_nested_name_is_a_warning_with_its_path():
    (finding,) = check({"query": "boots", "filters": [{"color": "red"}]})
    assert finding.severity == "warning"
    assert "`filters[0].color`. Did you mean `colour`?" in finding.message


@pytest.mark.parametrize(
    "opening",
    [
        {"properties": {}},
        {"additionalProperties": True},
        {"additionalProperties": {"type": "integer"}},
        {"patternProperties": {"^x": {}}},
        {"allOf": [{"properties": {"extra": {}}}]},
        {"$ref": "#/$defs/Filter"},
        {"required": ["extra"]},
    ],
)
def test_a_schema_that_may_take_more_names_has_no_unknown_ones(opening):
    assert check({"query": "boots", "extra": 1}, SEARCH | opening) == ()


def test_a_closed_schema_without_parameters_refuses_every_name():
    assert kinds(check({"extra": 1}, {"type": "object", "additionalProperties": False})) == {
        "unknown-argument": "error"
    }


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (None, '"query" is a required property'),
        ([], 'is not of type "object"'),
        ({"query": "a", "limit": 0}, "`limit`: 0 is less than the minimum of 1"),
        ({"query": "a", "limit": "ten"}, '`limit`: "ten" is not of type integer or null'),
        ({"query": "a", "order": "far"}, '"far" is not one of "new", "old", "cheap", "dear", "near"'),
        ({"query": "a", "filters": [{"colour": 1}]}, "`filters[0].colour`: 1"),
    ],
)
def test_an_invalid_value_is_explained_well_enough_to_correct(arguments, told):
    (finding,) = check(arguments)
    assert (finding.kind, finding.severity) == ("invalid-arguments", "error")
    assert told in finding.message


@pytest.mark.parametrize("loose", [{"limit": "5"}, {"order": None}, {"filters": "[]"}])
def test_what_many_servers_convert_is_only_a_warning(loose):
    assert kinds(check({"query": "a"} | loose)) == {"invalid-arguments": "warning"}


def test_a_placeholder_is_not_validated_and_hides_nothing_else():
    assert check({"query": "a", "token": SECRET, "limit": SECRET}) == ()
    assert kinds(check({"token": SECRET})) == {"invalid-arguments": "error"}
