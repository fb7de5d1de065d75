"""The one place where text from a server or client is made safe to show.

Control, format, surrogate and separator characters become visible, so that they cannot move the cursor, write the
clipboard, reorder a line or hide instructions. The result is plain text: never hand it to a markup parser.
"""

import re
import unicodedata

# A result made only of these says nothing.
BLANK_CHARACTERS = "\x00\u200b\u200c\u200d\u2060\ufeff \t\r\n"
HIDDEN_CATEGORIES = frozenset({"Cc", "Cf", "Cs", "Zl", "Zp"})
# Printable by category, and yet not seen: fillers, odd spaces, and the variation selectors that no emoji uses.
_BLANK_LOOKING = (
    "[\u00a0\u034f\u115f\u1160\u2000-\u200a\u202f\u205f\u2800\u3164"
    "\ufe00-\ufe0d\uffa0\ufffe\uffff\U000e0100-\U000e01ef]"
)


class _Revealed(dict[int, str]):
    def __missing__(self, code: int) -> str:
        character = chr(code)
        if code < 0x20:
            character = chr(0x2400 + code)
        elif unicodedata.category(character) in HIDDEN_CATEGORIES or re.match(_BLANK_LOOKING, character):
            character = f"‹U+{code:04X}›"
        self[code] = character
        return character


_REVEALED = _Revealed({ord("\n"): "\n", ord("\t"): "    "})


def visible(text: str) -> str:
    """`text` with every hidden character spelled out. Line feeds stay, and tabs become spaces."""
    return text if text.isascii() and text.isprintable() else text.replace("\r\n", "\n").translate(_REVEALED)


def one_line(text: str, limit: int = 200) -> str:
    """The start of `text`, visible, on one line of at most `limit` characters."""
    head = text[: limit * 4]
    line = " ".join(visible(head).split())
    return line if len(line) <= limit and len(head) == len(text) else line[: limit - 1] + "…"
