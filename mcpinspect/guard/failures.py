"""Sorts what a handler raised, and words it for the model."""

import asyncio
import concurrent.futures
import json
import math
import re
import sys
import threading
from functools import cache
from typing import Any, Literal

import anyio
import anyio.from_thread
from mcp import MCPError
from mcp.server.mcpserver.exceptions import ResourceError, ToolError
from pydantic import ValidationError

from mcpinspect.guard.fatal import FatalError, leaves
from mcpinspect.guard.log import redacted
from mcpinspect.text.safe import one_line

Kind = Literal["fatal", "cancelled", "deliberate", "unexpected", "arguments", "connection", "busy"]
WORST_FIRST: tuple[Kind, ...] = ("fatal", "cancelled", "deliberate", "unexpected", "arguments", "connection", "busy")
LONGEST_REASON = 1000

# By package and class name, so that none of these has to be installed or imported.
_HTTPX = ("TimeoutException", "NetworkError", "RemoteProtocolError", "ProxyError")
_CONNECTION_ERRORS = {
    "builtins": ("ConnectionError", "TimeoutError"),
    "socket": ("gaierror",),
    "ssl": ("SSLEOFError", "SSLZeroReturnError"),
    "http": ("IncompleteRead", "ImproperConnectionState"),
    "asyncio": ("IncompleteReadError",),
    "anyio": ("BrokenResourceError",),
    "requests": ("ConnectionError", "Timeout", "ChunkedEncodingError"),
    "urllib3": ("TimeoutError", "ProtocolError", "MaxRetryError"),
    "aiohttp": ("ClientConnectionError", "ClientPayloadError"),
    **dict.fromkeys(("httpx", "httpx2", "httpcore", "httpcore2"), _HTTPX),
}
_BUSY_STATUSES = (429, 502, 503, 504)


def classify(error: BaseException, temporary: tuple[type[BaseException], ...]) -> tuple[Kind, BaseException]:
    """The kind of failure, and the exception that decides it."""
    kinds = ((_kind_of(leaf, temporary), leaf) for leaf in leaves(error))
    return min(kinds, key=lambda pair: WORST_FIRST.index(pair[0]))


def _kind_of(error: BaseException, temporary: tuple[type[BaseException], ...]) -> Kind:
    if isinstance(error, FatalError):
        return "fatal"
    if _is_cancellation(error):
        return "cancelled"
    if isinstance(error, temporary):
        return "connection"
    if isinstance(error, MCPError | ToolError | ResourceError) or _is_one_of(error, {"fastmcp": ("FastMCPError",)}):
        return "deliberate"
    if _http_status(error) in _BUSY_STATUSES:
        return "busy"
    # urllib keeps the real error in `reason`.
    if _is_one_of(error, _CONNECTION_ERRORS) or _is_one_of(getattr(error, "reason", None), _CONNECTION_ERRORS):
        return "connection"
    if isinstance(error, ValueError) or _is_one_of(error, {"jsonschema": ("ValidationError",)}):
        return "arguments"
    return "unexpected"


def _is_one_of(error: object, names: dict[str, tuple[str, ...]]) -> bool:
    return any(kind.__name__ in names.get(kind.__module__.partition(".")[0], ()) for kind in type(error).__mro__)


def _http_status(error: BaseException) -> object:
    return getattr(getattr(error, "response", None), "status_code", None) or getattr(error, "status", None)


def _is_cancellation(error: BaseException) -> bool:
    """Whether this call was told to stop. A CancelledError that leaks from another task would take the server down."""
    if isinstance(error, KeyboardInterrupt | GeneratorExit):
        return threading.current_thread() is threading.main_thread()
    if isinstance(error, Exception | SystemExit) and not isinstance(error, concurrent.futures.CancelledError):
        return False
    try:
        if anyio.current_effective_deadline() == -math.inf:
            return True
        task = asyncio.current_task()
        return bool(task and task.cancelling())
    except RuntimeError:
        pass
    # No event loop runs here, so this is a sync handler's thread.
    try:
        anyio.from_thread.check_cancelled()
    except BaseException as raised:
        return not isinstance(raised, anyio.NoEventLoopError)
    return False


def is_about_arguments(error: BaseException, arguments: dict[str, Any]) -> bool:
    """A back end's unreadable answer also raises ValueError, and the model cannot correct that."""
    if isinstance(error, json.JSONDecodeError):
        return error.doc in arguments.values()
    return error.object in arguments.values() if isinstance(error, UnicodeDecodeError) else True


def temporary_message(kind: Kind, error: BaseException) -> str:
    """The exception's own text stays in the log, since it names hosts and URLs."""
    if kind == "busy":
        return f"Temporary failure: a service that the tool uses answered HTTP {_http_status(error)}. Wait, then retry."
    timed_out = any("Timeout" in kind.__name__ for kind in type(error).__mro__)
    cause = "the tool timed out" if timed_out else "the tool lost its connection to a service that it uses"
    return f"Temporary failure: {cause}. You can retry, but the action may already have happened."


def arguments_message(error: BaseException, arguments: dict[str, Any]) -> str:
    if isinstance(error, ValidationError):
        faults = [(".".join(map(str, fault["loc"])), fault["msg"]) for fault in error.errors()]
        reason = "; ".join(f"`{where}`: {what}" if where else what for where, what in faults)
    else:
        reason = str(getattr(error, "message", None) or error).partition("Traceback (most recent call last)")[0]
    names = ", ".join(f"`{name}`" for name in _blamed(error, reason, arguments))
    reason = one_line(redacted(reason), LONGEST_REASON).rstrip(".") or "the tool refused it without saying why"
    return f"Invalid argument{f' {names}' if names else 's'}: {reason}. Correct this and call again."


def _blamed(error: BaseException, reason: str, arguments: dict[str, Any]) -> list[str]:
    """The parameters that the error names, else those whose values it quotes, as `int("x")` does."""
    quoted = [fault["input"] for fault in error.errors()] if isinstance(error, ValidationError) else []
    quoted += [getattr(error, attribute) for attribute in ("doc", "instance") if hasattr(error, attribute)]
    quoted += [value for value in arguments.values() if isinstance(value, str) and repr(value) in reason]
    named = [name for name in arguments if len(name) > 1 and re.search(rf"\b{re.escape(name)}\b(?!')", reason)]
    return named or [name for name, value in arguments.items() if value in quoted]


def tool_error(message: str) -> Exception:
    """An exception whose text either framework sends with isError, whichever of them runs the tool."""
    return _tool_error_type("fastmcp" in sys.modules)(message)


@cache
def _tool_error_type(with_fastmcp: bool) -> type[Exception]:
    if not with_fastmcp:
        return ToolError
    import fastmcp.exceptions

    return type("ToolError", (fastmcp.exceptions.ToolError, ToolError), {})
