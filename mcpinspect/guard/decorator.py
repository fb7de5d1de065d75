"""`@guarded`. It keeps the handler's signature, docstring and sync or async nature, and so the tool's definition."""

import inspect
from collections.abc import Callable, Iterable
from functools import partial, wraps
from typing import Any, TypeVar, overload

import anyio

from mcpinspect.guard.call import Call, Policy
from mcpinspect.guard.nothing import ReturnType
from mcpinspect.guard.waiting import blocking, connection_of, in_thread

Handler = TypeVar("Handler", bound=Callable[..., Any])
ErrorTypes = type[BaseException] | Iterable[type[BaseException]]


@overload
def guarded(handler: Handler, /) -> Handler: ...
@overload
def guarded(
    *,
    reconnect: Callable[[], object] | None = None,
    retries: int = 0,
    timeout: float | None = None,
    temporary: ErrorTypes = (),
) -> Callable[[Handler], Handler]: ...
def guarded(
    handler: Callable[..., Any] | None = None,
    /,
    *,
    reconnect: Callable[[], object] | None = None,
    retries: int = 0,
    timeout: float | None = None,
    temporary: ErrorTypes = (),
) -> Any:
    """Makes every failure of a tool an isError result that says what to do. Put it under the tool decorator.

    Args:
        reconnect: Rebuilds the tool's connection after a connection error or a timeout. Sync or async.
        retries: Further attempts after a temporary failure. Only for tools that are safe to repeat.
        timeout: Seconds allowed for each attempt.
        temporary: More exception types that mean a lost connection, such as a database driver's.
    """
    types = (temporary,) if isinstance(temporary, type) else tuple(temporary)
    if not all(isinstance(kind, type) and issubclass(kind, BaseException) for kind in types):
        raise TypeError(f"temporary takes exception types, not {temporary!r}")
    if reconnect is not None and not callable(reconnect):
        raise TypeError(f"reconnect takes a function, not {reconnect!r}")
    if not isinstance(retries, int) or retries < 0:
        raise ValueError(f"retries is a count from 0 up, not {retries!r}")
    if timeout is not None and not timeout > 0:
        raise ValueError(f"timeout is a number of seconds above 0, not {timeout!r}")

    def decorate(handler: Callable[..., Any]) -> Callable[..., Any]:
        if not inspect.isroutine(handler) or hasattr(handler, "__fastmcp__"):
            raise TypeError("@guarded goes directly on the function, under the tool decorator")
        if inspect.isgeneratorfunction(handler) or inspect.isasyncgenfunction(handler):
            raise TypeError(f"{handler.__name__} is a generator, which would fail outside the guard; return a list")
        parameters = tuple(inspect.signature(handler).parameters)
        connection = connection_of(reconnect) if reconnect else None
        policy = Policy(handler.__name__, parameters, ReturnType(handler), connection, retries, timeout, types)
        guard = _guard_async if inspect.iscoroutinefunction(handler) else _guard_sync
        return wraps(handler)(guard(handler, policy))

    return decorate if handler is None else decorate(handler)


def _guard_async(handler: Callable[..., Any], policy: Policy) -> Callable[..., Any]:
    async def guard(*args: Any, **kwargs: Any) -> Any:
        with Call(policy, args, kwargs) as call:
            while True:
                call.begin_attempt()
                try:
                    if policy.timeout is None:
                        return call.answer(await handler(*args, **kwargs))
                    with anyio.fail_after(policy.timeout):
                        return call.answer(await handler(*args, **kwargs))
                except Exception as error:
                    if not (call.is_temporary(error) and await call.recover(error)):
                        raise

    return guard


def _guard_sync(handler: Callable[..., Any], policy: Policy) -> Callable[..., Any]:
    def guard(*args: Any, **kwargs: Any) -> Any:
        with Call(policy, args, kwargs) as call:
            while True:
                call.begin_attempt()
                try:
                    if policy.timeout is None:
                        return call.answer(handler(*args, **kwargs))
                    return call.answer(blocking(in_thread, partial(handler, *args, **kwargs), policy.timeout).result())
                except Exception as error:
                    if not (call.is_temporary(error) and blocking(call.recover, error)):
                        raise

    return guard
