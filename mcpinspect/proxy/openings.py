"""The replies that tell a client what a server offers: handshakes and lists. The agent reads only accepted text."""

from msgspec import UNSET

from mcpinspect.proxy.ledger import Caller, Ledger
from mcpinspect.proxy.survey import PassingLists
from mcpinspect.wire import eras
from mcpinspect.wire.jsontext import Json, as_object
from mcpinspect.wire.message import Frame, Id, Message, frame_of, matching_id, notification

METHODS = eras.HANDSHAKES | {"tools/list"}
REMEMBERED_REQUESTS = 1000
REMEMBERED_OTHERS = 10_000


class Openings:
    def __init__(self, ledger: Ledger, withhold: bool) -> None:
        # Kept after their reply: a client that drops a malformed reply would take a second one.
        self.requests: dict[Id, Message] = {}
        self._unanswered: set[Id] = set()
        self._others: dict[Id, None] = {}
        self.subscriptions: dict[Id, object] = {}
        self._ledger = ledger
        self._withhold = withhold
        self._lists = PassingLists(ledger)
        self._caller = Caller("", [])
        self._server_announces = False
        self._told_revision = ledger.revision

    def expect(self, request: Message) -> None:
        """Takes every request that is not a call."""
        if request.method not in METHODS:
            self._others[request.id] = None
            if len(self._others) > REMEMBERED_OTHERS:
                del self._others[next(iter(self._others))]
            return
        self.requests[request.id] = request
        self._unanswered.add(request.id)
        if len(self.requests) > REMEMBERED_REQUESTS:
            self._unanswered.discard(self.requests.pop(next(iter(self.requests))).id)

    def see_reuse(self, id: Id) -> None:
        """Another request takes the id. If the first is still open, either reply may be the one that holds text."""
        if id not in self._unanswered:
            del self.requests[id]

    def request_for(self, reply: Message) -> Message | None:
        id = matching_id(reply.id, self.requests)
        if reply.error is not None:
            self._unanswered.discard(id)
        return None if id is UNSET else self.requests[id]

    def is_stray_offer(self, reply: Message) -> bool:
        """For any other reply. A server that guesses the next id could answer a list that we have not yet seen."""
        self.subscriptions.pop(reply.id, None)
        if (id := matching_id(reply.id, self._others)) is not UNSET:
            del self._others[id]
            return False
        return self._withhold and not reply.result_object().keys().isdisjoint(("tools", "instructions"))

    def caller(self, request: Message) -> Caller:
        if not eras.is_modern(request):
            return self._caller
        meta = eras.meta(request)
        return Caller(str(meta[eras.VERSION]), sorted(as_object(meta.get(eras.CAPABILITIES))))

    def see(self, request: Message, reply: Message) -> Json | None:
        """Tells the ledger of a reply. Returns the result that the client gets instead, if it must differ."""
        result = reply.result_object()
        if request.method == "tools/list":
            if not isinstance(result.get("tools"), list):
                return None
            self._unanswered.discard(request.id)
            self._lists.add(request, result, len(reply.result), self.caller(request))
            shown = self._ledger.shown(result["tools"])
            is_same = len(shown) == len(result["tools"]) and all(
                a is b for a, b in zip(shown, result["tools"], strict=True)
            )
            return None if is_same or not self._withhold else result | {"tools": shown}
        if not result.keys() & {"protocolVersion", "supportedVersions", "instructions"}:
            # Some handshake-era servers answer any unknown method with an empty result.
            return None
        self._unanswered.discard(request.id)
        if request.method == "initialize":
            offered = sorted(as_object(request.params.get("capabilities")))
            self._caller = Caller(str(result.get("protocolVersion", "")), offered)
            self._server_announces = (
                as_object(as_object(result.get("capabilities")).get("tools")).get("listChanged") is True
            )
        text = result.pop("instructions", None)
        self._ledger.see_instructions(text, self.caller(request))
        accepted = self._ledger.shown_instructions(text)
        if accepted is text or not self._withhold:
            return None
        return result | ({"instructions": accepted} if accepted else {})

    def see_acknowledgement(self, message: Message, via: object) -> None:
        id = eras.id_in(eras.meta(message), eras.SUBSCRIPTION)
        is_for_tools = as_object(message.params.get("notifications")).get("toolsListChanged")
        if id is not UNSET and is_for_tools and len(self.subscriptions) < REMEMBERED_REQUESTS:
            self.subscriptions[id] = via

    def announcements(self) -> list[Frame]:
        """After a decision, `list_changed` for each way of hearing it that client and server agreed on."""
        if self._told_revision == self._ledger.revision or not self._withhold:
            return []
        self._told_revision = self._ledger.revision
        return [frame_of(notification(eras.LIST_CHANGED))] * self._server_announces + [
            frame_of(notification(eras.LIST_CHANGED, {"_meta": {eras.SUBSCRIPTION: id}}), via)
            for id, via in self.subscriptions.items()
        ]
