"""Files that several processes share: the state directory, atomic replacement and OS locks."""

import os
import sys
from contextlib import suppress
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


def replace_file(path: Path, data: bytes, mode: int = 0o600) -> None:
    """Writes all of `data` or nothing. An existing file keeps its mode, and a symbolic link stays a link."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            with suppress(FileNotFoundError):
                draft.chmod(path.stat().st_mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


class OsLock:
    """An exclusive lock that ends with its process, however that ends.

    Importing filelock would take more than half of the proxy's start-up budget.
    """

    def __init__(self, path: Path, wait: bool = True) -> None:
        self._descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        try:
            if sys.platform == "win32":
                msvcrt.locking(self._descriptor, msvcrt.LK_LOCK if wait else msvcrt.LK_NBLCK, 1)
            else:
                fcntl.flock(self._descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        except OSError:
            os.close(self._descriptor)
            raise

    def close(self) -> None:
        os.close(self._descriptor)


def is_locked(path: Path) -> bool:
    """Whether a living process holds an OsLock on `path`."""
    try:
        with open(path, "rb") as file:
            if sys.platform == "win32":
                msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
            else:
                # Shared, so that two processes asking at once do not take each other for the holder.
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except FileNotFoundError:
        return False
    except OSError:
        return True
    return False
