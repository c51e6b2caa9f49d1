"""This end of the pipe to the parent process."""

import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from typing import Any, NoReturn

from sideband.errors import SidebandError

Request = tuple[str, tuple[Any, ...]]


def listen(deliver: Callable[[Request], None]) -> None:
    """Hand over each request, from another thread. The process ends when its parent does."""

    def read() -> NoReturn:
        try:
            while True:
                deliver(pickle.load(sys.stdin.buffer))
        except EOFError:
            os._exit(0)
        except Exception:
            traceback.print_exc()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows sends Ctrl-C here too
    threading.Thread(target=read, daemon=True).start()


def answer(dispatch: Callable[..., Any], request: Request) -> None:
    method, arguments = request
    try:
        result = dispatch(method, *arguments)
    except SidebandError as error:
        result = error
    except Exception:
        result = RuntimeError(f"in the emulator:\n{traceback.format_exc()}")
    try:
        pickle.dump(result, sys.stdout.buffer)
        sys.stdout.buffer.flush()
    except OSError:
        os._exit(0)
