import pytest

from mcpinspect.session.stats import by_tool, tally
from tests.support.rig import text, tool
from tests.support.tape import Tape, eventful, exchanges, kinds


def test_replies_pair_with_their_requests_in_any_order():
    tape = Tape()
    first, second = tape.start_call(), tape.start_call("save", {"note": "milk"})
    tape.wait(1)
    tape.send("server", id=second, error={"code": -32602, "message": "note is too short"})
    tape.wait(1)
    tape.reply(first)
    search, save = tape.calls()
    assert (search.shape.outcome, search.shape.is_error, search.latency) == ("ok", False, pytest.approx(2, abs=0.01))
    assert (save.shape.outcome, save.shape.is_error) == ("rpc_error", None)
    assert (save.id, save.asked(), save.answered()) == (second, "note=milk", "error -32602: note is too short")


def test_each_member_of_a_batch_has_its_own_row():
    tape = Tape()
    call = {"jsonrpc": "2.0", "method": "tools/call"}
    tape.raw([call | {"id": id, "params": {"name": "search", "arguments": {"query": id}}} for id in "ab"], "client")
    tape.raw(
        [{"jsonrpc": "2.0", "id": "b", "result": text("")}, {"jsonrpc": "2.0", "id": "a", "result": text("Hats.")}]
    )
    assert [(call.asked(), call.answered(), kinds(call)) for call in tape.calls()] == [
        ("query=a", "Hats.", []),
        ("query=b", "(no content)", ["blank"]),
    ]


def test_a_call_is_checked_against_the_definition_of_its_time():
    tape = Tape()
    tape.call()
    tape.event("listed", tools=[tool("search", q="string")])
    tape.call()
    assert [kinds(call) for call in tape.calls()] == [[], ["unknown-argument"]]


def test_a_clock_set_back_gives_no_negative_time():
    tape = Tape()
    tape.call(took=-3600)
    (call,) = tape.calls()
    assert (call.latency, call.gate_time) == (0, 0)


def test_sessions_in_one_file_share_no_ids():
    tape = Tape()
    tape.start_call(id=9)
    tape.start("depot")
    tape.call(id=9)
    assert [(call.shape.origin.server, kinds(call)) for call in tape.calls()] == [("shop", ["hung"]), ("depot", [])]


@pytest.mark.parametrize(("count", "rows"), [(2, 2), (50, 1)])
def test_many_faulty_definitions_share_a_row(count, rows):
    tape = Tape(tools=[tool(f"orders.get{number}") for number in range(count)])
    assert len([each for each in exchanges(tape.load()) if each.findings]) == rows
    assert tape.flags() == [("definition", "warning")] * count


def test_figures_tell_flagged_errors_from_silent_failures():
    session = eventful().load()
    total = tally(session, dict(enumerate(session.table.counts)))
    assert (total.calls, total.errors, total.silent, total.blocked, total.held) == (8, 1, 3, 1, 0)


def test_percentiles_are_nearest_ranks_and_a_late_answer_is_no_failure():
    tape = Tape()
    for seconds in range(100, 0, -1):
        tape.call(took=seconds)
    session = tape.load()
    stats = by_tool(session, range(len(session.table)))["shop", "search"]
    assert (stats.calls, stats.silent, stats.percentiles()) == (100, 0, pytest.approx([50, 95, 99], abs=0.001))
