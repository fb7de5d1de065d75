"""Free-text search. It scans the recordings' bytes, and parses nothing."""

import json
from collections.abc import Callable, Iterator

from mcpinspect.recording.reader import Reader
from mcpinspect.session.session import Session

STEP_BYTES = 1 << 20
# No record is shorter than 2**GRAIN bytes, so one mark stands for one record.
GRAIN = 5
# The words that every record has. Without this, "error" would match each "isError": false.
_ENVELOPE_NAMES = "jsonrpc id method params name arguments _meta result content type text isError structuredContent"
_ENVELOPE = [
    b'"from":"client"',
    b'"from":"server"',
    b'"msg":',
    b'"text"',
    b'"2.0"',
    b'"tools/call"',
    b'"iserror":false',
    b'"iserror": false',
    b'"resulttype":"complete"',
    *(b'"%b":' % name.lower().encode() for name in _ENVELOPE_NAMES.split()),
]
# Masking costs a pass for each word. Only a common letter is in more of them, and nearly every payload holds it too.
MOST_MASKED = 6
_TIMESTAMP = len(b'{"t":1700000000.000000')


class TextSearch:
    """Matches, in any case, a row's request, reply, method, server or findings."""

    def __init__(self, text: str) -> None:
        self._text = text.lower()
        cases = {text, text.lower(), text.upper(), text.title(), text.capitalize()}
        forms = {json.dumps(case, ensure_ascii=escape)[1:-1] for case in cases for escape in (False, True)}
        self._needles = {form.encode("utf-8", "replace").lower() for form in {*forms, text}}
        self._envelope = [word for word in _ENVELOPE if any(needle in word for needle in self._needles)]
        if len(self._envelope) > MOST_MASKED:
            self._envelope = []
        self._marks: dict[Reader, bytearray] = {}
        self._searched: dict[Reader, int] = {}

    def catch_up(self, session: Session) -> Iterator[None]:
        for reader in [feed.reader for feed in session.feeds.values()]:
            marks = self._marks.setdefault(reader, bytearray())
            while (start := self._searched.get(reader, 0)) < reader.position:
                block = reader.block(start, min(STEP_BYTES, reader.position - start - 1))
                self._searched[reader] = end = start + len(block) if block else reader.position
                # One spare byte at the end stays zero, and is what the offset -1 finds.
                marks += bytes((end >> GRAIN) + 2 - len(marks))
                self._mark(block.lower(), start, marks)
                yield

    def test(self, session: Session) -> Callable[[int], bool]:
        table, text = session.table, self._text
        request, reply, shape, findings = table.request, table.reply, table.shape, table.findings
        marks_of = [self._marks[each.origin.reader] for each in table.shapes]
        named = [
            text
            in f"{each.origin.server} {each.tool or each.method} {' '.join(kind for kind, _ in each.flags)}".lower()
            for each in table.shapes
        ]

        def matches(row: int) -> bool:
            marks = marks_of[shape[row]]
            if marks[request[row] >> GRAIN] or marks[reply[row] >> GRAIN] or named[shape[row]]:
                return True
            return row in findings and any(text in finding.message.lower() for finding in findings[row])

        return matches

    def _mark(self, block: bytes, start: int, marks: bytearray) -> None:
        for word in self._envelope:
            block = block.replace(word, bytes(len(word)))
        for needle in self._needles:
            hit = block.find(needle)
            while hit >= 0:
                line = block.rfind(b"\n", 0, hit) + 1
                if hit - line < _TIMESTAMP:
                    hit = block.find(needle, line + _TIMESTAMP)
                    continue
                marks[start + line >> GRAIN] = 1
                end = block.find(b"\n", hit)
                hit = block.find(needle, end + _TIMESTAMP + 1) if end >= 0 else -1
