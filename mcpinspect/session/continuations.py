"""Calls that outlast their first reply: multi-round-trip calls, and tasks."""

from typing import Any

from mcpinspect.contracts.contract import canonical
from mcpinspect.session.calls import Closer, Request
from mcpinspect.session.table import Table
from mcpinspect.wire import eras
from mcpinspect.wire.jsontext import Json, as_object, shallow

REMEMBERED_LEGS = 1000


class Continuations:
    """Each leg has its row, and the last has the sum of their latencies. A task's row stays open until its result."""

    def __init__(self, table: Table, closer: Closer) -> None:
        self.legs: dict[bytes, float] = {}
        self._table = table
        self._closer = closer
        self._tasks: dict[str, Request] = {}

    def suspend(self, request: Request, result: Json, t: float) -> None:
        """For a reply that is not the call's result."""
        table, row, t = self._table, request.row, max(t, request.sent)
        if task := eras.task_in(result):
            self._tasks[task], request.mark = request, "task"
            table.extra(row).handle = t - request.sent
            table.update(row, request.found, mark="task")
            return
        table.took[row], table.latency[row] = t - table.time[row], t - request.sent
        is_leg = result.get("resultType") == "input_required"
        table.update(row, request.found, outcome="ok", mark="input" if is_leg else "")
        self.legs[_key(request, result.get("requestState"))] = request.earlier + t - request.sent
        if len(self.legs) > REMEMBERED_LEGS:
            del self.legs[next(iter(self.legs))]

    def resume(self, request: Request) -> None:
        params = request.message.params
        if "inputResponses" in params or "requestState" in params:
            request.earlier = self.legs.pop(_key(request, params.get("requestState")), 0)

    def see_poll(self, poll: Request, result: Json | None, error: Any, t: float, offset: int) -> None:
        if poll.message.method == "tasks/result":
            if request := self._tasks.pop(str(poll.message.params.get("taskId")), None):
                self._table.reply[request.row] = offset
                self._closer.answer(request, result, error, t)
        elif result is not None and poll.message.method in ("tasks/get", "tasks/cancel"):
            self.see_status(result, t, offset)

    def see_status(self, status: Json, t: float, offset: int) -> None:
        """In the handshake era a status holds no result, and `tasks/result` brings it."""
        task, has_answer = str(status.get("taskId")), "result" in status or "error" in status
        if task not in self._tasks or not (has_answer or status.get("status") == "cancelled"):
            return
        request = self._tasks.pop(task)
        self._table.reply[request.row] = offset
        if has_answer:
            result = as_object(status["result"]) if "result" in status else None
            self._closer.answer(request, result, status.get("error"), t)
        else:
            self._closer.end(request, "cancelled", (), t)

    def finish(self, t: float) -> None:
        for request in self._tasks.values():
            self._closer.end(request, "pending", (), t)
        self._tasks.clear()


def _key(request: Request, state: Any) -> bytes:
    return canonical(shallow([request.tool, request.arguments, state]))
