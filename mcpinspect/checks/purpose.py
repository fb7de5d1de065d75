"""What a tool is for, as far as its name and description tell. It decides whose words a result holds."""

import enum
import re


class Purpose(enum.Enum):
    ACTS = "changes something"
    CHECKS = "reports on something else that may be broken: a linter, a test run, a health check"
    QUERIES = "returns rows or hits"
    RELAYS = "returns stored or generated text as it is: a file, a page, a log, a value, a translation"
    READS = "returns a record"
    RUNS = "runs a command or code"
    UNKNOWN = "gives no hint"


def _words(words: str) -> frozenset[str]:
    return frozenset(words.split())


_ACTS = _words(
    "create add set put post write edit update delete remove drop insert append replace move copy rename send save "
    "upload import apply merge stop restart kill cancel clear install connect patch commit push publish"
)
_READS = _words("get read fetch show view list load retrieve describe open inspect extract download obtener leer")
_RELAYS = _words(
    "cat tail head echo translate summarize summarise explain transcribe ocr clipboard scrape crawl decode decrypt "
    "ask chat recall logs console hget hgetall mget lrange lindex lpop rpop smembers"
)
_TEXTS = _words("file files content contents text txt log output note notes memory value key stdout docs article")
_QUERIES = _words("query sql select search find grep lookup aggregate buscar consulta")
_CHECKS = _words(
    "lint check validate verify test tests diagnose diagnostics audit health status exists doctor errors problems "
    "typecheck is"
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
    if words & _RELAYS:
        return Purpose.RELAYS
    if not verb:
        return Purpose.RUNS if words & _RUNS else Purpose.UNKNOWN
    gets_text = words & _TEXTS or ordered[-1] == "get" or verb in ("read", "fetch")
    if verb != "list" and "info" not in words and (gets_text or _DESCRIBES_RELAY.search(description[:80])):
        return Purpose.RELAYS
    return Purpose.READS
