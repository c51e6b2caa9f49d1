"""What Sideband understands of a file."""

from pathlib import Path
from typing import Any

import numpy as np

from sideband.recordings.formats import format_of
from sideband.recordings.reading import open_reader
from sideband.recordings.signals import supply_hz

_BLOCK_S = 20.0
_LEAST_HZ = 40_000


def inspect_file(
    path: str | Path, plot: str | Path | None = None, **reading: Any
) -> dict[str, Any]:
    """Read a file of any length, and describe it as `sideband inspect --json` does.

    `plot` is a picture to write. `reading` is as for `read_recording`.
    """
    reader = open_reader(path, **reading)
    picture = None
    if plot is not None:
        from sideband.recordings.picture import Picture

        picture = Picture(Path(plot))
    counts, squares, sums, lows, highs = [], [], [], [], []
    supply, gaps = None, 0

    def tally(samples: np.ndarray) -> None:
        counts.append(samples.shape[1])
        squares.append(np.einsum("ij,ij->i", samples, samples))
        sums.append(samples.sum(axis=1))
        lows.append(samples.min(axis=1))
        highs.append(samples.max(axis=1))

    for block, start_s, gap in reader.blocks(_BLOCK_S, True, _LEAST_HZ, tally=tally):
        if gap:
            gaps += 1
            reader.note(f"{gap}. Only inspect and diagnose go on past it")
        if picture:
            picture.add(block, start_s, bool(gap), show=supply is None)
        supply = supply or supply_hz(block)
    if picture:
        picture.save(reader.rate_hz)
    count = sum(counts)
    rms, mean = np.sqrt(np.sum(squares, axis=0) / count), np.sum(sums, axis=0) / count
    low, high = np.min(lows, axis=0), np.max(highs, axis=0)
    clock = reader.choice.clock
    used = {column.number for column in (*reader.choice.channels, clock) if column}
    return {
        "file": str(path),
        "format": format_of(reader.path).title,
        "source": reader.table.source,
        "rate_hz": reader.rate_hz,
        "rate_from": reader.rate_origin,
        "samples": count,
        "seconds": count / reader.rate_hz,
        "gaps": gaps,
        "unit": reader.unit,
        "channels": [
            {
                "name": str(column),
                "column": column.number,
                "unit_in_file": column.unit or None,
                "rms": float(rms[at]),
                "mean": float(mean[at]),
                "min": float(low[at]),
                "max": float(high[at]),
            }
            for at, column in enumerate(reader.choice.channels)
        ],
        "other_columns": [str(c) for c in reader.table.columns if c.number not in used],
        "supply_hz": supply,
        "notes": reader.notes,
    }
