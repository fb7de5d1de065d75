"""`junk` and `protocol`: what breaks JSON-RPC, named by its cause and not by the timeout that it leads to."""

import re

from msgspec import UNSET

from mcpinspect.checks.finding import Finding, Severity
from mcpinspect.text.safe import one_line
from mcpinspect.text.units import counted
from mcpinspect.wire.framing import TOO_LARGE
from mcpinspect.wire.jsontext import as_object, compact
from mcpinspect.wire.message import Id, Message

_LONE_SURROGATE = re.compile(r"\\(?:\\|u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(?P<lone>u[dD][89a-fA-F]\w\w))")
_FOREIGN_FRAMING = re.compile(r"(?i)\s*content-length: *\d+")
_STARTS_MESSAGE = re.compile(r'\{\s*"(?:jsonrpc|id|result|error)"\s*:')


def _finding(message: str, fix: str, severity: Severity = "error") -> Finding:
    return Finding("protocol", severity, message, fix)


def _shown(id: Id) -> str:
    return "none" if id is UNSET else one_line(compact(id), 60)


def junk(count: int, first: str, sender: str) -> Finding:
    stream = "stdout" if sender == "server" else "the client's side"
    return Finding(
        "junk",
        "warning",
        f"{counted(count, 'line')} on {stream} that {'is' if count == 1 else 'are'} not JSON-RPC, "
        f"starting with: {one_line(first, 120)}",
        "Print banners and logs to stderr; some clients disconnect on anything else.",
    )


def broken_framing(line: str) -> Finding | None:
    """For a line that is no message, but shows that one was meant."""
    if _FOREIGN_FRAMING.match(line):
        return _finding(
            "Messages are framed with Content-Length headers, as in LSP.", "Write one JSON message per line."
        )
    if '"jsonrpc"' in line and _STARTS_MESSAGE.search(line):
        return _finding(
            f"A message shares its line with other text, or is cut short, so clients drop it: {one_line(line, 120)}",
            "Write each message whole, on a line of its own, and send logs to stderr.",
        )
    return None


def odd_encoding(raw: str) -> list[Finding]:
    """For a frame that holds messages, but is not one message in strict JSON."""
    findings = []
    is_batch = raw.lstrip("\ufeff \t\r\n").startswith("[")
    if raw.startswith("\ufeff"):
        findings.append(
            _finding("A byte order mark precedes the message; most clients drop it.", "Write UTF-8 with no BOM.")
        )
    if any(match["lone"] for match in _LONE_SURROGATE.finditer(raw)):
        fix = "Cut text between characters, not between the halves of one."
        findings.append(_finding("The message holds a lone surrogate, which strict parsers refuse.", fix))
    if "\ufffd" in raw and not findings and not is_batch:
        findings.append(_finding("The message is not valid UTF-8.", "Set the stream's encoding to UTF-8."))
    if not findings and not is_batch:
        message = "The message is not strict JSON-RPC (NaN, a raw control character, a wrong type or extreme nesting)."
        findings.append(_finding(message, "Encode it with a strict JSON library.", "warning"))
    return findings


def malformed_reply(reply: Message) -> Finding | None:
    if bool(reply.result) == (reply.error is not None):
        what = "has both a result and an error" if reply.result else "has neither a result nor an error"
    elif reply.jsonrpc != "2.0":
        what = 'lacks "jsonrpc": "2.0"'
    elif reply.result and bytes(memoryview(reply.result)[:1]) != b"{":
        what = (
            f"has the result {one_line(bytes(memoryview(reply.result)[:40]).decode(errors='replace'))}, not an object"
        )
    else:
        return None
    return _finding(
        f"The reply {what}; clients drop it and go on waiting.", "Reply with one result object or one error."
    )


def reused_id(id: Id) -> Finding:
    message = f"The id {_shown(id)} is already in flight, so one of the two requests may get the other's reply or none."
    return _finding(message, "Give every request in a session its own id.")


def wrong_id_type(asked: Id, answered: Id) -> Finding:
    message = (
        f"The request had the id {_shown(asked)} and its reply {_shown(answered)}; strict clients never match them."
    )
    return _finding(message, "Echo the id unchanged, with its type.", "warning")


def orphan(reply: Message) -> Finding:
    if reply.id is UNSET or reply.id is None:
        said = one_line(str(as_object(reply.error).get("message", "")), 100)
        message = "A reply has no id: it answers a notification, or a request that could not be read."
        return _finding(f"{message} It says: {said}" if said else message, "Never reply to a notification.", "warning")
    message = f"A reply has the id {_shown(reply.id)}, which no open request has: it is wrong, or a second reply."
    return _finding(message, "Answer each request once, with its own id.")


def duplicate_name(tool: str) -> Finding:
    message = f"Several tools are named `{one_line(tool, 80)}`; clients drop all but one of them, or the whole list."
    return Finding("definition", "error", message, "Give each tool a name of its own.")


def too_large(sender: str) -> Finding:
    return Finding(
        "oversized", "error", f"A message from the {sender} {TOO_LARGE}, and was dropped.", "Send it in pages."
    )


DIED_OF_PROBE = _finding(
    "The server crashed on `server/discover`, with which clients of 2026-07-28 open a session.",
    "Upgrade the server's SDK: an unknown method must get the error -32601. `--era legacy` sends no such request.",
    "warning",
)
AFTER_CANCEL = _finding(
    "A reply came after the request was cancelled; some clients treat that as a broken connection.",
    "Send nothing for a cancelled request.",
    "note",
)
