"""Server-sent events, cut so that the events' bytes, joined, are the stream.

A library's parser drops comments and line endings, which a proxy must pass on.
"""

import re
from typing import NamedTuple

from mcpinspect.wire.framing import MAX_FRAME, TOO_LARGE

_BOM = b"\xef\xbb\xbf"
_BLANK_LINE = re.compile(rb"[\r\n](?:(?<=\r)\n)?+(?:\r\n?|\n)")


class Event(NamedTuple):
    raw: bytes

    def field(self, name: bytes) -> bytes | None:
        """The value of a field; several `data` lines are joined by line feeds."""
        fields = (line.partition(b":") for line in self.raw.removeprefix(_BOM).splitlines())
        values = [value.removeprefix(b" ") for key, _, value in fields if key == name]
        return None if not values else b"\n".join(values) if name == b"data" else values[-1]

    def with_data(self, data: bytes) -> bytes:
        """The event's bytes with other data, or with none. Its id stays, so that the stream can still be resumed."""
        lines = [line for line in self.raw.removeprefix(_BOM).splitlines() if line and not line.startswith(b"data")]
        return b"".join(line + b"\n" for line in [*lines, *(b"data: " + line for line in data.splitlines()), b""])


def message_event(data: bytes) -> bytes:
    return Event(b"event: message").with_data(data)


class EventSplitter:
    def __init__(self, limit: int = MAX_FRAME) -> None:
        self._limit = limit
        self._buffer = bytearray()

    def feed(self, chunk: bytes) -> list[Event]:
        """The events that `chunk` completes. Raises ValueError when one outgrows the limit."""
        buffer = self._buffer
        search_from = max(0, len(buffer) - 2)
        buffer += chunk
        events, start = [], 0
        for blank_line in _BLANK_LINE.finditer(buffer, search_from) if b"\n" in chunk or b"\r" in chunk else ():
            events.append(Event(bytes(buffer[start : blank_line.end()])))
            start = blank_line.end()
        del buffer[:start]
        if len(buffer) > self._limit:
            raise ValueError(f"an event {TOO_LARGE}")
        # Keep-alive comments often come with no blank line, and are of no use late.
        if (
            buffer[:1] == b":"
            and chunk[-1:] == b"\n"
            and buffer.find(b"\n") == len(buffer) - 1
            and b"\r" not in buffer[:-2]
        ):
            events.append(self.end())
        return events

    def end(self) -> Event:
        """What is left: an unfinished event, which clients discard."""
        event = Event(bytes(self._buffer))
        self._buffer.clear()
        return event
