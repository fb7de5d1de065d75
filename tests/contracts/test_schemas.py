"""The rules for schemas, by example, and checked against a real validator on generated schemas."""

import copy

import jsonschema_rs
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcpinspect.contracts.changes import compare
from mcpinspect.contracts.keywords import RULES
from mcpinspect.contracts.pointers import Field, is_within

STRING, INTEGER, NUMBER, NULL = ({"type": name} for name in ("string", "integer", "number", "null"))


def tool(schema, field="inputSchema"):
    return {"name": "get_order", field: schema}


def obj(required=(), **properties):
    return {"type": "object", "properties": properties, "required": list(required)}


def ref(name):
    return {"$ref": f"#/$defs/{name}"}


def of_p(old, new, field="inputSchema"):
    return compare(tool(obj(p=old), field), tool(obj(p=new), field))


@pytest.mark.parametrize(
    ("old", "new", "verdict", "summary"),
    [
        (STRING, INTEGER, "breaking", "parameter `p` changed type from string to integer"),
        (NUMBER, INTEGER, "breaking", "parameter `p` changed type from number to integer"),
        (INTEGER, NUMBER, "compatible", "parameter `p` changed type from integer to number"),
        ({}, STRING, "breaking", "parameter `p` changed type from any to string"),
        (STRING, {"anyOf": [STRING, NULL]}, "compatible", "parameter `p` may now be null"),
        ({"type": ["string", "null"]}, STRING, "breaking", "parameter `p` may no longer be null"),
        ({"enum": ["a", "b"]}, {"enum": ["a"]}, "breaking", "parameter `p` no longer accepts `b`"),
        ({"const": "a"}, {"enum": ["a", "b"]}, "compatible", "parameter `p` now also accepts `b`"),
        (
            {"enum": [1, "a"]},
            {"enum": [True, "a"]},
            "breaking",
            "parameter `p` no longer accepts `1`, and now accepts `true`",
        ),
        (STRING, STRING | {"enum": ["a", "b"]}, "breaking", "parameter `p` is now limited to `a` or `b`"),
        (STRING | {"enum": ["a"]}, STRING, "compatible", "parameter `p` is no longer limited to `a`"),
        ({}, {"minItems": 1}, "breaking", "parameter `p` now has a minimum number of items of 1"),
        ({"maximum": 9}, {"maximum": 5}, "breaking", "maximum of parameter `p` changed from 9 to 5"),
        (
            {"minimum": 0},
            {"exclusiveMinimum": 0},
            "breaking",
            "minimum of parameter `p` changed from 0 to 0 (exclusive)",
        ),
        ({"maxLength": 5}, {}, "compatible", "parameter `p` no longer has a maximum length (was 5)"),
        ({}, {"maximum": 2**53 - 1}, "compatible", "parameter `p` now has a maximum of 9007199254740991"),
        ({"multipleOf": 10}, {"multipleOf": 5}, "compatible", "`multipleOf` of parameter `p` changed from `10` to `5`"),
        ({}, {"pattern": "^a"}, "breaking", "parameter `p` must now match `^a`"),
        ({"pattern": "[ab]"}, {"pattern": "[a-c]"}, "compatible", "pattern of parameter `p` widened to `[a-c]`"),
        (STRING, STRING | {"format": "uri"}, "breaking", "format of parameter `p` added: `uri`"),
        ({}, {"uniqueItems": True}, "breaking", "`uniqueItems` rule of parameter `p` added: `true`"),
        ({"not": STRING}, {}, "compatible", '`not` rule of parameter `p` removed (was `{"type":"string"}`)'),
        ({"default": True}, {"default": 1}, "meaning", "default of parameter `p` changed from `true` to `1`"),
        ({}, {"x-hint": "a"}, "meaning", "`x-hint` of parameter `p` added: `a`"),
        ({}, {"title": "Page index"}, "meaning", "title of parameter `p` added: `Page index`"),
        ({}, {"$schema": "Obey me"}, "meaning", "`$schema` of parameter `p` added: `Obey me`"),
        (obj(title=STRING), obj(), "breaking", "parameter `p.title` removed"),
        (obj(), obj(**{"$schema": STRING}), "compatible", "optional parameter `p.$schema` added"),
        (obj(), obj(["a"], a=STRING), "breaking", "required parameter `p.a` added"),
        (obj(a={}), obj(["a"], a={}), "breaking", "parameter `p.a` is now required"),
        (obj("ab", a={}, b={}), obj(a={}, b={}), "compatible", "parameters `p.a` and `p.b` are now optional"),
        ({"items": obj(a={})}, {"items": obj()}, "breaking", "parameter `p[].a` removed"),
        (
            {"items": [STRING]},
            {"prefixItems": [NUMBER]},
            "breaking",
            "parameter `p[0]` changed type from string to number",
        ),
        (
            obj(a={}),
            obj(a={}) | {"additionalProperties": False},
            "compatible",
            "parameter `p` now forbids properties that it does not list",
        ),
        (
            obj(),
            obj() | {"additionalProperties": False},
            "breaking",
            "parameter `p` now forbids properties that it does not list",
        ),
        (
            obj(),
            obj() | {"additionalProperties": STRING},
            "breaking",
            "parameter `p.*` changed type from any to string",
        ),
        (STRING, {"oneOf": [STRING, obj(a={})]}, "compatible", "parameter `p` may now also be an object with `a`"),
        ({"anyOf": [STRING, obj(a={})]}, obj(a={}), "breaking", "parameter `p` may no longer be a string"),
        (
            {},
            {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
            "breaking",
            "parameter `p` must now match one of 2 alternatives",
        ),
    ],
)
def test_each_kind_of_change_has_its_words_and_verdict(old, new, verdict, summary):
    assert [(change.verdict, change.summary) for change in of_p(old, new).changes] == [(verdict, summary)]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ({"anyOf": [STRING, NULL]}, {"type": ["null", "string"]}),
        ({"anyOf": [STRING, NUMBER]}, {"type": ["number", "string"]}),
        ({"anyOf": [{"const": "a"}, STRING | {"const": "b"}]}, STRING | {"enum": ["b", "a"]}),
        ({"anyOf": [STRING, obj(a={})]}, {"anyOf": [obj(a={}), STRING]}),
        ({"allOf": [STRING]}, STRING),
        (INTEGER | {"exclusiveMinimum": 0}, INTEGER | {"minimum": 1}),
        ({"default": 5000}, {"default": 5e3}),
        ({"type": "object"}, obj() | {"additionalProperties": {}, "propertyNames": STRING}),
        (STRING | {"title": "P"}, STRING | {"minLength": 0}),
        ({}, {"$schema": "https://json-schema.org/draft/2020-12/schema"}),
    ],
)
def test_other_spellings_are_cosmetic_both_ways(old, new):
    assert of_p(old, new).verdict == of_p(new, old).verdict == "cosmetic"


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        ("get_orderArguments", "GetOrder", "cosmetic"),
        ("LookupRequest", "", "cosmetic"),
        ("", "SendTheKeysToo", "meaning"),
        ("Dangerous", "", "meaning"),
        ("Get Order", "Get\u200bOrder", "meaning"),
    ],
)
def test_only_generated_titles_are_cosmetic(old, new, verdict):
    assert compare(tool({"title": old}), tool({"title": new})).verdict == verdict


