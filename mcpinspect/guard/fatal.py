"""Failures that no call can recover from."""

import logging
import os
import sys
from collections.abc import Iterator
from types import TracebackType
from typing import NoReturn

from mcpinspect.guard import log


class FatalError(Exception):
    """The server cannot work, as when its configuration is missing. It is logged, and the process ends with 1."""


def leaves(error: BaseException) -> Iterator[BaseException]:
    """What really went wrong, out of the groups that task groups put it in."""
    if isinstance(error, BaseExceptionGroup):
        for member in error.exceptions:
            yield from leaves(member)
    else:
        yield error


def fatal_in(error: BaseException) -> FatalError | None:
    return next((leaf for leaf in leaves(error) if isinstance(leaf, FatalError)), None)


def end_process() -> NoReturn:
    """`sys.exit` would leave a stdio server alive and mute, waiting for its next line of input."""
    logging.shutdown()
    os._exit(1)


def _on_uncaught(kind: type[BaseException], error: BaseException, traceback: TracebackType | None) -> None:
    if fatal := fatal_in(error):
        log.write(logging.CRITICAL, None, "null", outcome="failure", kind="fatal", error=log.described(fatal))
        end_process()
    _earlier_hook(kind, error, traceback)


# At start-up there is no handler around the error to catch it.
_earlier_hook, sys.excepthook = sys.excepthook, _on_uncaught
