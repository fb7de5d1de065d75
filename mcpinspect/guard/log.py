"""One line of JSON for each call, without secrets."""

import json
import logging
import os
import sys
import threading
import traceback
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, TextIO

from pydantic_core import to_jsonable_python

from mcpinspect.text.redaction import Redactor


class _Stderr(logging.StreamHandler[TextIO]):
    """Writes to whatever stderr is by then, since servers and tests replace it."""

    def emit(self, record: logging.LogRecord) -> None:
        self.stream = sys.stderr
        super().emit(record)


logger = logging.getLogger("mcpinspect.guard")
if not logger.handlers:
    # The root logger may write to stdout, which is the protocol's, and both frameworks would wrap our lines.
    logger.addHandler(_Stderr())
    logger.propagate = False
    logger.setLevel(logger.level or logging.INFO)


def _type_name(value: object) -> str:
    return f"<{type(value).__name__}>"


def _as_data(value: object) -> Any:
    """What the framework injects is no argument, and reading an injected cursor would use it up."""
    injected = isinstance(value, Iterator) or any(kind.__name__ == "Context" for kind in type(value).__mro__)
    return _type_name(value) if injected else to_jsonable_python(value, fallback=_type_name)


_encode = json.JSONEncoder(default=_as_data, allow_nan=False, separators=(",", ":")).encode
_redactor = Redactor()
_redactor.learn_environment(os.environ)
_redacting = threading.Lock()


def loggable(arguments: dict[str, Any]) -> str:
    """The arguments as redacted JSON. Call it before the handler can change them."""
    try:
        text = _encode(arguments)
    except (ValueError, TypeError, RecursionError):
        text = _encode({name: _type_name(value) for name, value in arguments.items()})
    with _redacting:
        return _encode(_redactor.value(json.loads(text))) if _redactor.may_hold_secret(text.encode()) else text


def redacted(text: str) -> str:
    with _redacting:
        # Servers load their .env files after their imports.
        _redactor.learn_environment(os.environ)
        return _redactor.text(text)


def described(error: BaseException, with_traceback: bool = False) -> str:
    lines = traceback.format_exception(error) if with_traceback else traceback.format_exception_only(error)
    return redacted("".join(lines).strip())


def write(level: int, tool: str | None, arguments: str, **fields: object) -> None:
    """`arguments` comes from `loggable`."""
    if logger.isEnabledFor(level):
        time = datetime.now(UTC).isoformat(timespec="milliseconds")
        line = f'{{"time":"{time}","tool":{_encode(tool)},"arguments":{arguments},{_encode(fields)[1:]}'
        # `logger.log` would walk the stack to find this very line.
        logger.handle(logger.makeRecord(logger.name, level, __file__, 0, line, (), None))
