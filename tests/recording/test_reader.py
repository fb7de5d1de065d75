import gzip
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcpinspect.errors import Problem
from mcpinspect.recording.catalog import last_catalog
from mcpinspect.recording.reader import Reader
from tests.wire.values import VALUES, damaged

START = b'{"mcpinspect":"recording","version":1,"t":1.0,"event":{"type":"start","server":"shop"}}\n'
PING = b'{"t":2.0,"from":"client","msg":{"jsonrpc":"2.0","id":1,"method":"ping"}}\n'
LISTED = b'{"t":3.0,"event":{"type":"listed","tools":[{"name":"a"},{"name":"b"}]}}\n'
FIELDS = st.sampled_from(["from", "msg", "raw", "event", "why", "conn", "t"])
ODD_RECORDS = st.dictionaries(FIELDS, VALUES, max_size=2).map(lambda odd: json.dumps({"t": 1} | odd).encode() + b"\n")


def read(data):
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "r.jsonl")).write_bytes(data)
        reader = Reader(path)
        records = list(reader)
        reader.close()
    return records, reader.damage


@given(st.lists(damaged(st.sampled_from([START, PING, LISTED])) | ODD_RECORDS, max_size=3))
def test_damage_costs_only_the_damaged_lines(lines):
    records, _ = read(START + b"".join(lines) + b"\n" + PING)
    assert (records[0].event.server, records[-1].msg.method) == ("shop", "ping")
    assert all(isinstance(record.messages(), list) for record in records)


@given(damaged(st.sampled_from([START + PING, gzip.compress(START + PING * 9, mtime=0)])))
def test_a_damaged_start_is_read_or_clearly_refused(data):
    try:
        assert read(data)[0]
    except Problem as problem:
        assert "r.jsonl" in str(problem)


@pytest.mark.parametrize(
    "saved", [gzip.compress, lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"), bytes.strip]
)
def test_reads_a_file_as_people_save_it(saved):
    assert read(saved(START + PING)) == read(START + PING)


def test_says_what_it_skipped():
    records, damage = read(START + b"oops\n\n" + PING + PING[:20])
    assert (len(records), damage) == (2, "skipped 1 unreadable line (2); skipped the end, which is cut off")


@pytest.mark.parametrize(
    ("data", "cause"), [(b"", "empty"), (b"{}\n", "not an mcpinspect"), (START.replace(b":1,", b":2,"), "newer")]
)
def test_refuses_what_it_cannot_read(data, cause):
    with pytest.raises(Problem, match=cause):
        read(data)


def test_a_line_being_written_is_read_once_it_is_whole(tmp_path):
    (path := tmp_path / "r.jsonl").write_bytes(START + PING[:20])
    reader = Reader(path)
    assert len(reader.read(1 << 20)) == 1
    with open(path, "ab") as file:
        file.write(PING[20:])
    [(offset, length, record)] = reader.read(1 << 20)
    assert (offset, length, reader.at(offset), reader.damage) == (len(START), len(PING), record, "")
    reader.close()


def test_the_catalog_is_the_last_sessions(tmp_path):
    gone = b'{"t":4,"event":{"type":"listed","removed":["a"]}}\n'
    (path := tmp_path / "r.jsonl").write_bytes(START + LISTED.replace(b'"b"', b'"c"') + START + LISTED + gone + START)
    assert last_catalog(path) == ("shop", {"b": {"name": "b"}})
