"""A server that answers as a recorded one did, and invents nothing."""

import threading
from collections import Counter
from collections.abc import Callable

from msgspec import UNSET

from mcpinspect.proxy.script import Script, Take
from mcpinspect.text.safe import one_line
from mcpinspect.wire import eras
from mcpinspect.wire.framing import Framer
from mcpinspect.wire.jsontext import Json, as_object, dumps
from mcpinspect.wire.message import Id, Message, error_reply, notification, reply

NOT_RECORDED = 4040
_CACHEABLE = ("tools/list", "prompts/list", "resources/list", "resources/templates/list", "resources/read")
_LEGACY_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
_SERVER_INFO = "io.modelcontextprotocol/serverInfo"


class Mock:
    """One client's session. When the answers to a repeated call run out, the last is given again."""

    def __init__(self, script: Script, deliver: Callable[[bytes], object], with_latency: bool = False) -> None:
        self._script = script
        self._deliver = deliver
        self._with_latency = with_latency
        self._framer = Framer()
        self._asked: Counter[bytes] = Counter()
        self._furthest = 0
        self._edition = 0
        self._edition_was_listed = False
        self._is_legacy = False
        self._subscriptions: set[Id] = set()
        self._timers: dict[Id, threading.Timer] = {}
        self._writing = threading.Lock()
        self._stopped = threading.Event()

    def from_client(self, chunk: bytes) -> None:
        for frame in self._framer.feed(chunk) if chunk else self._framer.end():
            for message in frame.messages:
                if message.method and message.id is not UNSET:
                    self._answer(message)
                elif message.method == eras.CANCELLED:
                    self._cancel(eras.id_in(message.params, "requestId"))

    def run(self) -> int:
        self._stopped.wait()
        return 0

    def stop(self) -> None:
        for id in list(self._timers):
            self._cancel(id)
        self._stopped.set()

    def _cancel(self, id: Id) -> None:
        self._subscriptions.discard(id)
        if timer := self._timers.pop(id, None):
            timer.cancel()

    def _send(self, *messages: Json) -> None:
        with self._writing:
            self._deliver(b"".join(dumps(message) + b"\n" for message in messages))

    def _answer(self, request: Message) -> None:
        method = request.method
        self._is_legacy |= method == "initialize"
        key, takes = self._script.takes(request)
        if method == "subscriptions/listen":
            self._subscribe(request)
        elif method == "tools/list" and self._script.editions:
            self._send(reply(request.id, _in_era(request, self._list())))
        elif method == "initialize" and (self._script.result_of(method) or not takes):
            self._send(reply(request.id, self._hello(str(request.params.get("protocolVersion")))))
        elif method in ("ping", "logging/setLevel") and not takes:
            self._send(reply(request.id, _in_era(request, {})))
        elif method == "server/discover" and not self._script.result_of(method):
            self._send(error_reply(request.id, -32601, "Method not found"))
        elif takes:
            self._asked[key] += 1
            self._play(request, takes[min(self._asked[key], len(takes)) - 1])
        else:
            what = f"{request.params.get('name')} with these arguments" if method == "tools/call" else method
            self._send(error_reply(request.id, NOT_RECORDED, f"mcpinspect: {one_line(str(what))} was never recorded"))

    def _play(self, request: Message, take: Take) -> None:
        token = eras.meta(request).get("progressToken")
        messages = [
            notification(eras.PROGRESS, message.params | {"progressToken": token})
            for offset in (take.progress if token is not None else ())
            for message in self._script.reader.at(offset).messages()
        ]
        if recorded := self._script.reply(take):
            messages.append(_as_answer(recorded, request))
        elif take.exit_status is not None:
            text = f"mcpinspect: the recorded server exited with status {take.exit_status} before it answered"
            messages.append(error_reply(request.id, NOT_RECORDED, text))
        messages += self._move_on(take.number)
        if not self._with_latency:
            self._send(*messages)
            return

        def send_late() -> None:
            self._timers.pop(request.id, None)
            self._send(*messages)

        self._timers[request.id] = timer = threading.Timer(take.latency, send_late)
        timer.start()

    def _move_on(self, call_number: int) -> list[Json]:
        """Announces the changes that came after this call, if the recorded server announced them."""
        before, self._furthest = self._furthest, max(self._furthest, call_number)
        if not any(edition.announced and before < edition.after <= self._furthest for edition in self._script.editions):
            return []
        tagged = [notification(eras.LIST_CHANGED, {"_meta": {eras.SUBSCRIPTION: id}}) for id in self._subscriptions]
        return [notification(eras.LIST_CHANGED)] * self._is_legacy + tagged

    def _list(self) -> Json:
        """The catalog as it was after the furthest call made. Changes with no call between them show one by one."""
        editions = self._script.editions
        while self._edition + 1 < len(editions) and editions[self._edition + 1].after <= self._furthest:
            if editions[self._edition].after == self._furthest and not self._edition_was_listed:
                break
            self._edition, self._edition_was_listed = self._edition + 1, False
        self._edition_was_listed = True
        result = self._script.result_of("tools/list") or {}
        result.pop("nextCursor", None)
        return result | {"tools": list(editions[self._edition].tools.values())}

    def _hello(self, asked_version: str) -> Json:
        """An older client gets its own revision. A modern server's discovery answer says all that a handshake does."""
        if not (hello := self._script.result_of("initialize")):
            discovery = self._script.result_of("server/discover") or {"capabilities": {"tools": {}}}
            nameless = {"name": self._script.reader.start.server, "version": ""}
            hello = {name: discovery[name] for name in ("capabilities", "instructions") if name in discovery}
            hello["serverInfo"] = as_object(discovery.get("_meta")).get(_SERVER_INFO, nameless)
        version = str(hello.get("protocolVersion", _LEGACY_VERSIONS[-1]))
        return hello | {
            "protocolVersion": min(version, asked_version) if asked_version in _LEGACY_VERSIONS else version
        }

    def _subscribe(self, request: Message) -> None:
        wanted = as_object(request.params.get("notifications"))
        if wanted.get("toolsListChanged"):
            self._subscriptions.add(request.id)
        params = {"notifications": wanted, "_meta": {eras.SUBSCRIPTION: request.id}}
        self._send(notification("notifications/subscriptions/acknowledged", params))


def _as_answer(recorded: Message, request: Message) -> Json:
    """A result that needs no change keeps its bytes."""
    if not recorded.result:
        return recorded.to_json() | {"id": request.id}
    result = recorded.result_object() if eras.is_modern(request) else None
    return reply(request.id, recorded.result if result is None or "resultType" in result else _in_era(request, result))


def _in_era(request: Message, result: Json) -> Json:
    """Modern clients require members that a handshake-era recording lacks. Older clients ignore extra ones."""
    if not eras.is_modern(request) or "resultType" in result:
        return result
    return (
        result
        | {"resultType": "complete"}
        | ({"ttlMs": 0, "cacheScope": "private"} if request.method in _CACHEABLE else {})
    )
