import gzip
import subprocess
from pathlib import Path

import pytest
from junitparser import JUnitXml

from mcpinspect.contracts.lockfile import Lockfile
from tests.support.inline import mcpinspect
from tests.support.rig import MCPINSPECT, text, tool
from tests.support.tape import Tape, eventful

HOSTILE = "\x1b]52;c;eA==\x07\x9b2J\u202e\0\r\x7f\ud800\uffff ]]> <a b='&\"'>"


def test_text_groups_findings_worst_first_and_ends_with_figures():
    done = mcpinspect("report", eventful().save())
    assert (done.status, done.err) == (1, "")
    assert "8 calls, 1 error, 3 silent failures, 1 blocked" in done.out
    headings = [line for line in done.out.split("\n") if line.startswith(("error:", "warning:"))]
    assert (headings[0], headings[-1]) == ("error: drift  search  ×2", "warning: junk")
    assert "query=boots → API rate limit exceeded" in done.out
    assert done.out.split("\n")[-3].split()[:5] == ["search", "5", "0", "2", "1"]


def test_a_healthy_recording_exits_0():
    tape = Tape()
    tape.call()
    done = mcpinspect("report", tape.close().save(), "--fail-on", "note")
    assert (done.status, "No findings." in done.out) == (0, True)


def test_jsonl_has_the_documented_fields():
    tape = Tape(tools=None)
    id = tape.start_call("save", {"note": "x"})
    tape.event("sent", id=id)
    tape.wait(0.011)
    tape.reply(id, {"content": []})
    tape.raw("banner")
    call, junk = mcpinspect("report", tape.save(), "--format", "jsonl").entries
    (finding,) = call.pop("findings")
    assert call == {
        "id": id,
        "method": "tools/call",
        "tool": "save",
        "arguments": {"note": "x"},
        "latency_ms": pytest.approx(12, abs=0.002),
        "gate_ms": pytest.approx(1, abs=0.002),
        "outcome": "ok",
        "is_error": False,
        "time": pytest.approx(tape.t - 0.014, abs=0.0001),
        "server": "shop",
    }
    assert (finding["kind"], finding["severity"]) == ("blank", "warning") and finding["message"] and finding["fix"]
    assert (junk["id"], junk["method"], junk["outcome"], junk["findings"][0]["kind"]) == (None, None, None, "junk")


@pytest.mark.parametrize(
    ("fail_on", "status"), [("error", 0), ("warning", 1), ("note", 1), ("blank", 1), ("error,hung", 0), ("never", 0)]
)
def test_fail_on_sets_the_status_and_the_junit_failures(fail_on, status):
    tape = Tape()
    tape.call("save", result={"content": []})
    tape.call()
    done = mcpinspect("report", tape.save(), "--format", "junit", "--fail-on", fail_on)
    (suite,) = JUnitXml.fromstring(done.out.encode())
    assert (done.status, suite.tests, suite.failures) == (status, 2, status)
    assert [case.is_passed for case in suite] == [not status, True]


def test_the_filter_decides_what_is_shown_and_what_fails():
    done = mcpinspect("report", eventful().save(), "--format", "jsonl", "--filter", "-finding:any")
    assert (done.status, [entry["tool"] for entry in done.entries if entry["tool"]]) == (
        0,
        ["search"] * 2 + ["save"] * 2,
    )


def test_a_lockfile_mutes_one_kind_for_one_tool_only_when_given():
    tape = Tape()
    tape.call(result={"content": []})
    tape.call("save", result={"content": []})
    with Lockfile(Path("other.lock")).edit("shop") as pins:
        pins.toggle_mute("search", "blank")
    assert mcpinspect("report", tape.save()).status == 1
    done = mcpinspect("report", tape.path, "--lock", "other.lock")
    assert (done.status, "1 finding muted" in done.out, "blank  save" in done.out) == (0, True, True)
    entries = mcpinspect("report", tape.path, "--lock", "other.lock", "--format", "jsonl").entries
    assert [entry["tool"] for entry in entries if entry["findings"]] == ["save"]


@pytest.mark.parametrize("format", ["text", "jsonl", "junit"])
def test_no_control_character_from_a_server_reaches_the_output(format):
    tape = Tape(tools=[tool(HOSTILE, HOSTILE, query="string")], server=HOSTILE)
    tape.call(HOSTILE, {HOSTILE: HOSTILE}, text(f"Error: failed to {HOSTILE}"), id=HOSTILE)
    tape.raw(HOSTILE)
    tape.ask(HOSTILE, sender="server")
    tape.event("drifted", tool=HOSTILE, verdict="meaning", changes=[HOSTILE], pinned=None, live=None)
    tape.event("stderr", text=HOSTILE)
    tape.event("exited", status=1)
    done = mcpinspect("report", tape.save(), "--format", format)
    assert (done.status, done.err, done.out.replace("\n", "").isprintable()) == (1, "", True)
    if format == "junit":
        assert sum(len(list(suite)) for suite in JUnitXml.fromstring(done.out.encode())) == 5
    if format == "jsonl":
        assert {HOSTILE: HOSTILE} in [entry["arguments"] for entry in done.entries]


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_standard_input_reads_like_a_file(pack):
    tape = eventful()
    piped = subprocess.run([*MCPINSPECT, "report", "-"], input=pack(tape.data()), capture_output=True, check=False)
    assert (piped.returncode, piped.stdout.decode()) == mcpinspect("report", tape.save())[:2]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["missing.jsonl"], "missing.jsonl: No such file"),
        (["."], "Is a directory"),
        (["tape.jsonl", "--filter", "tol:x"], "bad filter"),
        (["tape.jsonl", "--fail-on", "eror"], "'eror' is not"),
        (["tape.jsonl", "--lock", "missing.lock"], "no lockfile"),
        (["tape.jsonl", "--lock", "tape.jsonl"], "damaged"),
    ],
)
def test_bad_input_is_named_with_status_2(words, cause):
    Tape().save()
    done = mcpinspect("report", *words)
    assert (done.status, done.out, cause in done.err) == (2, "", True)
