"""A configuration file's text, edited by splicing so that every other byte stays.

A real parser judges the text first, so the scanner here only has to say where things are. Each edit has an exact
inverse (`rename` and `rename`, `insert` and `remove`), which is what lets `unwrap` work from the file alone.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any, ClassVar, NamedTuple

Keys = tuple[str | int, ...]

SET_ASIDE = "unused_"


class Member(NamedTuple):
    """An array's element, a key with its value, or a TOML table header, whose `value` is the empty span after it.

    `keys` are the spans of the last parts of `path`: none for an element, several for a dotted key.
    """

    path: Keys
    start: int
    keys: tuple[slice, ...]
    value: slice
    in_brackets: bool

    @property
    def is_header(self) -> bool:
        return bool(self.value.start == self.value.stop)

    def key_of(self, path: Keys) -> slice | None:
        """Where this member spells the last part of `path`, if it does."""
        later_parts = len(self.path) - len(path)
        return self.keys[-1 - later_parts] if self.path[: len(path)] == path and later_parts < len(self.keys) else None


class Document(ABC):
    """Paths given to its methods count from `root`."""

    TRIVIA: ClassVar[re.Pattern[str]]
    KEY: ClassVar[re.Pattern[str]]
    SCALAR: ClassVar[re.Pattern[str]]

    def __init__(self, text: str, root: Keys = ()) -> None:
        self.text, self.root = text, root

    @abstractmethod
    def parse(self) -> Any:
        """The value of the whole text. Raises ValueError with the line and column of a mistake."""

    @abstractmethod
    def editing(self, path: Keys) -> AbstractContextManager["Document"]:
        """The part at `path` as a document of its own, whose edits come back into this one."""

    @abstractmethod
    def literal(self, value: Any) -> str: ...

    @abstractmethod
    def pair(self, key: str, literal: str) -> str: ...

    @abstractmethod
    def members(self) -> list[Member]:
        """Every member, each after those that it contains."""

    @abstractmethod
    def _decode_key(self, literal: str) -> str: ...

    def value(self, path: Keys = ()) -> Any:
        value = self.parse()
        for key in self.root + path:
            value = value[key]
        return value

    def raw(self, path: Keys) -> str:
        return self.text[self._member(path).value]

    def replace(self, path: Keys, literal: str) -> None:
        span = self._member(path).value
        self._splice(span.start, span.stop, literal)

    def rename(self, path: Keys, key: str) -> None:
        """Keeps the key's quotes, or its lack of them."""
        for span in reversed([span for member in self.members() if (span := member.key_of(self.root + path))]):
            quote = self.text[span.start] if self.text[span.start] in "\"'" else ""
            plain = re.fullmatch(r"[\w.-]+" if quote else r"[\w-]+", key, re.ASCII)
            self._splice(span.start, span.stop, quote + key + quote if plain else self.literal(key))

    def insert(self, before: Keys, source: str) -> None:
        """Puts elements or a pair in front of a member, on a line of their own if that member has one."""
        member = self._member(before)
        dotted = self.text[member.start : member.keys[-1].start] if member.keys else ""
        line = re.search(r"\r?\n[ \t]*\Z", self.text[: member.start])
        gap = ("," if member.in_brackets else "") + (line[0] if line else " " if member.in_brackets else self._newline)
        self._splice(member.start, member.start, dotted + source + gap)

    def prepend(self, container: Keys, source: str) -> None:
        """Makes `source` the first thing in an array or object. In an empty one, a space follows it."""
        inside = (m for m in self.members() if m.path[:-1] == self.root + container and not m.is_header)
        if first := next(inside, None):
            self.insert(first.path[len(self.root) :], source)
        elif (member := self._member(container)).is_header:
            self._splice(member.value.start, member.value.start, self._newline + source)
        else:
            self._splice(member.value.start + 1, member.value.start + 1, source + " ")

    def remove(self, path: Keys, through: Keys | None = None) -> None:
        """Takes out a member, or a run of them, with the separator that goes with it."""
        member = self._member(path)
        start, end = member.start, self._member(through or path).value.stop
        before, following = self.text[:start].rstrip(), self._skip(end)
        if not member.in_brackets:
            line = re.search(r"\r?\n[ \t]*\Z", self.text[:start])
            if line and not re.match(r"[ \t]*#", self.text[end:]):
                self._splice(line.start(), end, "")
            else:
                self._splice(start, len(self.text) - len(self.text[end:].lstrip()), "")
        elif self.text[following] == ",":
            kept = self.text[end:following] + self.text[following + 1 :]
            self.text = self.text[:start] + kept.lstrip()
        elif earlier := [m for m in self.members() if m.value.stop <= start and self._comma_after(m) == start]:
            comma = self._skip(earlier[-1].value.stop)
            self._splice(len(before) if len(before) == comma + 1 else start, end, "")
            self._splice(comma, comma + 1, "")
        elif len(before) < start and before[-1] in "[{" and not self.text[end:following].strip():
            self._splice(len(before), following, "")
        else:
            self._splice(start, end + (self.text[end] == " "), "")

    def delete(self, path: Keys) -> None:
        """Removes a key however TOML spreads it: as one member, as dotted keys, or as a table under a header."""
        while spelled := self._spelling(path):
            self.remove(spelled[-1].path[len(self.root) :])

    def set_aside(self, path: Keys) -> None:
        """Hides a key from the client, where it stands, until `take_back`."""
        self.rename(path, f"{SET_ASIDE}{path[-1]}")

    def take_back(self, path: Keys) -> None:
        self.rename((*path[:-1], f"{SET_ASIDE}{path[-1]}"), str(path[-1]))

    @property
    def _newline(self) -> str:
        return "\r\n" if "\r\n" in self.text else "\n"

    def _member(self, path: Keys) -> Member:
        """Of duplicate keys the last one counts, as it does for the clients."""
        return {member.path: member for member in self.members()}[self.root + path]

    def _spelling(self, path: Keys) -> list[Member]:
        return [member for member in self.members() if member.path[: len(self.root + path)] == self.root + path]

    def _splice(self, start: int, end: int, text: str) -> None:
        self.text = self.text[:start] + text + self.text[end:]

    def _end(self, pattern: re.Pattern[str], at: int) -> int:
        match = pattern.match(self.text, at)
        if not match:
            raise ValueError(f"unexpected text at offset {at}")
        return match.end()

    def _skip(self, at: int) -> int:
        return self._end(self.TRIVIA, at)

    def _comma_after(self, member: Member) -> int | None:
        """Where the next member starts, if a comma follows this one."""
        at = self._skip(member.value.stop)
        return self._skip(at + 1) if self.text.startswith(",", at) else None

    def _scan_keys(self, at: int) -> Iterator[slice]:
        while True:
            key = slice(at, self._end(self.KEY, at))
            yield key
            at = self._skip(key.stop)
            if self.text[at] != ".":
                return
            at = self._skip(at + 1)

    def _names(self, keys: tuple[slice, ...]) -> Keys:
        return tuple(self._decode_key(self.text[key]) for key in keys)

    def _scan_pair(self, at: int, parent: Keys, found: list[Member], in_brackets: bool = True) -> int:
        keys = tuple(self._scan_keys(at))
        path, start = parent + self._names(keys), self._skip(self._skip(keys[-1].stop) + 1)
        end = self._scan_value(start, path, found)
        found.append(Member(path, at, keys, slice(start, end), in_brackets))
        return end

    def _scan_value(self, at: int, path: Keys, found: list[Member]) -> int:
        opener, index = self.text[at], 0
        if opener not in "[{":
            return self._end(self.SCALAR, at)
        at = self._skip(at + 1)
        while self.text[at] not in "]}":
            if opener == "{":
                end = self._scan_pair(at, path, found)
            else:
                end = self._scan_value(at, (*path, index), found)
                found.append(Member((*path, index), at, (), slice(at, end), True))
            at, index = self._skip(end), index + 1
            if self.text[at] == ",":
                at = self._skip(at + 1)
        return at + 1
