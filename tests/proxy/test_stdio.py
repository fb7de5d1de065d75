"""The real proxy between real processes: what passes, and how it ends."""

import json
import os
import signal
import subprocess
import sys

import pytest

from mcpinspect.wire.framing import MAX_FRAME
from tests.proxy.processes import ECHO, is_running, proxy_for, python
from tests.proxy.scene import SEARCH, STOCK
from tests.support.rig import MCPINSPECT, PATIENCE, RawClient, Stub, eventually, report, run, text, tool

ODD_LINES = [
    b'{"jsonrpc":"2.0","id":123456789012345678901234567890,"result":{"n":5e3,"m":1.10,"k":%b}}\n' % (b"7" * 5000),
    b'{ "method" : "crlf" }\r\n',
    b'\xef\xbb\xbf{"id":1,"result":{}}\n',
    b'{"id":2,"result":"\\ud800 \xed\xa0\x80 \xff"}\n',
    b"Server listening \x00\x1b[31m\xfe\n",
    b"\n",
    b"Content-Length: 2\r\n\r\n{}\n",
    b'{"id":[],"method":5,"params":"x"}\n',
    b'[{"id":3,"method":"ping"}, 7 ,{"method":"token=Zq81xw-Plk2"}]\n',
    b'{"id":4,"result":%b}\n' % (b"[" * 100_000 + b"]" * 100_000),
    b'{"id":5,"result":"%b"}\n' % ("日本語 ".encode() * 3_000_000),
    b'{"id":6,"result":"no line feed',
]
# Ignores the end of its input and SIGTERM, and so does its child.
STUBBORN = """
import os, signal, time
signal.signal(signal.SIGTERM, signal.SIG_IGN)
os.fork()
os.write(1, b"%d\\n" % os.getpid())
time.sleep(120)
"""


@pytest.fixture
def stub(tmp_path):
    return Stub(tmp_path / "stub", [SEARCH, STOCK])


def test_anything_passes_byte_for_byte_in_both_directions(tmp_path):
    sent = b"".join(ODD_LINES)
    with RawClient(proxy_for(ECHO, "--record", "r.jsonl"), "stderr") as client:
        client.send(sent)
        received = [client.line() for _ in range(sent.count(b"\n"))]
        client.process.stdin.close()
        assert b"".join([*received, *iter(client.line, b"")]) == sent
    assert "Traceback" not in client.stderr
    assert "skipped" not in run("report", "r.jsonl").stderr


def test_a_checked_call_and_its_result_pass_byte_for_byte(stub):
    reply = '{"result": {"content": [], "n": 1e2},"id":$ID}\r\n'
    call = b'\xef\xbb\xbf{"id":77, "method":"tools/call","params":{"name":"stock","n":1.0,"s":"\\ud800"}}\r\n'
    stub.write("answers.json", {"stock": {"raw": reply}})
    with stub.proxy() as client:
        client.send(call)
        assert client.line() == reply.replace("$ID", "77").encode()
    assert stub.received().endswith(call)


def test_a_frame_beyond_the_limit_is_refused_and_the_session_goes_on(stub):
    with stub.proxy() as client:
        client.send(b'{"id":99,"method":"ping","params":"')
        for _ in range(MAX_FRAME >> 20):
            client.send(b"x" * (1 << 20))
        client.send(b'"}\n')
        assert "128 MiB" in client.reply(99)["error"]["message"]
        assert client.call("stock") == text("ok")
    assert "dropped a message from the client" in client.stderr


def test_the_environment_stderr_and_exit_status_pass_through():
    server = python("import os, sys; print(os.environ['ODD name']); sys.stderr.write('last words'); sys.exit(7)")
    with RawClient(proxy_for(server), "stderr", env=os.environ | {"ODD name": "a=b"}) as client:
        assert (client.line(), client.process.wait(PATIENCE)) == (b"a=b\n", 7)
    assert client.stderr == "last words"


def test_a_signal_that_kills_the_server_shows_in_the_status():
    with RawClient(proxy_for(python("import os; os.kill(os.getpid(), 9)")), "stderr") as client:
        assert client.process.wait(PATIENCE) == 137


def test_a_missing_command_is_named():
    done = run("proxy", "--", "no-such-server", input="")
    assert (done.returncode, done.stderr) == (2, "mcpinspect: cannot start no-such-server: command not found\n")


def test_all_that_a_server_wrote_before_exiting_arrives():
    """The second line waits in the pipe while the first, which is slow to redact, is recorded."""
    server = python("""
import os, time
os.write(1, b'{"id":1,"result":"%b"}\\n' % (b"token=a1 " * 150_000))
time.sleep(0.1)
os.write(1, b"last\\n")
""")
    with RawClient(proxy_for(server), "stderr") as client:
        assert list(iter(client.line, b""))[1:] == [b"last\n"]


