"""Features on disk, mapped into memory, so that only the rows being fitted or judged take any."""

import errno
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sideband.analysis import Reason
from sideband.errors import InputError
from sideband.features import FeatureSet, Measurement
from sideband.model import Envelope
from sideband.model.envelope import level_amps
from sideband.training.scratch import Scratch

# A window's `rows` lie one after the other in the values, from `start`.
_WINDOW = np.dtype(
    [
        ("recording", "i4"),
        ("start", "i8"),
        ("rows", "u1"),
        ("reason", "u1"),
        ("usable", "?"),
        ("supply_hz", "f8"),
        ("level_amps", "f8"),
    ]
)


class Block(NamedTuple):
    """One feature set's measurements of some recordings, on their way to a table."""

    windows: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, measurements: dict[int, list[Measurement]]) -> "Block":
        anywhere, windows, values, start = Envelope(), [], [np.empty(0, np.float32)], 0
        for at, each in measurements.items():
            for m in each:
                usable, level = anywhere.check(m) == Reason.NONE, level_amps(m.rms_amps)
                windows.append((at, start, len(m.rows), m.reason, usable, m.supply_hz, level))
                values.append(m.rows.ravel())
                start += m.rows.size
        return cls(np.array(windows, _WINDOW), np.concatenate(values))


@dataclass(frozen=True, eq=False)
class Table:
    """One feature set's measurements of every recording. Tables share their `values`."""

    features: FeatureSet
    columns: int
    windows: np.ndarray
    values: np.ndarray

    def _among(self, recordings: np.ndarray | None) -> np.ndarray:
        if recordings is None:
            return self.windows
        return self.windows[np.isin(self.windows["recording"], recordings, kind="table")]

    def _rows_of(self, windows: np.ndarray) -> np.ndarray:
        counts = windows["rows"].astype(int)
        within = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        starts = np.repeat(windows["start"], counts) + self.columns * within
        return sliding_window_view(self.values, self.columns)[starts].astype(float)

    @property
    def usable(self) -> np.ndarray:
        """The recordings with a window that is fit to learn from."""
        return np.unique(self.windows["recording"][self.windows["usable"]])

    def rows(self, recordings: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The rows that are fit to learn from, and the recording of each."""
        windows = self._among(recordings)
        windows = windows[windows["usable"]]
        return self._rows_of(windows), np.repeat(windows["recording"], windows["rows"])

    def every_row(self, recordings: np.ndarray) -> np.ndarray:
        """Of all their windows, in the order of the table."""
        return self._rows_of(self._among(recordings))

    def measurements(
        self, recordings: np.ndarray, rows: np.ndarray | None = None
    ) -> dict[int, list[Measurement]]:
        """Each recording's windows. `rows`, such as scores, stand in for `every_row`."""
        rows = self.every_row(recordings) if rows is None else rows
        found: dict[int, list[Measurement]] = {at: [] for at in recordings.tolist()}
        end = 0
        for at, _, count, reason, _, supply_hz, level in self._among(recordings).tolist():
            start, end = end, end + count
            found[at].append(Measurement(rows[start:end], Reason(reason), supply_hz, (level,)))
        return found

    def envelope(self, recordings: np.ndarray) -> Envelope:
        each = self.measurements(recordings, rows=np.empty(0)).values()
        return Envelope.learned_from(window for windows in each for window in windows)

    def refusing(self, recordings: np.ndarray, refused: Sequence[bool], why: Reason) -> "Table":
        """With some windows of these recordings, in the order of the table, unfit to judge."""
        windows = self.windows.copy()
        places = np.flatnonzero(np.isin(windows["recording"], recordings))[list(refused)]
        windows["reason"][places], windows["usable"][places] = why, False
        return replace(self, windows=windows)

    def renumbered(self, kept: Sequence[int]) -> "Table":
        """Only these recordings, which are in rising order, counted from 0."""
        windows = self._among(np.array(kept))
        windows["recording"] = np.searchsorted(kept, windows["recording"])
        return replace(self, windows=windows)


class Store:
    """Takes blocks in any order. Its file lasts until the last of its tables is dropped."""

    def __init__(self, sets: Sequence[FeatureSet], file: BinaryIO) -> None:
        self._sets, self._file = sets, file
        self._windows: list[list[np.ndarray]] = [[] for _ in sets]
        self.values = np.empty(0, np.float32)

    def add(self, blocks: Sequence[Block]) -> None:
        """A block for each feature set."""
        for windows, block in zip(self._windows, blocks, strict=True):
            block.windows["start"] += self._file.tell() // self.values.itemsize
            windows.append(block.windows)
            self._file.write(block.values.data)

    def tables(self) -> Iterator[Table]:
        for features, parts in zip(self._sets, self._windows, strict=True):
            windows = np.sort(np.concatenate(parts), order=["recording", "start"])
            yield Table(features, len(features.names), windows, self.values)


@contextmanager
def filling(sets: Sequence[FeatureSet], folder: Path) -> Iterator[Store]:
    """A store, whose tables are ready afterwards. joblib hands its file on by name."""
    scratch = Scratch(folder)
    try:
        with scratch.path.open("xb") as file:
            store = Store(sets, file)
            yield store
            file.write(bytes(store.values.itemsize))  # an empty file cannot be mapped
        store.values = np.memmap(scratch.path, np.float32, "r")
    except BaseException as error:
        scratch.remove()
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise InputError(
                f"{scratch.path.parent} has no room for this run's features: free some, or set "
                "SIDEBAND_CACHE to a folder on another disk"
            ) from None
        raise
    weakref.finalize(store.values.base, scratch.remove)
