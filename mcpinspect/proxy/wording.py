"""What the gate tells the agent in place of a result. None of it quotes text that nobody has reviewed."""

from mcpinspect.contracts.changes import Comparison
from mcpinspect.recording.format import Drifted
from mcpinspect.wire.jsontext import compact

NOT_SENT = "mcpinspect did not send this call"
RETURNED_NOTHING = "The tool ran and returned nothing."


def stopped(drift: Drifted) -> str:
    if drift.rejected:
        return (
            f"{NOT_SENT}: the contract of `{drift.tool}` changed, and a person rejected the change. Do not retry. "
            "Tell the user; they can reconsider with `mcpinspect verify` and `mcpinspect pin`."
        )
    what = (
        "is new" if not drift.pinned else "is no longer listed" if not drift.live else "is not the one that was pinned"
    )
    return (
        f"{NOT_SENT}: the server's contract changed (`{drift.tool}` {what}), and a person must review it first. "
        "Ask the user to run `mcpinspect` in a terminal and press d, then a to accept or x to reject. "
        "Other tools still work."
    )


def outdated(comparison: Comparison) -> str:
    if comparison.new is None:
        return f"{NOT_SENT}: the server no longer has `{comparison.tool}`, and that was accepted. Use another tool."
    renames = [f"`{old}` is now `{new}`" for old, new in comparison.renamed]
    changes = [change.summary for change in comparison.changes if change.verdict != "cosmetic"]
    return "\n".join(
        [
            f"{NOT_SENT}: the contract of `{comparison.tool}` changed since you read it, and that was accepted.",
            *(f"- {line}" for line in renames + changes),
            f"Call it again, following the accepted contract: {compact(comparison.new)}",
        ]
    )


def unchecked(reason: str) -> str:
    return f"{NOT_SENT}, because it could not check the tool's contract: {reason}."


def bad_arguments(problems: list[str]) -> str:
    return "\n".join(
        [f"{NOT_SENT}, because of its arguments. Correct them and call again.", *(f"- {p}" for p in problems)]
    )


def timed_out(seconds: float) -> str:
    return (
        f"The server did not answer within {seconds:g} s, so mcpinspect cancelled the call. "
        "The action may still have happened: check before repeating it."
    )
