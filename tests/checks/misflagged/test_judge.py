import json

import pytest

from mcpinspect.text.redaction import Redactor
from tests.checks.results import findings_for, kinds, result_of

LOG = "Error: disk full\n    at write (store.js:4:1)\n"


@pytest.mark.parametrize(
    ("text", "severity"),
    [
        ("Error: the shop is closed", "error"),
        ("API rate limit exceeded", "error"),
        ('{"ok": false, "error": "closed"}', "error"),
        ("Order 9 does not exist", "warning"),
        ('{"errors": ["closed"]}', "warning"),
    ],
)
def test_only_a_plain_failure_is_an_error(text, severity):
    assert kinds(findings_for(result_of(text), "get_order")) == {"misflagged": severity}


def test_the_same_text_is_a_failure_from_one_tool_and_content_from_another():
    assert kinds(findings_for(result_of(LOG), "save_order")) == {"misflagged": "error"}
    assert not findings_for(result_of(LOG), "read_file", {"path": "out.txt"})
    assert not findings_for(result_of(LOG), "get_blob", description="Returns the contents of a blob.")


def test_a_flagged_failure_is_not_misflagged():
    assert not findings_for(result_of("Error: the shop is closed", isError=True))


def test_a_failure_in_structured_content_alone_is_found():
    result = result_of("Done", structuredContent={"success": False, "error": "the shop is closed"})
    assert [finding.evidence for finding in findings_for(result)] == ["the shop is closed"]


def test_the_exit_code_in_the_last_block_decides():
    assert not findings_for(result_of(LOG, "Exit code: 0"), "run_command", {"command": "./show"})
    assert kinds(findings_for(result_of("hm", "Exit code: 3"), "run_command")) == {"misflagged": "error"}


def test_a_batch_of_files_fails_only_when_every_file_does():
    paths = {"paths": ["a.md", "b.md"]}
    missing = "{}: Error - no such file"
    assert findings_for(result_of(f"{missing.format('a.md')}\n---\n{missing.format('b.md')}"), "read_files", paths)
    assert not findings_for(result_of(f"{missing.format('a.md')}\n---\nb.md:\nhello"), "read_files", paths)


def test_one_failed_item_among_blocks_is_no_failed_call():
    assert not findings_for(result_of('{"ok": false, "error": "duplicate"}', '{"ok": true}'), "import_rows")


def test_evidence_is_a_stretch_of_the_text_even_where_json_escapes_it():
    text = json.dumps({"error": 'The sheet "Q3" is protected against edits\nAsk its owner'})
    (finding,) = findings_for(result_of(text))
    assert finding.evidence == "is protected against edits"
    assert 'The sheet "Q3" is protected' in finding.message


def test_the_message_is_one_short_harmless_line():
    (finding,) = findings_for(result_of("Error: \x1b[2J" + "x" * 500 + "\nmore"))
    assert finding.message.isprintable()
    assert len(finding.message) < 220


@pytest.mark.parametrize(
    "text",
    [
        "Error: bad token: {}",
        "Key {} is not valid",
        '{{"error": "refused {}"}}',
        "Signed in with {}",
        '{{"key": "{}"}}',
    ],
)
def test_redaction_does_not_change_the_verdict(text):
    text = text.format("ghp_" + "a1B2" * 9)
    redacted = Redactor().text(text)
    assert redacted != text
    assert kinds(findings_for(result_of(redacted))) == kinds(findings_for(result_of(text)))
