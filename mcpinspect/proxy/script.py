"""What a recorded server answered, looked up by what it was asked."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from msgspec import UNSET

from mcpinspect.contracts.contract import INSTRUCTIONS, canonical
from mcpinspect.recording.catalog import updated
from mcpinspect.recording.format import Closed, Exited, Held, Listed, Record, Sent, Start
from mcpinspect.recording.reader import Reader
from mcpinspect.text.redaction import PLACEHOLDER, PLACEHOLDER_START
from mcpinspect.wire import eras
from mcpinspect.wire.jsontext import Json, shallow
from mcpinspect.wire.message import Message, matching_id
from mcpinspect.wire.pairing import Pairing

# These requests differ from client to client, and their answers do not depend on it.
_ANY_PARAMS = eras.HANDSHAKES | {"tools/list", "logging/setLevel", "ping"}


@dataclass(slots=True)
class Take:
    """One recorded request. `reply` is an offset, or None if the server never answered, or exited first."""

    number: int
    id: Any
    sent: float
    token: Any = UNSET
    reply: int | None = None
    latency: float = 0
    progress: tuple[int, ...] = ()
    was_blocked: bool = False
    exit_status: int | None = None


@dataclass
class Edition:
    """The catalog that the server had once the request numbered `after` was answered."""

    after: int
    tools: dict[str, Json] = field(default_factory=dict)
    announced: bool = False


class Script:
    def __init__(self, path: Path) -> None:
        self.reader = Reader(path)
        self.editions: list[Edition] = []
        self._takes: defaultdict[bytes, list[Take]] = defaultdict(list)
        self._patterns: defaultdict[tuple[Any, Any], dict[bytes, Json]] = defaultdict(dict)
        self._pairings: defaultdict[str, Pairing[Take]] = defaultdict(Pairing)
        self._count = self._last_call = 0
        self._was_announced = self._client_left = False
        while self.reader.position < self.reader.size:
            for offset, _, record in self.reader.read(1 << 20, to_end=True):
                self._see(record, offset)

    def takes(self, request: Message) -> tuple[bytes, list[Take]]:
        """The recorded requests that match, in order, and a key for them. A placeholder matches anything."""
        question = _question(request)
        key = _key(question)
        if key not in self._takes:
            patterns = self._patterns.get((request.method, str(request.params.get("name"))), {})
            key = next((key for key, pattern in patterns.items() if _fits(pattern, question)), key)
        return key, [take for take in self._takes.get(key, ()) if not take.was_blocked]

    def reply(self, take: Take) -> Message | None:
        if take.reply is None:
            return None
        replies = {message.id: message for message in self.reader.at(take.reply).messages() if not message.method}
        return replies.get(matching_id(take.id, replies))

    def result_of(self, method: str) -> Json | None:
        """The first successful answer to a method whose parameters do not matter."""
        replies = (self.reply(take) for take in self.takes(Message(method=method))[1])
        return next((reply.result_object() for reply in replies if reply and reply.result), None)

    def _see(self, record: Record, offset: int) -> None:
        event, pairing = record.event, self._pairings[record.conn]
        if isinstance(event, Start | Closed):
            # What the server still says after the client has left counts, but its exit is no longer a crash.
            self._client_left = isinstance(event, Closed)
            if not self._client_left:
                self._pairings.clear()
        elif isinstance(event, Sent | Held) and (take := pairing.open.get(event.id)):
            take.sent, take.was_blocked = record.t, isinstance(event, Held)
        elif isinstance(event, Exited) and not self._client_left:
            for unanswered in pairing.unanswered():
                unanswered.exit_status = event.status
        elif isinstance(event, Listed):
            self._see_list(event)
        for message in record.messages() if record.sender else ():
            if record.sender == "server":
                self._see_server(message, record.t, offset, pairing)
            elif record.sender == "client" and message.method and message.id is not UNSET:
                self._see_request(message, record.t, pairing)
            elif record.sender == "client" and message.method == eras.CANCELLED:
                pairing.cancel(eras.id_in(message.params, "requestId"))
            elif record.why not in ("repair", "withheld", "timeout", None) and (take := pairing.answer(message.id)[0]):
                take.was_blocked = True

    def _see_server(self, message: Message, t: float, offset: int, pairing: Pairing[Take]) -> None:
        if message.method == eras.LIST_CHANGED:
            self._was_announced = True
        elif message.method == eras.PROGRESS:
            for asked in pairing.open.values():
                asked.progress += (offset,) * (asked.token == message.params.get("progressToken"))
        elif message.method is None and (take := pairing.answer(message.id)[0]):
            take.reply, take.latency = offset, t - take.sent
            self._last_call = max(self._last_call, take.number)

    def _see_request(self, request: Message, t: float, pairing: Pairing[Take]) -> None:
        self._count += request.method == "tools/call"
        take = Take(self._count * (request.method == "tools/call"), request.id, t)
        take.token = eras.meta(request).get("progressToken", UNSET)
        pairing.ask(request.id, take)
        key = _key(question := _question(request))
        self._takes[key].append(take)
        if PLACEHOLDER_START.encode() in key:
            self._patterns[request.method, str(request.params.get("name"))][key] = question

    def _see_list(self, event: Listed) -> None:
        last = self.editions[-1] if self.editions else None
        tools = updated(last.tools if last else {}, event)
        tools.pop(INSTRUCTIONS, None)
        if last and last.after == self._last_call and all(tools.get(name) == tool for name, tool in last.tools.items()):
            # A further page, and no change.
            last.tools = tools
        elif tools != (last and last.tools) and (tools or not event.tools):
            self.editions.append(Edition(self._last_call if last else 0, tools, self._was_announced))
        self._was_announced = False


def _question(request: Message) -> Json:
    params = {name: value for name, value in request.params.items() if name != "_meta" and value not in (None, {})}
    # Under `const`, the canonical form treats it as plain data and sorts no list.
    return {"method": request.method, "const": {} if request.method in _ANY_PARAMS else shallow(params)}


def _key(question: Json) -> bytes:
    """Requests that differ only in their secrets cannot be told apart, and so count as repeats."""
    return PLACEHOLDER.sub(PLACEHOLDER_START, canonical([question]).decode("latin-1")).encode("latin-1")


def _fits(pattern: Any, value: Any) -> bool:
    if isinstance(pattern, dict):
        return (
            isinstance(value, dict)
            and pattern.keys() == value.keys()
            and all(_fits(pattern[k], value[k]) for k in value)
        )
    if isinstance(pattern, list):
        return isinstance(value, list) and len(pattern) == len(value) and all(map(_fits, pattern, value))
    if not isinstance(pattern, str) or len(pieces := PLACEHOLDER.split(pattern)) == 1:
        return type(pattern) is type(value) and bool(pattern == value)
    text, position = str(value), len(pieces[0])
    for piece in pieces[1:-1]:
        if (found := text.find(piece, position)) < 0:
            return False
        position = found + len(piece)
    return text.startswith(pieces[0]) and text.endswith(pieces[-1], position)
