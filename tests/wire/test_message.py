import json

import pytest
from hypothesis import given
from msgspec import UNSET

from mcpinspect.wire import eras
from mcpinspect.wire.message import frame_of, matching_id, parse
from mcpinspect.wire.pairing import Pairing
from tests.wire.values import ALMOST_JSON


@given(ALMOST_JSON)
def test_any_bytes_parse_into_messages_that_can_be_used(data):
    frame = parse(data)
    assert frame.data == data
    for message in frame.messages:
        assert matching_id(message.id, {message.id: 1}) is message.id
        assert isinstance(message.result_object(), dict)
        if message.id is not UNSET:
            assert frame_of(eras.tool_error(message, "no")).messages


def test_editing_a_batch_keeps_the_other_members():
    frame = parse(b'[{"id":1}, 5, {"id":2,"result":123456789012345678901234567890}, {"id":3}]\n')
    edited = frame.edited({0: None, 2: {"id": 4}})
    assert json.loads(edited.data) == [{"id": 2, "result": 123456789012345678901234567890}, {"id": 4}]
    assert frame.edited(dict.fromkeys(range(3))) is None


@pytest.mark.parametrize(
    ("id", "waiting", "match"),
    [("1", [1], 1), (1, ["1"], "1"), ("1", [1, "1"], "1"), ("", [0], 0), ("0x", [0], UNSET), (None, [0], UNSET)],
)
def test_ids_match_exactly_and_then_as_clients_match_them(id, waiting, match):
    assert matching_id(id, waiting) == match


def test_pairing_names_each_oddity():
    pairing = Pairing()
    assert [pairing.ask(id, name) for id, name in [(1, "a"), (1, "b"), (2, "c")]] == [True, False, True]
    assert pairing.cancel(2) == "c"
    answers = [pairing.answer(id) for id in (1, "1", 2, 2)]
    assert answers == [("a", None), ("b", "wrong-type"), ("c", "after-cancel"), (None, "orphan")]
    assert pairing.is_empty
