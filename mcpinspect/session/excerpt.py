"""A recording of some rows only, with the handshakes and contracts that make sense of them."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec import UNSET

from mcpinspect.errors import Problem
from mcpinspect.files import private
from mcpinspect.recording.format import Closed, Decided, Drifted, Exited, Held, Listed, Record, Sent, Start
from mcpinspect.recording.reader import Reader, decode
from mcpinspect.session.session import Session
from mcpinspect.wire import eras
from mcpinspect.wire.message import Id, Message, matching_id

_CONTEXT = (Start, Listed, Drifted, Decided, Closed, Exited)


def write_excerpt(session: Session, rows: Sequence[int], path: Path) -> None:
    table = session.table
    wanted: dict[Reader, set[int]] = {}
    for row in rows:
        wanted.setdefault(table.shape_of(row).origin.reader, set()).add(table.request[row])
    if not wanted:
        raise Problem("no exchange matches, so there is nothing to save")
    try:
        with open(path, "xb", opener=private) as file:
            for reader, offsets in wanted.items():
                file.writelines(_lines(reader, offsets))
    except FileExistsError:
        raise Problem(f"{path} exists already; choose another name") from None


def _lines(reader: Reader, offsets: set[int]) -> Iterator[bytes]:
    offset, sieve = 0, _Sieve()
    while offset < reader.position and (lines := reader.lines(offset, 1 << 20)):
        for line in lines:
            if record := decode(line):
                sieve = _Sieve() if isinstance(record.event, Start) else sieve
                if sieve.keeps(record, offset in offsets):
                    yield line.removeprefix(b"\xef\xbb\xbf").rstrip() + b"\n"
            offset += len(line)


class _Sieve:
    """Keeps whatever a kept request's findings depend on: its progress, the questions that paused it, its task."""

    def __init__(self) -> None:
        # The kept requests by space of ids and sender, and those of the client that are still open.
        self._kept: dict[tuple[str, bool], set[Id]] = {}
        self._open: dict[tuple[str, Id], Message] = {}
        self._tasks: set[str] = set()

    def keeps(self, record: Record, is_wanted: bool) -> bool:
        if isinstance(record.event, Sent | Held):
            return (record.conn, record.event.id) in self._open
        if record.event:
            return is_wanted or isinstance(record.event, _CONTEXT)
        verdicts = [self._keeps_message(message, record, is_wanted) for message in record.messages()]
        return is_wanted or any(verdicts)

    def _keeps_message(self, message: Message, record: Record, is_wanted: bool) -> bool:
        conn, from_client = record.conn, record.sender == "client"
        if message.method is None or message.result:
            is_kept = self._close(conn, not from_client, message.id)
            if is_kept and (task := eras.task_in(message.result_object())):
                self._tasks.add(task)
            return is_kept
        if message.method == eras.CANCELLED:
            return self._close(conn, from_client, eras.id_in(message.params, "requestId"))
        open_here = [request for (place, _), request in self._open.items() if place == conn]
        if message.method == eras.PROGRESS:
            token = eras.id_in(message.params, "progressToken")
            return token is not UNSET and any(eras.meta(each).get("progressToken") == token for each in open_here)
        is_kept = is_wanted or message.method in eras.HANDSHAKES or eras.id_in(message.params, "taskId") in self._tasks
        if message.id is not UNSET:
            is_kept |= not from_client and bool(open_here)
            kept = self._kept.setdefault((conn, from_client), set())
            (kept.add if is_kept else kept.discard)(message.id)
            if is_kept and from_client:
                self._open[conn, message.id] = message
        return is_kept

    def _close(self, conn: str, of_client: bool, id: Id) -> bool:
        """The id stays kept, since the gate's answer or a late reply may follow."""
        id = matching_id(id, self._kept.get((conn, of_client), ()))
        if of_client:
            self._open.pop((conn, id), None)
        return id is not UNSET
