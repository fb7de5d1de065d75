import pytest
from markdown_it import MarkdownIt
from rich.text import Text

from mcpinspect.cli.comparisons import exit_status, print_comparisons
from mcpinspect.contracts.changes import compare
from mcpinspect.contracts.contract import Contract

OLD, NEW = ({"name": "search", "description": text} for text in ("You must ask.", "You may ask."))
COSMETIC = compare({"name": "ping"}, {"name": "ping", "annotations": {"readOnlyHint": False}})
HOSTILE = "EVIL` @team [x](//a.example) <img src=x> #1\n```\n# EVIL </details> \x1b]52;c;x\x07 \u202e [/] \\"


def hostile_comparisons():
    def tool(name, text):
        schema = {"properties": {text: {}, "p": {"enum": [text], "pattern": text, "default": {text: 1}}}, text: 1}
        return {"name": name, "description": text, "inputSchema": schema, "annotations": {text: 1}, text: 1}

    return [
        compare(tool(HOSTILE, "a"), tool(HOSTILE, HOSTILE)),
        compare(None, tool(HOSTILE, HOSTILE)),
        COSMETIC._replace(tool=HOSTILE, server=HOSTILE),
    ]


@pytest.fixture
def terminal(monkeypatch):
    for name, value in {"TTY_COMPATIBLE": "1", "TERM": "xterm", "COLUMNS": "100"}.items():
        monkeypatch.setenv(name, value)


def test_a_log_explains_itself_without_colour(capsys):
    print_comparisons([compare(OLD, NEW), COSMETIC], "text")
    assert capsys.readouterr().out.splitlines() == [
        "search changed (meaning)",
        "  meaning     description reworded: `must` became `may`",
        f"  old sha256:{Contract(OLD).sha256}",
        f"  new sha256:{Contract(NEW).sha256}",
        "",
        "  name: search",
        "- description: You must ask.",
        "+ description: You may ask.",
        "",
        "ping changed (cosmetic): `readOnlyHint` spelled out, at its default",
        "",
        "meaning: text or a default that the model reads has changed",
        "cosmetic: nothing that a model or validator acts on",
        "2 contracts changed: 1 meaning, 1 cosmetic.",
    ]


def test_a_wide_terminal_gets_colour_and_two_sides(capsys, terminal):
    print_comparisons([compare(OLD, NEW)], "text")
    printed = Text.from_ansi(capsys.readouterr().out)
    assert printed.spans
    assert "- description: You must ask. │ + description: You may ask." in " ".join(printed.plain.split())


@pytest.mark.parametrize(
    ("format", "printed"), [("text", "No contract changes."), ("markdown", "**No contract changes.**"), ("json", "[]")]
)
def test_no_change_is_said(capsys, format, printed):
    print_comparisons([], format)
    assert capsys.readouterr().out == f"{printed}\n"


def test_only_a_change_beyond_cosmetic_fails():
    assert [exit_status(each) for each in ([], [COSMETIC], [COSMETIC, compare(None, NEW)])] == [0, 0, 1]


@pytest.mark.parametrize("format", ["text", "json", "markdown"])
def test_no_control_character_of_a_server_is_printed(capsys, terminal, format):
    print_comparisons(hostile_comparisons(), format)
    printed = capsys.readouterr().out
    assert "EVIL" in printed
    assert not any(part in printed for part in ("\x1b]", "\x07", "\u202e"))


def test_in_markdown_server_text_stands_only_in_code(capsys):
    print_comparisons(hostile_comparisons(), "markdown")
    blocks = MarkdownIt().parse(capsys.readouterr().out)
    tokens = [token for block in blocks for token in block.children or [block]]
    holding = {token.type for token in tokens if any(part in token.content for part in ("EVIL", "@", "img", "example"))}
    assert holding == {"code_inline", "fence"}


def test_a_long_definition_is_cut_in_markdown_and_says_so(capsys):
    print_comparisons([compare(None, {"name": "a", "description": "line\n" * 200 + "end"})], "markdown")
    assert "122 more lines" in capsys.readouterr().out
