"""JSON-RPC messages, and the frames that carry them."""

from collections.abc import Container
from typing import Any

import msgspec
from msgspec import UNSET, Raw, UnsetType

from mcpinspect.wire.jsontext import Json, as_object, compact, dumps, loads, shallow

Id = int | float | str | None | UnsetType


class Message(msgspec.Struct, gc=False):
    """`result` stays encoded, since most results only pass through. It is empty when the message has none."""

    id: Id = UNSET
    method: str | None = None
    params: Json = {}
    result: Raw = Raw()
    error: Any = None
    jsonrpc: Any = None

    @classmethod
    def of(cls, value: Json) -> "Message":
        """Takes any object, however malformed."""
        id, method = value.get("id", UNSET), value.get("method")
        return cls(
            id if id is UNSET or id is None or type(id) in (int, float, str) else compact(shallow(id)),
            method if isinstance(method, str) else None,
            as_object(shallow(value.get("params"))),
            Raw(dumps(shallow(value["result"]))) if "result" in value else Raw(),
            shallow(value.get("error")),
            shallow(value.get("jsonrpc")),
        )

    def result_object(self) -> Json:
        return as_object(loads(self.result)) if self.result else {}

    def to_json(self) -> Json:
        members = {"jsonrpc": self.jsonrpc, "method": self.method, "params": self.params or None, "error": self.error}
        value = {name: member for name, member in members.items() if member is not None}
        return (
            value
            | ({} if self.id is UNSET else {"id": self.id})
            | ({"result": loads(self.result)} if self.result else {})
        )


class Frame(msgspec.Struct, gc=False):
    """The bytes of one line, HTTP body or event, and the messages in them: none for junk, several for a batch.

    A `plain` frame is one message in strict JSON. `via` is the transport's own handle for where it came from.
    """

    data: bytes
    messages: list[Message]
    plain: bool = False
    via: Any = None

    @property
    def is_batch(self) -> bool:
        return not self.plain and self.data.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"[")

    def edited(self, edits: dict[int, Json | None]) -> "Frame | None":
        """The frame with the messages at some positions replaced or, for None, left out. None if nothing is left."""
        members = filter(_is_message, loads(self.data)) if self.is_batch else [None]
        kept = [new for position, old in enumerate(members) if (new := edits.get(position, old)) is not None]
        return frame_of(kept if self.is_batch else kept[0], self.via) if kept else None


_decode = msgspec.json.Decoder(Message).decode


def parse(data: bytes, via: Any = None) -> Frame:
    try:
        message = _decode(data)
        if message.method is not None or message.id is not UNSET:
            return Frame(data, [message], True, via)
    except (ValueError, RecursionError):
        pass
    try:
        value = loads(data)
    except ValueError:
        value = None
    members = value if isinstance(value, list) else [value]
    return Frame(data, [Message.of(member) for member in members if _is_message(member)], False, via)


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and ("id" in value or "method" in value or "jsonrpc" in value)


def frame_of(value: Json | list[Json], via: Any = None) -> Frame:
    return parse(dumps(value) + b"\n", via)


def matching_id(id: Id, waiting: Container[Any]) -> Any:
    """The waiting id that a reply answers, or UNSET. Clients take "1" for the answer to 1, so we must too."""
    if id in waiting:
        return id
    try:
        twin = _number(id.strip()) if isinstance(id, str) else str(id)
    except ValueError:
        return UNSET
    return twin if twin in waiting else UNSET


def _number(text: str) -> float:
    """As JavaScript's Number reads it, which is how the TypeScript client reads ids."""
    return int(text, 0) if text[:2].lower() in ("0x", "0o", "0b") else float(text or 0)


def reply(id: Id, result: Any) -> Json:
    return {"jsonrpc": "2.0", "id": id, "result": result}


def error_reply(id: Id, code: int, text: str) -> Json:
    return {"jsonrpc": "2.0", "id": None if id is UNSET else id, "error": {"code": code, "message": text}}


def notification(method: str, params: Json | None = None) -> Json:
    return {"jsonrpc": "2.0", "method": method} | ({"params": params} if params else {})