def test_waiting_calls_are_settled_before_the_end_of_input_is_passed_on(stub):
    calls = [json.dumps({"id": id, "method": "tools/call", "params": {"name": "stock"}}) for id in range(3)]
    done = run("proxy", *stub.target, input="\n".join([*calls, '{"id":3,"method":"ping"}']))
    assert done.returncode == 0
    assert sorted(json.loads(line)["id"] for line in done.stdout.splitlines()) == [0, 1, 2, 3]


@pytest.mark.parametrize("ending", ["eof", "sigterm", "killed client"])
def test_the_servers_whole_group_ends_with_the_session(ending):
    command = proxy_for(python(STUBBORN))
    if ending == "killed client":
        # It is killed while blocked in a write, so the proxy cannot read as far as the end of its input.
        command = python(f"""
import subprocess
proxy = subprocess.Popen({command!r}, stdin=-1, stdout=-1)
print(int(proxy.stdout.readline()), int(proxy.stdout.readline()), proxy.pid, sep="\\n", flush=True)
while True: proxy.stdin.write(b"x" * 999 + b"\\n")
""")
    with RawClient(command, "stderr") as client:
        group = [int(client.line()) for _ in range(3 if ending == "killed client" else 2)]
        if ending == "eof":
            client.process.stdin.close()
        else:
            client.process.send_signal(signal.SIGTERM if ending == "sigterm" else signal.SIGKILL)
        assert eventually(lambda: not any(map(is_running, group)))


def test_repair_mends_what_the_client_gets_and_the_findings_stay(stub):
    stub.write("answers.json", {"stock": {"result": text("Error: API rate limit exceeded")}, "search": {"hang": True}})
    with stub.proxy("--repair", "--timeout", "1") as client:
        assert client.call("stock")["isError"]
        assert "`sku`" in client.call("stock", skuu="a")["content"][0]["text"]
        assert "may still have happened" in client.call("search")["content"][0]["text"]
    assert b"notifications/cancelled" in stub.received()
    kinds = [{finding["kind"] for finding in row["findings"]} for row in report(stub.recording) if row["tool"]]
    assert ["misflagged" in kinds[0], "unknown-argument" in kinds[1], bool({"hung", "mute"} & kinds[2])] == [True] * 3


def test_stores_no_secret_and_no_environment_and_only_for_the_owner(stub, tmp_path):
    secrets = ["from-env-81", "from-flag-82", "from-args-83", "from-result-84", "from-stderr-85", "ordinary-86"]
    (state := tmp_path / "state").mkdir(0o755)
    environment = os.environ | {"SHOP_TOKEN": secrets[0], "ORDINARY": secrets[5]}
    stub.write("answers.json", {"stock": {"result": text(f"token={secrets[3]}"), "stderr": f"{secrets[0]}\n"}})
    command = proxy_for([*stub.command, "--api-key", secrets[1]])
    with RawClient(command, "stderr", env=environment, umask=0).greet() as client:
        assert secrets[3] in client.call("stock", password=secrets[2])["content"][0]["text"]
        client.call("stock", do={"stderr": f"secret: {secrets[4]}\n"})
        stub.set_tools([SEARCH])
        assert client.call("stock")["isError"]
    paths = list(state.rglob("*"))
    stored = b"".join(path.read_bytes() for path in paths if path.is_file()).decode()
    assert [secret for secret in secrets if secret in stored] == []
    assert {"mcpinspect.lock", "recordings", "pending", "sessions"} <= {path.name for path in paths}
    assert [path for path in paths if path.stat().st_mode & 0o077] == []


def test_loads_neither_the_sdk_nor_textual(stub):
    command = [sys.executable, "-X", "importtime", *MCPINSPECT[1:], "proxy", *stub.target]
    call = b'{"id":1,"method":"tools/call","params":{"name":"stock"}}\n'
    log = subprocess.run(command, input=call, capture_output=True, timeout=PATIENCE, check=True).stderr.decode()
    loaded = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "mcpinspect.proxy.gate" in loaded
    assert not loaded & {"mcp", "textual", "rich", "asyncio", "jsondiff"}


def test_calls_still_waiting_when_the_session_ends_are_refused(stub):
    with stub.proxy() as client:
        client.start_call("stock", do={"sleep": 60})
        eventually(stub.calls)
        waiting = [client.start_call("stock") for _ in range(2)]
        client.process.stdin.close()
        assert all("the session ended" in client.reply(id)["result"]["content"][0]["text"] for id in waiting)


def test_a_private_key_logged_line_by_line_is_not_recorded(tmp_path):
    stub, body = Stub(tmp_path / "logger", [tool("log")]), "TUlJRXZRSUJBREFOQmdrcWhraUc5dzBCQVFFRkFBU0NCS2N3"
    with stub.proxy() as client:
        for line in ("-----BEGIN PRIVATE KEY-----", body, "-----END PRIVATE KEY-----"):
            stub.write("answers.json", {"log": {"stderr": f"{line}\n"}})
            client.call("log")
    assert "END PRIVATE KEY" in stub.recording.read_text()
    assert body not in stub.recording.read_text()
