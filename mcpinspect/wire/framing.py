"""Newline-delimited frames from a stream of bytes. The frames' bytes, joined, are the stream."""

import re
from io import BytesIO

from msgspec import UNSET

from mcpinspect.wire.jsontext import loads
from mcpinspect.wire.message import Frame, Id, parse

MAX_FRAME = 128 << 20
TOO_LARGE = f"is larger than mcpinspect's limit of {MAX_FRAME >> 20} MiB"

_EDGE = 512
_ID = rb'"id"\s*:\s*(-?\d{1,100}|"[^"\\]*")'
_SIBLING = rb'"\w+"\s*:\s*"[^"\\]*"'
# SDKs write the id either before or after the payload, with only short strings beside it.
_ID_AT_START = re.compile(rb"\s*\{\s*(?:%b\s*,\s*){0,3}?%b" % (_SIBLING, _ID))
_ID_AT_END = re.compile(rb"%b(?:\s*,\s*%b){0,3}\s*\}\s*$" % (_ID, _SIBLING))
_REPLY = re.compile(rb'\s*\{\s*(?:(?:%b|%b)\s*,\s*){0,3}"(?:result|error)"' % (_ID, _SIBLING))


class Oversize(Frame):
    """Stands in for a frame beyond the limit, whose bytes were dropped."""

    id: Id = UNSET
    is_reply: bool = False

    @classmethod
    def of(cls, start: bytes, end: bytes) -> "Oversize":
        match = _ID_AT_START.match(start) or _ID_AT_END.search(end)
        try:
            return cls(b"", [], id=loads(match[1]) if match else UNSET, is_reply=bool(_REPLY.match(start)))
        except ValueError:
            return cls(b"", [])


class Framer:
    def __init__(self, limit: int = MAX_FRAME) -> None:
        self._limit = limit
        self._parts: list[bytes] = []
        self._size = 0

    def feed(self, chunk: bytes) -> list[Frame]:
        """The frames that `chunk` completes."""
        if not self._size and chunk[-1:] == b"\n" and len(chunk) <= self._limit:
            is_one_line = chunk.find(b"\n") == len(chunk) - 1
            return [parse(chunk)] if is_one_line else list(map(parse, BytesIO(chunk)))
        frames = []
        for line in BytesIO(chunk):
            self._parts.append(line)
            self._size += len(line)
            if line[-1:] == b"\n":
                frames += self.end()
            elif self._size > self._limit:
                self._parts = list(self._edges())
        return frames

    def end(self) -> list[Frame]:
        """The last frame, if the stream ended without a line feed."""
        oversize = Oversize.of(*self._edges()) if self._size > self._limit else None
        data, self._parts, self._size = b"" if oversize else b"".join(self._parts), [], 0
        return [oversize or parse(data)] if oversize or data else []

    def _edges(self) -> tuple[bytes, bytes]:
        first, last = (b"".join(part[cut] for part in self._parts) for cut in (slice(_EDGE), slice(-_EDGE, None)))
        return first[:_EDGE], last[-_EDGE:]
