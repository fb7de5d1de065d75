import os
import time
from pathlib import Path

from mcpinspect.files import lock, state_home
from mcpinspect.recording.register import Register
from tests.support.inline import mcpinspect
from tests.support.tape import Tape


def recording(days_old, path=None):
    register = Register(state_home())
    path = Tape(path or register.new_recording("shop")).save()
    register.announce(path)
    os.utime(path, (time.time() - days_old * 86400,) * 2)
    return path


def test_only_old_finished_recordings_of_the_state_directory_are_deleted():
    old, recent, live, named = recording(31), recording(29), recording(31), recording(31, Path("mine.jsonl"))
    with open(live, "rb") as file:
        lock(file.fileno())
        rehearsal = mcpinspect("prune", "--older-than", "30d", "--dry-run")
        assert (rehearsal.out, old.exists()) == (f"{old}\n", True)
        done = mcpinspect("prune", "--older-than", "30d")
    assert (done.status, done.out, "deleted 1 recording" in done.err) == (0, f"{old}\n", True)
    assert [path.exists() for path in (old, recent, live, named)] == [False, True, True, True]


def test_an_age_needs_a_unit():
    path = recording(400)
    done = mcpinspect("prune", "--older-than", "30")
    assert (done.status, "not a duration" in done.err, path.exists()) == (2, True, True)


def test_no_state_directory_is_no_error():
    assert mcpinspect("prune", "--older-than", "1h").status == 0
