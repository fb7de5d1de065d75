"""The real command on a real terminal, ended in ways that Pilot cannot."""

import os
import pty
import select
import signal
import subprocess
import sys
import termios
import time

import pytest

from tests.support.rig import PATIENCE, Stub, tool


# A terminal that reports no size, as in a new container, starts with two resizes that disagree.
@pytest.mark.parametrize(("number", "size"), [(signal.SIGHUP, (24, 100)), (signal.SIGTERM, (0, 0))])
def test_a_signal_ends_the_inspector_and_its_server(tmp_path, number, size):
    stub = Stub(tmp_path / "stub", [tool("get")])
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(ours, size)
    words = [sys.executable, "-m", "mcpinspect", "connect", *stub.target]
    inspector = subprocess.Popen(words, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True)
    os.close(theirs)
    shown, deadline = b"", time.monotonic() + PATIENCE

    def read_until(text):
        nonlocal shown
        while text not in shown:
            assert time.monotonic() < deadline, shown
            shown += os.read(ours, 1 << 16) if select.select([ours], [], [], 0.1)[0] else b""

    try:
        read_until(b"first contact")
        inspector.send_signal(number)
        if number == signal.SIGTERM:
            read_until(b"\x1b[?1049l")
        os.close(ours)
        assert inspector.wait(PATIENCE) == 128 + number
    finally:
        inspector.kill()
    with pytest.raises(ProcessLookupError):
        os.kill(int((tmp_path / "stub" / "pid").read_text()), 0)
