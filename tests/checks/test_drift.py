import pytest

from tests.support.rig import text
from tests.support.tape import Tape, exchanges, kinds


@pytest.mark.parametrize(("announced", "words"), [(True, "server announced it"), (False, "did not announce it")])
def test_drift_says_what_changed_and_whether_it_was_announced(announced, words):
    tape = Tape()
    tape.drift(announced=announced)
    (finding,) = tape.findings()
    assert (finding.kind, finding.severity) == ("drift", "error")
    assert words in finding.message and "`query` renamed to `q`" in finding.message


def test_cosmetic_drift_is_a_note_and_leaves_calls_alone():
    tape = Tape()
    tape.drift("cosmetic")
    tape.call()
    assert tape.flags() == [("drift", "note")]


@pytest.mark.parametrize("decision", ["accepted", "ignored", "reverted"])
def test_calls_bear_the_drift_until_it_is_settled_and_it_is_never_forgotten(decision):
    tape = Tape()
    tape.drift()
    tape.call()
    tape.event("decided", tool="search", decision=decision)
    tape.call()
    assert [kinds(call) for call in tape.calls()] == [["drift"], []]
    (drift,) = tape.load().origins[0].drifts
    assert (drift.decision(at=drift.t), drift.decision()) == (None, decision)


def test_a_rejected_change_says_so_until_that_is_undone():
    tape = Tape()
    tape.drift()
    for decision, why in (("rejected", "rejected"), ("undone", "drift")):
        tape.event("decided", tool="search", decision=decision)
        tape.reply(tape.start_call(), text("Stopped.", isError=True), "gate", why)
    assert ["It was rejected" in call.findings[0].message for call in tape.calls()] == [True, False]


def test_an_unlisted_tool_is_a_warning_once_there_is_a_list():
    tape = Tape(tools=None)
    tape.call("secret")
    tape.list_tools()
    tape.call("secret")
    tape.event("unlisted", tools=["admin"])
    assert tape.flags() == [("drift", "warning"), ("drift", "note")]


def test_the_first_call_after_an_ignored_announcement_is_stale():
    tape = Tape()
    for _ in range(2):
        tape.notify("tools/list_changed")
        tape.call()
    assert [kinds(call) for call in tape.close().calls()] == [["stale-list"], []]


def test_an_ignored_announcement_with_no_call_has_a_row_of_its_own():
    tape = Tape()
    tape.notify("tools/list_changed")
    tape.wait(10)
    assert kinds(exchanges(tape.close().load())[-1]) == ["stale-list"]
    assert len(tape.findings()) == 1


@pytest.mark.parametrize("answered_first", [True, False])
def test_listing_again_takes_the_finding_back(answered_first):
    tape = Tape()
    tape.notify("tools/list_changed")
    id = tape.call() if answered_first else tape.start_call()
    tape.list_tools()
    if not answered_first:
        tape.reply(id)
    assert tape.close().flags() == []


def test_announcements_before_a_list_or_during_one_or_at_the_very_end_are_not_ignored():
    tape = Tape(tools=None)
    tape.notify("tools/list_changed")
    tape.call()
    id = tape.ask("tools/list")
    tape.notify("tools/list_changed")
    tape.reply(id, {"tools": []})
    tape.call()
    tape.notify("tools/list_changed")
    assert tape.close().flags() == []
