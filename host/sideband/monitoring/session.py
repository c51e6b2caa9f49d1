"""One run of `monitor`."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from sideband.device.connect import connect, is_virtual
from sideband.device.readout import describe
from sideband.errors import InputError


def monitor(
    port: str | None = None,
    *,
    count: int | None = None,
    board: str | None = None,
    feed: Any = None,
    model: str | Path | None = None,
    reading: dict[str, Any] | None = None,
) -> Iterator[dict[str, Any]]:
    """Yield a board's readings as they come."""
    analysis = None
    if model is not None:
        from sideband.model import load_model

        if not is_virtual(port):
            raise InputError("--model is for --port virtual: give a board one with sideband flash")
        analysis = load_model(model)
    options = {"analysis": analysis, "reading": reading, "realtime": count is None}
    with connect(port, board, feed, **options) as client:
        for each in islice(client.readings(), count):
            yield describe(each, client.identity)
