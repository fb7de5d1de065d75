"""What differs between the handshake era (through 2025-11-25) and the modern one (2026-07-28).

The era is decided for each request: a modern one names its protocol version in `_meta`.
"""

from msgspec import UNSET

from mcpinspect.wire.jsontext import Json, as_object
from mcpinspect.wire.message import Id, Message, error_reply, reply

VERSION = "io.modelcontextprotocol/protocolVersion"
CAPABILITIES = "io.modelcontextprotocol/clientCapabilities"
CLIENT_INFO = "io.modelcontextprotocol/clientInfo"
SUBSCRIPTION = "io.modelcontextprotocol/subscriptionId"

HANDSHAKES = frozenset({"initialize", "server/discover"})
LIST_CHANGED = "notifications/tools/list_changed"
CANCELLED = "notifications/cancelled"
PROGRESS = "notifications/progress"

# Outside the range that JSON-RPC reserves.
REFUSED = 4030


def meta(request: Message) -> Json:
    return as_object(request.params.get("_meta"))


def is_modern(request: Message) -> bool:
    return VERSION in meta(request)


def id_in(params: Json, name: str) -> Id:
    """A request id or progress token that `params` refers to, or UNSET."""
    value = params.get(name)
    return value if isinstance(value, int | float | str) else UNSET


def list_request(id: str, like: Message, cursor: object = None) -> Json:
    """A `tools/list` from the same caller as the request `like`."""
    params: Json = {} if cursor is None else {"cursor": cursor}
    if is_modern(like):
        params["_meta"] = {
            key: value for key, value in meta(like).items() if key in (VERSION, CAPABILITIES, CLIENT_INFO)
        }
    return {"jsonrpc": "2.0", "id": id, "method": "tools/list"} | ({"params": params} if params else {})


def tool_error(call: Message, text: str) -> Json:
    """A failed answer to `call` that every client accepts.

    It has no structuredContent, which some clients check against the output schema even here. A caller that asked
    for a task expects a handle, so it gets a protocol error.
    """
    if "task" in call.params and not is_modern(call):
        return error_reply(call.id, REFUSED, text)
    result = {"isError": True, "content": [{"type": "text", "text": text}]}
    return reply(call.id, {"resultType": "complete"} | result if is_modern(call) else result)


def task_in(result: Json) -> str | None:
    """The task's id, if `result` is only a handle for a result to come."""
    handle = result if result.get("resultType") == "task" else as_object(result.get("task"))
    task = handle.get("taskId")
    return task if isinstance(task, str) else None


def is_final(result: Json) -> bool:
    """False for a task handle, a request for input, and result types that we do not know."""
    return result.get("resultType", "complete") == "complete" and ("task" not in result or task_in(result) is None)
