"""Strategies for JSON as peers really send it."""

import json

from hypothesis import strategies as st

# Through JSON, so that adjacent surrogates are paired as any parser would pair them.
TEXT = st.text(st.characters() | st.sampled_from('\ud800\udfff"\\[]{}\n\x7f\u2028'), max_size=8).map(
    lambda text: json.loads(json.dumps(text))
)
NAMES = st.sampled_from(["id", "method", "params", "result", "error", "jsonrpc", "name"]) | TEXT
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=4),
    max_leaves=10,
)


@st.composite
def damaged(draw, sources):
    data = draw(sources)
    start = draw(st.integers(0, len(data)))
    junk = st.binary(max_size=3) | st.sampled_from([b"NaN", b"1e999", b'"', b"\\ud800", b"null", b"[", b"\r"])
    return data[:start] + draw(junk) + data[start + draw(st.integers(0, 4)) :]


ENCODED = VALUES.map(lambda value: json.dumps(value).encode())
ALMOST_JSON = ENCODED | damaged(ENCODED)
