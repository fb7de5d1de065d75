import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mcpinspect.wire.sse import Event, EventSplitter, message_event

PIECES = [b"\n", b"\r\n", b"\r", b"data", b"data: ", b"data:x", b": ping", b"id: 4", b" ", b"\xff"]
STREAMS = st.lists(st.sampled_from(PIECES), max_size=20).map(b"".join)


def split(stream, step):
    splitter = EventSplitter()
    events = [event for start in range(0, len(stream), step) for event in splitter.feed(stream[start : start + step])]
    return events, splitter.end()


def data_by_the_standard(stream):
    found, data = [], []
    for line in re.split(rb"\r\n|\r|\n", stream)[:-1]:
        name, _, value = line.partition(b":")
        if name == b"data":
            data.append(value.removeprefix(b" "))
        elif not line and data:
            found.append(b"\n".join(data))
            data = []
    return found


@given(STREAMS, st.sampled_from([1, 2, 3, 7, 1000]))
def test_events_hold_the_streams_bytes_and_the_data_that_a_client_reads(stream, step):
    events, rest = split(stream, step)
    assert b"".join(event.raw for event in [*events, rest]) == stream
    assert [data for event in events if (data := event.field(b"data")) is not None] == data_by_the_standard(stream)


def test_a_keep_alive_comment_is_not_held_back():
    assert EventSplitter().feed(b": ping\r\n") == [Event(b": ping\r\n")]


def test_replacing_data_keeps_the_id():
    event = Event(b"\xef\xbb\xbfid: 4\r\ndata: old\r\ndata: older\r\n\r\n")
    assert event.with_data(b"a\nb\n") == b"id: 4\ndata: a\ndata: b\n\n"
    assert event.with_data(b"") == b"id: 4\n\n"
    assert message_event(b"{}\n") == b"event: message\ndata: {}\n\n"


def test_an_endless_event_is_refused():
    with pytest.raises(ValueError, match="limit"):
        EventSplitter(100).feed(b"data: " + b"x" * 100)
