"""The call behind a result, and a sign that it failed."""

import re
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from mcpinspect.checks.purpose import Purpose
from mcpinspect.checks.tool import Tool

MAX_VALUES = 60
LONGEST_VALUE = 2_000
LONGEST_NAME = 300

_PRINTS_STORED_TEXT = re.compile(
    r"(?:^|[;&|] ?)(?:cat|tail|head|less|grep|rg|sed|awk|jq|echo|printf|journalctl|dmesg|git (?:log|show|diff))\b"
    r"|\b(?:docker|kubectl) logs\b|\bprint\(open\(|\blog\(.{0,20}readfile"
)
_RUNS_CHECKS = re.compile(r"\b(?:pytest|jest|\w{0,8}lint|ruff|mypy|tsc|(?:vi|unit|npm |go |cargo )test|grep|diff)\b")
_NAMES_FAILURES = re.compile(
    r"error|fail|crash|exception|trace|fixture|incident|console|(?<![a-z])(?:err|logs?)(?![a-z])|(?<!\d)[45]\d\d\.[a-z]"
)


class Sign(NamedTuple):
    evidence: str
    sure: bool

    def doubted(self) -> "Sign":
        return Sign(self.evidence, False)


class Call:
    def __init__(self, tool: Tool, arguments: Any) -> None:
        self.name = tool.name[:LONGEST_NAME].lower()
        self.purpose = tool.purpose
        self._arguments = arguments

    @cached_property
    def values(self) -> list[str]:
        """The first strings among the arguments, in lower case."""
        found = [self._arguments]
        for value in found:
            if isinstance(value, dict | list) and len(found) < MAX_VALUES:
                found += islice(value.values() if isinstance(value, dict) else value, MAX_VALUES)
        texts = (value[:LONGEST_VALUE].lower().strip() for value in found if isinstance(value, str))
        return [text for text in texts if text]

    @cached_property
    def relays(self) -> bool:
        """Whether the result is likely to be someone else's text."""
        if self.purpose is Purpose.RUNS:
            return any(map(_PRINTS_STORED_TEXT.search, self.values))
        return self.purpose is Purpose.RELAYS or (self.purpose is Purpose.CHECKS and "errors" in self.name)

    @cached_property
    def checks(self) -> bool:
        """Whether bad news about something else is an answer."""
        if self.purpose is Purpose.RUNS:
            return any(map(_RUNS_CHECKS.search, self.values))
        return self.purpose is Purpose.CHECKS

    @property
    def does_something(self) -> bool:
        """Whether the result is likely to be the server's account of its own work."""
        return self.purpose in (Purpose.ACTS, Purpose.RUNS, Purpose.UNKNOWN)

    @cached_property
    def asks_for_failures(self) -> bool:
        """As a read of `crash.log` does, or a search for "error"."""
        names = [value for value in self.values if self.purpose is not Purpose.RELAYS or " " not in value]
        return self.purpose is not Purpose.ACTS and any(map(_NAMES_FAILURES.search, (self.name, *names)))

    def is_echoed_by(self, words: str) -> bool:
        """Whether the caller supplied these words."""
        words = words.lower().strip()
        return any(words in value for value in self.values)

    def is_named_in(self, text: str) -> bool:
        """A server that cannot read something names it. A file seldom names itself."""
        text = text.lower()
        return any(
            re.search(rf"(?<![\w.]){re.escape(value)}(?!\w)", text)
            for value in self.values
            if len(value) < LONGEST_NAME and value in text and value not in ("error", "failed", "get")
        )
