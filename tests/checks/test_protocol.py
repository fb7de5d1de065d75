import json

import pytest

from tests.support.rig import text
from tests.support.tape import Tape, kinds

REPLY = json.dumps({"jsonrpc": "2.0", "id": "a", "result": text("Boots.")})


def only_finding(tape):
    (finding,) = tape.close().findings()
    assert finding.fix
    return finding


def test_junk_lines_share_one_finding():
    tape = Tape()
    tape.raw("Shop server v2")
    tape.call()
    for line in ("", '{"level":30,"msg":"listening"}', "[1, 2]", "42"):
        tape.raw(line)
    finding = only_finding(tape)
    assert (finding.kind, finding.severity) == ("junk", "warning")
    assert "4 lines on stdout" in finding.message and "Shop server v2" in finding.message and "stderr" in finding.fix


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("\ufeff" + REPLY, "byte order mark"),
        (REPLY.replace("Boots", "Boots \\ud83d"), "lone surrogate"),
        (REPLY.replace("Boots", "Boots \ufffd"), "not valid UTF-8"),
        (REPLY.replace('"content"', '"n": NaN, "content"'), "not strict JSON"),
    ],
)
def test_an_oddly_encoded_reply_answers_its_call_and_names_the_cause(line, cause):
    tape = Tape()
    tape.start_call(id="a")
    tape.raw(line)
    assert cause in only_finding(tape).message
    assert tape.calls()[0].shape.outcome == "ok"


def test_a_surrogate_pair_and_an_escaped_backslash_are_fine():
    tape = Tape()
    tape.start_call(id="a")
    tape.raw("[" + REPLY.replace("Boots", "\\ud83d\\ude00 and \\\\ud83d") + "]")
    assert tape.close().flags() == []


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"result": None}, "has the result null"),
        ({"result": "done"}, "not an object"),
        ({}, "neither a result nor an error"),
        ({"result": text("Boots."), "error": {"code": 1, "message": "No boots."}}, "both a result and an error"),
        ({"result": text("Boots."), "jsonrpc": "1.0"}, "lacks"),
    ],
)
def test_a_malformed_reply_is_named(members, cause):
    tape = Tape()
    tape.send("server", id=tape.start_call(), **members)
    (finding,) = [finding for finding in tape.close().findings() if finding.kind == "protocol"]
    assert cause in finding.message
    assert "hung" not in kinds(tape.calls()[0])


@pytest.mark.parametrize("replies", [1, 2])
def test_a_shared_id_is_reported_and_not_the_wait_that_it_causes(replies):
    tape = Tape()
    tape.start_call(id=7)
    tape.start_call("save", id=7)
    for _ in range(replies):
        tape.reply(7)
    tape.wait(60)
    assert "7 is already in flight" in only_finding(tape).message


def test_an_id_may_be_used_again_later_by_another_client_or_by_the_server():
    tape = Tape()
    tape.call(id=7)
    tape.start_call(id=7)
    tape.reply(tape.ask("roots/list", sender="server", id=7), {"roots": []}, "client")
    tape.conn = "other"
    tape.call(id=7)
    tape.conn = ""
    tape.reply(7)
    assert tape.close().flags() == []


def test_an_id_of_the_wrong_type_still_pairs():
    tape = Tape()
    tape.reply(str(tape.start_call()))
    assert only_finding(tape).severity == "warning"
    assert tape.calls()[0].shape.outcome == "ok"


def test_a_reply_that_echoes_the_method_is_a_reply():
    tape = Tape()
    tape.send("server", id=tape.start_call(), method="tools/call", result=text("Boots."))
    assert (tape.close().flags(), tape.calls()[0].answered()) == ([], "Boots.")


def test_a_second_reply_is_an_orphan():
    tape = Tape()
    tape.reply(tape.call())
    assert "no open request" in only_finding(tape).message


def test_a_reply_to_a_notification_is_named():
    tape = Tape()
    tape.notify("initialized", "client")
    tape.send("server", id=None, error={"code": -32601, "message": "Unknown method"})
    assert "answers a notification" in only_finding(tape).message


def test_a_reply_after_a_cancellation_is_a_note_on_the_cancelled_call():
    tape = Tape()
    id = tape.start_call()
    tape.notify("cancelled", "client", requestId=id)
    tape.reply(id)
    assert only_finding(tape).severity == "note"
    assert (tape.calls()[0].shape.outcome, tape.calls()[0].answered()) == ("cancelled", "Three pairs of boots.")


@pytest.mark.parametrize(("line", "cause"), [("Content-Length: 80", "Content-Length"), ("log: " + REPLY, "shares")])
def test_broken_framing_is_reported_once(line, cause):
    tape = Tape()
    tape.raw(line)
    tape.raw(line)
    assert cause in only_finding(tape).message


def test_a_crash_on_the_probe_is_named_and_fails_no_build():
    tape = Tape(tools=None)
    tape.ask("server/discover")
    tape.ask("initialize")
    tape.event("stderr", text="ValidationError: input_value='server/discover'\n")
    tape.event("exited", status=1)
    assert tape.flags() == [("protocol", "warning")]


def test_duplicate_names_and_dropped_frames_are_errors():
    tape = Tape()
    tape.event("listed", duplicates=["search"])
    tape.event("dropped", sender="server")
    assert tape.flags() == [("definition", "error"), ("oversized", "error")]
