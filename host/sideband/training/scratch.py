"""Files that last as long as a run. Those that a killed run leaves, the next one clears."""

import tempfile
import uuid
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

_NAME = "sideband-{}.tables"


class Scratch:
    """A new file's `path`. Its lock tells other runs that it is in use, and dies with a process."""

    def __init__(self, folder: Path) -> None:
        try:
            self._claim(folder)
        except OSError:  # the system's temporary folder comes second, since it may be in memory
            self._claim(Path(tempfile.gettempdir()))

    def _claim(self, folder: Path) -> None:
        for left in folder.glob(_NAME.format("*")):
            with suppress(OSError):  # still in use, or another user's
                _remove(left, _locked(left))
        self.path = folder / _NAME.format(uuid.uuid4().hex)
        self._lock = _locked(self.path)

    def remove(self) -> None:
        _remove(self.path, self._lock)


def _locked(path: Path) -> FileLock:
    lock = FileLock(path.with_suffix(".lock"), thread_local=False)
    lock.acquire(blocking=False)
    return lock


def _remove(path: Path, lock: FileLock) -> None:
    lock.release()
    for file in (lock.lock_file, path):
        with suppress(OSError):  # Windows keeps a file that is still mapped
            Path(file).unlink()
