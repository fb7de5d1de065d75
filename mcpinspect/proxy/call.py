"""A `tools/call` on its way through the gate, and the rules that the user chose for it."""

from typing import Any, NamedTuple

import msgspec

from mcpinspect.contracts.pins import Pin
from mcpinspect.wire.message import Frame, Message

NEVER = float("inf")


class Policy(NamedTuple):
    """`recheck` is how old a list may be, in seconds: 0 checks before every call."""

    stop: bool = True
    recheck: float = 0
    repair: bool = False
    timeout: float = 50


class Call(msgspec.Struct, gc=False, eq=False):
    """`known` is the contract that the client held when the call arrived. `active` is its last sign of life."""

    message: Message
    position: int
    tool: str
    known: Pin | None
    arrived: float
    active: float
    via: Any
    cancelled: bool = False

    @property
    def arguments(self) -> Any:
        return self.message.params.get("arguments")


class Parcel(msgspec.Struct, gc=False, eq=False):
    """A frame with calls in it. A batch is answered as a whole, so it also waits as a whole."""

    frame: Frame
    calls: list[Call]
    # About its memory in kB, from when it first has to wait.
    weight: int = 0
    held: bool = False