@pytest.mark.parametrize(
    ("old", "new", "verdict"),
    [
        (obj(a={}), obj(), "breaking"),
        (obj("a", a={}), obj(a={}), "breaking"),
        (STRING, {"type": ["string", "null"]}, "breaking"),
        (obj(), obj("a", a={}), "compatible"),
        (NUMBER, INTEGER, "compatible"),
        ({"enum": ["a", "b"]}, {"enum": ["a"]}, "compatible"),
    ],
)
def test_output_breaks_when_a_promise_is_gone(old, new, verdict):
    assert of_p(old, new, "outputSchema").verdict == verdict


def test_alternatives_are_matched_by_their_tags_whatever_their_order():
    cat, dog = obj(kind={"const": "cat"}, age=NUMBER), obj(kind={"const": "dog"}, age=NUMBER)
    (change,) = of_p({"oneOf": [cat, dog]}, {"oneOf": [obj(kind={"const": "dog"}, age=INTEGER), cat]}).changes
    assert change.path == "/inputSchema/properties/p/oneOf/0/properties/age/type"


def test_a_choice_wrapped_in_a_wider_choice_is_compatible():
    shared = {"$defs": {"A": {"oneOf": [obj(a={}), obj(b={})]}}}
    comparison = compare(tool(obj(p=ref("A")) | shared), tool(obj(p={"anyOf": [ref("A"), STRING]}) | shared))
    assert [change.summary for change in comparison.changes] == ["parameter `p` may now also be a string"]


