import unicodedata

import pytest
from hypothesis import given

from mcpinspect.text.nearest import nearest
from mcpinspect.text.safe import HIDDEN_CATEGORIES, one_line, visible
from mcpinspect.text.units import counted, duration, parse_duration, size
from tests.wire.values import TEXT


@given(TEXT)
def test_no_hidden_character_survives(text):
    assert not {unicodedata.category(character) for character in visible(text).replace("\n", "")} & HIDDEN_CATEGORIES
    assert "\n" not in one_line(text, 5)
    assert len(one_line(text, 5)) <= 5


def test_hidden_characters_are_spelled_out_and_others_stay():
    assert visible("\x1b[2J a\u202eb\r\n[/] 日本 é") == "␛[2J a‹U+202E›b\n[/] 日本 é"


@pytest.mark.parametrize(
    ("wrong", "right"), [("querry", "query"), ("q", "query"), ("pageSize", "page_size"), ("colour", None), ("", None)]
)
def test_nearest_name(wrong, right):
    assert nearest(wrong, ["query", "page_size"]) == right


def test_figures_read_as_people_write_them():
    assert [duration(seconds) for seconds in (0.0012, 0.84, 0.9999, 600)] == ["1.2 ms", "840 ms", "1.0 s", "10 min"]
    assert (size(999), size(1500), counted(1, "call"), counted(1200, "call")) == (
        "999 B",
        "1.5 kB",
        "1 call",
        "1,200 calls",
    )
    assert parse_duration("1.5h") == 5400
    with pytest.raises(ValueError, match="not a duration"):
        parse_duration("30")
