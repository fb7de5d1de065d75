"""A recording of some rows only, with the handshakes and contracts that make sense of them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from mcpinspect.errors import Problem
from mcpinspect.files import private
from mcpinspect.recording.format import Closed, Decided, Drifted, Exited, Held, Listed, Record, Sent, Start
from mcpinspect.recording.reader import Reader, decode
from mcpinspect.session.session import Session
from mcpinspect.wire import eras
from mcpinspect.wire.message import Id

_CONTEXT = (Start, Listed, Drifted, Decided, Closed)


def write_excerpt(session: Session, rows: Sequence[int], path: Path) -> None:
    table = session.table
    wanted: dict[Reader, set[int]] = {}
    for row in rows:
        wanted.setdefault(table.shape_of(row).origin.reader, set()).add(table.request[row])
    if not wanted:
        raise Problem("no exchange matches, so there is nothing to save")
    has_tasks = any(table.shape_of(row).mark == "task" for row in rows)
    try:
        with open(path, "xb", opener=private) as file:
            for reader, offsets in wanted.items():
                file.writelines(_lines(reader, offsets, has_tasks))
    except FileExistsError:
        raise Problem(f"{path} exists already; choose another name") from None


def _lines(reader: Reader, offsets: set[int], has_tasks: bool) -> Iterator[bytes]:
    offset = 0
    kept_ids: set[tuple[str, Id]] = set()
    while offset < reader.position and (lines := reader.lines(offset, 1 << 20)):
        for line in lines:
            record = decode(line)
            if record and _belongs(record, offset in offsets, kept_ids, has_tasks):
                yield line.removeprefix(b"\xef\xbb\xbf").rstrip() + b"\n"
            offset += len(line)


def _belongs(record: Record, is_wanted: bool, kept_ids: set[tuple[str, Id]], has_tasks: bool) -> bool:
    if isinstance(record.event, Sent | Held):
        return (record.conn, record.event.id) in kept_ids
    if record.event:
        return is_wanted or isinstance(record.event, (*_CONTEXT, Exited))
    belongs = is_wanted
    for message in record.messages():
        if record.sender == "client" and message.method and message.method != eras.CANCELLED:
            is_context = message.method in eras.HANDSHAKES or (has_tasks and message.method.startswith("tasks/"))
            (kept_ids.add if is_wanted or is_context else kept_ids.discard)((record.conn, message.id))
            belongs |= is_context
        elif message.method == eras.CANCELLED or (message.method is None and record.sender != "client"):
            id = eras.id_in(message.params, "requestId") if message.method else message.id
            belongs |= (record.conn, id) in kept_ids or (record.conn, str(id)) in kept_ids
    return belongs
