"""WAV and FLAC, through libsndfile. Whole numbers are read as fractions of full scale."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import soundfile

from sideband.recordings.limits import check_swelling
from sideband.recordings.table import Column, SlicedTable, Table


def open_table(path: Path) -> Table:
    return _Sound(path)


class _Sound(SlicedTable):
    def __init__(self, path: Path):
        self._path = path
        with path.open("rb") as file:
            info = soundfile.info(file)
        check_swelling(2 * info.frames * info.channels, path.stat().st_size)
        self.columns = [Column(at + 1) for at in range(info.channels)]
        self.length, self.rate_hz = info.frames, float(info.samplerate)
        if re.search(r"data : \d+ \(should be", info.extra_info):
            self.remarks = ["it is cut off: read as far as it goes"]

    def cut(self, columns: Sequence[Column], start: int, stop: int) -> list[np.ndarray]:
        with self._path.open("rb") as file:
            frames, _ = soundfile.read(file, start=start, stop=stop, always_2d=True)
        return [frames[:, column.number - 1] for column in columns]
