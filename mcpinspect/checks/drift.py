"""`drift` and `stale-list`: a contract that is not the one pinned, or not the one the client read."""

from mcpinspect.checks.finding import Finding
from mcpinspect.recording.format import Drifted
from mcpinspect.text.safe import one_line
from mcpinspect.text.units import counted

_REVIEW = "Review it with d in mcpinspect, or with `mcpinspect verify`; `mcpinspect pin` accepts it."


def drift_finding(drift: Drifted, rejected: bool) -> Finding:
    more = f"; and {counted(len(drift.changes) - 3, 'more change')}" if len(drift.changes) > 3 else ""
    changes = "; ".join(one_line(change) for change in drift.changes[:3]) + more
    if drift.verdict == "cosmetic":
        message = f"The definition changed only cosmetically, so calls go on: {changes or 'same meaning'}."
        return Finding("drift", "note", message, "Nothing to do; `mcpinspect pin` silences this.")
    how = "The server announced it." if drift.announced else "The server did not announce it."
    message = f"The contract no longer matches its pin ({drift.verdict}): {changes}. {how}"
    if rejected:
        return Finding("drift", "error", f"{message} It was rejected.", "Go back to the server's pinned release.")
    return Finding("drift", "error", message, _REVIEW)


def unlisted_pins(tools: list[str]) -> Finding:
    names = one_line(", ".join(tools))
    message = f"Pinned, but not listed for this client: {names}. Lists can vary with capabilities and credentials."
    return Finding("drift", "note", message, "Nothing to do unless they are called.")


OUTDATED = Finding(
    "drift",
    "warning",
    "The call was written against an older contract, so the client got the accepted one instead of a result.",
    "Nothing to do: the agent can now call again.",
)
UNLISTED_CALL = Finding(
    "drift",
    "warning",
    "The tool is neither pinned nor listed, so its contract could not be checked.",
    "Check the tool's name, or have the server list it.",
)
STALE_LIST = Finding(
    "stale-list",
    "warning",
    "The server announced that its tools changed, and the client never listed them again.",
    "Restart the client, and have it act on notifications/tools/list_changed.",
)


def unchecked(refusal: str) -> Finding:
    return Finding("drift", "error", one_line(refusal, 500), "Mend that cause; --recheck never skips the fresh list.")
