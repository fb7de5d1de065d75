import gzip
import json
import random
import sys
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mcpinspect.errors import Problem
from mcpinspect.files import lock
from mcpinspect.session.session import Session
from tests.support.inline import mcpinspect
from tests.support.rig import text
from tests.support.tape import BEGINNING, Tape, eventful, exchanges, kinds, rows_of


def catch_up(session, size=1 << 17):
    while session.step(size):
        pass


def following(*paths):
    session = Session(follow=True)
    for path in paths:
        session.add(path)
    return session


@pytest.mark.parametrize("seed", range(20))
def test_a_live_session_read_in_any_steps_ends_as_a_loaded_one(seed):
    """The tape's clock is long past, so every open call is flagged along the way, and must be cleared again."""
    tape, chance = eventful(), random.Random(seed)
    data, written = tape.data(), len(tape.lines[0]) + 1
    with open("live.jsonl", "wb", buffering=0) as file:
        lock(file.fileno())
        file.write(data[:written])
        session = following(Path("live.jsonl"))
        while written < len(data):
            written += file.write(data[written : written + chance.randrange(1, 400)])
            for _ in range(chance.randrange(4)):
                session.step(chance.choice([1, 100, 10_000]))
    while session.is_live:
        session.step()
    assert rows_of(session) == rows_of(tape.load())
    assert session.table.counts == [list(session.table.shape).count(n) for n in range(len(session.table.shapes))]


@pytest.mark.parametrize("follow", [True, False])
def test_while_a_recording_is_written_only_an_old_call_is_hung(follow):
    tape = Tape(t=time.time() - 3600)
    tape.start_call()
    # Ahead of the clock, so that no delay in this test can age it.
    tape.wait(7200)
    tape.call()
    tape.start_call()
    tape.t = time.time() - 1
    tape.event("stderr", text="working\n")
    with open(tape.save(), "ab") as file:
        lock(file.fileno())
        session = following(tape.path) if follow else Session.load(tape.path)
        catch_up(session)
    assert [kinds(each) for each in exchanges(session) if each.shape.is_call] == [["hung"], [], []]


@pytest.mark.parametrize("size", [1, 500, 1 << 20])
@pytest.mark.parametrize("follow", [True, False])
def test_recordings_merge_in_order_of_time(size, follow):
    tapes = [eventful(f"{name}.jsonl", server=name, t=BEGINNING + 0.0103 * n) for n, name in enumerate("abc")]
    session = Session(follow)
    for tape in tapes:
        session.add(tape.save())
    while session.is_live:
        session.step(size)
    assert rows_of(session) == sorted((row for tape in tapes for row in rows_of(tape.load())), key=lambda row: row[0])


def test_a_recording_that_is_continued_later_is_read_on():
    tape = Tape().close()
    session = Session.load(tape.save())
    tape.start("shop")
    tape.call()
    session.add(tape.save())
    catch_up(session)
    assert rows_of(session) == rows_of(tape.load())


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\n\n"),
        bytes.rstrip,
        gzip.compress,
    ],
)
def test_a_resaved_recording_reads_the_same(resave):
    tape, path = eventful(), Path("resaved")
    path.write_bytes(resave(tape.data()))
    session = Session.load(path)
    assert (rows_of(session), session.feeds[path].reader.damage) == (rows_of(tape.load()), "")


def test_a_recording_cut_anywhere_opens_with_its_whole_lines():
    tape, path = eventful(), Path("cut.jsonl")
    data = tape.data()
    for length in range(len(tape.lines[0]) + 1, len(data), 97):
        path.write_bytes(data[:length])
        whole = data[: data.rindex(b"\n", 0, length + 1)]
        assert sum(each.shape.is_call for each in exchanges(Session.load(path))) == whole.count(b'"tools/call"')


def test_damage_in_the_middle_loses_only_its_line_and_is_reported():
    tape = Tape()
    tape.lines.append("\0\0\0 not json")
    tape.lines.append('{"t":1e300,"from":"server","raw":"from no date"}')
    tape.call()
    tape.path.write_bytes(tape.data() + b'{"t":17')
    done = mcpinspect("report", tape.path)
    assert (done.status, "1 call, 0 errors" in done.out) == (0, True)
    assert "skipped 2 unreadable lines (7, 8)" in done.err and "cut off" in done.err


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("hello\n", "not an mcpinspect recording"),
        ('{"mcpinspect":"recording","version":99}\n', "newer"),
    ],
)
def test_what_is_no_recording_is_refused_by_name(content, cause):
    Path("file").write_text(content)
    with pytest.raises(Problem, match=cause):
        Session.load(Path("file"))


def read_in_every_way(path):
    for flags in (["--format", "text", "--filter=-zebra"], ["--format", "jsonl"], ["--format", "junit"]):
        done = mcpinspect("report", path, *flags)
        assert done.status in (0, 1), done.err
    assert mcpinspect("export", path, "--to", "copy.jsonl").status == 0
    Path("copy.jsonl").unlink()
    assert all(isinstance(each.asked() + each.answered(), str) for each in exchanges(Session.load(path)))


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def of_every_kind():
    tape = eventful()
    tape.start("shop")
    tape.call(result={"resultType": "input_required", "requestState": "s"})
    tape.call(result={"resultType": "task", "taskId": "t"}, requestState="s")
    tape.reply(tape.ask("tasks/get", {"taskId": "t"}), {"taskId": "t", "status": "completed", "result": text("Hats.")})
    tape.reply(tape.ask("elicitation/create", sender="server"), {"action": "decline"}, "client")
    tape.notify("cancelled", "client", requestId=tape.start_call())
    tape.send("server", id=tape.start_call(), error={"code": -32603, "message": "Internal error"})
    tape.reply(tape.call(result={"content": [{"type": "image", "data": "AA=="}]}), text("No."), "gate", "repair")
    return tape


WORDS = st.sampled_from(
    ["tools/call", "tools/list", "initialize", "gate", "client", "task", "result", "\ud800", "\x1b"]
)
SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3) | WORDS
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2))


@settings(suppress_health_check=["function_scoped_fixture"])
@given(st.lists(st.tuples(st.integers(0, 10**6), VALUES), min_size=5, max_size=40))
def test_no_json_in_any_member_makes_a_reader_fail(edits):
    tape = of_every_kind()
    records = [json.loads(line) for line in tape.lines[1:]]
    spots = [spot for record in records for spot in places(record)]
    for number, value in edits:
        holder, key = spots[number * 7919 % len(spots)]
        holder[key] = value
    tape.lines[1:] = map(json.dumps, records)
    read_in_every_way(tape.save())


def test_nesting_about_as_deep_as_python_recurses_makes_no_reader_fail():
    tape = Tape()
    for depth in [*range(sys.getrecursionlimit() - 120, sys.getrecursionlimit(), 5), 100_000]:
        first = len(tape.lines)
        for result in (text("No.", isError=True, structuredContent="DEEP"), {"content": ["DEEP"]}, None):
            tape.call("save", {"note": "DEEP"}, result)
        tape.reply(tape.ask("initialize", {"clientInfo": {"name": "DEEP"}}), {"protocolVersion": "DEEP"})
        tape.send("server", id=tape.start_call("DEEP"), error={"code": "DEEP", "message": "DEEP"})
        tape.lines[first:] = [line.replace('"DEEP"', "[" * depth + "]" * depth) for line in tape.lines[first:]]
    read_in_every_way(tape.save())
