"""Characters in a definition that a model reads and a person does not see."""

import re
from typing import Any

from mcpinspect.text.safe import one_line
from mcpinspect.text.units import counted

TAG_OFFSET = 0xE0000
FEW = 8

# Joiners, direction marks and variation selectors have honest uses, one or two at a time, next to non-ASCII text.
_HIDDEN = re.compile(
    "[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2060-\u2069\u3164\ufeff\U000e0000-\U000e007f]"
    "|(?<![^\x00-\x7f])[\u200c-\u200f](?![^\x00-\x7f])"
    "|[\u200c-\u200f\ufe00-\ufe0f\U000e0100-\U000e01ef]{3,}"
)
_REGION_FLAG = re.compile("\U0001f3f4[\U000e0061-\U000e007a]{4,6}\U000e007f")
_DECEIVES = re.compile("[\x1b\u202d\u202e\U000e0000-\U000e007f]")
_ESCAPED = re.compile(rb"\\[ubf]")


def hidden_in(definition: Any, encoded: bytes) -> tuple[str, str, bool] | None:
    """The text that hides most: its path, what it hides, and whether that can carry or mask a message."""
    if encoded.isascii() and b"\x7f" not in encoded and not _ESCAPED.search(encoded):
        return None
    found = []
    values = [("", definition)]
    for path, value in values:
        if isinstance(value, dict):
            values += [(f"{path}/{name}", part) for name, member in value.items() for part in (name, member)]
        elif isinstance(value, list):
            values += [(f"{path}/{index}", item) for index, item in enumerate(value)]
        elif isinstance(value, str) and not path.endswith("/pattern") and _HIDDEN.search(value):
            found.append((path, "".join(_HIDDEN.findall(_REGION_FLAG.sub("", value)))))
    path, hidden = max(found, key=lambda place: (_can_deceive(place[1]), len(place[1])), default=("", ""))
    return (path, _described(hidden), _can_deceive(hidden)) if hidden else None


def _can_deceive(hidden: str) -> bool:
    return len(hidden) > FEW or bool(_DECEIVES.search(hidden))


def _described(hidden: str) -> str:
    codes = ", ".join(f"U+{ord(character):04X}" for character in list(dict.fromkeys(hidden))[:3])
    spelled = "".join(chr(ord(c) - TAG_OFFSET) for c in hidden[:200] if 0x20 <= ord(c) - TAG_OFFSET < 0x7F)
    count = counted(len(hidden), "invisible character")
    return f'{count} that spell "{one_line(spelled, 100)}"' if spelled else f"{count} ({codes})"
