import itertools
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcpinspect.contracts.patterns import is_wider

ITEMS = st.tuples(
    st.sampled_from(["a", "b", "[ab]", "[^a]", ".", "(a|b)", "(?:a|ab|c)"]),
    st.sampled_from(["", "", "?", "*", "+", "+?", "{2}"]),
)
PATTERNS = st.builds(
    lambda start, items, end: start + "".join(map("".join, items)) + end,
    st.sampled_from(["", "^"]),
    st.lists(ITEMS, min_size=1, max_size=2),
    st.sampled_from(["", "$", "$|c"]),
)
TEXTS = ["".join(letters) for length in range(4) for letters in itertools.product("abc", repeat=length)]


@pytest.mark.parametrize(
    ("narrow", "wide"),
    [
        ("^[a-z]+$", "^[a-z_]+$"),
        (r"^\d{4}$", r"^\w{2,}$"),
        ("^(get|put)$", "^(get|list|put)$"),
        ("^v1$", "^v1"),
        ("^ab$", "^ab?$"),
        ("^[^ab]$", "^[^a]$"),
    ],
)
def test_a_looser_pattern_is_wider_and_not_the_other_way(narrow, wide):
    assert is_wider(narrow, wide)
    assert not is_wider(wide, narrow)


@pytest.mark.parametrize(("old", "new"), [("(?![a])", "(?![ab])"), ("[a", "[b"), ("[z-a]", "[a-z]"), ("a", "(" * 5000)])
def test_what_cannot_be_shown_is_not_wider(old, new):
    assert not is_wider(old, new)


@given(PATTERNS, st.lists(PATTERNS, max_size=20))
def test_a_wider_pattern_matches_all_that_the_old_one_did(old, candidates):
    assert is_wider(old, old)
    for new in (candidate for candidate in candidates if is_wider(old, candidate)):
        assert all(re.search(new, text) for text in TEXTS if re.search(old, text))
