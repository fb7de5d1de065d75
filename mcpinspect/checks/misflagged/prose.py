"""Failures told in sentences. A report says so in its first line; content gets there later, if at all."""

import re

from mcpinspect.checks.misflagged.call import Call, Sign
from mcpinspect.checks.misflagged.wording import wording
from mcpinspect.checks.purpose import Purpose
from mcpinspect.text.redaction import PLACEHOLDER

LEAD = 240
SHORT = 700
LONG = 4_000
SHORT_LINES = 8

_DECORATION = re.compile(r"(?:[^\w❌⛔🚫✗✖✅✓✔'\"`/|-]|-{2,}|```\w*+)*+")
_MARK = re.compile(r"[❌⛔🚫✗✖][^\w]*+")
# What is quoted, and what is a name and not a word: `error.log`, `/var/error`, `last_error`, `error-handling`.
_NAMES = re.compile(
    r"""(?<!\w)(?:'[^']{1,120}'|"[^"]{1,120}"|`[^`]{1,120}`)(?!\w)|“[^”]{1,120}”|「[^」]{1,120}」"""
    r"|(?<![\w./-])(?!rate-l|read-o|non-e|not_f|permission_d|invalid_|eai_)(?a:[\w.]*+[/\\-][\w./\\-]++|\w++\.[a-z]{1,4}\b)"
)
_RESULT_HEADING = re.compile(r"\W*+(?:\w+ ){0,2}(?:result|response|output|stderr)\W*+$|.*(?:\.\.\.|…)$")
_FAILED_STATUS = re.compile(
    r"(?im)^[\W_]{0,6}(?:status|result|success|ok)\W{1,8}(?:error|failed|failure|false)\W{0,3}$"
)


def in_prose(text: str, call: Call) -> Sign | None:
    lines = [line for line in map(str.strip, text[:LONG].split("\n", 40)) if line.strip("`=-_ ")]
    if not lines:
        return None
    sign = in_sentence(lines[0], call, is_short=len(text) <= SHORT and len(lines) <= SHORT_LINES)
    if sign is None:
        return None if call.relays or call.checks else _below_heading(text, lines, call)
    if call.relays:
        return _despite_relaying(sign, text, len(lines), call)
    if len(lines) > 1 and _is_table_or_title(text):
        return None
    return sign if len(text) <= LONG and not call.checks else sign.doubted()


def in_sentence(line: str, call: Call, is_short: bool = True) -> Sign | None:
    """Only an announcement counts at the head of a long text."""
    words = wording()
    evidence = line[:LEAD]
    lower = PLACEHOLDER.sub("x", line[: 2 * LEAD])[:LEAD].lower().replace("’", "'")
    opening = _DECORATION.sub("", lower, count=1)
    said = words.harmless.sub("…", _without_names(opening, call))
    failure = words.failure.search(said)
    if not failure or words.success.search(said[: failure.start()]) or call.is_echoed_by(evidence):
        return None
    announced = words.announces.match(_MARK.sub("", said, count=1))
    if words.content.match(lower) and not (announced and not re.search(r"\d\d:\d\d:\d\d", lower[:40])):
        return None
    if announced or (is_short and words.plain_failure.search(said)):
        return Sign(evidence, not call.asks_for_failures or call.is_named_in(lower))
    if _is_an_answer(said, failure.start(), call) or not (is_short or failure.start() == 0):
        return None
    return Sign(evidence, False)


def _without_names(sentence: str, call: Call) -> str:
    if len(sentence) > 2 and sentence[0] == sentence[-1] in "'\"":
        sentence = sentence[1:-1]
    for value in call.values:
        if " " in value and value in sentence:
            sentence = sentence.replace(value, "x")
    return _NAMES.sub("x", sentence)


def _is_an_answer(said: str, start: int, call: Call) -> bool:
    """ "Not found" answers a search, and "invalid" a validator."""
    words = wording()
    if words.no_hits.search(said):
        return True
    if call.checks:
        return not words.about_reading.search(said) or not words.absence.search(said) or "exist" in call.name
    return call.purpose is Purpose.QUERIES and bool(words.absence.match(said, start)) and not _names_source(said)


def _names_source(said: str) -> bool:
    return bool(re.match(r"(?:the )?(?:file|path|directory|document|table|index|collection|database|column)\b", said))


def _is_table_or_title(text: str) -> bool:
    """A word or two above a rule, or a heading above an article."""
    first, _, rest = text[:LEAD].strip().partition("\n")
    return ":" not in first and rest.startswith(("---", "==="))


def _below_heading(text: str, lines: list[str], call: Call) -> Sign | None:
    """ "Result:" or "Connecting…", and then the failure."""
    if len(text) > LONG or len(lines) < 2 or wording().success.search(lines[0][:LEAD].lower()):
        return None
    if _RESULT_HEADING.match(lines[0][:LEAD].lower()) and (sign := in_sentence(lines[1], call, is_short=False)):
        return sign.doubted()
    if call.purpose in (Purpose.ACTS, Purpose.RUNS) and (status := _FAILED_STATUS.search(text)):
        return Sign(status[0].strip(), False)
    return None


def _despite_relaying(sign: Sign, text: str, lines: int, call: Call) -> Sign | None:
    """A file may hold anything. The server's own complaint is brief, and about getting the file."""
    if text.endswith("\n") and not call.is_named_in(sign.evidence):
        return None
    if call.is_named_in(sign.evidence):
        return sign if len(text) <= LONG and (sign.sure or lines <= SHORT_LINES) else None
    if wording().about_reading.search(sign.evidence.lower()) and len(text) <= SHORT:
        return sign.doubted() if sign.sure or lines <= 3 else None
    return sign.doubted() if lines <= 3 and len(text) <= SHORT and not call.asks_for_failures else None