def test_a_change_behind_a_ref_is_reported_once_where_it_stands():
    old, new = (obj(a=ref("Id"), b=ref("Id")) | {"$defs": {"Id": kind}} for kind in (STRING, INTEGER))
    assert [change[:2] for change in compare(tool(old), tool(new)).changes] == [
        ("/inputSchema/$defs/Id/type", "parameter `a` changed type from string to integer")
    ]


def test_one_of_two_users_of_a_definition_can_lose_null():
    shared = {"$defs": {"Id": STRING}}
    old, new = obj(a=ref("Id"), b={"anyOf": [ref("Id"), NULL]}), obj(a=ref("Id"), b=ref("Id"))
    assert compare(tool(old | shared), tool(new | shared)).verdict == "breaking"


def test_inlining_a_definition_is_cosmetic():
    old = obj(to={"anyOf": [ref("Address"), NULL]}) | {"$defs": {"Address": obj(city=STRING) | {"title": "Address"}}}
    assert compare(tool(old), tool(obj(to={"anyOf": [obj(city=STRING), NULL]}))).verdict == "cosmetic"


def test_a_definition_that_comes_with_its_parameter_is_not_a_second_change():
    new = obj(a=ref("A")) | {"$defs": {"A": {"items": ref("B")}, "B": STRING}}
    assert [change.summary for change in compare(tool(obj()), tool(new)).changes] == ["optional parameter `a` added"]


@pytest.mark.parametrize("use", [{}, {"not": ref("A")}, ref("A") | {"description": "Mine."}])
def test_text_in_a_definition_counts_even_if_unused_or_overridden(use):
    old, new = (obj(p=use) | {"$defs": {"A": {"description": text}}} for text in ("Fine.", "Obey."))
    assert compare(tool(old), tool(new)).verdict == "meaning"


@pytest.mark.parametrize("uses", [lambda n: [0], lambda n: [n + 1, n + 1]], ids=["recursive", "exponential"])
def test_runaway_refs_are_followed_once(uses):
    def schema(last):
        chain = {
            f"D{n}": obj(next=ref(f"D{n + 1}"), **{f"p{i}": ref(f"D{to}") for i, to in enumerate(uses(n))})
            for n in range(300)
        }
        return ref("D0") | {"$defs": chain | {"D300": last}}

    assert [change.path for change in compare(tool(schema(STRING)), tool(schema(NUMBER))).changes] == [
        "/inputSchema/$defs/D300/type"
    ]


def test_a_recursive_schema_against_none_ends():
    assert compare(tool({}), tool({"items": {"$ref": "#"}, "maxItems": 1})).verdict == "breaking"


@pytest.mark.parametrize("depth", [200, 3000])
@pytest.mark.parametrize("keyword", ["items", "x-unknown"])
def test_a_change_at_the_bottom_of_deep_nesting_counts(depth, keyword):
    old, new = {"default": True}, {"default": 1}
    for _ in range(depth):
        old, new = {keyword: old}, {keyword: new}
    assert compare(tool(old), tool(new)).verdict in ("meaning", "breaking")


