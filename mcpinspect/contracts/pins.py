"""What has been accepted, rejected, ignored and muted for one server."""

import msgspec

from mcpinspect.contracts.changes import Comparison, compare, without
from mcpinspect.contracts.contract import Contract
from mcpinspect.wire.jsontext import Json

REMOVED = "removed"


class Pin(msgspec.Struct, omit_defaults=True, gc=False):
    """`protocol` and `capabilities` describe the client that saw the definition, since lists vary by caller."""

    sha256: str
    definition: Json
    protocol: str = ""
    capabilities: list[str] = []

    @classmethod
    def of(cls, definition: Json, protocol: str = "", capabilities: list[str] | None = None) -> "Pin":
        return cls(Contract(definition).sha256, definition, protocol, capabilities or [])


def hash_of(pin: Pin | None) -> str | None:
    return pin.sha256 if pin else None


class ServerPins(msgspec.Struct, omit_defaults=True, forbid_unknown_fields=True):
    """`listed` turns true when the server's tools are first pinned. From then on a new tool waits for review."""

    pins: dict[str, Pin] = {}
    listed: bool = False
    rejected: dict[str, str] = {}
    ignored: dict[str, list[str]] = {}
    muted: dict[str, list[str]] = {}

    def definitions(self) -> dict[str, Json]:
        return {tool: pin.definition for tool, pin in self.pins.items()}

    def compare(self, tool: str, live: Pin | None) -> Comparison | None:
        """How `live` differs from the pin, or None if it has the same hash."""
        pin = self.pins.get(tool)
        if hash_of(pin) == hash_of(live):
            return None
        return compare(pin.definition if pin else None, live.definition if live else None, self.ignored.get(tool, ()))

    def is_rejected(self, tool: str, live: Pin | None) -> bool:
        return tool in self.rejected and self.rejected[tool] in (self._fingerprint(tool, live), live and live.sha256)

    def accept(self, tool: str, live: Pin | None) -> None:
        """Accepting None accepts the tool's removal."""
        self.rejected.pop(tool, None)
        if live:
            self.pins[tool] = live
        else:
            self.pins.pop(tool, None)

    def reject(self, tool: str, live: Pin | None) -> None:
        self.rejected[tool] = self._fingerprint(tool, live)

    def ignore(self, tool: str, path: str) -> None:
        self.ignored[tool] = sorted({*self.ignored.get(tool, ()), path})

    def toggle_mute(self, tool: str, kind: str) -> None:
        if kinds := sorted(set(self.muted.pop(tool, ())) ^ {kind}):
            self.muted[tool] = kinds

    def _fingerprint(self, tool: str, live: Pin | None) -> str:
        """Leaves out ignored fields, or a rejected tool would ask again whenever one of them moved."""
        return Contract(without(live.definition, self.ignored.get(tool, ()))).sha256 if live else REMOVED
