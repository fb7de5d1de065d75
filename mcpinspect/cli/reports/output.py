"""Writes a long report in few system calls, also where Python is told not to buffer, as in many CI images."""

import sys
from collections.abc import Iterable
from itertools import islice

LINES_AT_ONCE = 256


def write_lines(lines: Iterable[bytes]) -> None:
    rest = iter(lines)
    while batch := list(islice(rest, LINES_AT_ONCE)):
        sys.stdout.buffer.write(b"\n".join(batch) + b"\n")
