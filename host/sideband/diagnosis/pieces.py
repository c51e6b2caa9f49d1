"""A file or a recording of any length, cut into the pieces that are judged one by one."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from sideband import progress
from sideband.recordings import Block, Recording, read_past_gaps
from sideband.recordings.thinning import FLAT_SHARE, joined
from sideband.sampling import RATE_HZ

Source = str | Path | Recording

_LEAST_HZ = RATE_HZ / 2 / FLAT_SHARE  # keeps all of the board's band


def pieces_of(source: Source, window_s: float, reading: dict[str, Any]) -> Iterator[Block]:
    """None spans a gap. A rest of under half a window joins the piece before it."""
    if isinstance(source, Recording):
        blocks = _cut(source, window_s)
    else:
        # Single precision, as on the board, keeps a channel's window in the processor's cache.
        blocks = read_past_gaps(
            source, seconds=window_s, least_hz=_LEAST_HZ, dtype=np.float32, **reading
        )
    held = next(blocks)
    for block in blocks:
        if block.recording.seconds < window_s / 2 and not block.gap:
            held = held._replace(recording=joined([held.recording, block.recording]))
        else:
            yield held
            held = block
    yield held


def tracked(pieces: Iterator[Block]) -> Iterator[Block]:
    """With a progress bar from the second piece on."""
    yield next(pieces)
    for second in islice(pieces, 1):
        rest = chain(iter([second]), pieces)
        del second
        yield from progress.track(rest, "Further windows")


def _cut(recording: Recording, window_s: float) -> Iterator[Block]:
    length = round(window_s * recording.rate_hz)
    for at in range(0, max(recording.samples.shape[1], 1), length):
        piece = replace(recording, samples=recording.samples[:, at : at + length])
        yield Block(piece, at / recording.rate_hz)
