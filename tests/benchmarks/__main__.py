"""`python -m tests.benchmarks [GROUP…]` prints the figures of docs/performance.md. It needs Linux."""

import os
import sys
import tempfile
from pathlib import Path

from tests.benchmarks import commands, proxy, screen

GROUPS = {
    "latency": proxy.latency,
    "check": proxy.check,
    "start": proxy.start,
    "pipelined": proxy.pipelined,
    "http": proxy.http,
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
for name in sys.argv[1:] or GROUPS:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(HOME=folder, MCPINSPECT_HOME=f"{folder}/state")
        for what, figure in GROUPS[name](Path(folder)):
            print(f"| {what} | {figure} |", flush=True)
