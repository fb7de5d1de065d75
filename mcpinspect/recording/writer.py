"""Appends to a recording, without secrets. Failing to record never stops the traffic."""

import os
import stat
import threading
import time
from collections import deque
from collections.abc import Callable
from io import FileIO
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import msgspec

from mcpinspect.files import lock, private
from mcpinspect.recording.format import SIGNATURE, VERSION, Event, Start, Stderr
from mcpinspect.recording.worker import Worker
from mcpinspect.text.redaction import Redactor
from mcpinspect.wire.jsontext import MAX_DEPTH, Json, as_object, dumps, loads, shallow
from mcpinspect.wire.message import Frame

LARGE = 1 << 14
BATCH = 256
REST_SECONDS = 0.005
# How much may wait for the disk.
MAX_ENTRIES = 2000
MAX_BACKLOG = 12 << 20

# When, the record's other members as encoded JSON, and what it holds.
Entry = tuple[float, bytes, "Frame | Definitions | Event"]

# Findings rest on these, and pins on those.
_ADDRESS = [("", "id"), ("", "method"), ("params", "name"), ("params", "requestId")]
_CONTRACTS = [("result", "tools"), ("result", "instructions")]


class Definitions(msgspec.Struct):
    """A list or handshake. Its contracts are never redacted, since that would change their hashes."""

    frame: Frame


class Recorder:
    """Entries are queued in order before their frames are forwarded, and written by a flush afterwards.

    So a reply is never recorded before its request, and no frame waits for the disk. Any thread may queue or flush.
    """

    def __init__(self, path: Path, start: Start, redactor: Redactor, say: Callable[[str], None]) -> None:
        self.path = path
        self.queue: deque[Entry] = deque()
        self._redactor = redactor
        self._say = say
        self._flushing = threading.Lock()
        self._backlog = 0
        self._writer = Worker(self._flush_and_rest)
        self._file: FileIO | None = None
        try:
            self._file = self._open()
        except OSError as error:
            self._give_up(error)
        self._write(b'%b,"version":%d,"t":%.6f,"event":%b}\n' % (SIGNATURE, VERSION, time.time(), dumps(start)))

    @property
    def is_writing(self) -> bool:
        return self._file is not None

    def add(self, event: Event) -> None:
        self.queue.append((time.time(), b"", event))
        self.flush()

    def flush_soon(self, size: int) -> None:
        """In another thread, after `size` more bytes were queued. The caller waits only if the disk falls behind."""
        backlog, self._backlog = self._backlog, self._backlog + size + 1
        if not backlog:
            self._writer.wake()
        elif backlog > MAX_BACKLOG or len(self.queue) > MAX_ENTRIES:
            self.flush()

    def flush(self) -> None:
        with self._flushing:
            self._backlog = 0
            for left in range(len(self.queue), 0, -BATCH):
                for is_large, run in groupby([self.queue.popleft() for _ in range(min(left, BATCH))], _is_large):
                    if is_large:
                        for t, members, frame in run:
                            self._write(*_pieces((t, members, self._redacted(frame))))
                    else:
                        self._write_together(list(run))

    def close(self) -> None:
        self.flush()
        self._writer.end()
        with self._flushing:
            if self._file:
                self._file.close()
            self._file = None

    def _flush_and_rest(self) -> None:
        """A lone frame is written at once. Dense traffic is written in batches, which costs far less for each."""
        self.flush()
        time.sleep(REST_SECONDS)

    def _write_together(self, entries: list[Entry]) -> None:
        data = b"".join(chain.from_iterable(map(_pieces, entries)))
        if self._redactor.may_hold_secret(data):
            redacted = [(t, members, self._redacted(item)) for t, members, item in entries]
            data = b"".join(chain.from_iterable(map(_pieces, redacted)))
        self._write(data)

    def _open(self) -> FileIO:
        """An existing recording is continued. The lock tells readers that it is live."""
        file = FileIO(self.path, "ab+", opener=private)
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            return file
        if not _lock_soon(file):
            file.close()
            self.path = self.path.with_stem(f"{self.path.stem}-{os.urandom(3).hex()}")
            self._say(f"another session is writing that recording, so this one goes to {self.path}")
            return self._open()
        if status.st_size:
            file.seek(0)
            if not SIGNATURE.startswith(file.read(len(SIGNATURE))):
                file.close()
                raise OSError(0, "the file exists and is not a recording")
            file.seek(-1, os.SEEK_END)
            file.write(b"" if file.read(1) == b"\n" else b"\n")
        if status.st_mode & 0o077:
            self.path.chmod(0o600)
        return file

    def _write(self, *pieces: bytes | memoryview) -> None:
        try:
            for data in pieces:
                while self._file and (written := self._file.write(data)) < len(data):
                    data = data[written:]
        except OSError as error:
            self._give_up(error)

    def _give_up(self, error: OSError) -> None:
        self._say(f"cannot record to {self.path} ({error.strerror}); traffic goes on unrecorded")
        if self._file:
            self._file.close()
        self._file = None

    def _redacted(self, item: Frame | Definitions | Event) -> Frame | Definitions | Event:
        redactor = self._redactor
        if isinstance(item, Stderr):
            return Stderr(redactor.text(item.text))
        if isinstance(item, Definitions):
            return self._redacted_frame(item.frame, keep_contracts=True)
        return self._redacted_frame(item, keep_contracts=False) if isinstance(item, Frame) else item

    def _redacted_frame(self, item: Frame, keep_contracts: bool) -> Frame:
        redactor = self._redactor
        if not redactor.may_hold_secret(item.data):
            return item
        if not item.messages:
            return Frame(redactor.text(item.data.decode("utf-8", "replace")).encode(), [])
        value = loads(item.data)
        members = value if isinstance(value, list) else [value]
        redacted = [_without_secrets(member, redactor, _ADDRESS + _CONTRACTS * keep_contracts) for member in members]
        if item.plain and redacted == members:
            return item
        bom = item.data[:3] if item.data.startswith(b"\xef\xbb\xbf") else b""
        return Frame(bom + dumps(redacted if item.is_batch else redacted[0]), item.messages, item.plain)


