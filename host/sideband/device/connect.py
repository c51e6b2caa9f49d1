"""Opens whatever `--port` names: a serial port, a URL, the one board attached, or the emulator."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sideband.device.client import Board
from sideband.device.ports import only_port
from sideband.errors import InputError

VIRTUAL = "virtual"


@contextmanager
def connect(
    port: str | Board | None = None, board: str | None = None, feed: Any = None, **virtual: Any
) -> Iterator[Board]:
    """Open a board, or pass on one that is open. The other arguments are `virtual_port`'s."""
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


def is_virtual(port: str | Board | None, feed: Any = None) -> bool:
    """Whether the emulator is meant. A feed for any other board is refused."""
    virtual = isinstance(port, str) and port.casefold() == VIRTUAL
    if feed is not None and not virtual:
        raise InputError("--feed goes into the virtual board's ADC: add --port virtual")
    return virtual
