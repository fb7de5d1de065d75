"""`python -m tests.benchmarks [GROUP…]` prints the figures of docs/performance.md. It needs Linux."""

import compileall
import os
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

import mcpinspect
from tests.benchmarks import commands, http_overhead, proxy, screen

GROUPS = {
    "latency": proxy.latency,
    "check": proxy.check,
    "start": proxy.start,
    "pipelined": proxy.pipelined,
    "http": http_overhead.round_trips,
    "report": commands.report,
    "contracts": commands.contracts,
    "recordings": commands.recordings,
    "guard": commands.guard,
    "open": screen.opening,
    "keys": screen.keys,
    "review": screen.review,
}

if unknown := set(sys.argv[1:]) - GROUPS.keys():
    sys.exit(f"no group is named {min(unknown)}; there are {', '.join(GROUPS)}")
# An installed copy has its bytecode compiled, and so must this one.
compileall.compile_dir(Path(mcpinspect.__file__).parent, quiet=1)
for name in sys.argv[1:] or GROUPS:
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        os.environ.update(HOME=folder, MCPINSPECT_HOME=f"{folder}/state")
        for what, figure in GROUPS[name](Path(folder)):
            print(f"| {what} | {figure} |", flush=True)
