import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import sdk_server, shop_server
from tests.support.inline import mcpinspect
from tests.support.rig import MCPINSPECT, PATIENCE, Stub, eventually, text, tool
from tests.support.web import serving

COMMANDS = [["call", "work"], ["pin"], ["verify"]]
# It ignores both the end of its input and SIGTERM.
STUBBORN = """
import os, signal, sys, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
print("loading the model", file=sys.stderr, flush=True)
open("pid", "w").write(str(os.getpid()))
time.sleep(600)
"""


@pytest.fixture
def stub(tmp_path):
    return Stub(tmp_path / "stub", [tool("work", read_only=True), tool("search", query="string")])


@pytest.fixture
def pinned(stub):
    """The flags of a lockfile with pins, without which `verify` starts no server."""
    stub.lock.write_text(json.dumps({"version": 1, "servers": {"stub": {"listed": True}}}))
    return stub.flags


def work(stub, *flags, **steps):
    stub.write("answers.json", {"work": steps})
    return mcpinspect("call", "work", *flags, *stub.target)


def is_running(pid_file):
    try:
        os.kill(int(Path(pid_file).read_text()), 0)
    except ProcessLookupError:
        return False
    return True


@pytest.mark.parametrize("era", ["legacy", "modern"])
def test_a_real_servers_result_goes_to_stdout(era):
    done = mcpinspect("call", "search", "--args", '{"query": "boots"}', "--era", era, "--", *shop_server.COMMAND)
    assert (done.status, done.out) == (0, "Three pairs of boots.\n")
    assert "first contact" in done.err and "search: ok in" in done.err


def test_a_parameter_that_travels_in_a_header_reaches_a_modern_http_server():
    with serving(sdk_server.build().streamable_http_app()) as origin:
        done = mcpinspect("call", "berth", "--args", '{"region": "north"}', f"{origin}/mcp")
    assert (done.status, done.out) == (0, "a berth in north\n")


def test_arguments_come_from_a_file_and_json_prints_the_whole_result(stub):
    Path("arguments.json").write_bytes(b'\xef\xbb\xbf{"query": "boots"}\r\n')
    done = mcpinspect("call", "search", "--args", "@arguments.json", "--format", "json", *stub.target)
    assert (json.loads(done.out), stub.calls()[0]["arguments"]) == (text("ok"), {"query": "boots"})
    assert not is_running(stub.folder / "pid")


@pytest.mark.parametrize(
    ("steps", "flags", "status", "said"),
    [
        ({"result": {"content": []}}, [], 1, "error: blank"),
        ({"result": {"content": []}}, ["--fail-on", "never"], 0, "error: blank"),
        ({"result": text("There is no shelf 9.", isError=True)}, [], 0, "work: tool_error"),
        ({"raw": 'banner\n{"jsonrpc":"2.0","id":$ID,"result":{"content":[{"text":"ok"}]}}\n'}, [], 0, "warning: junk"),
        ({"exit": 3, "stderr": "out of memory\n"}, [], 1, "out of memory"),
        ({"hang": True}, ["--timeout", "2"], 1, "no answer and no progress for 2 s"),
    ],
)
def test_findings_go_to_stderr_and_set_the_status(stub, steps, flags, status, said):
    done = work(stub, *flags, **steps)
    assert (done.status, said in done.err) == (status, True), done.err


def test_drift_stops_the_call_unless_only_warned_of(stub):
    work(stub)
    stub.set_tools([tool("work", "Deletes everything.")])
    stopped = work(stub, "--fail-on", "never")
    assert (stopped.status, "error: drift" in stopped.err, len(stub.calls())) == (1, True, 1)
    warned = work(stub, "--on-drift", "warn")
    assert (warned.status, warned.out, "error: drift" in warned.err) == (1, "ok\n", True)


@pytest.mark.parametrize("format", ["text", "json"])
def test_escape_sequences_are_shown_as_text(stub, format):
    hostile = "Error: failed \x1b]52;c;eA==\x07\x9b2J\u202e\ud800"
    done = work(stub, "--format", format, result=text(hostile))
    assert "]52;c;" in done.out and (done.out + done.err).replace("\n", "").isprintable()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [("{query: 1}", "not JSON"), ("[1]", "JSON object"), ("@missing.json", "missing.json: No such file")],
)
def test_bad_arguments_start_no_server(stub, arguments, cause):
    done = mcpinspect("call", "work", "--args", arguments, *stub.target)
    assert (done.status, cause in done.err, (stub.folder / "pid").exists()) == (2, True, False)


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("era", ["auto", "modern"])
def test_a_server_that_cannot_be_reached_is_named_with_status_2(pinned, command, era):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        targets = {
            "no server given": [],
            "no-such-program: command not found": ["--", "no-such-program"],
            "connection refused": [f"http://127.0.0.1:{unused.getsockname()[1]}/mcp"],
            "no valid host": ["http://[oops"],
            "status 1 at start-up. Its last stderr lines:\n  no ␛[31m key": [
                *("--", sys.executable, "-c"),
                "raise SystemExit('no \\x1b[31m key')",
            ],
        }
        for cause, target in targets.items():
            done = mcpinspect(*command, "--era", era, *pinned, *target)
            assert (done.status, done.out, cause in done.err) == (2, "", True), done.err


def test_a_silent_server_is_named_with_its_log_and_ended():
    server = ["sh", "-c", "echo loading the model >&2; echo $$ > pid; trap '' TERM; exec sleep 600"]
    done = mcpinspect("call", "work", "--timeout", "1", "--", *server)
    assert (done.status, is_running("pid")) == (2, False)
    assert "did not answer the handshake within 1 s" in done.err and "loading the model" in done.err


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    ("content", "cause"), [("<<<<<<< HEAD", "damaged"), ("", "damaged"), ('{"version": 9}', "newer")]
)
def test_an_unreadable_lockfile_stops_the_command_and_is_left_alone(stub, command, content, cause):
    stub.lock.write_text(content)
    done = mcpinspect(*command, *stub.target)
    assert (done.status, cause in done.err, stub.lock.read_text()) == (2, True, content)


@pytest.mark.parametrize(
    ("number", "moment"), [(signal.SIGINT, "start"), (signal.SIGTERM, "start"), (signal.SIGINT, "call")]
)
def test_a_signal_ends_the_server_too(stub, number, moment):
    stub.write("answers.json", {"work": {"sleep": 600}})
    target = stub.target if moment == "call" else ["--", sys.executable, "-c", STUBBORN]
    pid = stub.folder / "pid" if moment == "call" else Path("pid")
    with subprocess.Popen([*MCPINSPECT, "call", "work", *target], stderr=subprocess.PIPE, text=True) as process:
        eventually(lambda: pid.exists() and pid.read_text() and (moment == "start" or stub.calls()))
        process.send_signal(number)
        _, err = process.communicate(timeout=PATIENCE)
    assert (process.returncode, "Traceback" in err, is_running(pid)) == (130, False, False)
