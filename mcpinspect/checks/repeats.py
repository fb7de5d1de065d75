"""`retry-loop` and `error-spike`: patterns in one tool's failures."""

from math import comb
from typing import Any

from mcpinspect.checks.finding import Finding
from mcpinspect.wire.jsontext import shallow

LOOP_ATTEMPTS = 3
LOOP_SECONDS = 300
REMEMBERED_CALLS = 16
WINDOW = 10
SPIKE_FAILURES = 5
# A tool that fails now and then has bad runs too. A spike is a run that its usual rate makes less likely than this.
SPIKE_CHANCE = 1e-5

_CURE = "with @guarded on the handler, or the proxy's --repair"
_WINDOW_BITS = (1 << WINDOW) - 1


class Repeats:
    """The recent history of one tool."""

    def __init__(self) -> None:
        self._calls = 0
        self._failures = 0
        # One bit for each of the last calls, set if it failed.
        self._window = 0
        self._in_spike = False
        # The arguments that failed lately, and for each how often and when last.
        self._failing: list[Any] = []
        self._attempts: list[tuple[int, float]] = []

    def see_success(self, arguments: Any) -> None:
        self._calls += 1
        if self._window:
            self._window = self._window << 1 & _WINDOW_BITS
            if not self._window:
                self._in_spike, self._failing, self._attempts = False, [], []
            elif arguments in self._failing:
                self._forget(self._failing.index(arguments))

    def see_failure(self, arguments: Any, t: float) -> list[Finding]:
        self._calls += 1
        self._failures += 1
        self._window = (self._window << 1 | 1) & _WINDOW_BITS
        return [finding for finding in (self._loop(shallow(arguments), t), self._spike()) if finding]

    def _forget(self, position: int) -> tuple[int, float]:
        del self._failing[position]
        return self._attempts.pop(position)

    def _loop(self, arguments: Any, t: float) -> Finding | None:
        attempts, last = self._forget(self._failing.index(arguments)) if arguments in self._failing else (0, t)
        attempts = attempts + 1 if t - last < LOOP_SECONDS else 1
        self._failing.append(arguments)
        self._attempts.append((attempts, t))
        if len(self._failing) > REMEMBERED_CALLS:
            self._forget(0)
        if attempts < LOOP_ATTEMPTS:
            return None
        message = f"The same call has now failed {attempts} times in a row."
        return Finding("retry-loop", "warning", message, f"Tell the model what is wrong and whether to retry, {_CURE}.")

    def _spike(self) -> Finding | None:
        recent, earlier_calls = self._window.bit_count(), self._calls - WINDOW
        if self._in_spike or recent < SPIKE_FAILURES or earlier_calls < WINDOW // 2:
            return None
        usual = (self._failures - recent) / earlier_calls
        if comb(WINDOW, recent) * usual**recent > SPIKE_CHANCE:
            return None
        self._in_spike = True
        message = f"{recent} of the last {WINDOW} calls failed, against {usual:.0%} of the {earlier_calls:,} before."
        return Finding(
            "error-spike", "warning", message, "Check the back end; @guarded(reconnect=…) rebuilds a connection."
        )
