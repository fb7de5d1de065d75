"""`retry-loop` and `error-spike`: patterns in one tool's failures."""

from typing import Any

from mcpinspect.checks.finding import Finding
from mcpinspect.contracts.contract import canonical
from mcpinspect.wire.jsontext import shallow

LOOP_ATTEMPTS = 3
LOOP_SECONDS = 300
REMEMBERED_CALLS = 16
WINDOW = 10
SPIKE_FAILURES = 5
USUAL_RATE = 0.2

_CURE = "with @guarded on the handler, or the proxy's --repair"


class Repeats:
    """The recent history of one tool. While `is_quiet`, a success needs only `calls += 1`."""

    def __init__(self) -> None:
        self.calls = 0
        self.is_quiet = True
        self._failures = 0
        # One bit for each of the last calls, set if it failed.
        self._window = 0
        self._in_spike = False
        self._attempts: dict[int, tuple[int, float]] = {}

    def see(self, arguments: Any, failed: bool, t: float) -> list[Finding]:
        self.calls += 1
        self._failures += failed
        self._window = (self._window << 1 | failed) % (1 << WINDOW)
        findings = [finding for finding in (self._loop(arguments, failed, t), self._spike(failed)) if finding]
        if not self._window:
            self._attempts.clear()
        self.is_quiet = not self._window
        return findings

    def _loop(self, arguments: Any, failed: bool, t: float) -> Finding | None:
        key = hash(canonical(shallow(arguments)))
        attempts, last = self._attempts.pop(key, (0, t))
        if not failed:
            return None
        attempts = attempts + 1 if t - last < LOOP_SECONDS else 1
        self._attempts[key] = attempts, t
        if len(self._attempts) > REMEMBERED_CALLS:
            del self._attempts[next(iter(self._attempts))]
        if attempts < LOOP_ATTEMPTS:
            return None
        message = f"The same call has now failed {attempts} times in a row."
        return Finding("retry-loop", "warning", message, f"Tell the model what is wrong and whether to retry, {_CURE}.")

    def _spike(self, failed: bool) -> Finding | None:
        recent, earlier_calls = self._window.bit_count(), self.calls - WINDOW
        self._in_spike &= recent > 1
        if self._in_spike or not failed or recent < SPIKE_FAILURES or earlier_calls < WINDOW // 2:
            return None
        usual = (self._failures - recent) / earlier_calls
        if usual > USUAL_RATE:
            return None
        self._in_spike = True
        message = f"{recent} of the last {WINDOW} calls failed, against {usual:.0%} of the {earlier_calls:,} before."
        return Finding(
            "error-spike", "warning", message, "Check the back end; @guarded(reconnect=…) rebuilds a connection."
        )
