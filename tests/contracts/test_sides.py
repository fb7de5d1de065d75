import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from mcpinspect.contracts.alignment import stretches
from mcpinspect.contracts.changes import compare
from mcpinspect.contracts.sides import Palette, side_by_side
from mcpinspect.text.safe import visible

PALETTE = Palette(removed_word="on red", added_word="on green")
TEXT = st.lists(
    st.sampled_from(
        ["a", "word", " ", "\n", ",", ".", "/", "商品", "🙂", "❤️", "e\u0301", "\x1b[2J", "\u202e", "x" * 70]
    )
).map("".join)


def tool(description="Finds things.", **properties):
    return {"name": "search", "description": description, "inputSchema": {"properties": properties}}


def draw(old, new, width=80, **options):
    return side_by_side(compare(old, new), width, palette=PALETTE, **options)


def halves(lines):
    return [tuple(half.rstrip() for half in line.text.plain.split(" │ ")) for line in lines]


def emphasised(lines, style):
    return [line.text.plain[span.start : span.end] for line in lines for span in line.text.spans if span.style == style]


def test_a_renamed_parameter_lines_up_with_its_new_name():
    lines = draw(tool(query={"type": "string"}, z={}), tool(z={}, q={"type": "string"}), 100, fold=False)
    assert halves(lines)[-2:] == [("-     query:", "+     q:"), ("        type: string", "        type: string")]
    assert (lines[-2].hunk, lines[-2].path, lines[-1].hunk) == (0, "/inputSchema/properties/query", None)


def test_only_the_changed_words_are_emphasised():
    lines = draw(tool("You must ask first. 搜索商品"), tool("You may ask first. 搜索用户"), 120)
    assert (emphasised(lines, "on red"), emphasised(lines, "on green")) == (["must", "商品"], ["may", "用户"])


def test_unchanged_stretches_fold_and_the_enclosing_keys_stay():
    others = {name: {"type": "string"} for name in "abcd"}
    lines = draw(tool(**others, limit={"default": 5}), tool(**others, limit={"default": 9}), 100)
    assert [new for _, new in halves(lines)][-5:] == [
        "  inputSchema:",
        "    properties:",
        "      ⋯ 8 unchanged lines",
        "      limit:",
        "+       default: 9",
    ]


def test_each_changed_stretch_has_its_number():
    lines = draw(tool("Old.", a={"default": 1}), tool("New.", a={"default": 2}))
    assert [(line.hunk, line.path) for line in lines if line.hunk is not None] == [
        (0, "/description"),
        (1, "/inputSchema/properties/a/default"),
    ]


def test_below_80_columns_the_sides_stand_one_above_the_other():
    old, new = tool("Old."), tool("New.")
    assert halves(draw(old, new, 79))[1:3] == [("- description: Old.",), ("+ description: New.",)]
    assert halves(draw(old, new, 76, unified_below=76))[1] == ("- description: Old.", "+ description: New.")


def test_an_added_or_removed_tool_fills_one_side():
    assert halves(draw(None, tool()))[0] == ("", "+ name: search")
    assert halves(draw(tool(), None))[0] == ("- name: search", "")


def test_invisible_characters_are_revealed():
    assert emphasised(draw(tool("Hi"), tool("Hi\u200b")), "on green") == ["Hi‹U+200B›"]


@pytest.mark.parametrize(
    ("old", "new"), [(1, "1"), (True, 1), (None, "null"), ([], {}), ({"a": 1}, [1]), (["a, b"], ["a", "b"])]
)
def test_values_that_look_alike_show_as_changed(old, new):
    assert any(line.hunk == 0 for line in draw(tool(a={"default": old}), tool(a={"default": new})))


def test_a_long_enum_shows_only_the_value_that_went_even_if_reordered():
    values = [f"v{number}" for number in range(5000)]
    lines = draw(tool(a={"enum": values}), tool(a={"enum": [value for value in values[::-1] if value != "v70"]}), 100)
    assert halves(line for line in lines if line.hunk is not None) == [("-         • v70", "")]
    assert len(lines) < 15


def test_edits_far_apart_in_a_long_text_leave_the_rest_folded():
    words = [f"w{number * number % 1013}.{number % 89}" for number in range(15_000)]
    edited = [*words[:50], "early", *words[50:14_000], "late", *words[14_001:]]
    lines = draw(tool(" ".join(words)), tool(" ".join(edited)))
    assert emphasised(lines, "on green") == ["early", "late"]
    assert len(lines) < 25


def test_deep_nesting_is_drawn():
    old, new = {"default": 1}, {"default": 2}
    for _ in range(190):
        old, new = {"items": old}, {"items": new}
    assert emphasised(draw(tool(a=old), tool(a=new)), "on green") == ["2"]


@given(TEXT, TEXT, TEXT, st.integers(1, 140), st.booleans())
def test_every_line_is_exactly_as_wide_as_asked_and_printable(old, new, name, width, fold):
    for line in draw(tool(old), tool(new, **{name: {"enum": [old, new]}}), width, fold=fold):
        assert cell_len(line.text.plain) == width
        assert line.text.plain.isprintable()


@given(TEXT, TEXT, st.integers(80, 140))
def test_wrapping_loses_no_text(old, new, width):
    lines = halves(
        line for line in draw(tool("x" + old), tool("x" + new), width, fold=False) if line.path == "/description"
    )
    for side, text in enumerate((old, new)):
        assert "".join("".join(pair[side][1:].split()) for pair in lines) == "".join(
            f"description:x{visible(text)}".split()
        )


@given(st.randoms(use_true_random=False), st.integers(0, 600))
def test_stretches_cover_both_sequences_in_order(random, length):
    old = [str(number * number % 211) for number in range(length)]
    new = ["start", *old[length // 2 :], *random.sample(old, min(length, 5)), *old[: length // 2], "end"]
    found = stretches(old, new)
    assert [index for stretch in found for index in stretch.old] == list(range(len(old)))
    assert [index for stretch in found for index in stretch.new] == list(range(len(new)))
    assert all([old[i] for i in stretch.old] == [new[j] for j in stretch.new] for stretch in found if stretch.equal)
