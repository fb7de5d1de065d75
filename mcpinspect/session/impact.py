"""Which recorded calls a contract change would break."""

from collections.abc import Iterable
from itertools import compress, islice
from typing import NamedTuple

from mcpinspect.checks.calls import check_arguments
from mcpinspect.checks.tool import Tool
from mcpinspect.contracts.changes import Comparison
from mcpinspect.contracts.contract import parameter_names
from mcpinspect.session.exchange import Exchange
from mcpinspect.session.session import Session
from mcpinspect.wire.jsontext import as_object

LATEST_CALLS = 500


class Impact(NamedTuple):
    """`broken` has each such call's arguments, and why they no longer fit."""

    calls: int
    broken: list[tuple[str, str]]


def impact(sessions: Iterable[Session], server: str, comparison: Comparison) -> Impact:
    """Over the tool's latest calls. One that was wrong already is not blamed on the change."""
    old, new = Tool(comparison.tool, comparison.old), Tool(comparison.tool, comparison.new)
    gone = parameter_names(old.definition) - parameter_names(new.definition)
    calls = list(islice((call for session in sessions for call in _calls(session, server, old.name)), LATEST_CALLS))
    broken = []
    for call in calls:
        already = {finding.message for finding in check_arguments(old, call.arguments)}
        reasons = [
            finding.message for finding in check_arguments(new, call.arguments) if finding.message not in already
        ]
        reasons += [f"`{name}` is gone." for name in gone.intersection(as_object(call.arguments))]
        if comparison.new is None:
            broken.append((call.asked(), "The tool is gone."))
        elif reasons and not already:
            broken.append((call.asked(), reasons[0]))
    return Impact(len(calls), broken)


def _calls(session: Session, server: str, tool: str) -> Iterable[Exchange]:
    shapes = session.table.shape[::-1]
    fits = [shape.is_call and (shape.origin.server, shape.tool) == (server, tool) for shape in session.table.shapes]
    rows = compress(range(len(shapes) - 1, -1, -1), map(fits.__getitem__, shapes)) if any(fits) else ()
    return (Exchange(session, row) for row in rows)
