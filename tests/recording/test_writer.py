import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given

from mcpinspect.contracts.pins import Pin
from mcpinspect.recording.format import Closed, Drifted, Listed, Start, Stderr
from mcpinspect.recording.reader import Reader
from mcpinspect.recording.writer import Definitions, Recorder
from mcpinspect.text.redaction import Redactor
from mcpinspect.wire.message import frame_of, parse
from tests.support.rig import text, tool
from tests.wire.values import ALMOST_JSON, VALUES

SECRET = "Zq81xw-Plk2"


def record(path, *items, said=None):
    recorder = Recorder(path, Start("shop"), Redactor(), pytest.fail if said is None else said.append)
    recorder.queue.extend((1.5, b',"from":"server"', item) for item in items)
    recorder.close()
    return recorder.path


def read(path):
    reader = Reader(path)
    records = list(reader)
    reader.close()
    assert not reader.damage
    return records


@given(ALMOST_JSON, VALUES)
def test_any_frame_and_any_definition_read_back(data, value):
    frame, definition = parse(data), {"name": "x", "default": value}
    events = [Listed([definition]), Drifted("x", "meaning", [str(value)], Pin.of(definition), None)]
    with tempfile.TemporaryDirectory() as folder:
        _, recorded, *rest = read(record(Path(folder, "r.jsonl"), frame, *events))
    assert [repr(m.to_json()) for m in recorded.messages()] == [repr(m.to_json()) for m in frame.messages]
    assert [record.event for record in rest] == events


@pytest.mark.parametrize(
    "item",
    [
        frame_of({"id": 1, "method": "tools/call", "params": {"arguments": {"password": SECRET}}}),
        frame_of([{"id": 1, "result": text(json.dumps({"token": SECRET}))}]),
        frame_of({"id": 1, "result": text(f"Made {SECRET}", structuredContent={"api_key": SECRET})}),
        parse(b'\xef\xbb\xbf{"id":1,"error":{"message":"bad token=%b \\ud800"}}' % SECRET.encode()),
        parse(b'{"id":1,"result":{"\\u0074oken":"%b"}}' % SECRET.encode()),
        parse(b'{"id":1,"result":%b{"token":"%b"}%b}' % (b"[" * 5000, SECRET.encode(), b"]" * 5000)),
        parse(b"starting with API_KEY=%b\xff" % SECRET.encode()),
        Definitions(frame_of([{"id": 1, "result": {"tools": []}}, {"id": 2, "result": {"token": SECRET}}])),
        Stderr(f"password: {SECRET}\n"),
    ],
    ids=["arguments", "batch", "named later", "odd", "escaped", "deep", "junk", "beside a list", "stderr"],
)
def test_no_secret_is_stored(tmp_path, item):
    path = record(tmp_path / "r.jsonl", item)
    assert SECRET not in path.read_text()
    assert len(read(path)) == 2


def test_contracts_and_the_names_of_calls_are_never_redacted(tmp_path):
    definition = tool("log_in", f"Try token={SECRET}", token={"default": SECRET})
    result = {"tools": [definition], "instructions": f"token={SECRET}"}
    call = {"id": "log_in", "method": "tools/call", "params": {"name": "log_in", "arguments": {"token": "log_in"}}}
    items = frame_of(call), Definitions(frame_of({"id": 1, "result": result})), Listed([definition])
    _, called, listing, listed = read(record(tmp_path / "r.jsonl", *items))
    assert (called.msg.id, called.msg.params["name"]) == ("log_in", "log_in")
    assert (listing.msg.result_object(), listed.event.tools) == (result, [definition])


@pytest.mark.parametrize("cut", [0, 10, -3])
def test_continues_an_existing_recording_and_makes_it_private(tmp_path, cut):
    path = record(tmp_path / "r.jsonl", Closed())
    path.write_bytes(path.read_bytes()[:cut])
    path.chmod(0o644)
    reader = Reader(record(path, Stderr("again")))
    assert list(reader)[-1].event == Stderr("again")
    assert path.stat().st_mode & 0o777 == 0o600
    reader.close()


def test_never_writes_into_another_kind_of_file(tmp_path):
    (path := tmp_path / "notes.txt").write_text("mine")
    record(path, Closed(), said=(said := []))
    assert path.read_text() == "mine"
    assert ["not a recording" in message for message in said] == [True]


def test_a_second_session_gets_a_file_of_its_own(tmp_path):
    first = Recorder(tmp_path / "r.jsonl", Start("first"), Redactor(), pytest.fail)
    second = record(first.path, Closed(), said=(said := []))
    first.close()
    assert (len(read(first.path)), len(read(second))) == (1, 2)
    assert str(second) in said[0]
