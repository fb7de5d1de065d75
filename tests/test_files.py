import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from mcpinspect.files import holding, is_locked, private_folder, replace_file, state_home


def mode(path):
    return path.stat().st_mode & 0o777


def test_the_state_directory_is_the_users_own(home, tmp_path, monkeypatch):
    assert state_home() == tmp_path / "state"
    monkeypatch.delenv("MCPINSPECT_HOME")
    folder = private_folder(state_home(), "recordings")
    assert folder.is_relative_to(home)
    assert mode(folder) == mode(folder.parent) == 0o700


def test_replacing_keeps_the_mode_and_the_link(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    replace_file(real, b"old")
    assert mode(real) == 0o600
    real.chmod(0o664)
    link.symlink_to(real)
    replace_file(link, b"new")
    assert (real.read_bytes(), mode(real), link.is_symlink()) == (b"new", 0o664, True)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(home, monkeypatch):
    def fail(_):
        raise OSError("disk full")

    replace_file(home / "file", b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(OSError, match="disk full"):
        replace_file(home / "file", b"new")
    assert [(path.name, path.read_bytes()) for path in home.iterdir()] == [("file", b"old")]


def test_holders_take_turns_and_leave_no_file(tmp_path):
    lock, counter = tmp_path / "lock", tmp_path / "counter"
    counter.write_text("0")

    def count(_):
        with holding(lock):
            assert is_locked(lock)
            counter.write_text(str(int(counter.read_text()) + 1))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(count, range(200)))
    assert (counter.read_text(), lock.exists(), is_locked(lock)) == ("200", False, False)
