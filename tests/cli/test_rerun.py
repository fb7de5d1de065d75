import pytest

from tests.support.inline import mcpinspect
from tests.support.rig import Stub, text, tool
from tests.support.tape import Tape

TOOLS = [tool("search", read_only=True, query="string"), tool("rates", read_only=True), tool("save")]


@pytest.fixture(autouse=True)
def no_latency_verdicts(monkeypatch):
    monkeypatch.setattr("mcpinspect.client.rerun.SLOWER_BY_SECONDS", 3600)


@pytest.fixture
def stub(tmp_path):
    stub = Stub(tmp_path / "stub", TOOLS)
    with stub.proxy() as client:
        client.call("search", query="boots")
        client.call("rates")
        client.call("rates", password="correct horse battery")
        client.call("save", note="milk")
    (stub.folder / "received.jsonl").unlink()
    return stub


def rerun(stub, *flags):
    return mcpinspect("rerun", stub.recording, *flags, *stub.target)


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_an_unchanged_server_passes_and_the_skipped_are_listed(stub, era):
    done = rerun(stub, "--era", era)
    assert (done.status, [call["name"] for call in stub.calls()]) == (0, ["search", "rates"])
    assert done.out.split("\n") == [
        "skipped  rates ×1: an argument was redacted",
        "skipped  save ×1: not marked read-only",
        "2 calls sent: 0 worse, 0 better, 0 differs, 2 same; 2 skipped.",
        "",
    ]
    assert "4/4 calls" in done.err


@pytest.mark.parametrize("flags", [["--allow", "save"], ["--allow-writes"]])
def test_a_writing_tool_is_sent_when_allowed(stub, flags):
    assert rerun(stub, *flags).status == 0
    assert [call["name"] for call in stub.calls()] == ["search", "rates", "save"]


@pytest.mark.parametrize(
    ("steps", "reason"),
    [({"result": {"content": []}}, "blank: "), ({"exit": 1}, "exited: "), ({"hang": True}, "hung: ")],
)
def test_a_regression_is_named(stub, steps, reason):
    stub.write("answers.json", {"search": steps})
    done = rerun(stub, "--timeout", "2" if "hang" in steps else "30")
    assert (done.status, done.out.split("\n")[0], reason in done.out) == (1, "worse    search query=boots", True)


@pytest.mark.parametrize("is_pinned", [True, False])
def test_drift_since_the_recording_is_worse_with_or_without_a_lockfile(stub, is_pinned):
    if not is_pinned:
        stub.lock.unlink()
    stub.set_tools([tool("search", read_only=True, q="string"), *TOOLS[1:]])
    done = rerun(stub)
    assert (done.status, "`query` renamed to `q`" in done.out) == (1, True)
    assert ("search" in [call["name"] for call in stub.calls()]) != is_pinned


def test_rows_that_failed_then_do_not_fail_the_run(stub):
    tape = Tape(stub.recording, TOOLS)
    tape.call(result={"content": []})
    tape.call("rates", {}, text("The rates are being rebuilt.", isError=True))
    tape.call(result=text("Hats \x1b[2J"))
    tape.call("rates", [1])
    tape.reply(tape.start_call(), text("Stopped.", isError=True), "gate", "drift")
    tape.start_call()
    tape.close().save()
    stub.write("answers.json", {"rates": {"result": text("The rates are being rebuilt.", isError=True)}})
    done = rerun(stub)
    assert (done.status, "\x1b" in done.out) == (0, False)
    assert "4 calls sent: 0 worse, 2 better, 1 differs, 1 same; 2 skipped." in done.out


@pytest.mark.parametrize(("filter", "cause"), [("tool:save", "--allow"), ("tool:zebra", "no matching tool calls")])
def test_sending_nothing_is_no_success(stub, filter, cause):
    done = rerun(stub, "--filter", filter)
    assert (done.status, cause in done.err) == (2, True)
