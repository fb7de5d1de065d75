"""The lockfile: every server's pins, as sorted JSON that is fit to commit. docs/formats.md describes it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec

from mcpinspect.contracts.contract import Contract
from mcpinspect.contracts.pins import Pin, ServerPins
from mcpinspect.errors import Problem
from mcpinspect.files import holding, remove_drafts, replace_file, state_home
from mcpinspect.wire.jsontext import as_object, dumps, escape_hidden, loads, pretty

VERSION = 1
NAME = "mcpinspect.lock"

_intact: set[int] = set()


def default_lockfile(home: Path | None = None) -> Path:
    return Path(NAME).absolute() if Path(NAME).exists() else (home or state_home()) / NAME


class _Contents(msgspec.Struct):
    version: int
    servers: dict[str, ServerPins]


def _is_intact(pin: Pin) -> bool:
    """The file is read again at every decision, and hashing a thousand tools each time would show."""
    mark = hash((pin.sha256, dumps(pin.definition)))
    if mark not in _intact and Contract(pin.definition).sha256 == pin.sha256:
        _intact.add(mark)
    return mark in _intact


class Lockfile:
    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._name = str(self.path)

    def stamp(self) -> object:
        """A cheap value that changes whenever the file does."""
        try:
            status = os.stat(self._name)
        except OSError as error:
            return error.errno
        return status.st_ino, status.st_size, status.st_ctime_ns

    def read(self, only: str | None = None) -> dict[str, ServerPins]:
        """A missing file has no pins. A file that cannot be trusted raises Problem, and is never taken for empty."""
        try:
            value = loads(self.path.read_bytes())
            version = as_object(value).get("version")
            if isinstance(version, int) and version > VERSION:
                raise Problem(
                    f"the lockfile {self.path} has format {version}, from a newer mcpinspect: upgrade to read it"
                )
            servers = msgspec.convert(value, _Contents).servers
            if only is not None:
                # Checking the hashes of every other server would slow each proxy's start.
                servers = {name: pins for name, pins in servers.items() if name == only}
            for server, pins in servers.items():
                for tool, pin in pins.pins.items():
                    if not _is_intact(pin):
                        raise ValueError(f"the hash of {tool!r} on {server!r} does not match its definition")
        except (FileNotFoundError, NotADirectoryError):
            return {}
        except OSError as error:
            raise Problem(f"cannot read the lockfile {self.path}: {error.strerror}") from None
        except (ValueError, RecursionError) as error:
            raise Problem(
                f"the lockfile {self.path} is damaged ({error}): restore it, or delete it and pin again"
            ) from None
        return servers

    @contextmanager
    def edit(self, server: str) -> Iterator[ServerPins]:
        """One server's pins, written back on leaving. Other processes wait their turn, so no change is lost."""
        real = self.path.resolve()
        try:
            real.parent.mkdir(0o700, parents=True, exist_ok=True)
            with holding(real.with_name(f".{real.name}.writing")):
                servers = self.read()
                yield servers.setdefault(server, ServerPins())
                text = pretty(msgspec.to_builtins(_Contents(VERSION, servers)), sort_keys=True)
                remove_drafts(real)
                replace_file(real, escape_hidden(text).encode() + b"\n")
        except OSError as error:
            raise Problem(f"cannot write the lockfile {self.path}: {error.strerror}") from None
