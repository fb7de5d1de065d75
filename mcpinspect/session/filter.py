"""The filter language of `/` and `--filter`: terms that must all hold. docs/recordings.md describes it."""

import operator
import re
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from fnmatch import fnmatchcase
from itertools import compress

from mcpinspect.checks.finding import KINDS, SEVERITIES
from mcpinspect.errors import Problem
from mcpinspect.session.search import TextSearch
from mcpinspect.session.session import Session
from mcpinspect.session.table import OUTCOMES, Shape
from mcpinspect.text.nearest import nearest
from mcpinspect.text.units import parse_duration

FIELDS = ("tool", "server", "method", "outcome", "finding", "latency", "since")

_TERM = re.compile(
    r'\s*+(?P<negated>[-!](?=\S))?(?:(?P<field>[a-z]++):(?!//))?(?:"(?P<quoted>[^"]*+)(?P<closed>")?|(?P<bare>\S*+))'
)
_COMPARISONS = {">=": operator.ge, "<=": operator.le, ">": operator.gt, "<": operator.lt}
_OUTCOME_GROUPS = {"error": ("tool_error", "rpc_error")}

ShapeTest = Callable[[Session, Shape], bool]
RowTest = Callable[[Session], Callable[[int], bool]]


class Filter:
    """Raises Problem, saying what is wrong, for text that is not a filter."""

    def __init__(self, text: str = "") -> None:
        self.text = text.strip()
        self._shape_tests: list[tuple[ShapeTest, bool]] = []
        self._row_tests: list[tuple[RowTest, bool]] = []
        self._searches: list[TextSearch] = []
        for term in _TERM.finditer(self.text):
            if term["quoted"] is not None and not term["closed"]:
                raise Problem('bad filter: a " is never closed')
            field, value = term["field"], term["quoted"] or term["bare"]
            if field and not value:
                raise Problem(f"bad filter: {field}: needs a value")
            if value:
                self._add("outcome" if field == "status" else field, value, wanted=not term["negated"])

    def prepare(self, session: Session) -> Iterator[None]:
        """Searches what has been indexed since the last time, a little at each step. Exhaust it before `rows`."""
        for search in self._searches:
            yield from search.catch_up(session)

    def rows(self, session: Session, start: int, stop: int) -> Sequence[int]:
        rows: Sequence[int] = range(start, stop)
        if self._shape_tests:
            fits = [
                all(test(session, shape) == wanted for test, wanted in self._shape_tests)
                for shape in session.table.shapes
            ]
            rows = list(compress(rows, map(fits.__getitem__, session.table.shape[start:stop])))
        for make_test, wanted in self._row_tests:
            test = make_test(session)
            rows = list(filter(test, rows)) if wanted else [row for row in rows if not test(row)]
        return rows

    def all_rows(self, session: Session) -> Sequence[int]:
        for _ in self.prepare(session):
            pass
        return self.rows(session, 0, len(session.table))

    def _add(self, field: str | None, value: str, wanted: bool) -> None:
        if field is None:
            self._searches.append(TextSearch(value))
            self._row_tests.append((self._searches[-1].test, wanted))
        elif field in ("latency", "since"):
            self._row_tests.append(((_latency if field == "latency" else _since)(value), wanted))
        elif field in FIELDS:
            self._shape_tests.append((_shape_test(field, value.lower().split(",")), wanted))
        else:
            raise Problem(f'bad filter: {_unknown("field", field, FIELDS)}. To search for it, write "{field}:{value}"')


def _unknown(what: str, name: str, known: Sequence[str]) -> str:
    similar = nearest(name, known)
    return f"there is no {what} {name!r}; " + (f"did you mean {similar}?" if similar else f"use {', '.join(known)}")


def _shape_test(field: str, values: list[str]) -> ShapeTest:
    known = {"outcome": (*OUTCOMES, *_OUTCOME_GROUPS), "finding": (*KINDS, *SEVERITIES, "any")}.get(field)
    for value in values:
        if known and value not in known:
            raise Problem(f"bad filter: {_unknown(field, value, known)}")
    if field == "outcome":
        outcomes = {outcome for value in values for outcome in _OUTCOME_GROUPS.get(value, (value,))}
        return lambda _, shape: shape.outcome in outcomes
    if field == "finding":
        return lambda session, shape: any({*flag, "any"}.intersection(values) for flag in session.flags(shape))
    if field == "server":
        return lambda _, shape: any(fnmatchcase(shape.origin.server.lower(), f"*{value}*") for value in values)
    return lambda _, shape: (
        (name := getattr(shape, field)) is not None
        and any(name.lower() == value or fnmatchcase(name.lower(), value) for value in values)
    )


def _latency(value: str) -> RowTest:
    sign = next((sign for sign in _COMPARISONS if value.startswith(sign)), None)
    try:
        if sign is None:
            raise ValueError("latency: needs > or <, as in latency:>200ms")
        compare, limit = _COMPARISONS[sign], parse_duration(value.removeprefix(sign))
    except ValueError as error:
        raise Problem(f"bad filter: {error}") from None

    def make_test(session: Session) -> Callable[[int], bool]:
        latency = session.table.latency
        return lambda row: compare(latency[row], limit) and latency[row] >= 0

    return make_test


def _since(value: str) -> RowTest:
    """An age counts back from now in a live session, and from the end of a finished one."""

    def moment(end: float) -> float:
        if value[-1].isalpha() and value[-1] != "Z":
            return end - parse_duration(value)
        if not {":", "-"} & set(value):
            raise ValueError(value)
        day = "" if "-" in value else f"{datetime.fromtimestamp(end).date()}T"
        return datetime.fromisoformat(day + value.zfill(5 if value.count(":") == 1 else 8)).timestamp()

    try:
        moment(time.time())
    except (ValueError, OverflowError, OSError):
        raise Problem(f"bad filter: since:{value} is not an age (10m), a time (14:30) or a date (2027-01-31)") from None

    def make_test(session: Session) -> Callable[[int], bool]:
        times, first = session.table.time, moment(time.time() if session.is_live else session.span[1])
        return lambda row: times[row] >= first

    return make_test
