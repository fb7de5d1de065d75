"""A change to one configuration file: made in memory, checked, shown, and only then written."""

import json
import os
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from mcpinspect.client.configs.document import Document, Keys
from mcpinspect.client.configs.entry import NOTE_VARIABLE, launch_of
from mcpinspect.client.configs.formats import read_document
from mcpinspect.client.configs.servers import ConfiguredServer, redacted_words
from mcpinspect.errors import Problem
from mcpinspect.files import private_folder, replace_file
from mcpinspect.text.redaction import Redactor
from mcpinspect.wire.jsontext import Json

_ONLY_PLACEHOLDER = re.compile(r"(?:Bearer )?(?:\$\{(?![^}]*:-)[^}]*\}|\$[A-Z_]+)")


class Revision:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._document, self._settings = read_document(path)
        self._original = self._document.text.encode()
        self._redactor = Redactor()
        if not os.access(path, os.W_OK):
            raise Problem(f"{path} is read-only")

    def edit(self, server: ConfiguredServer, change: Callable[[Document], None]) -> list[str]:
        """Applies `change` to the server's entry, and returns the lines that show it, without secrets.

        The result is parsed again, and kept only if it reaches the same server and nothing outside the entry moved.
        """
        draft = type(self._document)(self._document.text)
        try:
            with draft.editing(server.keys) as entry:
                change(entry)
            settings = draft.parse()
            (before, rest_before), (after, rest_after) = (_split(s, server.keys) for s in (self._settings, settings))
            if rest_before != rest_after or launch_of(after, server.source.client) != server.launch:
                raise ValueError
        except (ValueError, LookupError, RecursionError):
            raise Problem("its entry is written in a way that cannot be edited safely") from None
        self._document, self._settings = draft, settings
        self._redactor.learn_environment(server.launch.env)
        return [*self._lines("-", before, after), *self._lines("+", after, before)]

    def write(self, home: Path) -> Path:
        """Returns the backup."""
        backups = private_folder(home, "backups")
        # Backups hold tokens, and the state directory may have been put inside a repository.
        (backups / ".gitignore").write_text("*\n")
        prefix = f"{time.strftime('%Y%m%d-%H%M%S')}-"
        descriptor, backup = tempfile.mkstemp(f"-{self.path.name}", prefix, backups)
        os.close(descriptor)
        replace_file(Path(backup), self._original)
        if self.path.read_bytes() != self._original:
            raise Problem(f"another program has just changed {self.path}, so it was left alone; try again")
        replace_file(self.path, self._document.text.encode())
        return Path(backup)

    def _lines(self, sign: str, entry: Json, other: Json) -> Iterator[str]:
        for key, value in entry.items():
            if key not in other or other[key] != value:
                yield f"{sign} {key}: {json.dumps(self._shown(key, value), ensure_ascii=False, default=str)}"

    def _shown(self, key: str, value: Any, secret: bool = False) -> Any:
        """Any variable or header may be a credential, whatever it is called."""
        if isinstance(value, dict):
            secret = secret or key.endswith(("env", "headers"))
            return {name: self._shown(name, item, secret) for name, item in value.items()}
        if secret:
            return value if key == NOTE_VARIABLE or _ONLY_PLACEHOLDER.fullmatch(str(value)) else "[redacted]"
        if isinstance(value, list):
            return redacted_words([str(word) for word in value], self._redactor)
        return redacted_words([value], self._redactor)[0] if isinstance(value, str) else value


def _split(settings: Json, keys: Keys) -> tuple[Json, str]:
    """The entry at `keys`, and everything else as text, in which even NaN equals itself."""
    if not keys:
        return settings, ""
    entry, inner = _split(settings[str(keys[0])], keys[1:])
    return entry, inner + json.dumps({**settings, str(keys[0]): None}, default=str, sort_keys=True)