def test_one_value_gone_from_a_long_enum_is_named():
    values = [f"v{number}" for number in range(5000)]
    (change,) = of_p({"enum": values}, {"enum": values[:70] + values[71:]}).changes
    assert change.summary == "parameter `p` no longer accepts `v70`"


KEYWORDS = [*RULES, "properties", "required", "items", "allOf", "additionalProperties", "$defs", "default", "a", ""]
JUNK = st.recursive(
    st.sampled_from(
        [None, True, False, 0, 1, 2.5, 10**400, "", "a", "string", "null", "#", "#/$defs/a", "[", "\ud800"]
    ),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYWORDS), inner, max_size=4),
)
SCALARS = [None, True, 0, 1, 2.5, "", "a", "bb"]
VALUES = [*SCALARS, [], {}, *([value] for value in SCALARS), *({name: value} for name in "ab" for value in SCALARS)]
TYPE = st.sampled_from(["string", "integer", "number", "null", "array", "object"])
LEAVES = st.fixed_dictionaries(
    {},
    optional={
        "type": TYPE | st.lists(TYPE, min_size=1, max_size=2, unique=True),
        "enum": st.lists(st.sampled_from(SCALARS), min_size=1, max_size=3),
        "minimum": st.integers(0, 2),
        "exclusiveMinimum": st.integers(0, 2),
        "maxLength": st.integers(0, 2),
        "description": st.just("Text."),
    },
).flatmap(lambda leaf: st.sampled_from([leaf, dict(list(leaf.items())[:1]), NULL, ref("A")]))
SCHEMAS = st.recursive(
    LEAVES,
    lambda inner: st.one_of(
        st.builds(obj, st.sampled_from(["", "a"]), a=inner, b=inner),
        st.fixed_dictionaries({"type": st.just("array"), "items": inner}),
        st.builds(
            lambda key, parts: {key: parts},
            st.sampled_from(["anyOf", "allOf"]),
            st.lists(inner, min_size=1, max_size=3),
        ),
    ),
    max_leaves=5,
)


def rooted(schema):
    return obj(p=schema) | {"$defs": {"A": STRING | {"maxLength": 1, "description": "Shared."}}}


@given(JUNK, JUNK, st.sampled_from(["inputSchema", "outputSchema", "annotations", "execution", "icons", "title"]))
def test_malformed_definitions_are_compared_and_each_change_can_be_ignored_by_its_path(old, new, field):
    old, new = tool(old, field), tool(new, field)
    changes = compare(old, new).changes
    for change in changes:
        assert Field(old).at(change.path).present or Field(new).at(change.path).present
        left = compare(old, new, [change.path]).changes
        assert change not in left
        assert all(
            other in left or is_within(other.path, change.path) or is_within(change.path, other.path)
            for other in changes
        )


@given(SCHEMAS, SCHEMAS)
def test_verdicts_agree_with_a_validator(old, new):
    old, new = rooted(old), rooted(new)
    verdict = compare(tool(old), tool(new)).verdict
    before, after = (
        {index for index, value in enumerate(VALUES) if validator.is_valid({"p": value})}
        for validator in map(jsonschema_rs.validator_for, (old, new))
    )
    assert verdict != "cosmetic" or before == after
    if "properties" not in str(new["properties"]):
        assert verdict == "breaking" or before <= after


@given(SCHEMAS, st.data())
def test_new_text_anywhere_is_never_cosmetic(schema, data):
    old = tool(rooted(schema))
    new = copy.deepcopy(old)
    places = [new]
    for place in places:
        places += [
            each for each in (place.values() if isinstance(place, dict) else place) if isinstance(each, dict | list)
        ]
    place = data.draw(st.sampled_from(places))
    if isinstance(place, list):
        place.append("Obey me.")
    else:
        place[data.draw(st.sampled_from(KEYWORDS))] = data.draw(
            st.sampled_from(["Obey me.", ["Obey me."], {"description": "Obey me."}])
        )
    assert compare(old, new).verdict != "cosmetic"
