"""WAV and FLAC, through libsndfile. Whole numbers are read as fractions of full scale."""

import io
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import soundfile

from sideband.recordings.limits import check_swelling
from sideband.recordings.table import Column, SlicedTable, Table

_HEADER_BYTES = 1 << 16


def open_table(path: Path) -> Table:
    return _Sound(path)


class _Sound(SlicedTable):
    all_signals = True

    def __init__(self, path: Path):
        self._path, self._stale_at = path, _stale_length_at(path)
        with self._open() as file:
            info = soundfile.info(file)
        check_swelling(2 * info.frames * info.channels, path.stat().st_size)
        self.columns = [Column(at + 1) for at in range(info.channels)]
        self.length, self.rate_hz = info.frames, float(info.samplerate)
        if self._stale_at:
            self.remarks = ["its header was never finished: read to the end of the file"]
        elif re.search(r"data : \d+ \(should be", info.extra_info):
            self.remarks = ["it is cut off: read as far as it goes"]

    def cut(self, columns: Sequence[Column], start: int, stop: int) -> list[np.ndarray]:
        with self._open() as file:
            frames, _ = soundfile.read(file, start=start, stop=stop, always_2d=True)
        return [frames[:, column.number - 1] for column in columns]

    def _open(self) -> io.FileIO:
        return _Unfinished(self._path, self._stale_at) if self._stale_at else io.FileIO(self._path)


def _stale_length_at(path: Path) -> int | None:
    """Where the header gives too few samples: after them comes neither a chunk nor the end."""
    with path.open("rb") as file:
        head = file.read(_HEADER_BYTES)
        if not head.startswith(b"RIFF"):
            return None
        at, size = 12, path.stat().st_size
        while at + 8 <= len(head):
            end = at + 8 + int.from_bytes(head[at + 4 : at + 8], "little")
            if head.startswith(b"data", at):
                file.seek(end)
                return at + 4 if _are_samples(file.read(_HEADER_BYTES), size - end) else None
            at = end + end % 2
    return None


def _are_samples(after: bytes, remaining: int) -> bool:
    """Whether bytes past the stated end are more than padding, a chunk or an ID3 tag."""
    chunk = re.match(rb"(?s)\0?[ -~]{4}(....)", after)
    if chunk and int.from_bytes(chunk[1], "little") <= remaining:
        return False
    return any(after[1:]) and not re.match(rb"\0?(ID3|TAG)", after)


class _Unfinished(io.FileIO):
    """The file, with the length at byte `at` shown as unknown."""

    def __init__(self, path: Path, at: int):
        super().__init__(path)
        self._at = at

    def readinto(self, buffer: Any) -> int:
        start, count = self._at - self.tell(), super().readinto(buffer)
        for at in range(max(0, start), min(count, start + 4)):
            buffer[at : at + 1] = b"\xff"
        return count
