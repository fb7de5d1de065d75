"""Colour for a terminal, and none for a pipe. Importing rich would double the time of a short report."""

import os
import sys
from typing import TextIO

_CODES = {"error": "1;31", "warning": "1;33", "note": "36", "good": "32", "bold": "1", "dim": "2"}


def paint(text: str, style: str, stream: TextIO | None = None) -> str:
    is_coloured = (stream or sys.stdout).isatty() and not os.environ.get("NO_COLOR")
    return f"\x1b[{_CODES[style]}m{text}\x1b[0m" if is_coloured else text
