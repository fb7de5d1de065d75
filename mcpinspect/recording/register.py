"""The state directory's register: the sessions there have been, the TUIs that are open, and drift awaiting review.

Each entry is a file of its own, so that processes never contend and a killed one leaves nothing to repair.
"""

import hashlib
import os
import re
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path

import msgspec

from mcpinspect.files import holding, is_locked, private, private_folder, replace_file
from mcpinspect.recording.format import Drifted
from mcpinspect.wire.jsontext import dumps, loads


class Pending(msgspec.Struct):
    """A drift, and where to decide on it."""

    server: str
    lock: str
    drift: Drifted

    @property
    def key(self) -> tuple[str, str, str]:
        return self.lock, self.server, self.drift.tool


class Register:
    def __init__(self, home: Path) -> None:
        self.home = home

    def new_recording(self, server: str) -> Path:
        label = re.sub(r"[^\w.-]+", "-", server, flags=re.ASCII)[:60]
        with suppress(OSError):
            private_folder(self.home, "recordings")
        return self.home / "recordings" / f"{time.strftime('%Y%m%d-%H%M%S')}-{label}-{os.urandom(2).hex()}.jsonl"

    def announce(self, recording: Path) -> None:
        entry = private_folder(self.home, "sessions") / f"{time.time_ns()}-{os.getpid()}"
        with open(entry.with_suffix(".tmp"), "wb", opener=private) as file:
            file.write(os.fsencode(recording.absolute()))
        entry.with_suffix(".tmp").replace(entry)

    def sessions(self, after: str = "") -> dict[str, Path]:
        """The recording of each entry, oldest first."""
        found = {}
        for entry in self._entries("sessions"):
            if entry.name > after and not entry.suffix:
                with suppress(OSError):
                    found[entry.name] = Path(os.fsdecode(entry.read_bytes()))
        return found

    def stamp(self, folder: str) -> int:
        """When an entry of `sessions` or `pending` last came or went."""
        try:
            return (self.home / folder).stat().st_mtime_ns
        except OSError:
            return 0

    def prune(self, before: float, dry_run: bool = False) -> Iterator[tuple[Path, int]]:
        """Deletes the state directory's finished recordings that were last written before that time."""
        for recording in self._entries("recordings"):
            status = recording.stat()
            if status.st_mtime < before and recording.suffix == ".jsonl" and not is_locked(recording):
                if not dry_run:
                    recording.unlink()
                yield recording, status.st_size
        for entry, recording in self.sessions().items():
            if not dry_run and not recording.exists():
                (self.home / "sessions" / entry).unlink(missing_ok=True)
        for watcher in () if dry_run else self._entries("watchers"):
            with suppress(FileNotFoundError):
                if watcher.stat().st_mtime < before and not is_locked(watcher):
                    watcher.unlink()

    def watching(self) -> AbstractContextManager[None]:
        """While inside, gates hold drifted calls for a decision."""
        return holding(private_folder(self.home, "watchers") / f"{os.getpid()}-{os.urandom(2).hex()}")

    def is_watched(self) -> bool:
        return any(map(is_locked, self._entries("watchers")))

    def leave(self, pending: Pending) -> None:
        private_folder(self.home, "pending")
        # A release can change a thousand tools while a call waits, and the next session would find this drift again.
        replace_file(self._pending_file(pending.key), dumps(pending), durable=False)

    def withdraw(self, key: tuple[str, str, str]) -> None:
        self._pending_file(key).unlink(missing_ok=True)

    def pending(self, since: float = 0) -> list[Pending]:
        found = []
        for entry in self._entries("pending"):
            with suppress(OSError, ValueError):
                if entry.suffix == ".json" and entry.stat().st_mtime >= since:
                    found.append(msgspec.convert(loads(entry.read_bytes()), Pending))
        return found

    def _pending_file(self, key: tuple[str, str, str]) -> Path:
        return self.home / "pending" / f"{hashlib.sha256(dumps(key)).hexdigest()[:24]}.json"

    def _entries(self, folder: str) -> list[Path]:
        try:
            return [self.home / folder / name for name in sorted(os.listdir(self.home / folder))]
        except OSError:
            return []
