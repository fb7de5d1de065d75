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
from mcpinspect.session.table import Mark, Outcome, Table
from mcpinspect.wire.jsontext import Json
from mcpinspect.wire.message import Message

# A call with one of these gave the model nothing that it can use, and did not say so.
SILENT_KINDS = frozenset({"blank", "misflagged", "hung", "mute", "exited", "output-mismatch"})


class Request(msgspec.Struct, gc=False, eq=False):
    """`sent` is when the server got it, and `active` its last sign of life. `checked` is the definition that the gate
    saw before sending it. `earlier` is the server's time on the call's earlier legs.
    """

    row: int
    message: Message
    tool: str | None
    sent: float
    active: float
    checked: Tool | None = None
    found: tuple[Finding, ...] = ()
    earlier: float = 0
    mark: Mark = ""

    @property
    def arguments(self) -> Any:
        return self.message.params.get("arguments")


class Closer:
    def __init__(self, table: Table, origin: Origin) -> None:
        self._table = table
        self._origin = origin
        self._repeats: dict[str, Repeats] = {}
        self._healthy_shapes: dict[str, int] = {}

    def answer(self, request: Request, result: Json | None, error: Any, t: float) -> None:
        """Closes a row with its final result, or with an error if `result` is None."""
        table, row, name = self._table, request.row, request.tool
        table.took[row] = t - table.time[row]
        table.latency[row] = t - request.sent + request.earlier if t > request.sent else request.earlier
        if name is None:
            table.update(row, request.found, outcome="rpc_error" if result is None else "ok")
            return
        arguments = request.message.params.get("arguments")
        tool = request.checked or self._tool(name)
        before = self.call_findings(request, tool, arguments)
        after = check_error(tool, error) if result is None else check_result(tool, arguments, result)
        outcome: Outcome = "rpc_error" if result is None else "tool_error" if result.get("isError") is True else "ok"
        repeats = self._repeats.get(name)
        if before or after or outcome != "ok" or not (repeats and repeats.is_quiet) or request.mark:
            self._close(request, outcome, [*after, *before], t)
            return
        # Most calls are healthy, and a million of them must load in seconds.
        repeats.calls += 1
        if name not in self._healthy_shapes or row in table.findings:
            table.update(row, (), outcome="ok", mark="")
            self._healthy_shapes[name] = table.shape[row]
        table.reshape(row, self._healthy_shapes[name])

    def end(
        self, request: Request, outcome: Outcome, findings: Sequence[Finding], t: float, judged: bool = True
    ) -> None:
        """Closes a row that the server never answered. Unless `judged`, its arguments are not held against it."""
        self._table.took[request.row] = max(0, t - self._table.time[request.row])
        if request.tool is not None and judged:
            tool = request.checked or self._tool(request.tool)
            self._close(request, outcome, [*findings, *self.call_findings(request, tool, request.arguments)], t)
        else:
            self._table.update(request.row, [*findings, *request.found], outcome=outcome, mark=_lasting(request.mark))

    def call_findings(self, request: Request, tool: Tool, arguments: Any) -> Sequence[Finding]:
        """What is wrong with a call, whatever its answer."""
        findings = check_arguments(tool, arguments)
        if request.checked is None and tool.name in self._origin.drifting:
            findings = [self._origin.drifting[tool.name], *findings]
        elif tool.definition is None and self._origin.has_list:
            findings = [drift.UNLISTED_CALL, *findings]
        return [*findings, *request.found] if request.found else findings

    def _close(self, request: Request, outcome: Outcome, findings: list[Finding], t: float) -> None:
        failed = outcome not in ("ok", "cancelled", "pending") or any(f.kind in SILENT_KINDS for f in findings)
        repeats = self._repeats.setdefault(request.tool or "", Repeats())
        findings += repeats.see(request.arguments, failed, t)
        self._table.update(request.row, findings, outcome=outcome, mark=_lasting(request.mark))

    def _tool(self, name: str) -> Tool:
        return self._origin.tools.get(name) or Tool(name, None)


def _lasting(mark: Mark) -> Mark:
    return "" if mark == "held" else mark
