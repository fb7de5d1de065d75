"""One call of a guarded handler: its attempts, what the client is told, and its line in the log."""

import logging
import os
import random
import time
from types import TracebackType
from typing import Any, NamedTuple, Self

import anyio

from mcpinspect.guard import failures, log
from mcpinspect.guard.fatal import end_process
from mcpinspect.guard.nothing import ReturnType, is_nothing
from mcpinspect.guard.waiting import Connection

FIRST_BACKOFF, LONGEST_BACKOFF = 0.1, 5.0
RECONNECT_SECONDS = 10.0


class Policy(NamedTuple):
    """What is fixed when a handler is decorated."""

    tool: str
    parameters: tuple[str, ...]
    returns: ReturnType
    connection: Connection | None
    retries: int
    timeout: float | None
    temporary: tuple[type[BaseException], ...]


class Call:
    """Leaving the `with` block writes the log line, and turns any failure into the framework's ToolError."""

    def __init__(self, policy: Policy, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self._policy = policy
        self._arguments = kwargs
        if args:
            positional = zip(policy.parameters, args, strict=False)
            self._arguments = {name: value for name, value in positional if name not in ("self", "cls")} | kwargs
        self._logged_arguments = log.loggable(self._arguments)
        self._fields: dict[str, object] = {}
        self._attempts = self._generation = 0
        self._start = time.perf_counter()

    def __enter__(self) -> Self:
        return self

    def begin_attempt(self) -> None:
        self._attempts += 1
        if self._policy.connection:
            self._generation = self._policy.connection.generation

    def answer(self, value: Any) -> Any:
        if not is_nothing(value):
            return value
        self._fields["empty"] = True
        return self._policy.returns.in_words(value)

    def is_temporary(self, error: BaseException) -> bool:
        return self._classify(error)[0] in ("connection", "busy")

    async def recover(self, error: BaseException) -> bool:
        """Reconnects after a temporary failure. True, after a pause, if there is to be another attempt."""
        policy = self._policy
        if policy.connection and self._classify(error)[0] == "connection":
            try:
                await policy.connection.rebuild(self._generation, RECONNECT_SECONDS)
            except BaseException as failure:
                if self._classify(failure)[0] in ("fatal", "cancelled"):
                    raise
                self._fields["reconnect_error"] = log.described(failure)
        if self._attempts > policy.retries:
            return False
        pause = min(FIRST_BACKOFF * 2 ** min(self._attempts - 1, 16), LONGEST_BACKOFF)
        await anyio.sleep(pause * random.uniform(1, 1.25))
        return True

    def __exit__(self, _: object, error: BaseException | None, traceback: TracebackType | None) -> None:
        if error is None:
            self._log(logging.INFO, "retried" if self._attempts > 1 else "success")
            return
        kind, cause = self._classify(error)
        self._fields |= {"kind": kind, "error": log.described(cause)}
        if kind == "fatal":
            self._log(logging.CRITICAL, "failure")
            end_process()
        if kind == "unexpected":
            reference = os.urandom(4).hex()
            self._fields |= {"ref": reference, "traceback": log.described(error, with_traceback=True)}
            self._log(logging.ERROR, "failure")
            raise failures.tool_error(
                f"The tool failed because of a fault in the server. Its log has the details under ref {reference}."
            ) from None
        self._log(logging.WARNING, "failure")
        if kind == "arguments":
            raise failures.tool_error(failures.arguments_message(cause, self._arguments)) from None
        if kind in ("connection", "busy"):
            raise failures.tool_error(failures.temporary_message(kind, cause)) from None
        if kind == "deliberate" and cause is not error:
            # The frameworks do not look inside exception groups.
            raise cause

    def _classify(self, error: BaseException) -> tuple[failures.Kind, BaseException]:
        kind, cause = failures.classify(error, self._policy.temporary)
        if kind == "arguments" and not failures.is_about_arguments(cause, self._arguments):
            return "unexpected", cause
        return kind, cause

    def _log(self, level: int, outcome: str) -> None:
        latency = round((time.perf_counter() - self._start) * 1000, 2)
        fields = {"latency_ms": latency, "attempts": self._attempts, "outcome": outcome, **self._fields}
        log.write(level, self._policy.tool, self._logged_arguments, **fields)
