import pytest

from mcpinspect.session.session import Session
from tests.support.rig import Stub, text, tool
from tests.support.tape import Tape, exchanges, kinds

STOPPED = text("mcpinspect could not check the contract.", isError=True)


def test_time_at_the_gate_is_not_the_servers_latency():
    tape = Tape()
    tape.drift("compatible")
    id = tape.start_call()
    tape.event("held", id=id, until=tape.t + 45)
    tape.wait(40)
    tape.event("decided", tool="search", decision="accepted")
    tape.event("sent", id=id)
    tape.wait(2)
    tape.reply(id)
    (call,) = tape.calls()
    assert (call.shape.mark, kinds(call)) == ("", [])
    assert (call.gate_time, call.latency) == pytest.approx((40, 2), abs=0.01)


@pytest.mark.parametrize(
    ("why", "flag"),
    [
        ("drift", ("drift", "error")),
        ("outdated", ("drift", "warning")),
        ("unchecked", ("drift", "error")),
        ("unanswered", ("mute", "error")),
    ],
)
def test_a_blocked_call_says_why_and_its_arguments_are_not_held_against_it(why, flag):
    tape = Tape()
    tape.drift()
    tape.reply(tape.start_call(arguments={"q": "boots"}), STOPPED, "gate", why)
    (call,) = tape.calls()
    assert (call.shape.outcome, call.shape.flags, call.latency) == ("blocked", (flag,), None)


def test_only_the_repaired_member_of_a_batch_is_marked():
    tape = Tape()
    first, second = tape.start_call(), tape.start_call()
    good = {"jsonrpc": "2.0", "id": second, "result": text("Boots.")}
    tape.raw([{"jsonrpc": "2.0", "id": first, "result": text("")}, good])
    tape.raw([{"jsonrpc": "2.0", "id": first, "result": text("It returned nothing.")}, good], "gate", why="repair")
    assert [call.shape.mark for call in tape.calls()] == ["repaired", ""]


def test_rows_of_a_real_repairing_proxy_keep_the_finding_and_show_both_answers(tmp_path):
    stub = Stub(tmp_path, [tool("work", read_only=True), tool("search", query="string")])
    stub.write("answers.json", {"work": {"result": text("Error: API rate limit exceeded")}})
    with stub.proxy("--repair") as client:
        client.call("work")
        client.call("work", do={"result": {"content": []}})
        client.call("search", qurey="boots")
    misflagged, blank, refused = [each for each in exchanges(Session.load(stub.recording)) if each.shape.is_call]
    assert [kinds(call) for call in (misflagged, blank, refused)] == [["misflagged"], ["blank"], ["unknown-argument"]]
    assert (misflagged.shape.mark, blank.shape.mark, refused.shape.outcome) == ("repaired", "repaired", "blocked")
    assert ("isError" in misflagged.result, misflagged.instead.result_object()["isError"]) == (False, True)
    assert blank.result["content"] == [] != blank.instead.result_object()["content"]


def test_a_call_that_repair_gave_up_stays_hung_and_its_late_reply_is_no_orphan():
    tape = Tape()
    id = tape.start_call()
    tape.wait(50)
    tape.reply(id, STOPPED, "gate", "timeout")
    tape.reply(id)
    assert tape.close().flags() == [("hung", "error")]
    assert (tape.calls()[0].shape.outcome, tape.calls()[0].shape.mark) == ("tool_error", "repaired")
