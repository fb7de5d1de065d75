"""Reads a recording, also while it grows. Whatever is readable is read, and the rest is counted."""

import gzip
import os
import shutil
import sys
import tempfile
import threading
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

import msgspec

from mcpinspect.errors import Problem
from mcpinspect.files import is_locked
from mcpinspect.recording.format import VERSION, Record, Start
from mcpinspect.text.units import counted
from mcpinspect.wire.jsontext import as_object, loads
from mcpinspect.wire.message import Message

STDIN = Path("-")

_decode = msgspec.json.Decoder(Record).decode


def decode(line: bytes) -> Record | None:
    try:
        return _decode(line)
    except (ValueError, RecursionError):
        pass
    try:
        value = as_object(loads(line))
        message = value.pop("msg", None)
        record = msgspec.convert(value, Record)
    except ValueError:
        return None
    record.msg = Message.of(message) if isinstance(message, dict) else None
    return record


def is_recording(path: Path) -> bool:
    with open(path, "rb") as file:
        start = file.read(64)
    return start.startswith(b"\x1f\x8b") or b'"mcpinspect"' in start.partition(b":")[0]


class Reader:
    """Reads forwards in batches, and at any offset from any thread. `-` is standard input; gzip is unpacked."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.position = 0
        self._lines_read = 0
        self._skipped = 0
        self._first_skipped: list[int] = []
        self._cut_off = False
        self._access = threading.Lock()
        self._file = self._open()
        self._check_start()

    @property
    def size(self) -> int:
        return os.fstat(self._file.fileno()).st_size

    @property
    def is_live(self) -> bool:
        return self.path != STDIN and is_locked(self.path)

    @property
    def damage(self) -> str:
        """What was skipped so far, in words; empty if nothing was."""
        lines = ", ".join(map(str, self._first_skipped)) + (", …" if self._skipped > len(self._first_skipped) else "")
        notes = [f"skipped {counted(self._skipped, 'unreadable line')} ({lines})"] if self._skipped else []
        return "; ".join(notes + ["skipped the end, which is cut off"] * self._cut_off)

    def read(self, size: int, to_end: bool = False) -> list[tuple[int, int, Record]]:
        """The offset, length and record of the lines in about `size` bytes. A last line with no line feed may still be
        being written, so it counts only with `to_end`.
        """
        records = []
        offset = self.position
        lines = self.lines(offset, size)
        if lines and lines[-1][-1:] != b"\n" and not to_end:
            lines.pop()
        for number, line in enumerate(lines, self._lines_read + 1):
            try:
                records.append((offset, len(line), _decode(line)))
            except (ValueError, RecursionError):
                if record := decode(line):
                    records.append((offset, len(line), record))
                elif line.strip():
                    self._skip(number, line)
            offset += len(line)
        self.position = offset
        self._lines_read += len(lines)
        return records

    def __iter__(self) -> Iterator[Record]:
        while self.position < self.size:
            yield from (record for _, _, record in self.read(1 << 20, to_end=True))

    def lines(self, offset: int, size: int) -> list[bytes]:
        with self._access:
            self._file.seek(offset)
            return self._file.readlines(size)

    def block(self, offset: int, size: int) -> bytes:
        """About `size` bytes, ending with a whole line."""
        with self._access:
            self._file.seek(offset)
            return self._file.read(size) + self._file.readline()

    def at(self, offset: int) -> Record:
        return decode(self.block(offset, 0)) or Record(0)

    def close(self) -> None:
        self._file.close()

    def _skip(self, number: int, line: bytes) -> None:
        if line[-1:] != b"\n":
            self._cut_off = True
            return
        self._skipped += 1
        if len(self._first_skipped) < 5:
            self._first_skipped.append(number)

    def _open(self) -> IO[bytes]:
        file: IO[bytes] = sys.stdin.buffer if self.path == STDIN else open(self.path, "rb")  # noqa: SIM115
        if self.path == STDIN or not file.seekable():
            file = self._spool(file)
        is_gzip = file.read(2) == b"\x1f\x8b"
        file.seek(0)
        if not is_gzip:
            return file
        with file:
            return self._spool(gzip.GzipFile(fileobj=file))

    def _spool(self, stream: IO[bytes] | gzip.GzipFile) -> IO[bytes]:
        """Payloads stay on disk, so a stream is first copied to a file that has no name."""
        spool = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            shutil.copyfileobj(stream, spool, 4096 if isinstance(stream, gzip.GzipFile) else 1 << 20)
        except (EOFError, gzip.BadGzipFile, zlib.error):
            self._cut_off = True
        spool.seek(0)
        return spool

    def _check_start(self) -> None:
        name = "standard input" if self.path == STDIN else self.path
        first_lines = [self._file.readline(1 << 20) for _ in range(5)]
        with suppress(ValueError):
            version = as_object(header := loads(first_lines[0])).get("version")
            if isinstance(version, int) and version > VERSION and "mcpinspect" in header:
                raise Problem(f"{name} has recording format {version}, from a newer mcpinspect: upgrade to read it")
        records = [record for line in first_lines if (record := decode(line)) and (record.event or record.sender)]
        if not records:
            raise Problem(f"{name} is {'not an mcpinspect recording' if first_lines[0] else 'empty'}")
        self.began = records[0].t
        self.start = records[0].event if isinstance(records[0].event, Start) else Start(self.path.stem)
