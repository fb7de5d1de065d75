"""The real name that a wrong one was probably meant to be."""

import difflib
import re
from collections.abc import Iterable

LONGEST_NAME = 100


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name[:LONGEST_NAME]).lower()


def nearest(name: str, real_names: Iterable[str]) -> str | None:
    """Ignores case and punctuation, and takes an abbreviation (`q`, `query`) for a match."""
    wanted = _plain(name)
    by_plain = {_plain(real): real for real in real_names}
    matches = difflib.get_close_matches(wanted, by_plain, n=1, cutoff=0.65) or [
        plain
        for plain in by_plain
        if plain and wanted and any(a.startswith(b) or a.endswith(b) for a, b in ((plain, wanted), (wanted, plain)))
    ]
    return by_plain[matches[0]] if matches else None
