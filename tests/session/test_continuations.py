import pytest

from tests.support.rig import text
from tests.support.tape import Tape, kinds

HANDLE = {"taskId": "t1", "status": "working"}


def test_legs_are_not_blank_and_their_latencies_add_up_without_the_users_time():
    tape = Tape()
    tape.call(result={"resultType": "input_required", "requestState": "one"}, took=1)
    tape.wait(300)
    tape.call(result={"resultType": "input_required", "requestState": "two"}, took=2, requestState="one")
    tape.call(took=4, requestState="two", inputResponses={})
    legs = tape.close().calls()
    assert ([leg.shape.is_call for leg in legs], tape.flags()) == ([False, False, True], [])
    assert legs[-1].latency == pytest.approx(7, abs=0.01)


def test_an_unknown_result_type_is_not_judged():
    tape = Tape()
    tape.call(result={"resultType": "deferred"})
    assert tape.close().flags() == []


@pytest.mark.parametrize(("result", "found"), [(text("Boots."), []), ({"content": []}, ["blank"])])
def test_a_handshake_era_task_is_judged_by_its_result(result, found):
    tape = Tape()
    tape.call(result={"task": HANDLE}, took=1, task={})
    tape.reply(tape.ask("tasks/get", {"taskId": "t1"}), HANDLE | {"status": "completed"})
    fetch = tape.ask("tasks/result", {"taskId": "t1"})
    tape.wait(100)
    tape.reply(fetch, result)
    (call,) = tape.close().calls()
    assert (call.result, kinds(call), len(tape.findings())) == (result, found, len(found))
    assert (call.extra.handle, call.latency) == pytest.approx((1, 101), abs=0.01)


@pytest.mark.parametrize("polled", [True, False])
@pytest.mark.parametrize(
    ("status", "outcome", "found"),
    [
        ({"status": "completed", "result": text("Boots.")}, "ok", []),
        ({"status": "completed", "result": text("Error: API rate limit exceeded")}, "ok", ["misflagged"]),
        ({"status": "completed", "result": text("There is no shelf 9.", isError=True)}, "tool_error", []),
        ({"status": "failed", "error": {"code": -32602, "message": "There is no shelf 9."}}, "rpc_error", []),
        ({"status": "cancelled"}, "cancelled", []),
        ({}, "pending", []),
    ],
)
def test_a_modern_task_is_judged_by_its_last_status(polled, status, outcome, found):
    tape = Tape()
    tape.call(result={"resultType": "task", **HANDLE})
    tape.wait(100)
    if polled:
        tape.reply(tape.ask("tasks/get", {"taskId": "t1"}), HANDLE | status)
    else:
        tape.notify("tasks", **HANDLE | status)
    (call,) = tape.close().calls()
    assert (call.shape.outcome, kinds(call)) == (outcome, found)
    if status.get("status") in ("completed", "failed"):
        assert call.result == status.get("result")
        assert call.answered().endswith(("Boots.", "exceeded", "shelf 9."))
