"""The official npm packages, as installed in tests/interop."""

import os
from pathlib import Path

from tests.support.web import Listening

INTEROP = Path(__file__).parents[1] / "interop"


def program(name):
    return ["node", str(INTEROP / "node_modules" / ".bin" / name)]


def everything_over_http():
    node, script = program("mcp-server-everything")
    command = [node, "--require", str(INTEROP / "loopback.cjs"), script, "streamableHttp"]
    return Listening(command, env=os.environ | {"PORT": "0"})
