import pytest

from mcpinspect.tui.calling.fields import ABSENT, assemble, fields_of


def field(schema):
    return fields_of({"properties": {"x": schema}, "$defs": {"colour": {"enum": ["red", "blue"]}}})[0]


@pytest.mark.parametrize(
    ("schema", "typed", "value"),
    [
        ({"type": "string"}, "007", "007"),
        ({"type": ["integer", "null"]}, "7", 7),
        ({"type": "array", "items": {"type": "string"}}, "a, b", ["a", "b"]),
        ({"type": "array", "items": {"type": "string"}}, '["a, b"]', ["a, b"]),
        ({}, "plain words", "plain words"),
        ({"type": "object"}, '{"a": 1}', {"a": 1}),
        ({"type": "number"}, "", ABSENT),
    ],
)
def test_typed_text_becomes_a_value_of_the_schemas_type(schema, typed, value):
    assert field(schema).value_of(typed) == value


def test_references_and_nullable_unions_are_seen_through():
    assert field({"anyOf": [{"$ref": "#/$defs/colour"}, {"type": "null"}]}).choices == ["red", "blue"]


def test_a_recursive_schema_gives_a_finite_form():
    paths = [field.path for field in fields_of({"properties": {"name": {"type": "string"}, "child": {"$ref": "#"}}})]
    assert paths == [("name",), ("child", "name"), ("child", "child", "name"), ("child", "child", "child")]


def test_an_object_with_nothing_filled_in_is_left_out():
    assert assemble({("a", "b"): 1, ("c", "d"): ABSENT}) == {"a": {"b": 1}}
