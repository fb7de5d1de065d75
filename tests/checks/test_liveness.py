import pytest

from tests.support.tape import Tape, exchanges, kinds


def test_a_call_open_at_the_end_is_hung():
    tape = Tape()
    tape.start_call()
    tape.wait(5)
    (call,) = tape.close().calls()
    assert (call.shape.outcome, call.shape.flags) == ("pending", (("hung", "error"),))
    assert "after 5.0 s" in call.findings[0].message


@pytest.mark.parametrize(("waited", "flags"), [(29, []), (31, [("hung", "error")])])
def test_a_cancelled_call_is_hung_only_after_a_long_wait(waited, flags):
    tape = Tape()
    id = tape.start_call()
    tape.wait(waited)
    tape.notify("cancelled", "client", requestId=id)
    assert (tape.close().calls()[0].shape.outcome, tape.flags()) == ("cancelled", flags)


def test_a_late_answer_is_a_warning_and_no_failure_to_retry():
    tape = Tape()
    for _ in range(3):
        tape.call(took=40)
    assert tape.flags() == [("hung", "warning")] * 3


@pytest.mark.parametrize(("token", "flags"), [("mine", []), ("other", [("hung", "warning")])])
def test_only_its_own_progress_keeps_a_call_alive(token, flags):
    tape = Tape()
    id = tape.start_call(_meta={"progressToken": "mine"})
    for step in range(4):
        tape.wait(20)
        tape.notify("progress", progressToken=token, progress=step, total=4, message="copying")
    tape.reply(id)
    assert tape.flags() == flags
    assert tape.calls()[0].extra.progress == ("" if flags else "3/4 copying")


@pytest.mark.parametrize("ending", ["answered", "withdrawn", "left open"])
def test_a_question_to_the_user_pauses_the_clock(ending):
    tape = Tape()
    id = tape.start_call()
    question = tape.ask("elicitation/create", sender="server", id=id)
    tape.wait(600)
    if ending == "answered":
        tape.reply(question, {"action": "accept"}, "client")
    elif ending == "withdrawn":
        tape.notify("cancelled", requestId=question)
    if ending != "left open":
        tape.reply(id)
    assert tape.close().flags() == []


def test_neither_the_servers_ping_nor_a_question_to_another_client_pauses_it():
    tape = Tape()
    tape.start_call()
    tape.ask("ping", sender="server")
    tape.conn = "2"
    tape.ask("elicitation/create", sender="server")
    tape.wait(60)
    assert tape.close().flags() == [("hung", "error")]


@pytest.mark.parametrize("method", ["ping", "server/discover", "subscriptions/listen", "tasks/result"])
def test_some_requests_may_go_unanswered_for_ever(method):
    tape = Tape()
    for _ in range(3):
        tape.ask(method)
        tape.wait(3600)
    assert tape.close().flags() == []


def test_ignored_pings_do_not_turn_one_hung_call_into_a_mute_server():
    tape = Tape()
    tape.start_call()
    for _ in range(3):
        tape.ask("ping")
        tape.wait(20)
    assert tape.close().flags() == [("hung", "error")]


def test_a_server_that_never_spoke_is_mute_with_its_log_and_the_likely_cause():
    tape = Tape(tools=None)
    tape.ask("initialize")
    tape.event("stderr", text="one\ntwo\nthree\nwaiting for headers\n")
    tape.wait(60)
    (finding,) = tape.close(143).findings()
    assert finding.kind == "mute"
    for evidence in ("alive", "60.0 s", "Content-Length", "flush", "two | three | waiting for headers"):
        assert evidence in finding.message


def test_a_server_that_stops_answering_everything_is_mute():
    tape = Tape()
    tape.start_call()
    tape.start_call("save")
    tape.wait(60)
    assert [kinds(call) for call in tape.close().calls()] == [["mute", "hung"]] * 2


def test_a_server_that_answers_other_calls_is_not_mute():
    tape = Tape()
    tape.start_call()
    tape.start_call("save")
    tape.wait(60)
    tape.call()
    assert [kinds(call) for call in tape.close().calls()] == [["hung"], ["hung"], []]


@pytest.mark.parametrize("client_left", [False, True])
def test_a_crash_is_blamed_for_the_open_calls(client_left):
    tape = Tape()
    tape.start_call()
    if client_left:
        tape.event("closed")
    tape.event("stderr", text="MemoryError\n")
    tape.event("exited", status=3)
    (finding,) = tape.findings()
    assert tape.calls()[0].shape.flags == (("exited", "error"),)
    assert "status 3" in finding.message and "MemoryError" in finding.message


@pytest.mark.parametrize(("status", "severity"), [(0, "warning"), (1, "error")])
def test_an_exit_under_an_idle_client_has_a_row_of_its_own(status, severity):
    tape = Tape()
    tape.ask("ping")
    tape.event("exited", status=status)
    assert tape.flags() == [("exited", severity)]
    assert exchanges(tape.load())[-1].shape.method is None


@pytest.mark.parametrize("status", [0, 1, 143])
def test_an_exit_after_the_client_has_left_is_no_finding(status):
    assert Tape().close(status).flags() == []
