"""A stdio server, in a process group of its own so that all of it can be ended."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from io import FileIO

from mcpinspect.errors import Problem
from mcpinspect.wire.target import Command

if sys.platform == "linux":
    import fcntl
    import termios

CHUNK = 1 << 19
TERM_SECONDS = 0.4


def widen(pipe: int) -> None:
    """With the default 64 kB, a large result costs two context switches for every 64 kB.

    Linux limits each user's pipe memory, so only the pipes that carry results are widened.
    """
    if sys.platform == "linux":
        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, CHUNK)


def reader_of(descriptor: int) -> Callable[[], bytes]:
    """`os.read` would map and unmap a whole chunk of memory for each read, however little came."""
    buffer = memoryview(bytearray(CHUNK))
    read_into = FileIO(descriptor, closefd=False).readinto
    return lambda: bytes(buffer[: read_into(buffer)])


def write_all(descriptor: int, data: bytes) -> None:
    written = os.write(descriptor, data)
    while written < len(data):
        written += os.write(descriptor, memoryview(data)[written:])


class Process:
    def __init__(self, command: Command) -> None:
        environment = {**os.environ, **command.env} if command.env else None
        program = command.words[0]
        if sys.platform == "win32":
            import shutil

            # Windows finds npx.cmd only by its full name.
            program = shutil.which(program, path=(environment or os.environ).get("PATH")) or program
        try:
            self._process = subprocess.Popen(
                [program, *command.words[1:]],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                bufsize=0,
                env=environment,
                cwd=command.cwd,
                start_new_session=True,
            )
        except OSError as error:
            is_missing = isinstance(error, FileNotFoundError) and error.filename == program
            reason = "command not found" if is_missing else f"{error.strerror} ({error.filename})"
            raise Problem(f"cannot start {program}: {reason}") from None
        assert self._process.stdin and self._process.stdout and self._process.stderr
        self._stdin = self._process.stdin
        self._output, self._log = self._process.stdout.fileno(), self._process.stderr.fileno()
        widen(self._output)
        self.read = reader_of(self._output)

    def read_log(self) -> bytes:
        return os.read(self._log, 1 << 16)

    def write(self, data: bytes) -> None:
        write_all(self._stdin.fileno(), data)

    @property
    def has_unread_input(self) -> bool:
        """True of a server that is still starting. Only Linux tells."""
        if sys.platform == "linux":
            with suppress(ValueError):
                return any(fcntl.ioctl(self._stdin, termios.FIONREAD, bytes(4)))
        return False

    def close_input(self) -> None:
        self._stdin.close()

    def wait(self, seconds: float) -> int | None:
        try:
            status = self._process.wait(seconds)
        except subprocess.TimeoutExpired:
            return None
        return status if status >= 0 else 128 - status

    def stop(self) -> int:
        """Ends whatever is left of the group, also after its leader has exited."""
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/F", "/T", "/PID", str(self._process.pid)], capture_output=True, check=False)
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGTERM)
                self.wait(TERM_SECONDS)
                os.killpg(self._process.pid, signal.SIGKILL)
        status = self.wait(TERM_SECONDS)
        return 137 if status is None else status
