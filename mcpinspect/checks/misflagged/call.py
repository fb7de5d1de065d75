"""The call behind a result, and a sign that it failed."""

import re
from functools import cached_property
from typing import Any, NamedTuple

from mcpinspect.checks.purpose import Purpose
from mcpinspect.checks.tool import Tool
from mcpinspect.text.redaction import PLACEHOLDER

MAX_VALUES = 60
LONGEST_VALUE = 2_000

_PRINTS_STORED_TEXT = re.compile(
    r"(?:^|[;&|] ?)(?:cat|tail|head|less|grep|rg|sed|awk|jq|echo|printf|journalctl|dmesg|git (?:log|show|diff))\b"
    r"|\b(?:docker|kubectl) logs\b|\bprint\(open\(|\blog\(.{0,20}readfile"
)
_RUNS_CHECKS = re.compile(
    r"\b(?:pytest|jest|vitest|unittest|\w{0,8}lint|ruff|mypy|tsc|(?:npm|go|cargo) test|grep|diff)\b"
)
_NAMES_FAILURES = re.compile(r"error|err\b|fail|crash|exception|trace|fixture|incident|\.log\b|\blogs?\b|[45]\d\d\.")


class Sign(NamedTuple):
    evidence: str
    sure: bool

    def doubted(self) -> "Sign":
        return Sign(self.evidence, False)


class Call:
    def __init__(self, tool: Tool, arguments: Any) -> None:
        self.name = tool.name
        self.purpose = tool.purpose
        self._arguments = arguments

    @cached_property
    def values(self) -> list[str]:
        """The first strings among the arguments, in lower case."""
        found = [self._arguments]
        for value in found:
            if isinstance(value, dict | list) and len(found) < MAX_VALUES:
                members = value.values() if isinstance(value, dict) else value
                found += [member for member, _ in zip(members, range(MAX_VALUES), strict=False)]
        return [value[:LONGEST_VALUE].lower().strip() for value in found if isinstance(value, str) and value]

    @property
    def relays(self) -> bool:
        """Whether the result is likely to be someone else's text."""
        if self.purpose is Purpose.RUNS:
            return any(map(_PRINTS_STORED_TEXT.search, self.values))
        return self.purpose is Purpose.RELAYS

    @property
    def checks(self) -> bool:
        """Whether bad news about something else is what was asked for."""
        if self.purpose is Purpose.RUNS:
            return any(map(_RUNS_CHECKS.search, self.values))
        return self.purpose is Purpose.CHECKS

    @property
    def asks_for_failures(self) -> bool:
        return any(_NAMES_FAILURES.search(PLACEHOLDER.sub("", value)) for value in self.values)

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
            if value in text and len(value) < 300 and value not in ("error", "failed", "get")
        )
