"""Characters in a definition that a model reads and a person does not see."""

import re
from collections.abc import Iterator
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


def hidden_in(definition: Any, encoded: bytes) -> Iterator[tuple[str, str, bool]]:
    """For each text that hides characters: its path, what it hides, and whether that can carry or mask a message."""
    if encoded.isascii() and b"\x7f" not in encoded and not _ESCAPED.search(encoded):
        return
    found = []
    values = [("", definition)]
    for path, value in values:
        if isinstance(value, dict):
            values += [(f"{path}/{name}", part) for name, member in value.items() for part in (name, member)]
        elif isinstance(value, list):
            values += [(f"{path}/{index}", item) for index, item in enumerate(value)]
        elif isinstance(value, str) and not path.endswith("/pattern") and _HIDDEN.search(value):
            if hidden := "".join(_HIDDEN.findall(_REGION_FLAG.sub("", value))):
                found.append((path, _described(hidden), len(hidden) > FEW or bool(_DECEIVES.search(hidden))))
    yield from sorted(found, key=lambda place: not place[2])


def _described(hidden: str) -> str:
    codes = ", ".join(f"U+{ord(character):04X}" for character in list(dict.fromkeys(hidden))[:3])
    spelled = "".join(chr(ord(c) - TAG_OFFSET) for c in hidden[:200] if 0x20 <= ord(c) - TAG_OFFSET < 0x7F)
    count = counted(len(hidden), "invisible character")
    return f'{count} that spell "{one_line(spelled, 100)}"' if spelled else f"{count} ({codes})"
