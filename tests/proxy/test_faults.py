"""Full disks, bad files, kill -9, and peers that flood or stop reading."""

import os
import random
import resource
import subprocess
import time
from contextlib import suppress

import pytest

from mcpinspect.contracts.lockfile import Lockfile
from mcpinspect.files import state_home
from mcpinspect.recording.reader import Reader
from mcpinspect.recording.register import Register
from tests.proxy.processes import ECHO, peak_megabytes, proxy_for, python
from tests.proxy.scene import RENAMED, SEARCH, STOCK, words
from tests.support.rig import MCPINSPECT, PATIENCE, RawClient, Stub, eventually, text

MEGABYTES = 100
CALL = b'{"id":1,"method":"tools/call","params":{"name":"stock","arguments":{"a":"%b"}}}\n' % (b"x" * 3000)


@pytest.fixture
def stub(tmp_path):
    return Stub(tmp_path / "stub", [SEARCH, STOCK])


@pytest.mark.parametrize("recording", ["/dev/full", "missing/r.jsonl", "."])
def test_an_unwritable_recording_is_said_once_and_stops_nothing(stub, recording):
    with stub.proxy("--record", recording) as client:
        assert [client.call("stock") for _ in range(3)] == [text("ok")] * 3
    assert client.stderr.count("cannot record") == 1


def test_a_disk_that_fills_up_leaves_a_readable_recording(stub):
    with stub.proxy() as client:
        client.call("stock")
        resource.prlimit(client.process.pid, resource.RLIMIT_FSIZE, (5000, 5000))
        assert all(client.call("stock", do={"size": 9000})["content"] for _ in range(3))
    assert client.stderr.count("cannot record") == 1
    reader = Reader(stub.recording)
    assert (len(list(reader)) > 5, reader.damage) == (True, "skipped the end, which is cut off")
    reader.close()


def test_without_a_state_directory_the_session_is_still_guarded(stub):
    state_home().write_text("a file is in the way")
    with RawClient(proxy_for(stub.command), "stderr").greet() as client:
        assert client.call("search") == text("ok")
        stub.set_tools([RENAMED, STOCK])
        assert client.call("search")["isError"]
        assert client.call("stock") == text("ok")
    assert "cannot write the lockfile" in client.stderr
    assert "Traceback" not in client.stderr


@pytest.mark.parametrize(("contents", "cause"), [("{", "damaged"), ('{"version": 9}', "newer"), (None, "cannot read")])
def test_a_bad_lockfile_refuses_calls_until_it_is_mended(stub, contents, cause):
    stub.lock.write_text(contents) if contents else stub.lock.mkdir()
    with stub.proxy() as client:
        assert [cause in tool["description"] for tool in client.tools()] == [True, True]
        assert cause in words(client.reply(client.start_call("stock")))
        assert (stub.calls(), contents and stub.lock.read_text()) == ([], contents)
        stub.lock.unlink() if contents else stub.lock.rmdir()
        assert client.call("stock") == text("ok")
        assert client.tools() == [SEARCH, STOCK]
    assert client.stderr.count(cause) == 1


# Forks for each round, since starting Python 200 times would take most of a minute.
KILLED = """
import itertools, json, os, sys, time
from pathlib import Path
from mcpinspect.contracts.lockfile import Lockfile
from mcpinspect.contracts.pins import Pin
from mcpinspect.cli import run
import mcpinspect.cli.proxy, mcpinspect.contracts.fields, mcpinspect.proxy.stdio

def accept():
    for n in itertools.count():
        with Lockfile(Path("pins.lock")).edit("shop") as pins:
            pins.accept("t", Pin.of({"name": "t", "description": f"{n} " * 2000}))

def proxy():
    # The server is `cat`, so the replies written here come back as its own.
    traffic, feed = os.pipe()
    if not os.fork():
        os.close(traffic)
        try:
            for n in itertools.count():
                tools = [{"name": "t", "description": f"{n} " * 2000}]
                for message in ({"method": "tools/list"}, {"result": {"tools": tools}}):
                    os.write(feed, json.dumps({"id": n} | message).encode() + b"\\n")
        finally:
            os._exit(0)
    os.dup2(traffic, 0)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    run(["proxy", "--name", "shop", "--lock", "pins.lock", "--record", "r.jsonl", "--", "cat"])

for line in sys.stdin:
    victims = [os.fork() or (work(), os._exit(1)) for work in (accept, proxy)]
    while not (os.path.exists("r.jsonl") and os.path.getsize("r.jsonl")):
        time.sleep(0.001)
    time.sleep(float(line))
    for victim in victims:
        os.kill(victim, 9)
    print([os.waitpid(victim, 0)[1] for victim in victims], flush=True)
"""


