"""The emulator's process. Unicorn is under the GPL, and a crash in it must not take us along."""

import os
import pickle
import subprocess
import sys
import threading
import weakref
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from sideband.errors import DeviceError, install_extra


def _end(child: subprocess.Popen[bytes]) -> None:
    child.kill()
    with suppress(OSError):
        child.communicate()


def require_emulator() -> None:
    if not (find_spec("unicorn") and find_spec("capstone")):
        raise DeviceError(f"the emulator is not installed: {install_extra('virtual')}")


class EmulatorProcess:
    """Runs a module of the `emulator` package, which ends when its standard input closes."""

    def __init__(self, module: str) -> None:
        require_emulator()
        self._child = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.emulator.{module}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
            process_group=0,  # Ctrl-C is for the parent, which still has a board to stop
        )
        self._lock = threading.Lock()
        self.close = weakref.finalize(self, _end, self._child)

    @property
    def alive(self) -> bool:
        return self._child.poll() is None

    def ask(self, method: str, *arguments: Any) -> Any:
        """Call a method over there, and return or raise what it does."""
        assert self._child.stdin and self._child.stdout
        request = pickle.dumps((method, arguments))
        with self._lock:
            try:
                self._child.stdin.write(request)
                self._child.stdin.flush()
                answer = pickle.load(self._child.stdout)
            except (OSError, EOFError, ValueError, pickle.UnpicklingError):
                self.close()
                status = self._child.returncode
                raise DeviceError(f"the emulator has ended, with status {status}") from None
            except BaseException:
                self.close()  # its late answer would pass for that of the next request
                raise
        if isinstance(answer, Exception):
            raise answer
        return answer
