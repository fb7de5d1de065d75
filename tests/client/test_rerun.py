import pytest

from mcpinspect.client.rerun import compare_calls, contract_change, obstacle
from mcpinspect.text.redaction import Redactor
from tests.support.rig import text, tool
from tests.support.tape import TOOLS, Tape

GOOD, BLANK = text("Boots."), {"content": []}
FLAGGED = text("The index is being rebuilt; try again in a minute.", isError=True)
MISFLAGGED = text("Error: API rate limit exceeded")


def call(result=GOOD, took=0.01, **request):
    """With no result, the client gives up."""
    tape = Tape()
    if result is None:
        id = tape.start_call()
        tape.wait(took)
        tape.notify("cancelled", "client", requestId=id)
    else:
        tape.call(result=result, took=took, **request)
    tape.path = tape.path.with_stem(str(hash(tape.data())))
    return tape.calls()[0]


@pytest.mark.parametrize(
    ("old", "new", "trend"),
    [
        (GOOD, GOOD | {"resultType": "complete", "_meta": {"trace": 1}}, "same"),
        (GOOD, text("Hats."), "differs"),
        (GOOD, text("[]"), "differs"),
        (GOOD, BLANK, "worse"),
        (GOOD, FLAGGED, "worse"),
        (GOOD, MISFLAGGED, "worse"),
        (GOOD, None, "worse"),
        (FLAGGED, MISFLAGGED, "worse"),
        (FLAGGED, FLAGGED, "same"),
        (BLANK, BLANK, "same"),
        (BLANK, FLAGGED, "better"),
        (None, FLAGGED, "better"),
        (FLAGGED, GOOD, "better"),
    ],
)
def test_outcomes_are_compared(old, new, trend):
    assert compare_calls(call(old), call(new)).trend == trend


def test_a_hang_is_the_same_however_long_each_client_waited():
    assert compare_calls(call(None, took=60), call(None, took=5)).trend == "same"


@pytest.mark.parametrize(
    ("old", "new", "trend"), [(0.001, 0.3, "same"), (10, 20, "same"), (0.1, 2, "worse"), (2, 0.1, "better")]
)
def test_latency_counts_only_when_it_moves_far(old, new, trend):
    assert compare_calls(call(took=old), call(took=new)).trend == trend


def test_only_read_only_tools_are_sent_unless_allowed():
    save = call(name="save")
    assert obstacle(call(), TOOLS[0], ()) is None
    assert obstacle(call(), tool("search"), ()) == obstacle(save, None, ["search"]) == "not marked read-only"
    assert obstacle(save, None, ["save"]) is obstacle(save, None, ["*"]) is None


def test_a_redacted_argument_is_never_sent():
    arguments = Redactor().value({"login": {"password": "correct horse battery"}})
    assert obstacle(call(arguments=arguments), TOOLS[0], ["*"]) == "an argument was redacted"


def test_only_drift_beyond_cosmetic_is_worse():
    assert contract_change(TOOLS[0], TOOLS[0] | {"icons": []}) is None
    assert "`query`" in contract_change(TOOLS[0], tool("search", read_only=True, q="string")).reason
