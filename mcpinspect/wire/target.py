"""Where a server is."""

from pathlib import Path
from typing import NamedTuple


class Command(NamedTuple):
    """A stdio server. `env` adds to our own environment."""

    words: list[str]
    env: dict[str, str] | None = None
    cwd: Path | None = None


class Url(NamedTuple):
    """A server on Streamable HTTP or on the older HTTP+SSE transport."""

    address: str
    headers: dict[str, str]


Target = Command | Url
