"""Three views of each tool's contract: the pin, the server's live definition, and what the client last received.

A call may pass when the three agree. The ledger does no I/O: it is told of lists and of the lockfile, and appends
what it concludes to `events`.
"""

import re
from collections import Counter
from collections.abc import Iterable
from math import inf
from typing import Any, NamedTuple

from mcpinspect.contracts.changes import Comparison, compare
from mcpinspect.contracts.contract import INSTRUCTIONS, by_name, instructions_definition, is_named, parameter_names
from mcpinspect.contracts.pins import Pin, ServerPins, hash_of
from mcpinspect.proxy import wording
from mcpinspect.recording.format import Decided, Decision, Drifted, Event, Listed, Pinned, Reason, Unlisted
from mcpinspect.wire.jsontext import as_object, shallow

_PLAIN_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")


class Refusal(NamedTuple):
    why: Reason
    text: str


class Caller(NamedTuple):
    """What a list may depend on."""

    protocol: str
    capabilities: list[str]


class Ledger:
    def __init__(self) -> None:
        self.events: list[Event] = []
        self.live: dict[str, Pin] = {}
        self.pins = ServerPins()
        # Rises whenever the list that the client would be shown changes by a person's decision.
        self.revision = 0
        # The bytes and cursor of each page of the gate's last list, for as long as `live` agrees with them.
        self.last_pages: list[tuple[bytes, Any]] = []
        # When the gate's last whole list was asked for, and when there was last a reason to doubt it.
        self.checked_at = self.expired_at = -inf
        self.announced = False
        self.trouble: str | None = None
        self._has_pins = False
        self._first_contact = True
        self._has_full_list = False
        self._missed: set[str] = set()
        self._drifts: dict[str, Drifted] = {}
        self._reported: dict[str, str | None] = {}
        self._unconfirmed: set[str] = set()
        self._received: dict[str, Pin] = {}
        self._replaced: dict[str, list[Pin]] = {}
        self._comparisons: dict[tuple[str, str], Comparison] = {}

    @property
    def has_doubts(self) -> bool:
        return bool(self.trouble or self._drifts)

    def set_pins(self, pins: ServerPins | None) -> None:
        """None says that the lockfile has no entry for this server; pins that we already hold then stay in force."""
        recovered, self.trouble = self.trouble is not None, None
        if not self._has_pins:
            self._has_pins, self._first_contact = True, not (pins and pins.listed)
        pins = pins or self.pins
        before, self.pins = self.pins, pins
        self._comparisons.clear()
        for tool in before.pins.keys() | pins.pins.keys():
            old, new = before.pins.get(tool), pins.pins.get(tool)
            if old and old.sha256 != (new and new.sha256):
                self._received.setdefault(tool, old)
                self._replaced.setdefault(tool, []).append(old)
        if recovered:
            self._pin_on_first_contact(self.live, self._has_full_list)
        stopped = self._stopped()
        self._review({*self.live, *self._missed, *self._drifts}, by_person=True)
        self.revision += recovered or stopped != self._stopped()
        if self._unconfirmed:
            self.last_pages, self.checked_at = [], -inf

    def see_list(self, tools: list[Any], caller: Caller, complete: bool) -> None:
        """Only a complete list shows that a tool is gone."""
        listed = {name: Pin.of(tool, *caller) for name, tool in by_name(shallow(tools)).items()}
        gone = [name for name in self.live if name not in listed and name != INSTRUCTIONS] if complete else []
        names = Counter(tool["name"] for tool in tools if is_named(tool))
        # A tool that appears as a pinned one vanishes may be that tool, renamed. One page cannot rule that out.
        is_unproven = not complete and self._has_full_list and not all(map(self.has_met, listed))
        if is_unproven or any(name in self.pins.pins for name in gone):
            self._first_contact = False
        self._see(listed, gone, [name for name, count in names.items() if count > 1], is_list=True)
        if complete and not self._has_full_list:
            self._has_full_list = True
            if unlisted := sorted(self.pins.pins.keys() - self.live.keys() - self._missed - {INSTRUCTIONS}):
                self.events.append(Unlisted(unlisted))
        self.announced = self.announced and not complete

    def see_instructions(self, text: Any, caller: Caller) -> None:
        if text:
            self._see({INSTRUCTIONS: Pin.of(instructions_definition(shallow(text)), *caller)}, [], [], is_list=False)
        elif INSTRUCTIONS in self.pins.pins:
            self._see({}, [INSTRUCTIONS], [], is_list=False)

    def see_unlisted_call(self, tool: str) -> None:
        """A pinned tool that is not listed becomes drift once it is called."""
        if self._has_full_list and tool not in self.live and tool in self.pins.pins and tool not in self._missed:
            self._missed.add(tool)
            self._review([tool], by_person=False)

    def see_told(self, tool: str) -> None:
        """The client was sent the accepted contract, in place of a result."""
        self._received.pop(tool, None)
        if tool in self.live:
            self._received[tool] = self.live[tool]

    def has_met(self, tool: str) -> bool:
        return tool in self.live or tool in self.pins.pins

    def shown(self, tools: list[Any]) -> list[Any]:
        """A list as the client may read it: pinned definitions for changed tools, and no unreviewed ones."""
        shown, last = [], by_name(tools)
        for tool in tools:
            if not is_named(tool):
                # It cannot be pinned, so only a first contact vouches for it.
                shown += [tool] * (self._first_contact and not self.trouble)
            # An earlier tool of the same name has been compared with nothing.
            elif (tool is last[tool["name"]] or tool == last[tool["name"]]) and (pin := self._accepted(tool["name"])):
                self._received[tool["name"]] = pin
                shown.append(tool if pin is self.live.get(tool["name"]) else pin.definition)
            elif self.trouble and _PLAIN_NAME.fullmatch(tool["name"]):
                # An empty list would hide the reason, so the name alone is shown.
                reason = wording.unchecked(self.trouble)
                shown.append({"name": tool["name"], "description": reason, "inputSchema": {"type": "object"}})
        return shown

    def shown_instructions(self, text: Any) -> Any:
        pin = self._accepted(INSTRUCTIONS)
        return text if pin is self.live.get(INSTRUCTIONS) else pin and pin.definition.get("description")

    def known(self, tool: str) -> Pin | None:
        """The contract that a call arriving now was written against."""
        return self._received.get(tool) or self.pins.pins.get(tool)

    def is_stopped(self, tool: str) -> bool:
        return (drift := self._drifts.get(tool)) is not None and drift.verdict != "cosmetic"

    def refusal(self, tool: str, arguments: Any, known: Pin | None) -> Refusal | None:
        """Why a call written against `known` may not pass, if it may not."""
        if self.trouble:
            return Refusal("unchecked", wording.unchecked(self.trouble))
        if tool in self._unconfirmed:
            self._review([tool], by_person=False)
        live = self.live.get(tool)
        if tool in self._drifts and self.is_stopped(tool):
            drift = self._drifts[tool]
            return Refusal("rejected" if drift.rejected else "drift", wording.stopped(drift))
        if live is None:
            if known and self._has_full_list and tool not in self.pins.pins:
                return Refusal("outdated", wording.outdated(compare(known.definition, None)))
            return None
        if tool not in self._replaced and (known is None or known.sha256 == live.sha256):
            return None
        used = as_object(arguments).keys() - parameter_names(live.definition)
        still_used = [old for old in self._replaced.get(tool, ()) if used & parameter_names(old.definition)]
        for old in [known, *still_used] if known else still_used:
            comparison = self._compare(tool, old, live)
            if comparison.verdict in ("breaking", "meaning"):
                return Refusal("outdated", wording.outdated(comparison))
        return None

    def _accepted(self, tool: str) -> Pin | None:
        unproven = self.trouble or self.is_stopped(tool)
        return self.pins.pins.get(tool) if unproven else self.live.get(tool)

    def _see(self, listed: dict[str, Pin], gone: list[str], duplicates: list[str], is_list: bool) -> None:
        changed = {name: pin for name, pin in listed.items() if pin.sha256 != hash_of(self.live.get(name))}
        if changed or gone or (is_list and not self._has_full_list and (duplicates or not listed)):
            self.events.append(Listed([pin.definition for pin in changed.values()], gone, duplicates))
            self.last_pages = []
            self._comparisons.clear()
        self.live.update(changed)
        for name in gone:
            self.live.pop(name, None)
            self._reported.pop(name, None)
        self._missed = (self._missed | {name for name in gone if name in self.pins.pins}) - listed.keys()
        self._pin_on_first_contact(listed, is_list)
        self._review({*changed, *gone, *(self._unconfirmed & listed.keys())}, by_person=False)

    def _pin_on_first_contact(self, tools: Iterable[str], is_list: bool) -> None:
        if not self._first_contact or self.trouble:
            return
        decided = self.pins.pins.keys() | self.pins.rejected.keys()
        new = {tool: self.live[tool] for tool in tools if tool not in decided}
        if new or (is_list and not self.pins.listed):
            self.pins.pins.update(new)
            self.pins.listed |= is_list
            self.events.append(Pinned(list(new)))

    def _review(self, tools: Iterable[str], by_person: bool) -> None:
        """Compares each tool with its pin, and reports what is different from last time."""
        for tool in () if self.trouble else sorted(tools):
            before, live = self._drifts.pop(tool, None), self.live.get(tool)
            self._unconfirmed.discard(tool)
            comparison = self.pins.compare(tool, live)
            was_stopped = before is not None and before.verdict != "cosmetic"
            if was_stopped and (comparison is None or comparison.verdict == "cosmetic"):
                settled: Decision = "reverted" if not by_person else "ignored" if comparison else "accepted"
                self.events.append(Decided(tool, settled))
            if comparison is None:
                continue
            if by_person and comparison.verdict != "cosmetic" and self._reported.get(tool, "") != hash_of(live):
                # Another session moved the pin. What we last saw may just be older, so the next list or call decides.
                self._unconfirmed.add(tool)
                continue
            drift = self._drifts[tool] = Drifted(
                tool,
                comparison.verdict,
                [change.summary for change in comparison.changes],
                self.pins.pins.get(tool),
                live,
                self.announced,
                self.pins.is_rejected(tool, live),
            )
            is_same = before and (hash_of(before.pinned), hash_of(before.live)) == (
                hash_of(drift.pinned),
                hash_of(live),
            )
            if drift.verdict == "cosmetic":
                if not is_same and (drift.changes or tool not in self.pins.ignored):
                    self.events.append(drift)
            elif not (before and is_same and was_stopped):
                self._reported[tool] = hash_of(live)
                self.events.append(drift)
            elif drift.rejected != before.rejected:
                self.events.append(Decided(tool, "rejected" if drift.rejected else "undone"))

    def _stopped(self) -> set[str]:
        return {*filter(self.is_stopped, self._drifts), *self._unconfirmed} - {INSTRUCTIONS}

    def _compare(self, tool: str, old: Pin, new: Pin) -> Comparison:
        key = old.sha256, new.sha256
        if key not in self._comparisons:
            self._comparisons[key] = compare(old.definition, new.definition, self.pins.ignored.get(tool, ()))
        return self._comparisons[key]
