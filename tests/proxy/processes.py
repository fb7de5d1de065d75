"""Small servers written in place, and what the system knows of a process."""

import sys
from pathlib import Path

from tests.support.rig import MCPINSPECT

ECHO = ["cat"]


def python(program):
    return [sys.executable, "-c", program]


def proxy_for(server, *flags):
    return [*MCPINSPECT, "proxy", "--name", "test", *flags, "--", *server]


def status(pid, field):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(f"{field}:"))


def is_running(pid):
    try:
        return status(pid, "State") != "Z"
    except OSError:
        return False


def peak_megabytes(pid):
    return int(status(pid, "VmHWM")) >> 10
