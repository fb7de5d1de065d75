"""One row with its payloads, read back from the recording."""

from functools import cached_property
from typing import Any

from msgspec import UNSET

from mcpinspect.session.origin import Origin
from mcpinspect.session.session import Session
from mcpinspect.session.table import Extra, Shape, Table
from mcpinspect.text.safe import one_line
from mcpinspect.text.units import counted, size
from mcpinspect.wire.jsontext import Json, as_list, as_object, compact, shallow
from mcpinspect.wire.message import Message, matching_id

SHOWN_DEPTH = 20

_NO_EXTRA = Extra()
_LISTS = {"tools": "tool", "resources": "resource", "resourceTemplates": "template", "prompts": "prompt"}


class Exchange:
    def __init__(self, session: Session, row: int) -> None:
        table = self._table = session.table
        self.row = row
        self.t = table.time[row]
        self.shape = table.shape_of(row)
        self.extra = table.extras.get(row, _NO_EXTRA)
        self.findings = session.findings(row)
        self.latency = table.latency[row] if table.latency[row] >= 0 else None

    def rewind(self, shape: Shape) -> None:
        """Makes it the exchange as it was while it had that shape, and no answer."""
        self.shape, self.latency, self.reply, self.instead = shape, None, None, None
        self.findings = [finding for finding in self.findings if (finding.kind, finding.severity) in shape.flags]

    @cached_property
    def request(self) -> Message:
        """For an event, the message that caused it, or an empty one."""
        return request_of(self._table, self.shape.origin, self.row)

    @cached_property
    def reply(self) -> Message | None:
        return self._reply_at(self._table.reply[self.row])

    @cached_property
    def instead(self) -> Message | None:
        """What the gate sent the client in place of the server's reply."""
        return self._reply_at(self.extra.instead)

    @property
    def id(self) -> Any:
        return None if self.request.id is UNSET or self.shape.method is None else self.request.id

    @property
    def arguments(self) -> Any:
        if self.shape.method == "tools/call":
            return self.request.params.get("arguments", {})
        return {name: value for name, value in self.request.params.items() if name != "_meta"}

    @cached_property
    def result(self) -> Json | None:
        """The final result, also where a task's status wraps it."""
        if self.reply is None or not (self.reply.result or self.reply.method):
            return None
        result = self.reply.result_object() if self.reply.result else self.reply.params
        if self.shape.mark != "task" or "taskId" not in result:
            return result
        return as_object(result["result"]) if "result" in result else None if "error" in result else result

    @property
    def error(self) -> Any:
        """The JSON-RPC error, also where a task's status wraps it."""
        if self.reply is None or self.reply.error is not None or self.shape.mark != "task":
            return self.reply and self.reply.error
        return (self.reply.result_object() or self.reply.params).get("error")

    @property
    def gate_time(self) -> float:
        """How long the call waited at the gate."""
        return 0 if self.latency is None else max(0, self._table.took[self.row] - self.latency)

    def lines(self) -> list[bytes]:
        """The row's records, as they stand in the recording."""
        offsets = (self._table.request[self.row], self._table.reply[self.row], self.extra.instead)
        return [self.shape.origin.reader.block(offset, 0) for offset in offsets if offset is not None and offset >= 0]

    def asked(self) -> str:
        """The request in a few words."""
        if self.shape.method is None:
            findings = self._table.findings.get(self.row, ())
            return one_line(self.extra.summary or " ".join(finding.message for finding in findings[:10]), 300)
        if self.shape.method == "initialize":
            return _who(self.request.params.get("clientInfo"))
        arguments = self.arguments
        pairs = list(arguments.items())[:8] if isinstance(arguments, dict) else [("arguments", arguments)]
        return " ".join(f"{one_line(name, 30)}={one_line(_text(value), 48)}" for name, value in pairs)

    def answered(self) -> str:
        """The reply in a few words."""
        if self.result is not None:
            return one_line(_describe(self.result, self.shape.method), 300)
        if self.reply:
            error = as_object(self.error)
            return one_line(f"error {error.get('code')}: {_text(error.get('message'))}", 300)
        return ""

    def _reply_at(self, offset: int | None) -> Message | None:
        if offset is None or offset < 0:
            return None
        messages = self.shape.origin.reader.at(offset).messages()
        by_id = {message.id: message for message in messages if message.method is None or message.result}
        return by_id.get(matching_id(self.request.id, by_id), messages[0] if messages else None)


def request_of(table: Table, origin: Origin, row: int) -> Message:
    if (offset := table.request[row]) < 0:
        return Message()
    record = origin.reader.at(offset)
    if record.msg:
        return record.msg
    messages, position = record.messages(), table.extras.get(row, _NO_EXTRA).position
    return messages[position] if position < len(messages) else Message()


def content_blocks(result: Json) -> list[Json]:
    """Of a tool's result, a resource's contents, or a prompt's messages."""
    messages = [as_object(message).get("content") for message in as_list(result.get("messages"))]
    return [
        as_object(block) for block in (*as_list(result.get("content")), *as_list(result.get("contents")), *messages)
    ]


def describe_block(block: Json) -> str:
    """A content block that is not text, in a few words."""
    inner = as_object(block.get("resource")) or block
    data = inner.get("data") or inner.get("blob")
    facts = [
        block.get("type"),
        inner.get("uri"),
        inner.get("mimeType"),
        isinstance(data, str) and size(len(data) * 0.75),
    ]
    return f"({', '.join(str(fact) for fact in facts if fact)})"


def _describe(result: Json, method: str | None) -> str:
    if result.get("resultType") == "input_required":
        return "(asks for input)"
    if method in ("initialize", "server/discover"):
        server = result.get("serverInfo") or as_object(result.get("_meta")).get("io.modelcontextprotocol/serverInfo")
        versions = as_list(result.get("supportedVersions")) or [result.get("protocolVersion")]
        return f"{_who(server)} on {', '.join(map(str, versions))}"
    for name, noun in _LISTS.items():
        if method != "tools/call" and isinstance(result.get(name), list):
            return counted(len(result[name]), noun)
    blocks = content_blocks(result)[:8]
    said = " ".join(_text(block["text"]) if "text" in block else describe_block(block) for block in blocks)
    if said.strip():
        return said
    if method == "tools/call" and "task" not in result and "taskId" not in result:
        return _text(result["structuredContent"]) if "structuredContent" in result else "(no content)"
    return _text({name: value for name, value in result.items() if name not in ("_meta", "resultType")})


def _who(info: Any) -> str:
    return one_line(" ".join(str(as_object(info).get(name, "")) for name in ("name", "version")), 60)


def _text(value: Any) -> str:
    return (value if isinstance(value, str) else compact(shallow(value, SHOWN_DEPTH)))[:1200]
