"""Failures told in sentences. A report says so in its first line; content gets there later, if at all."""

import re

from mcpinspect.checks.misflagged.call import Call, Sign
from mcpinspect.checks.misflagged.vocabulary import has_cue
from mcpinspect.checks.misflagged.wording import wording
from mcpinspect.checks.purpose import Purpose
from mcpinspect.text.redaction import PLACEHOLDER

LEAD = 240
SHORT = 900
LONG = 4_000
SHORT_LINES = 12
FEW_LINES = 3

_DECORATION = re.compile(r"(?:[^\w❌⛔🚫✗✖✅✓✔'\"`/|-]|-{2,}|```\w*+)*+")
_MARK = re.compile(r"^[❌⛔🚫✗✖]\W*+")
# What is quoted, and what is a name and not a word: `error.log`, `/var/error`, `error-handling`.
_NAMES = re.compile(
    r"""(?<!\w)(?:'[^']{1,120}'|"[^"]{1,120}"|`[^`]{1,120}`)(?!\w)|“[^”]{1,120}”|「[^」]{1,120}」"""
    r"|(?<![\w./-])(?!rate-l|read-o|non-e|\d+/\d)(?a:[\w.]*+[/\\-][\w./\\-]++|\w++\.[a-z]{1,4}\b)"
)
_CLOCK = re.compile(r"\d\d:\d\d:\d\d")
_END_OF_SENTENCE = re.compile(r"[.!?] ")
_ADVICE = ("please", "try again", "rate limit")
_PREAMBLE = re.compile(r"\W*+(?:\w+ ){0,2}(?:result|response|output|stderr)\W*+$|.*(?:\.\.\.|…)$")
_FAILED_FIELD = re.compile(
    r"(?im)^(?![-+]\w)[\W_]{0,6}(?:(?:status|result|success|ok)\W{1,8}(?:error|failed|failure|false)\W{0,3}$"
    r"|(?:error|fatal)\*{0,2}[:>]\*{0,2}\s{0,3}(?!none|null|no\b|false|n/a|\d|</)\S.{0,200})"
)
_TAGGED_ERROR = re.compile(r"<error>\s{0,3}([^<\n]{1,200})\s{0,3}</error>\s{0,3}$")
_RECORD_FIELD = re.compile(r"(?im)^\W{0,6}(?:author|assignee|reporter|created|updated|priority|labels|state)\*{0,2}:")


def in_prose(text: str, call: Call) -> Sign | None:
    lines = [line for line in map(str.strip, text[:LONG].split("\n", 40)) if line.strip("`=-_ ")]
    if not lines:
        return None
    is_short = len(text) <= SHORT and len(lines) <= SHORT_LINES
    sign = in_sentence(lines[0], call, is_short)
    if sign is None:
        return _further_down(text, lines, call) if len(lines) > 1 and len(text) <= LONG else None
    if call.relays:
        return _despite_relaying(sign, text, len(lines), call)
    if len(lines) > 1 and not call.does_something and _heads_content(sign, text[:SHORT], lines, call):
        return None
    return sign if len(text) <= LONG and not call.checks else sign.doubted()


def in_sentence(line: str, call: Call, is_short: bool = True) -> Sign | None:
    """At the head of a long text, only an opening counts."""
    evidence = line[:LEAD]
    if not has_cue(evidence):
        return None
    words = wording()
    lower = PLACEHOLDER.sub("x", line[: 2 * LEAD])[:LEAD].lower().replace("’", "'")
    said = words.harmless.sub("…", _without_names(_DECORATION.sub("", lower, count=1), call))
    failure = next((match for match in words.failure.finditer(said) if not _was_asked_for(match[0], call)), None)
    if not failure or call.is_echoed_by(evidence):
        return None
    if words.success.search(said, 0, failure.start()) and not words.none_succeeded.search(said):
        return None
    if call.purpose is not Purpose.ACTS and words.no_hits.search(said) and not re.search("error|fail|unable", said):
        return None
    announced = words.announces.match(_MARK.sub("", said))
    if words.content.match(lower) and not (announced and lower[0] not in "#-" and not _CLOCK.search(lower, 0, 40)):
        return None
    if announced or (is_short and words.plain_failure.search(said)):
        return Sign(evidence, not call.asks_for_failures or call.is_named_in(lower))
    if call.checks and ("exist" in call.name or not words.prevents_check.search(said)):
        return None
    is_aside = _END_OF_SENTENCE.search(said, 0, failure.start()) and not failure[0].startswith(_ADVICE)
    return Sign(evidence, False) if failure.start() == 0 or (is_short and not is_aside) else None


def _without_names(sentence: str, call: Call) -> str:
    for value in call.values:
        if " " in value and value in sentence:
            sentence = sentence.replace(value, "x")
    # A row of a driver's error, such as (1146, "Table t doesn't exist"), quotes its own message.
    return sentence if re.match(r"""\d{3,5}, ["']""", sentence) else _NAMES.sub("x", sentence)


def _was_asked_for(word: str, call: Call) -> bool:
    """`reject_order` answers "rejected", and a search for "timeout" finds it."""
    last = word.rpartition(" ")[2]
    if last.endswith(("ed", "timeout")) and last != "failed" and last[:5] in call.name:
        return True
    return call.purpose is Purpose.QUERIES and word in call.values


def _heads_content(sign: Sign, text: str, lines: list[str], call: Call) -> bool:
    """The first line is a title, the head of a table, or the first of several hits."""
    is_underlined = ":" not in lines[0] and text.strip().partition("\n")[2].startswith(("---", "==="))
    is_listed = not sign.sure and " " not in lines[0] and lines[0].isascii() and not lines[0].endswith(":")
    is_hit = call.purpose is Purpose.QUERIES and re.search(r"#\d|\.\w{1,4}:\d", lines[0][:LEAD])
    return bool(is_underlined or is_listed or is_hit or _RECORD_FIELD.search(text))


def _further_down(text: str, lines: list[str], call: Call) -> Sign | None:
    """The failure follows a preamble, such as "Result:" or "Connecting…"."""
    if len(lines) == 2 and (tagged := _TAGGED_ERROR.search(lines[1][: 2 * LEAD])):
        return Sign(tagged[1], False)
    opening = lines[0][:LEAD].lower()
    if call.relays or call.checks or wording().success.search(opening):
        return None
    is_preamble = _PREAMBLE.match(opening) or opening in call.values
    if is_preamble and (sign := in_sentence(lines[1], call, is_short=False)):
        return sign.doubted()
    if call.does_something and (field := _FAILED_FIELD.search(text, 0, SHORT)) and not call.is_echoed_by(field[0]):
        return Sign(field[0].strip().rpartition("\n")[2], False)
    return None


def _despite_relaying(sign: Sign, text: str, lines: int, call: Call) -> Sign | None:
    """A file may hold anything. The server's own complaint is brief, and about getting the file."""
    if call.is_named_in(sign.evidence):
        return sign if len(text) <= LONG and (sign.sure or lines <= SHORT_LINES) else None
    if text.endswith("\n") or len(text) > SHORT:
        return None
    is_bare = sign.evidence[0] not in "[#"
    if wording().about_reading.search(sign.evidence.lower()):
        return sign.doubted() if sign.sure or (lines <= FEW_LINES and is_bare) else None
    return sign.doubted() if sign.sure and lines <= FEW_LINES else None
