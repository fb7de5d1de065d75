import pytest

from mcpinspect.checks.calls import check_error
from mcpinspect.checks.tool import Tool
from tests.checks.results import findings_for, kinds, result_of

TOOL = Tool("get_order", None)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "Error",
        "Error executing tool get_order",
        "Error calling tool 'get_order': ",
        "Something went wrong. Please try again later.",
        "Error: [object Object]",
        '{"success": false, "error": "Unknown error"}',
        "操作失败",
    ],
)
def test_an_error_without_a_reason_is_vague(text):
    assert kinds(findings_for(result_of(text, isError=True), "get_order")) == {"vague-error": "warning"}


@pytest.mark.parametrize(
    "result",
    [
        result_of("Error executing tool get_order: no order 9"),
        result_of("Timeout"),
        result_of("Error", structuredContent={"reason": "the shop is closed"}),
    ],
)
def test_any_reason_will_do(result):
    assert not findings_for(result | {"isError": True}, "get_order")


def test_a_failure_sent_as_an_internal_error_is_reported_with_its_reason():
    (finding,) = check_error(TOOL, {"code": -32603, "message": "the shop is closed"})
    assert (finding.kind, finding.evidence) == ("vague-error", "the shop is closed")


@pytest.mark.parametrize("error", [None, [], {"code": -32602}, {"code": -32000, "message": "Failed"}])
def test_a_protocol_error_without_a_reason_is_vague(error):
    assert kinds(check_error(TOOL, error)) == {"vague-error": "warning"}


@pytest.mark.parametrize(
    "error", [{"code": -32602, "message": "Unknown tool: get_odrer"}, {"code": 0, "message": "Request cancelled"}]
)
def test_a_proper_protocol_error_is_left_alone(error):
    assert check_error(TOOL, error) == ()
