"""A request that is still open, and how its row is closed: outcome, latency and findings."""

from collections.abc import Sequence
from typing import Any

import msgspec

from mcpinspect.checks import drift
from mcpinspect.checks.calls import check_arguments, check_error, check_result
from mcpinspect.checks.finding import Finding
from mcpinspect.checks.repeats import Repeats
from mcpinspect.checks.tool import Tool
from mcpinspect.session.origin import Origin
from mcpinspect.session.table import Mark, Outcome, Shape, Table
from mcpinspect.wire.jsontext import Json
from mcpinspect.wire.message import Message

# A call with one of these gave the model nothing that it can use, and did not say so.
SILENT_KINDS = frozenset({"blank", "misflagged", "hung", "mute", "exited", "output-mismatch"})


def is_silent(kind: str, severity: str) -> bool:
    """An answer that came late is `hung` too, as a warning, but it is an answer."""
    return kind in SILENT_KINDS and (kind, severity) != ("hung", "warning")


class Request(msgspec.Struct, gc=False, eq=False):
    """`sent` is when the server got it, and `active` its last sign of life. `checked` is the definition that the gate
    saw before sending it. `earlier` is the server's time on the call's earlier legs.
    """

    row: int
    message: Message
    conn: str
    tool: str | None
    sent: float
    active: float
    found: tuple[Finding, ...] = ()
    mark: Mark = ""
    checked: Tool | None = None
    earlier: float = 0

    @property
    def arguments(self) -> Any:
        return self.message.params.get("arguments")


class Track(msgspec.Struct, gc=False):
    """One tool's calls: their history, and the numbers of the two shapes that nearly all of them take."""

    name: str
    pending: int
    healthy: int
    repeats: Repeats


class Tracks(dict[str, Track]):
    def __init__(self, table: Table, origin: Origin) -> None:
        self._table = table
        self._origin = origin

    def __missing__(self, name: str) -> Track:
        pending = Shape(self._origin, "tools/call", name, "pending")
        numbers = self._table.number(pending), self._table.number(pending._replace(outcome="ok"))
        return self.setdefault(name, Track(name, *numbers, Repeats()))


class Closer:
    def __init__(self, table: Table, origin: Origin) -> None:
        self.tracks = Tracks(table, origin)
        self._table = table
        self._origin = origin

    def answer(self, request: Request, result: Json | None, error: Any, t: float) -> None:
        """Closes a row with its final result, or with an error if `result` is None."""
        table, row, name = self._table, request.row, request.tool
        if t < request.sent:
            # The clock was set back.
            t = request.sent
        table.took[row] = t - table.time[row]
        table.latency[row] = t - request.sent + request.earlier
        if name is None:
            table.update(row, request.found, outcome="rpc_error" if result is None else "ok")
            return
        arguments = request.message.params.get("arguments")
        tool = request.checked or self._origin.tools.get(name) or Tool(name, None)
        before = self._call_findings(request, tool, arguments)
        if result is None:
            self._close(request, "rpc_error", [*check_error(tool, error), *map(_once_refused, before)], t)
            return
        after = check_result(tool, arguments, result)
        if result.get("isError") is True:
            self._close(request, "tool_error", [*after, *map(_once_refused, before)], t)
        elif before or after or request.mark or row in table.findings:
            self._close(request, "ok", [*after, *before], t)
        else:
            # Most calls are healthy, and a million of them must load in seconds.
            track = self.tracks[name]
            track.repeats.see_success(arguments)
            table.reshape(row, track.healthy)

    def end(
        self, request: Request, outcome: Outcome, findings: Sequence[Finding], t: float, judged: bool = True
    ) -> None:
        """Closes a row that the server never answered. Unless `judged`, its arguments are not held against it."""
        self._table.took[request.row] = max(0, t - self._table.time[request.row])
        if request.tool is not None and judged:
            tool = request.checked or self._origin.tools.get(request.tool) or Tool(request.tool, None)
            self._close(request, outcome, [*findings, *self._call_findings(request, tool, request.arguments)], t)
        else:
            self._table.update(request.row, [*findings, *request.found], outcome=outcome, mark=_lasting(request.mark))

    def _call_findings(self, request: Request, tool: Tool, arguments: Any) -> Sequence[Finding]:
        """What is wrong with a call, whatever its answer."""
        findings = check_arguments(tool, arguments)
        if request.checked is None and tool.name in self._origin.drifting:
            findings = [self._origin.drifting[tool.name], *findings]
        elif tool.definition is None and self._origin.has_list:
            findings = [drift.UNLISTED_CALL, *findings]
        return [*findings, *request.found] if request.found else findings

    def _close(self, request: Request, outcome: Outcome, findings: list[Finding], t: float) -> None:
        repeats = self.tracks[request.tool or ""].repeats
        if outcome not in ("ok", "cancelled", "pending") or any(is_silent(f.kind, f.severity) for f in findings):
            findings += repeats.see_failure(request.arguments, t)
        elif outcome == "ok":
            repeats.see_success(request.arguments)
        self._table.update(request.row, findings, outcome=outcome, mark=_lasting(request.mark))


def _once_refused(finding: Finding) -> Finding:
    """Bad arguments that the server refused did no silent harm."""
    is_about_arguments = finding.kind in ("unknown-argument", "invalid-arguments")
    return msgspec.structs.replace(finding, severity="warning") if is_about_arguments else finding


def _lasting(mark: Mark) -> Mark:
    return "" if mark == "held" else mark
