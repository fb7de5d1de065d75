import hashlib
import json

import pytest
import rfc8785
from hypothesis import given
from hypothesis import strategies as st

from mcpinspect.contracts.contract import SET_KEYWORDS, Contract, by_name, canonical, canonical_data
from mcpinspect.wire.jsontext import loads

SAFE = 2**53 - 1


def json_values(text, integers):
    scalars = st.none() | st.booleans() | integers | st.floats(allow_nan=False, allow_infinity=False) | text
    keys = text.filter(lambda key: key not in SET_KEYWORDS)
    return st.recursive(scalars, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(keys, inner, max_size=4))


PORTABLE = json_values(st.text(max_size=6), st.integers(-SAFE, SAFE))
ANY = json_values(st.text(st.characters(exclude_categories=()), max_size=6), st.integers())


def sha256(text):
    return Contract(loads(text)).sha256


def reversed_keys(value):
    if isinstance(value, dict):
        return {key: reversed_keys(value[key]) for key in reversed(value)}
    return [reversed_keys(item) for item in value] if isinstance(value, list) else value


@given(PORTABLE)
def test_the_hash_is_that_of_rfc_8785(value):
    assert Contract({"x": value}).sha256 == hashlib.sha256(rfc8785.dumps({"x": value})).hexdigest()


@given(ANY)
def test_key_order_does_not_count(value):
    assert canonical(value) == canonical(reversed_keys(value))


@given(ANY)
def test_the_canonical_form_is_json_that_is_its_own_canonical_form(value):
    value = json.loads(json.dumps(value))
    assert canonical(json.loads(canonical(value))) == canonical(value)


@given(st.lists(ANY, max_size=5), st.sampled_from(sorted(SET_KEYWORDS)), st.randoms())
def test_the_order_of_required_enum_and_type_does_not_count(values, keyword, random):
    assert canonical({keyword: values}) == canonical({keyword: random.sample(values, len(values))})


@pytest.mark.parametrize("template", ['{"default": {"enum": %s}}', '{"examples": %s}', '{"enum": [%s]}', '{"x": %s}'])
def test_the_order_of_any_other_list_counts(template):
    assert sha256(template % "[1, 2]") != sha256(template % "[2, 1]")


def test_a_property_named_like_a_keyword_holds_a_schema():
    template = '{"properties": {"default": {"required": %s}}}'
    assert sha256(template % '["a", "b"]') == sha256(template % '["b", "a"]')


def test_keys_sort_by_utf_16_code_units():
    assert canonical({"\uffff": 1, "😀": 2}).decode() == '{"😀":2,"\uffff":1}'


@pytest.mark.parametrize("number", ["5e3", "5000.0", "5E+3", "50000e-1"])
def test_spellings_of_one_number_hash_alike(number):
    assert sha256(f'{{"maximum": {number}}}') == sha256('{"maximum": 5000}')


def test_true_is_not_one():
    assert sha256('{"default": true}') != sha256('{"default": 1}')


@given(st.integers(min_value=SAFE))
def test_big_integers_are_written_in_full(number):
    assert canonical([number, -number]) == f"[{number},-{number}]".encode()


def test_a_lone_surrogate_is_written_as_its_escape_and_differs_from_that_text():
    assert canonical(loads(r'"\uD800"')) == rb'"\ud800"'
    assert canonical(r"\ud800") == rb'"\\ud800"'


def test_numbers_that_are_not_finite_are_null():
    assert canonical(loads("[NaN, 1e999]")) == b"[null,null]"


def test_nesting_deeper_than_python_recurses_is_hashed_exactly():
    value = "\0"
    for _ in range(2000):
        value = {"b": 1, "a": [value, []]}
    assert canonical_data(value) == '{"a":[' * 2000 + r'"\u0000"' + ',[]],"b":1}' * 2000


def test_only_named_tools_are_listed_and_the_last_of_a_name_counts():
    assert by_name([{"name": "a"}, 5, {"name": 5}, {"name": "a", "title": "A"}]) == {"a": {"name": "a", "title": "A"}}
    assert by_name(None) == {}
