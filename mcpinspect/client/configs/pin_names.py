"""The name that a wrapped server's pins go under.

It is the entry's own name, unless a different server has that name in the same lockfile. Other projects' files are
out of sight, so the state directory remembers which server took each name.
"""

import hashlib
import itertools
import json
from collections.abc import Iterator
from pathlib import Path

from mcpinspect.client.configs.servers import ConfiguredServer
from mcpinspect.files import private_folder, replace_file

FOLDER = "names"


class PinNames:
    def __init__(self, lock: Path, home: Path, configured: list[ConfiguredServer]) -> None:
        self._lock, self._home = lock, home
        self._in_use = {server.pin_name: _identity(server) for server in configured if server.lock == lock}
        self._chosen: dict[str, ConfiguredServer] = {}

    def choose(self, server: ConfiguredServer) -> str:
        name = next(name for name in _candidates(server) if self._is_free(name, server))
        self._in_use[name] = _identity(server)
        self._chosen.setdefault(name, server)
        return name

    def remember(self) -> None:
        for name, server in self._chosen.items():
            private_folder(self._home, FOLDER)
            replace_file(self._claim(name), f"{_identity(server)} {_place(server)}\n".encode())

    def _is_free(self, name: str, server: ConfiguredServer) -> bool:
        if name in self._in_use:
            return self._in_use[name] == _identity(server)
        # An entry keeps its name, and so its pins, when it is unwrapped, upgraded and wrapped again.
        claim = self._claim(name)
        return not claim.exists() or not {_identity(server), _place(server)}.isdisjoint(claim.read_text().split())

    def _claim(self, name: str) -> Path:
        return self._home / FOLDER / _digest(self._lock.resolve(), name)


def _candidates(server: ConfiguredServer) -> Iterator[str]:
    owner = server.project.name if server.project else server.client.lower().replace(" ", "-")
    yield server.name
    yield f"{server.name}@{owner}"
    yield from (f"{server.name}@{owner}-{number}" for number in itertools.count(2))


def _identity(server: ConfiguredServer) -> str:
    """`python server.py` is a different server in each project; a URL is not."""
    return _digest(server.launch, server.project if server.launch.words else None)


def _place(server: ConfiguredServer) -> str:
    return _digest(server.file.resolve(), server.keys)


def _digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, default=str, sort_keys=True).encode()).hexdigest()[:32]
