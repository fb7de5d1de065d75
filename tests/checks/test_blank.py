import pytest

from tests.checks.results import findings_for, kinds, result_of


@pytest.mark.parametrize(
    "result",
    [
        {},
        {"content": None},
        result_of(),
        result_of(" \n", "\u200b"),
        result_of("null"),
        result_of("None\n"),
        result_of("undefined"),
        result_of('""'),
        result_of("[object Object]"),
        result_of('{"result": null}'),
        result_of("{'data': {'text': ''}}"),
        result_of(structuredContent={"result": None}),
        {"content": [{"type": "text"}, {"type": "image", "data": ""}]},
    ],
)
def test_a_result_that_says_nothing_is_blank(result):
    assert kinds(findings_for(result)) == {"blank": "warning"}


def test_blank_is_an_error_only_for_a_tool_marked_read_only():
    assert kinds(findings_for(result_of(), annotations={"readOnlyHint": True})) == {"blank": "error"}
    assert kinds(findings_for(result_of(), "get_order", annotations={"readOnlyHint": "true"})) == {"blank": "warning"}


@pytest.mark.parametrize(
    "result",
    [result_of("[]"), result_of("{ }"), result_of('{"orders": []}'), result_of(structuredContent={"result": []})],
)
def test_an_empty_collection_is_only_a_note(result):
    assert kinds(findings_for(result)) == {"empty": "note"}


@pytest.mark.parametrize(
    "result",
    [
        result_of("0"),
        result_of("false"),
        result_of("", "ok"),
        result_of('[{"result": null}]'),
        result_of('{"total": 0, "orders": []}'),
        result_of("The tool ran and returned nothing."),
        result_of("The tool ran and returned nothing.", structuredContent={"result": None}),
        result_of(structuredContent={"result": 0}),
        {"content": [{"type": "image", "data": "AAAA", "mimeType": "image/png"}]},
        {"content": [{"type": "resource_link", "uri": "file:///a", "name": "a"}]},
    ],
)
def test_a_small_answer_is_an_answer(result):
    assert findings_for(result) == ()
