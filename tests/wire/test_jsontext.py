import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcpinspect.wire.jsontext import MAX_DEPTH, TOO_DEEP, _cut_depth, dumps, escape_hidden, loads, pretty, shallow
from tests.wire.values import ALMOST_JSON, VALUES


@given(VALUES)
def test_values_survive_each_way_of_writing_them(value):
    assert loads(dumps(value)) == loads(json.dumps(value).encode()) == value
    escaped = escape_hidden(pretty(value))
    assert loads(escaped.encode()) == value
    assert escaped.replace("\n", "").isprintable()


@given(ALMOST_JSON)
def test_reads_whatever_the_standard_parser_reads(data):
    try:
        expected = json.loads(data.decode())
    except ValueError:
        with suppress(ValueError):
            loads(data)
    else:
        assert json.dumps(loads(data)) == json.dumps(expected)


@pytest.mark.parametrize(
    ("data", "value"),
    [
        (b"\xef\xbb\xbf[1]", [1]),
        (b'"\xff"', "\ufffd"),
        (b"1e999", float("inf")),
        (b"1" + b"0" * 40, 10**40),
        (b"[NaN, 1%b]" % (b"0" * 4100), [pytest.approx(float("nan"), nan_ok=True), 10**4100]),
        (b"9" * 5000, "9" * 5000),
    ],
    ids=range(6),
)
def test_reads_what_lenient_peers_read(data, value):
    assert loads(data) == value


@given(VALUES, st.integers(MAX_DEPTH - 4, MAX_DEPTH + 2))
def test_cutting_text_and_cutting_values_agree(value, depth):
    text = "[" * depth + json.dumps(value) + ",1]" * depth
    assert json.loads(_cut_depth(text)) == shallow(json.loads(text))


def test_any_nesting_is_read_and_written():
    value = loads(b'{"a":' + b"[" * 1_000_000 + b"]" * 1_000_000 + b',"after":1}')
    assert value["after"] == 1
    for leaf in ("", "\ud800"):
        for _ in range(20_000):
            leaf = [leaf]
        assert TOO_DEEP.encode() in dumps(leaf)
