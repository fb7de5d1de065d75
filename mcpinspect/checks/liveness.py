"""`hung`, `mute` and `exited`: requests that get no answer."""

from collections import deque

from mcpinspect.checks.finding import Finding
from mcpinspect.text.safe import one_line
from mcpinspect.text.units import duration

HUNG_SECONDS = 30
LOG_LINES_KEPT = 12
LOG_LINES_SHOWN = 3
# Healthy servers leave these unanswered: a ping may be ignored, a probe unknown, and the last two wait by design.
MAY_GO_UNANSWERED = frozenset({"ping", "server/discover", "subscriptions/listen", "tasks/result"})
# A clean exit, or the signals with which a client or the proxy ends a server: HUP, INT, KILL, PIPE and TERM.
ENDED_BY_CLIENT = frozenset({0, 129, 130, 137, 141, 143})

_HUNG_FIX = "Give the handler a deadline with @guarded(timeout=…), or run the proxy with --repair."


class Liveness:
    """The signs of life of one server."""

    def __init__(self) -> None:
        self.has_spoken = False
        self.asked_in_silence = 0
        self._log: deque[str] = deque(maxlen=LOG_LINES_KEPT)

    def hear(self) -> None:
        self.has_spoken, self.asked_in_silence = True, 0

    def see_log(self, text: str) -> None:
        self._log.extend(line for line in text[-4000:].splitlines() if line.strip())

    def log_mentions(self, text: str) -> bool:
        return any(text in line for line in self._log)

    def unanswered(self, method: str, silence: float, ending: str = "") -> list[Finding]:
        """For a request that has had no sign of life for `silence` seconds, or whose wait is over for `ending`."""
        if method in MAY_GO_UNANSWERED or not (ending or silence >= HUNG_SECONDS):
            return []
        waited = f"when {ending}, after {duration(silence)}" if ending else f"for {HUNG_SECONDS} s"
        is_mute = not self.has_spoken or (self.asked_in_silence > 1 and silence >= HUNG_SECONDS)
        findings = [self.mute(f"{method} had no answer {waited}")] if is_mute else []
        if method == "tools/call" or not is_mute:
            findings.append(Finding("hung", "error", f"No answer and no progress {waited}.", _HUNG_FIX))
        return findings

    def mute(self, evidence: str) -> Finding:
        if self.has_spoken:
            cause = "a handler is blocking it, or its stdout is no longer flushed"
            fix = "Move blocking work off the event loop and give it a deadline: @guarded(timeout=…)."
        else:
            cause = "it waits for Content-Length framing, does not flush stdout, or serves HTTP and not stdio"
            fix = "Read and write one JSON message per line, and flush after each."
        message = f"The server is alive but answers nothing: {evidence}. Most likely {cause}.{self._last_lines()}"
        return Finding("mute", "error", message, fix)

    def exited(self, status: int, had_request: bool) -> Finding:
        when = "with this request unanswered" if had_request else "while the client was still connected"
        return Finding(
            "exited",
            "error" if had_request or status else "warning",
            f"The server ended with status {status} {when}.{self._last_lines()}",
            "Keep sys.exit() and crashes in a handler from ending the server: @guarded turns them into isError.",
        )

    def _last_lines(self) -> str:
        lines = " | ".join(map(one_line, list(self._log)[-LOG_LINES_SHOWN:]))
        return f" Its last stderr lines: {lines}" if lines else ""


def answered_late(silence: float) -> Finding:
    message = f"Answered only after {duration(silence)} without progress. Many clients give up at 60 s."
    return Finding("hung", "warning", message, "Send progress notifications, or bound it with @guarded(timeout=…).")
