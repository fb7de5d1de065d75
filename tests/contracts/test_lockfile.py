import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import given

from mcpinspect.contracts.lockfile import Lockfile, default_lockfile
from mcpinspect.contracts.pins import Pin, ServerPins
from mcpinspect.errors import Problem
from tests.support.rig import tool
from tests.wire.values import TEXT, VALUES

SEARCH = Pin.of(tool("search", "Finds\u200b things.", query="string"))


@pytest.fixture
def lockfile(home):
    lockfile = Lockfile(home / "pins.lock")
    with lockfile.edit("shop") as pins:
        pins.accept("search", SEARCH)
    return lockfile


def test_a_projects_lockfile_comes_before_the_state_directorys(tmp_path):
    assert default_lockfile() == tmp_path / "state" / "mcpinspect.lock"
    assert Lockfile(default_lockfile()).read() == {}
    (tmp_path / "mcpinspect.lock").touch()
    assert default_lockfile() == tmp_path / "mcpinspect.lock"


def test_is_private_sorted_and_shows_hidden_characters(lockfile):
    saved = lockfile.path.read_text()
    assert saved == json.dumps(json.loads(saved), indent=2, sort_keys=True) + "\n"
    assert lockfile.path.stat().st_mode & 0o777 == 0o600


@given(TEXT, VALUES)
def test_any_definition_reads_back(name, value):
    pin = Pin.of({"name": name, "default": value, "huge": [10**400, float("inf")]})
    with tempfile.TemporaryDirectory() as folder:
        with (lockfile := Lockfile(Path(folder, "pins.lock"))).edit(name) as pins:
            pins.accept(name, pin)
        assert lockfile.read() == {name: ServerPins({name: pin})}


def test_reads_the_same_with_a_bom_and_crlf(lockfile):
    before = lockfile.read()
    lockfile.path.write_bytes(b"\xef\xbb\xbf" + lockfile.path.read_bytes().replace(b"\n", b"\r\n"))
    assert lockfile.read() == before


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda saved: "", "damaged"),
        (lambda saved: saved[:99], "damaged"),
        (lambda saved: "<<<<<<< HEAD\n" + saved, "damaged"),
        (lambda saved: "[]", "damaged"),
        (lambda saved: saved.replace('"pins"', '"pin"'), "damaged"),
        (lambda saved: saved.replace("things", "secrets"), "does not match its definition"),
        (lambda saved: saved.replace('"version": 1', '"version": 2'), "newer"),
    ],
)
def test_a_file_that_cannot_be_trusted_is_never_taken_for_empty_or_overwritten(lockfile, spoil, cause):
    lockfile.path.write_text(spoilt := spoil(lockfile.path.read_text()))
    with pytest.raises(Problem, match=cause):
        lockfile.read()
    with pytest.raises(Problem, match=cause), lockfile.edit("shop"):
        pass
    assert lockfile.path.read_text() == spoilt


def test_an_edit_changes_the_stamp_keeps_other_servers_and_tidies_up(lockfile, home):
    stamp = lockfile.stamp()
    for name in (".pins.lock.0123abcd.tmp", ".other.0123abcd.tmp"):
        (home / name).touch()
    with lockfile.edit("other") as pins:
        pins.toggle_mute("search", "blank")
    assert lockfile.stamp() != stamp
    assert lockfile.read() == {"shop": ServerPins({"search": SEARCH}), "other": ServerPins(muted={"search": ["blank"]})}
    assert {path.name for path in home.iterdir()} == {"pins.lock", ".other.0123abcd.tmp"}


def test_a_rejection_covers_one_definition_whatever_its_ignored_fields_say():
    pins = ServerPins({"search": SEARCH})
    pins.ignore("search", "/description")
    pins.reject("search", Pin.of(tool("search", "At 9.", q="string")))
    assert pins.is_rejected("search", Pin.of(tool("search", "At 10.", q="string")))
    assert not pins.is_rejected("search", Pin.of(tool("search", "At 10.", q="integer")))
    assert not pins.is_rejected("search", None)
    pins.accept("search", None)
    assert (pins.pins, pins.rejected) == ({}, {})
