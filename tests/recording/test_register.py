import time

from mcpinspect.contracts.pins import Pin
from mcpinspect.files import holding
from mcpinspect.recording.format import Drifted
from mcpinspect.recording.register import Pending, Register


def test_is_watched_only_while_a_watcher_holds_its_lock(tmp_path):
    register = Register(tmp_path / "state")
    with register.watching():
        with register.watching():
            assert register.is_watched()
        assert register.is_watched()
    (register.home / "watchers" / "killed").touch()
    assert not register.is_watched()


def test_keeps_the_latest_drift_of_each_tool_until_withdrawn(tmp_path):
    register = Register(tmp_path / "state")
    drifts = [Drifted("../\ud800", "meaning", [], None, Pin.of({"name": text})) for text in ("old", "new \udfff")]
    for drift in drifts:
        register.leave(Pending("shop", "/pins.lock", drift))
    (register.home / "pending" / "damaged.json").write_text("{")
    [pending] = register.pending()
    assert pending.drift == drifts[1]
    register.withdraw(pending.key)
    assert register.pending() == []


def test_prunes_only_its_own_old_and_finished_recordings(tmp_path):
    register = Register(tmp_path / "state")
    old, live, chosen = register.new_recording("../a b"), register.new_recording("b"), tmp_path / "mine.jsonl"
    for recording in (old, live, chosen):
        recording.write_text("x")
        register.announce(recording)
    with holding(live):
        assert list(register.prune(0)) == []
        assert (
            list(register.prune(time.time() + 5, dry_run=True)) == list(register.prune(time.time() + 5)) == [(old, 1)]
        )
        assert list(register.sessions().values()) == [live, chosen]
