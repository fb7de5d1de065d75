"""Files that several processes share: the state directory, atomic replacement and OS locks."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl


def state_home() -> Path:
    if home := os.environ.get("MCPINSPECT_HOME"):
        return Path(home).absolute()
    import platformdirs

    return platformdirs.user_state_path("mcpinspect", appauthor=False)


def private_folder(home: Path, name: str) -> Path:
    """A folder of the state directory, created for the owner alone."""
    home.mkdir(0o700, parents=True, exist_ok=True)
    (home / name).mkdir(0o700, exist_ok=True)
    return home / name


def replace_file(path: Path, data: bytes, mode: int = 0o600, durable: bool = True) -> None:
    """Writes all of `data` or nothing. An existing file keeps its mode, and a symbolic link stays a link."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            with suppress(FileNotFoundError):
                draft.chmod(path.stat().st_mode)
            file.write(data)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def remove_drafts(path: Path) -> None:
    """Removes what a killed `replace_file` left beside `path`. The caller must be its only writer."""
    for draft in path.parent.glob(".*.????????.tmp"):
        if draft.name.rsplit(".", 2)[0] == f".{path.name}":
            draft.unlink(missing_ok=True)


def lock(descriptor: int, wait: bool = True) -> None:
    """Takes an exclusive lock that ends with the descriptor, however its process ends. Raises OSError if it cannot.

    Importing filelock would take more than half of the proxy's start-up budget.
    """
    if sys.platform == "win32":
        # Windows locks bar readers too, so the locked byte lies beyond any real data.
        os.lseek(descriptor, 1 << 40, os.SEEK_SET)
        msvcrt.locking(descriptor, msvcrt.LK_LOCK if wait else msvcrt.LK_NBLCK, 1)
    else:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))


def is_locked(path: Path) -> bool:
    """Whether a living process holds the lock on `path`."""
    try:
        descriptor = os.open(path, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0))
    except OSError:
        return False
    try:
        if sys.platform == "win32":
            lock(descriptor, wait=False)
        else:
            # Shared, so that two processes asking at once do not take each other for the holder.
            fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return True
    finally:
        os.close(descriptor)
    return False


@contextmanager
def holding(path: Path) -> Iterator[None]:
    """Creates and locks `path`, waiting for any other holder, and removes it afterwards."""
    while True:
        with open(path, "ab", opener=private) as file:
            lock(file.fileno())
            # The holder before us removed the file that we waited on, unless this is a new one.
            if os.fstat(file.fileno()).st_nlink:
                try:
                    yield
                finally:
                    with suppress(OSError):
                        path.unlink()
                return


def private(path: str, flags: int) -> int:
    """An `opener` for files that only their owner may read."""
    return os.open(path, flags, 0o600)
