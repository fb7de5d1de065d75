import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import UNSET

from mcpinspect.wire.framing import Framer, Oversize

PIECES = [b"\n", b"\r\n", b"\r", b'{"id":1,"result":{}}', '{"method":"é"}'.encode(), b"[", b"]"]
STREAMS = st.lists(st.sampled_from(PIECES) | st.binary(max_size=12), max_size=12).map(b"".join)


def frames(stream, step, limit=1 << 20):
    framer = Framer(limit)
    return [
        f for start in range(0, len(stream), step) for f in framer.feed(stream[start : start + step])
    ] + framer.end()


@given(STREAMS, st.integers(2, 40))
def test_frames_are_the_streams_lines_however_it_is_cut(stream, step):
    whole = frames(stream, len(stream) + 1)
    assert b"".join(frame.data for frame in whole) == stream
    assert all(frame.data and b"\n" not in frame.data[:-1] for frame in whole)
    assert frames(stream, 1) == frames(stream, step) == whole


@given(STREAMS, st.integers(1, 40), st.integers(1, 30))
def test_exactly_the_lines_beyond_the_limit_are_dropped(stream, step, limit):
    expected = [frame.data if len(frame.data) <= limit else b"" for frame in frames(stream, 1)]
    assert [frame.data for frame in frames(stream, step, limit)] == expected


@pytest.mark.parametrize("step", [1, 700, 10_000])
@pytest.mark.parametrize(
    ("message", "id", "is_reply"),
    [
        ({"jsonrpc": "2.0", "id": 7, "result": "x" * 3000}, 7, True),
        ({"result": {"id": 1, "text": "x" * 3000}, "jsonrpc": "2.0", "id": "a"}, "a", True),
        ({"method": "m", "params": {"result": "x" * 3000}, "id": 7, "jsonrpc": "2.0"}, 7, False),
        ({"method": "m", "params": {"text": "x" * 3000, "id": 1}}, UNSET, False),
    ],
)
def test_an_oversize_frame_keeps_its_id_and_spares_the_next(message, id, is_reply, step):
    dropped, following = frames(json.dumps(message).encode() + b'\n{"id":2}\n', step, limit=1000)
    assert isinstance(dropped, Oversize)
    assert (dropped.id, dropped.is_reply, following.messages[0].id) == (id, is_reply, 2)


def test_an_endless_line_takes_bounded_memory():
    framer = Framer(1 << 20)
    tracemalloc.start()
    for _ in range(400):
        assert framer.feed(b"x" * (1 << 18)) == []
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 << 20
