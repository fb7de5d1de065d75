import pytest

from tests.checks.results import findings_for, kinds, result_of

HALF = "word " * 12_000


@pytest.mark.parametrize(
    "result",
    [
        result_of(HALF * 2),
        result_of(HALF, HALF),
        result_of(HALF * 2, isError=True),
        result_of("订单" * 20_000),
        result_of(structuredContent={"rows": [HALF, HALF]}),
        {"content": [{"type": "resource", "resource": {"uri": "file:///a", "text": HALF * 2}}]},
    ],
)
def test_more_than_clients_take_is_oversized(result):
    assert kinds(findings_for(result)) == {"oversized": "warning"}


def test_an_image_is_not_counted_as_text():
    assert not findings_for({"content": [{"type": "image", "data": "A" * 1_000_000, "mimeType": "image/png"}]})


def test_a_value_sent_both_ways_counts_once():
    assert not findings_for(result_of(HALF, structuredContent={"result": HALF}))
