"""The records of a recording, one on each line: a frame as it passed, or an event."""

from typing import Annotated, Literal

import msgspec

from mcpinspect.contracts.changes import Verdict
from mcpinspect.contracts.pins import Pin
from mcpinspect.wire.jsontext import Json
from mcpinspect.wire.message import Message, parse

VERSION = 1
SIGNATURE = b'{"mcpinspect":"recording"'

Sender = Literal["client", "server", "gate"]
Decision = Literal["accepted", "rejected", "ignored", "undone", "reverted"]
# Why the gate answered in the server's place, or altered its answer.
Reason = Literal[
    "drift",
    "rejected",
    "outdated",
    "unchecked",
    "unanswered",
    "arguments",
    "too-large",
    "timeout",
    "repair",
    "withheld",
]


class _Event(msgspec.Struct, omit_defaults=True, tag=str.lower, gc=False):
    pass


class Start(_Event):
    """Opens a session. `configured` is the server's name in a client's configuration, if it was reached by that."""

    server: str
    lock: str = ""
    command: list[str] = []
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}
    configured: str = ""


class Listed(_Event):
    """The server's catalog changed: these definitions are new or different, and these names are gone."""

    tools: list[Json] = []
    removed: list[str] = []
    duplicates: list[str] = []


class Pinned(_Event):
    tools: list[str]


class Unlisted(_Event):
    """Pinned tools that this caller was not offered."""

    tools: list[str]


class Drifted(_Event):
    tool: str
    verdict: Verdict
    changes: list[str]
    pinned: Pin | None
    live: Pin | None
    announced: bool = False
    rejected: bool = False


class Decided(_Event):
    tool: str
    decision: Decision


class Sent(_Event):
    """A call that had waited at the gate went on to the server."""

    id: int | float | str | None


class Held(_Event):
    id: int | float | str | None
    until: float


class Stderr(_Event):
    text: str


class Dropped(_Event):
    """A frame beyond the size limit."""

    sender: Sender


class Closed(_Event):
    """The client left."""


class Exited(_Event):
    status: int


Event = Start | Listed | Pinned | Unlisted | Drifted | Decided | Sent | Held | Stderr | Dropped | Closed | Exited


class Record(msgspec.Struct, gc=False):
    """A frame is `msg` when it is one message in strict JSON, else the text `raw`. `conn` names its space of ids."""

    t: Annotated[float, msgspec.Meta(ge=0, le=1e10)]
    sender: Sender | None = msgspec.field(name="from", default=None)
    msg: Message | None = None
    raw: str | None = None
    event: Event | None = None
    why: Reason | None = None
    conn: str = ""
    version: int = VERSION

    def messages(self) -> list[Message]:
        return [self.msg] if self.msg else parse((self.raw or "").encode("utf-8", "replace")).messages
