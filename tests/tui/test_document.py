from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from mcpinspect.tui.document import STEP_CHARACTERS, Block, lay_out, text_block


def rows(text, width):
    return [row for batch in lay_out([Block(text)], width) for row, _ in batch]


@given(st.text("ab 長🎉é\n", max_size=300), st.integers(10, 40))
def test_wrapping_fits_the_width_and_loses_no_character(text, width):
    wrapped = rows(text, width)
    assert all(cell_len(row) <= width for row in wrapped)
    assert "".join("".join(wrapped).split()) == "".join(text.split())


def test_a_huge_line_is_laid_out_in_steps():
    first = next(lay_out([Block("word " * 1_000_000)], 80))
    assert 0 < sum(len(row) for row, _ in first) <= STEP_CHARACTERS


def test_json_inside_text_is_laid_out_and_other_text_is_left():
    assert text_block('{"a":[1]}') == Block('{\n  "a": [\n    1\n  ]\n}', "json")
    assert text_block("[INFO] started") == Block("[INFO] started")
