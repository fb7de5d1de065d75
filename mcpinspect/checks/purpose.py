"""What a tool is for, as far as its name and description tell. It decides whose words a result holds."""

import enum
import re


class Purpose(enum.Enum):
    RELAYS = "returns stored or generated text as it is: a file, a page, a log, a value, a translation"
    QUERIES = "returns rows or hits"
    RUNS = "runs a command or code"
    CHECKS = "reports on something else that may be broken: a linter, a test run, a health check"
    READS = "returns a record"
    ACTS = "changes something, or is not known"


def _words(words: str) -> frozenset[str]:
    return frozenset(words.split())


_ACTS = _words(
    "create add set put post write edit update delete remove drop insert append replace move copy rename send save "
    "upload apply merge start stop restart kill cancel clear install connect patch commit push publish format"
)
_READS = _words("get read fetch show view list load retrieve describe open inspect extract download obtener leer")
_RELAYS = _words(
    "cat tail head echo translate summarize summarise transcribe ocr clipboard scrape crawl decode decrypt encode "
    "ask chat hget hgetall mget lrange lindex lpop rpop smembers recall"
)
_TEXTS = _words("file files content contents text txt log logs console output note notes memory value key stdout")
_QUERIES = _words("query sql select search find grep lookup aggregate rows records buscar consulta")
_CHECKS = _words(
    "lint check validate verify test tests diagnose diagnostics audit health status exists analyze analyse doctor "
    "errors problems typecheck explain"
)
_RUNS = _words("run exec execute eval evaluate shell bash command cmd terminal script python process ssh")
_DESCRIBES_RELAY = re.compile(r"(?i)\b(?:contents? of|file contents?|raw (?:text|content)|stored value)\b")


def purpose_of(name: str, description: str) -> Purpose:
    ordered = [word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", name[:200])]
    words = set(ordered)
    verb = next((word for word in ordered if word in _ACTS or word in _READS), "")
    if verb in _ACTS:
        return Purpose.ACTS
    if words & _CHECKS:
        return Purpose.CHECKS
    if words & _QUERIES:
        return Purpose.QUERIES
    lists = verb == "list" or "info" in words
    if words & _RELAYS or (
        verb
        and not lists
        and (
            words & _TEXTS
            or ordered == [verb]
            or verb in ("read", "fetch")
            or _DESCRIBES_RELAY.search(description[:80])
        )
    ):
        return Purpose.RELAYS
    if verb:
        return Purpose.READS
    return Purpose.RUNS if words & _RUNS else Purpose.ACTS