def test_kill_9_during_traffic_and_during_an_accept_leaves_every_file_readable(tmp_path):
    moments, recording, lengths = random.Random(7), tmp_path / "r.jsonl", set()
    with RawClient(python(KILLED), "stderr") as killer:
        for _ in range(200):
            killer.send(b"%f\n" % moments.uniform(0, 0.03))
            assert killer.line() == b"[9, 9]\n"
            servers = Lockfile(tmp_path / "pins.lock").read()
            reader = Reader(recording)
            lengths.add(len(list(reader)))
            assert "unreadable" not in reader.damage
            reader.close()
            recording.unlink()
    assert "t" in servers["shop"].pins
    assert len(lengths) > 3
    assert len(Register(state_home()).pending()) == len(list(state_home().glob("pending/*.json")))
    assert len(list(tmp_path.glob(".pins.lock.*.tmp"))) <= 1
    assert "Traceback" not in killer.stderr


def write_until_blocked(pipe, data):
    os.set_blocking(pipe.fileno(), False)
    written, last_progress = 0, time.monotonic()
    while time.monotonic() - last_progress < 0.5:
        with suppress(BlockingIOError):
            written += os.write(pipe.fileno(), data)
            last_progress = time.monotonic()
            assert written < MEGABYTES << 20
            continue
        time.sleep(0.01)


@pytest.mark.parametrize(
    ("server", "line"),
    [(["sleep", "120"], CALL), (["sleep", "120"], CALL.replace(b"call", b"ping")), (ECHO, b"x" * 3000 + b"\n")],
    ids=["calls to a deaf server", "requests to a deaf server", "a deaf client"],
)
def test_a_peer_that_stops_reading_causes_back_pressure(server, line):
    with subprocess.Popen(proxy_for(server), stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0) as proxy:
        try:
            eventually(Register(state_home()).sessions)
            write_until_blocked(proxy.stdin, line)
            assert peak_megabytes(proxy.pid) < MEGABYTES
        finally:
            proxy.terminate()
            proxy.wait(PATIENCE)


@pytest.mark.parametrize("descriptor", [1, 2], ids=["notifications", "stderr"])
def test_a_flood_takes_bounded_memory_even_if_nobody_reads_stderr(descriptor):
    server = python(f"""
import os
for _ in range({2 * MEGABYTES}):
    os.write({descriptor}, b'{{"method":"notifications/message","params":{{"data":"%b"}}}}\\n' % (b"x" * 4000) * 250)
print("done", flush=True)
input()
""")
    command = proxy_for(server, "--record", os.devnull)
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as proxy:
        assert sum(1 for _ in iter(proxy.stdout.readline, b"done\n")) == (500 * MEGABYTES if descriptor == 1 else 0)
        assert peak_megabytes(proxy.pid) < MEGABYTES


def test_endless_pages_refuse_the_call_in_bounded_memory():
    server = python("""
import json, sys
for n, line in enumerate(sys.stdin):
    page = {"tools": [{"name": f"t{n}", "description": "x" * 10_000}], "nextCursor": str(n)}
    print(json.dumps({"id": json.loads(line)["id"], "result": page}), flush=True)
""")
    with RawClient([*MCPINSPECT, "proxy", "--name", "pages", "--", *server], "stderr") as client:
        assert "could not check" in words(client.reply(client.start_call("t0")))
        assert peak_megabytes(client.process.pid) < MEGABYTES