def _without_secrets(message: Any, redactor: Redactor, spared: list[tuple[str, str]]) -> Any:
    """`spared` names members of the message, or of its `params` or `result`, that stay as they are."""
    message = shallow(message, MAX_DEPTH + 2)
    kept = [(part, name, _part(message, part).get(name)) for part, name in spared if name in _part(message, part)]
    for part, name, _ in kept:
        _part(message, part)[name] = None
    message = redactor.value(message)
    for part, name, value in kept:
        _part(message, part)[name] = value
    return message


def _part(message: Any, part: str) -> Json:
    return as_object(as_object(message).get(part) if part else message)


def _lock_soon(file: FileIO) -> bool:
    """A reader asking whether the file is live holds the lock for an instant."""
    for _ in range(5):
        try:
            lock(file.fileno(), wait=False)
        except (BlockingIOError, PermissionError):
            time.sleep(0.01)
        else:
            return True
    return False


def _is_large(entry: Entry) -> bool:
    return type(frame := entry[2]) is Frame and len(frame.data) > LARGE


def _pieces(entry: Entry) -> tuple[bytes | memoryview, ...]:
    """One line. A large frame is not copied: that would hold the interpreter's lock, which traffic needs."""
    t, members, item = entry
    if type(item) is Definitions:
        item = item.frame
    if type(item) is not Frame:
        return (b'{"t":%.6f%b,"event":%b}\n' % (t, members, dumps(item)),)
    data = item.data
    if not (item.plain and (data.isascii() or _is_utf8(data))):
        return (b'{"t":%.6f%b,"raw":%b}\n' % (t, members, dumps(data.strip().decode("utf-8", "replace"))),)
    if len(data) > LARGE and data[-2:] == b"}\n" and data.find(b"\n") == len(data) - 1:
        return b'{"t":%.6f%b,"msg":' % (t, members), memoryview(data)[:-1], b"}\n"
    # In strict JSON a line feed can only be white space.
    return (b'{"t":%.6f%b,"msg":%b}\n' % (t, members, data.strip().replace(b"\n", b" ")),)


def _is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return True
