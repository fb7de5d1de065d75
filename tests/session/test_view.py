import json

import pytest

from mcpinspect.session.filter import Filter
from mcpinspect.session.session import Session
from mcpinspect.session.timeline import SHORTENED_TO, Timeline
from mcpinspect.session.view import View


@pytest.fixture
def session(tmp_path):
    """A slow blank from 1 s to 3 s, a quick success at 2 s, and after an hour's silence another."""

    def call(t, id):
        return {"t": t, "from": "client", "msg": {"id": id, "method": "tools/call", "params": {"name": f"tool{id}"}}}

    def answer(t, id, text):
        result = {"content": [{"type": "text", "text": text}]}
        return {"t": t, "from": "server", "msg": {"jsonrpc": "2.0", "id": id, "result": result}}

    header = {"mcpinspect": "recording", "version": 1, "t": 0, "event": {"type": "start", "server": "s"}}
    records = [
        header,
        call(1, 1),
        call(2, 2),
        answer(2.1, 2, "a"),
        answer(3, 1, ""),
        call(3600, 3),
        answer(3601, 3, "b"),
    ]
    (tmp_path / "r.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return Session.load(tmp_path / "r.jsonl")


def settled(view):
    list(view.catch_up())
    return [view[position] for position in range(len(view))]


def test_at_a_past_moment_calls_are_pending_and_not_yet_judged(session):
    view = View(session)
    seen = []
    for moment in (2.5, 0.5, 10, 2.05):
        view.change(moment=moment)
        seen.append((view.tally().calls, view.tally().silent, [view.shape(row).outcome for row in settled(view)]))
    assert seen == [(2, 0, ["pending", "ok"]), (0, 0, []), (2, 1, ["ok", "ok"]), (2, 0, ["pending", "pending"])]


def test_p95_counts_only_what_had_been_answered(session):
    view = View(session)
    assert view.p95() == pytest.approx(2)
    view.change(moment=2.5)
    assert view.p95() == pytest.approx(0.1)


def test_filter_sort_and_moment_combine(session):
    view = View(session)
    view.change(Filter("-finding:blank"), sort="latency")
    assert settled(view) == [2, 1]
    view.change(moment=10)
    assert settled(view) == [1]


def test_the_timeline_skips_idle_gaps_and_marks_failures(session):
    timeline = Timeline(session)
    assert timeline.length <= 4 + SHORTENED_TO
    assert [timeline.time_at(timeline.place_of(t)) for t in (0, 1.5, 3600.5)] == pytest.approx([0, 1.5, 3600.5])
    cells = timeline.cells(20)
    assert sum(cell.rows for cell in cells) == 3
    assert [cell.mark for cell in cells if cell.rows] == ["failure", "", ""]
