import random

import pytest

from tests.support.rig import text
from tests.support.tape import Tape, kinds

FAILURE = text("The index is being rebuilt; try again in a minute.", isError=True)


def flagged(tape, kind):
    return [number for number, call in enumerate(tape.calls()) if kind in kinds(call)]


@pytest.mark.parametrize("result", [FAILURE, {"content": []}, text("Error: API rate limit exceeded")])
def test_the_third_failure_of_the_same_call_is_a_loop(result):
    tape = Tape()
    for arguments in ({"a": 1, "b": 2}, {"b": 2, "a": 1}, {"a": 5}, {"a": 1, "b": 2}):
        tape.call("save", arguments, result)
    assert flagged(tape, "retry-loop") == [3]


def test_a_success_or_a_long_pause_ends_the_run():
    tape = Tape()
    for result in (FAILURE, FAILURE, None, FAILURE, FAILURE):
        tape.call(result=result)
    tape.wait(600)
    tape.call(result=FAILURE)
    assert flagged(tape, "retry-loop") == []


def test_other_calls_that_succeed_do_not_hide_a_loop():
    tape = Tape()
    for _ in range(3):
        tape.call(result=FAILURE)
        tape.call(arguments={"query": "hats"})
    assert flagged(tape, "retry-loop") == [4]


def test_polling_is_no_loop():
    tape = Tape()
    for _ in range(20):
        tape.call(result=text("[]"))
    assert flagged(tape, "retry-loop") == flagged(tape, "error-spike") == []


def with_failures(pattern):
    tape = Tape()
    for number, fails in enumerate(pattern):
        tape.call(arguments={"query": str(number)}, result=FAILURE if fails else None)
    return tape


def test_each_outage_is_one_spike():
    tape = with_failures([0] * 20 + [1] * 12 + [0] * 500 + [1] * 8)
    assert flagged(tape, "error-spike") == [24, 536]
    assert "5 of the last 10 calls failed, against 0% of the 15 before" in tape.findings()[0].message


@pytest.mark.parametrize("rate", [0.15, 0.5, 1])
def test_a_steady_rate_of_failure_is_no_spike(rate):
    chance = random.Random(1)
    assert flagged(with_failures([1] * 3 + [chance.random() < rate for _ in range(2000)]), "error-spike") == []
