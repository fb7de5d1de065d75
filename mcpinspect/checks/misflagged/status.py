"""Failures that a machine reported: exit codes, HTTP statuses and stack traces."""

import re

from mcpinspect.checks.misflagged.call import Call, Sign
from mcpinspect.checks.purpose import Purpose

EDGE = 400

_EXIT = re.compile(
    r"(?i)\b(?:exit(?:ed)?(?: with)?(?: (?:non-zero )?(?:exit|error))?[ _-]?(?:code|status)"
    r"|return[ _]?code)\W{1,6}?(-?\d{1,4})\b"
)
_HTTP = re.compile(
    r"(?im)^[\W_]{0,6}(?:(?:http(?:/[\d.]{1,3})?|(?:http |response )?status(?:[ _]?code)?)\W{1,6}[45]\d\d\b"
    r"|[45]\d\d\W{1,3}(?:bad |unauthorized|forbidden|not found|too many|internal server|service unav|gateway time))"
    r"[^\n<]{0,60}"
)
_ERROR_PAGE = re.compile(r"(?i)<title>\s{0,9}((?:error )?[45]\d\d\b[^<]{0,60})")
_TRACE = re.compile(
    r"(?m)^\W{0,3}Traceback \(most recent call last\)|^Exception in thread |^panic: |^thread '[^']{1,40}' panicked"
    r"|^[\w.]{0,80}(?:Error|Exception)\b.{0,300}\n\s{1,8}at \S|^  File \".{1,200}\", line \d"
)
_SHELL_COMPLAINT = re.compile(
    r"(?m)^[\w/.-]{1,40}: .{0,200}?(?:No such file or directory|not found|Permission denied|Is a directory)$"
)
_RAISED = re.compile(r"(?m)^[\w.]{0,80}(?:Error|Exception)\b.{0,200}")


def edges(text: str) -> str:
    return text if len(text) <= 2 * EDGE else f"{text[:EDGE]}\n{text[-EDGE:]}"


def exit_code(texts: list[str], call: Call) -> tuple[int, str] | None:
    """The code that the server itself reports for a command, and the words that hold it."""
    if not call.does_something:
        return None
    matches = [match for text in texts for match in _EXIT.finditer(edges(text)) if not call.is_echoed_by(match[0])]
    return (int(matches[-1][1]), matches[-1][0]) if matches else None


def failed_exit(code: int, evidence: str, complaint: str, call: Call) -> Sign | None:
    """Tests, linters, grep and diff exit with 1 to give an answer."""
    if code == 0 or (code == 1 and call.checks and "no such file" not in complaint.lower()):
        return None
    return Sign(evidence, not call.checks)


def in_http(text: str, call: Call) -> Sign | None:
    head = text[:EDGE]
    if (call.checks and "request" not in call.name) or (call.asks_for_failures and call.relays):
        return None
    if (status := _HTTP.search(head)) and head.count("\n", 0, status.start()) <= (0 if call.relays else 3):
        return Sign(status[0].strip(), status.start() == 0 and not call.relays)
    if head.lstrip().startswith("<") and (page := _ERROR_PAGE.search(head)):
        return Sign(page[1].strip(), False)
    return None


def in_shell(text: str, call: Call) -> Sign | None:
    """A program's complaint, where the server gives no exit code."""
    if call.purpose is not Purpose.RUNS or len(text) > EDGE or not (complaint := _SHELL_COMPLAINT.search(text)):
        return None
    return None if call.relays and not call.is_echoed_by(complaint[0].partition(":")[0]) else Sign(complaint[0], False)


def in_trace(text: str, call: Call) -> Sign | None:
    if call.relays or call.checks:
        return None
    runs = call.purpose is Purpose.RUNS
    stretch = edges(text) if runs else text[:EDGE]
    trace = _TRACE.search(stretch)
    if not trace or not (runs or trace.start() == 0 or (call.does_something and trace.start() < 80)):
        return None
    raised = _RAISED.findall(edges(text))
    return Sign((raised[-1] if raised else trace[0]).strip(), trace.start() == 0 and not call.asks_for_failures)
