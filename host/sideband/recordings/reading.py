"""A file in, a Recording out."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sideband.recordings.columns import Channels
from sideband.recordings.manifest import listed_reading
from sideband.recordings.reader import Block, Reader, Scale
from sideband.recordings.recording import Recording


def read_recording(
    path: str | Path,
    rate_hz: float | None = None,
    channels: Channels = None,
    scale: Scale = None,
    variable: str | None = None,
) -> Recording:
    """Read a file of any format in docs/files.md.

    `channels` are names, numbers from 1, `new_name=column` or "all". `scale` is amperes per volt
    or per unit, for all channels or for each. `variable` is a MATLAB or NumPy variable, a sheet
    or a TDMS group. What is left out comes from a manifest that lists the file, or from the file.
    """
    options = {"rate_hz": rate_hz, "channels": channels, "scale": scale, "variable": variable}
    return open_reader(path, **options).whole()


def read_blocks(path: str | Path, *, seconds: float, **reading: Any) -> Iterator[Recording]:
    """Read a file of any length as consecutive blocks. The last holds whatever is left.

    `reading` is as for `read_recording`. A fault deep in the file is raised when it is reached.
    """
    return (block.recording for block in open_reader(path, **reading).blocks(seconds))


def read_past_gaps(
    path: str | Path,
    *,
    seconds: float,
    least_hz: float = math.inf,
    dtype: type = float,
    **reading: Any,
) -> Iterator[Block]:
    """As `read_blocks`, but a gap in the times ends a block, and the next one tells of it.

    A rate far above `least_hz` gives `Thinned` blocks.
    """
    return open_reader(path, **reading).blocks(seconds, True, least_hz, dtype)


def open_reader(path: str | Path, **reading: Any) -> Reader:
    given = {name: value for name, value in reading.items() if value is not None}
    return Reader(Path(path), **(listed_reading(Path(path)) | given))
