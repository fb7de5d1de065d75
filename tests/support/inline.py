"""The command line run inside the test's process, which saves importing the SDK for each command."""

import io
import json
import sys
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple
from unittest.mock import patch

from mcpinspect.cli import main


class Done(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def entries(self):
        return [json.loads(line) for line in self.out.split("\n") if line]


def mcpinspect(*words):
    out, err = (io.TextIOWrapper(io.BytesIO(), encoding="utf-8", write_through=True) for _ in range(2))
    with patch.object(sys, "argv", ["mcpinspect", *map(str, words)]), redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as ending:
            return Done(ending.code, out.buffer.getvalue().decode(), err.buffer.getvalue().decode())
