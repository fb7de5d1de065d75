"""What `--repair` changes. It acts on the same checks that make the findings, and only where they are sure."""

from typing import Any

from msgspec import UNSET

from mcpinspect.checks.calls import check_arguments, check_result
from mcpinspect.checks.tool import Tool
from mcpinspect.proxy import wording
from mcpinspect.proxy.call import Call
from mcpinspect.proxy.ledger import Ledger, Refusal
from mcpinspect.wire import eras
from mcpinspect.wire.jsontext import Json, as_list, as_object, compact
from mcpinspect.wire.message import Id, Message, matching_id

# Progress and questions to the user restart a call's timeout, up to this many timeouts in all.
PATIENCE = 20
REMEMBERED_IDS = 10_000


class Repairs:
    def __init__(self, ledger: Ledger, timeout: float) -> None:
        self.timeout = timeout
        self._ledger = ledger
        self._tools: dict[str, Tool] = {}
        self._questions: set[Id] = set()
        self._given_up: dict[Id, None] = {}

    def refusal(self, call: Call) -> Refusal | None:
        self._given_up.pop(call.message.id, None)
        findings = check_arguments(self._tool(call.tool), call.arguments)
        problems = [finding.message for finding in findings if finding.severity == "error"]
        return Refusal("arguments", wording.bad_arguments(problems)) if problems else None

    def mended(self, call: Call, reply: Message) -> Json | None:
        """The result to send instead, if this one is blank or surely mis-flagged."""
        result = reply.result_object()
        if not reply.result or not eras.is_final(result):
            return None
        found = {f.kind: f.severity for f in check_result(self._tool(call.tool), call.arguments, result)}
        if found.get("misflagged") == "error":
            # Some clients check structuredContent against the output schema even in an error.
            structured = result.pop("structuredContent", None)
            return result | {"isError": True, "content": as_list(result.get("content")) or _text(compact(structured))}
        if "blank" not in found:
            return None
        result["content"] = _text(wording.RETURNED_NOTHING)
        wrapper = as_object(result.get("structuredContent"))
        if [type(value) for value in wrapper.values()] == [str]:
            result["structuredContent"] = dict.fromkeys(wrapper, wording.RETURNED_NOTHING)
        return result

    def see_server_message(self, message: Message, open_calls: dict[Id, Call], now: float) -> None:
        if message.id is not UNSET and message.method != "ping":
            if len(self._questions) < REMEMBERED_IDS:
                self._questions.add(message.id)
        elif message.method == eras.CANCELLED:
            self._questions.discard(eras.id_in(message.params, "requestId"))
        elif message.method == eras.PROGRESS:
            token = eras.id_in(message.params, "progressToken")
            for call in open_calls.values():
                if eras.meta(call.message).get("progressToken") == token:
                    call.active = now

    def see_client_reply(self, reply: Message) -> None:
        self._questions.discard(reply.id)

    def is_overdue(self, call: Call, now: float) -> bool:
        if self._questions:
            call.active = now
        is_late = now - call.active >= self.timeout or now - call.arrived >= self.timeout * PATIENCE
        return is_late and call.message.id is not UNSET

    def give_up(self, call: Call) -> None:
        self._given_up[call.message.id] = None
        if len(self._given_up) > REMEMBERED_IDS:
            del self._given_up[next(iter(self._given_up))]

    def is_late(self, reply: Message) -> bool:
        id = matching_id(reply.id, self._given_up)
        self._given_up.pop(id, None)
        return id is not UNSET

    def _tool(self, name: str) -> Tool:
        live = self._ledger.live.get(name)
        if live is None:
            return Tool(name, None)
        if name not in self._tools or self._tools[name].definition is not live.definition:
            self._tools[name] = Tool(name, live.definition)
        return self._tools[name]


def _text(text: str) -> list[Any]:
    return [{"type": "text", "text": text}]
