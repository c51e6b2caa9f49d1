"""Opens whatever `--port` names: a serial port, a URL, the one board attached, or the emulator."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sideband.device.client import Board
from sideband.device.ports import only_port
from sideband.errors import InputError

VIRTUAL = "virtual"
SIMULATED = "simulated:"  # a feed that begins so is no file


@contextmanager
def connect(
    port: str | Board | None = None, board: str | None = None, feed: Any = None, **virtual: Any
) -> Iterator[Board]:
    """Open a board, or pass on one that is open. The other arguments are `virtual_port`'s."""
    check_reading(feed, virtual.get("reading"))
    if isinstance(port, Board):
        yield port
    elif is_virtual(port, feed):
        from sideband.device.virtual_port import virtual_port

        with virtual_port(board, feed, **virtual) as (client, _):
            yield client
    else:
        with Board(port or only_port()) as client:
            if board not in (None, client.identity.board):
                raise InputError(f"{client.port} is a {client.identity.board}, not a {board}")
            yield client


def check_reading(feed: Any, reading: dict[str, Any] | None) -> None:
    """A board's own samples are never scaled or chosen among, so such an option must not pass."""
    given = [name for name, value in (reading or {}).items() if value is not None]
    if given and not (isinstance(feed, str | Path) and not str(feed).startswith(SIMULATED)):
        raise InputError(
            f"--{given[0].removesuffix('_hz')} is for the file of --feed, and there is none: "
            "a board's own gain and channels are set by `sideband configure`"
        )


def is_virtual(port: str | Board | None, feed: Any = None) -> bool:
    """Whether the emulator is meant. A feed for any other board is refused."""
    virtual = isinstance(port, str) and port.casefold() == VIRTUAL
    if feed is not None and not virtual:
        raise InputError("--feed goes into the virtual board's ADC: add --port virtual")
    return virtual
