"""What a check reports."""

from typing import Literal

import msgspec

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("note", "warning", "error")

KINDS = (
    "drift",
    "misflagged",
    "blank",
    "hung",
    "mute",
    "exited",
    "output-mismatch",
    "unknown-argument",
    "invalid-arguments",
    "retry-loop",
    "error-spike",
    "vague-error",
    "oversized",
    "stale-list",
    "protocol",
    "junk",
    "definition",
    "empty",
)


class Finding(msgspec.Struct, frozen=True, gc=False):
    """`evidence` is the stretch of the payload that triggered the finding, verbatim, for highlighting."""

    kind: str
    severity: Severity
    message: str
    fix: str
    evidence: str = ""
