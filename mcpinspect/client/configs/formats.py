"""The two syntaxes that clients use: JSON with comments and trailing commas, and TOML."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from mcpinspect.client.configs.document import Document, Keys, Member
from mcpinspect.errors import Problem

_STRING = r'"(?:[^"\\]++|\\[\s\S])*+"'
_COMMENT = r"//[^\r\n]*+|/\*[\s\S]*?\*/"
_TRIVIA = rf"(?:[ \t\r\n\ufeff]++|{_COMMENT})*+"
# A comma straight after an opening bracket trails nothing, and is left for the parser to refuse.
_NOT_JSON = re.compile(rf'(?P<kept>{_STRING}|"[\s\S]*|[\[{{]{_TRIVIA},)|{_COMMENT}|\A\ufeff|,(?={_TRIVIA}[\]}}])')


class Jsonc(Document):
    TRIVIA = re.compile(_TRIVIA)
    KEY = re.compile(_STRING)
    SCALAR = re.compile(rf"{_STRING}|[\w.+-]++")

    def parse(self) -> Any:
        # Blanking keeps every position, so the parser's line and column are the file's.
        plain = _NOT_JSON.sub(lambda match: match["kept"] or re.sub(r"[^\n]", " ", match[0]), self.text)
        return json.loads(plain) if plain.strip() else {}

    @contextmanager
    def editing(self, path: Keys) -> Iterator[Document]:
        # Every edit scans afresh, and Claude Code's file runs to megabytes.
        span = self._member(path).value
        part = Jsonc(self.text[span])
        yield part
        self._splice(span.start, span.stop, part.text)

    def literal(self, value: Any) -> str:
        return json.dumps(value, ensure_ascii=False)

    def pair(self, key: str, literal: str) -> str:
        return f"{self.literal(key)}: {literal}"

    def members(self) -> list[Member]:
        found: list[Member] = []
        self._scan_value(self._skip(0), (), found)
        return found

    def _decode_key(self, literal: str) -> str:
        return str(json.loads(literal)) if "\\" in literal else literal[1:-1]


class Toml(Document):
    """tomlkit reads and spells the values. Its tree cannot rename a key in place, so edits are spliced here too."""

    TRIVIA = re.compile(r"(?:[ \t\r\n\ufeff]++|#[^\r\n]*+)*+")
    KEY = re.compile(rf"{_STRING}|'[^']*+'|[\w-]++")
    SCALAR = re.compile(
        rf'''"""(?:[^\\]|\\[\s\S])*?"{{3,5}}|'{{3}}[\s\S]*?'{{3,5}}|{_STRING}|'[^']*+'|[\w.:+-]++(?: \d[\w.:+-]*+)?'''
    )

    def parse(self) -> Any:
        try:
            return tomlkit.parse(self.text.removeprefix("\ufeff")).unwrap()
        except TOMLKitError as error:
            raise ValueError(str(error)) from None

    @contextmanager
    def editing(self, path: Keys) -> Iterator[Document]:
        part = Toml(self.text, self.root + path)
        yield part
        self.text = part.text

    def literal(self, value: Any) -> str:
        if isinstance(value, dict):
            return "{" + ", ".join(self.pair(key, self.literal(item)) for key, item in value.items()) + "}"
        return str(tomlkit.item(value).as_string())

    def pair(self, key: str, literal: str) -> str:
        return f"{tomlkit.key(key).as_string()} = {literal}"

    def set_aside(self, path: Keys) -> None:
        """Whole lines become comments, which no client can object to."""
        mark = self._mark(path)
        for member in reversed([member for member in self._spelling(path) if not member.in_brackets]):
            lines = self.text[member.start : member.value.stop]
            self._splice(member.start, member.value.stop, mark + lines.replace("\n", "\n" + mark))
        super().set_aside(path)

    def take_back(self, path: Keys) -> None:
        self.text = self.text.replace(self._mark(path), "")
        super().take_back(path)

    def _mark(self, path: Keys) -> str:
        return f"# unused {json.dumps(f'{self.root[-1]}.{path[-1]}')}: "

    def members(self) -> list[Member]:
        found: list[Member] = []
        table: Keys = ()
        at = self._skip(0)
        while at < len(self.text):
            if self.text[at] == "[":
                brackets = 2 if self.text.startswith("[[", at) else 1
                keys = tuple(self._scan_keys(self._skip(at + brackets)))
                table, end = self._names(keys), self._skip(keys[-1].stop) + brackets
                found.append(Member(table, at, keys, slice(end, end), False))
            else:
                end = self._scan_pair(at, table, found, in_brackets=False)
            at = self._skip(end)
        return found

    def _decode_key(self, literal: str) -> str:
        return str(tomlkit.value(literal)) if literal[0] in "\"'" else literal


def read_document(path: Path) -> tuple[Document, dict[str, Any]]:
    """The file and the settings in it. Raises Problem with the reason when it has none to give."""
    try:
        document = (Toml if path.suffix == ".toml" else Jsonc)(path.read_bytes().decode())
        settings = document.parse()
    except OSError as error:
        raise Problem(f"cannot read {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise Problem(f"cannot read {path}: it is not saved as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise Problem(f"cannot read {path}: {error}") from None
    if not isinstance(settings, dict):
        raise Problem(f"cannot read {path}: it does not hold an object of settings")
    return document, settings
