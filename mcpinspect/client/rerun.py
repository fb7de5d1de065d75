"""Which recorded calls may be sent again, and how a new outcome compares with the old."""

from collections.abc import Collection
from typing import Literal, NamedTuple

from mcpinspect.checks.tool import Tool
from mcpinspect.contracts.changes import compare
from mcpinspect.session.calls import SILENT_KINDS
from mcpinspect.session.exchange import Exchange
from mcpinspect.text.redaction import PLACEHOLDER, has_placeholder
from mcpinspect.text.units import duration
from mcpinspect.wire.jsontext import Json, as_object, dumps, shallow

Trend = Literal["worse", "better", "differs", "same"]

# Both must hold, or noise on a quick call would fail a build.
SLOWER_BY_FACTOR = 3
SLOWER_BY_SECONDS = 0.5

# `hung` and `mute` depend on how long each client waited, so the outcome is compared in their place.
_FAULTS = SILENT_KINDS - {"hung", "mute"} | {"drift", "oversized", "protocol", "unknown-argument", "invalid-arguments"}


class Change(NamedTuple):
    trend: Trend
    reason: str = ""


def obstacle(exchange: Exchange, live: Json | None, allowed: Collection[str]) -> str | None:
    """Why the call must not be sent again. `allowed` names tools that may run though not read-only; `*` is all."""
    name = exchange.shape.tool or ""
    if has_placeholder(exchange.arguments):
        return "an argument was redacted"
    if exchange.shape.outcome == "blocked":
        return "it was blocked, so there is nothing to compare with"
    if not isinstance(exchange.arguments, dict | None):
        return "its arguments are not an object"
    definition = live or exchange.shape.origin.catalog().get(name)
    if not (name in allowed or "*" in allowed or Tool(name, definition).read_only):
        return "not marked read-only"
    return None


def compare_calls(old: Exchange, new: Exchange) -> Change:
    had, has = _faults(old), _faults(new)
    if new_faults := [text for kind, text in has.items() if kind not in had]:
        # A failure that is now flagged as one is the cure, not a regression.
        if has.keys() == {"error"} and had.keys() & {*SILENT_KINDS, "unanswered"}:
            return Change("better", f"now a flagged error; was {', '.join(had)}")
        return Change("worse", " ".join(new_faults))
    if cured := [kind for kind in had if kind not in has]:
        return Change("better", f"no longer {', '.join(cured)}")
    if old.latency is not None and new.latency is not None:
        slow, quick = max(old.latency, new.latency), min(old.latency, new.latency)
        if slow > max(quick * SLOWER_BY_FACTOR, quick + SLOWER_BY_SECONDS):
            return Change(
                "worse" if new.latency == slow else "better",
                f"latency {duration(old.latency)} → {duration(new.latency)}",
            )
    return Change("same") if _said(old) == _said(new) else Change("differs", f"{old.answered()} → {new.answered()}")


def contract_change(then: Json | None, now: Json | None) -> Change | None:
    """Drift since the recording, which the lockfile may know nothing of."""
    if then is None or then == now or (comparison := compare(then, now)).verdict == "cosmetic":
        return None
    return Change("worse", f"drift ({comparison.verdict}): {'; '.join(c.summary for c in comparison.changes[:3])}")


def _faults(exchange: Exchange) -> dict[str, str]:
    faults = {f.kind: f"{f.kind}: {f.message}" for f in exchange.findings if f.kind in _FAULTS and f.severity != "note"}
    if exchange.shape.outcome in ("tool_error", "rpc_error"):
        faults["error"] = f"error: {exchange.answered()}"
    elif exchange.shape.outcome in ("cancelled", "pending") and "exited" not in faults:
        faults["unanswered"] = "hung: no answer came."
    return faults


def _said(exchange: Exchange) -> str:
    """Placeholders differ between recordings, and so does what surrounds a result between eras."""
    result = as_object(exchange.result)
    said = [result.get("content"), result.get("structuredContent"), exchange.error]
    return PLACEHOLDER.sub("", dumps(shallow(said)).decode())
