from contextlib import suppress
from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcpinspect.errors import Problem
from mcpinspect.session.exchange import Exchange
from mcpinspect.session.filter import Filter
from tests.support.rig import text
from tests.support.tape import Tape

NOON = datetime(2027, 1, 4, 12).timestamp()


@pytest.fixture
def session():
    tape = Tape(t=NOON)
    tape.call(arguments={"query": "red boots"}, result=text("See https://shop.example/Boots", isError=False), id="a")
    tape.call(arguments={"query": "Äpfel"}, result={"content": []}, took=0.5, id="b")
    tape.wait(3600)
    tape.call("save", {"note": 'say "hi"'}, text("The disk is full: free some space.", isError=True), id="c")
    tape.start("depot")
    tape.start_call("save_all", {}, id="d")
    return tape.load()


def ids(session, expression):
    found = (Exchange(session, row).id for row in Filter(expression).all_rows(session))
    return "".join(id for id in found if isinstance(id, str))


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("", "abcd"),
        ("tool:save", "c"),
        ("tool:SAVE*", "cd"),
        ("tool:search,save_all", "abd"),
        ("server:dep", "d"),
        ("method:tools/*", "abcd"),
        ("outcome:error", "c"),
        ("status:pending", "d"),
        ("finding:blank", "b"),
        ("finding:error", "bd"),
        ("-finding:any", "ac"),
        ("!outcome:ok tool:save*", "cd"),
        ("latency:>200ms", "b"),
        ("latency:<200ms", "ac"),
        ("-latency:>0.2s", "acd"),
        ("since:10m", "cd"),
        ("since:12:30", "cd"),
        ("since:2027-01-04", "abcd"),
        ("-since:2027-01-04T12:30", "ab"),
        ("BOOTS", "a"),
        ("äpfel", "b"),
        ("disk space", "c"),
        ('"disk space"', ""),
        ('"red boots"', "a"),
        ('-"red boots" search', "b"),
        ("https://shop.example", "a"),
        ('"full: free"', "c"),
        ("blank", "b"),
        ('"no content"', "b"),
        ("jsonrpc", ""),
        (str(int(NOON)), ""),
    ],
)
def test_terms_select_rows(session, expression, expected):
    assert ids(session, expression) == expected


@pytest.mark.parametrize(
    ("expression", "advice"),
    [
        ("tol:search", "did you mean tool?"),
        ("outcome:blokced", "did you mean blocked?"),
        ("finding:zebra", "use drift, misflagged"),
        ("tool:", "needs a value"),
        ("latency:200ms", "needs > or <"),
        ("latency:>fast", "not a duration"),
        ("since:noon", "not an age"),
        ("since:9", "not an age"),
        ('"red boots', "never closed"),
    ],
)
def test_a_bad_filter_says_what_is_wrong(expression, advice):
    with pytest.raises(Problem) as refusal:
        Filter(expression)
    assert advice in str(refusal.value)


def test_a_search_keeps_up_with_a_growing_recording():
    tape, wanted = Tape(), Filter("sandals")
    session = tape.load()
    assert not wanted.all_rows(session)
    tape.call(result=text("Sandals."))
    session.add(tape.save())
    while session.step():
        pass
    assert wanted.all_rows(session) == [len(session.table) - 1]


PIECES = ["tool:", "since:", "latency:", "finding:", "server:", ">", "<=", "-", "!", '"', " ", ",", "[", "*", ":", "Z"]
PIECES += ["9", "0001-01-01", "9" * 400, "ms", "w", "any", "T", "\udcff", "\0", "\n"]


@settings(max_examples=5 * settings().max_examples, suppress_health_check=["function_scoped_fixture"])
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=6).map("".join))
def test_any_text_is_a_filter_or_is_refused(session, expression):
    with suppress(Problem):
        assert set(Filter(expression).all_rows(session)) <= set(range(len(session.table)))


@settings(suppress_health_check=["function_scoped_fixture"])
@given(st.text("abeost{}\\ ä", min_size=1, max_size=3))
def test_a_term_and_its_negation_split_the_rows(session, word):
    rows = [*Filter(f'"{word}"').all_rows(session), *Filter(f'-"{word}"').all_rows(session)]
    assert sorted(rows) == list(range(len(session.table)))
