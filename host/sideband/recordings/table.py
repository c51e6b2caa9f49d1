"""What every format makes of a file: named columns of numbers, handed over in runs of rows."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass

import numpy as np

from sideband.errors import InputError
from sideband.recordings.limits import check_columns

PREVIEW_ROWS = 2000
_RUN_ROWS = 1 << 18
MAX_MAGNITUDE = 1e15  # scopes write 9.9e37 for a sample beyond their screen

Note = Callable[[str], None]
Where = Callable[[int], str]

log = logging.getLogger("sideband.recordings")


@dataclass
class Column:
    """`number` counts from 1. `name`, `unit` and `phase` are empty where the file gives none.

    `clock` marks times of day, in seconds. `resolution` is the last digit that the file prints.
    `implied_unit` stands in for a missing unit, where the name is not a current's.
    `late_s` is how long after its sample a stamp may have been taken. `span` is where it wraps.
    """

    number: int
    name: str = ""
    unit: str = ""
    phase: str = ""
    clock: bool = False
    resolution: float | None = None
    late_s: float = 0.0
    span: float | None = None
    implied_unit: str = ""

    def __str__(self) -> str:
        return self.name or f"column {self.number}"


@dataclass
class Rows:
    """`values` is (columns asked for, rows). `where` names a row as the user sees it."""

    values: np.ndarray
    where: Where


Runs = Generator[Rows, None, None]


class Table(ABC):
    columns: list[Column]
    length: float  # rows, or an estimate of them
    rate_hz: float | None = None  # where the file states it
    source = "file"
    remarks: Sequence[str] = ()
    all_signals = False  # the format has no place for times or counts
    ours = False  # written by Sideband: every column is a channel, and nothing needs checking

    @abstractmethod
    def preview(self) -> list[np.ndarray]:
        """The first rows of every column, with NaN for what is not a number."""

    @abstractmethod
    def rows(self, columns: Sequence[Column], timed: bool, note: Note) -> Runs:
        """Every row of these columns, all finite. If `timed`, the caller will notice gaps."""


class SlicedTable(Table):
    """A table that can be read from any row."""

    @abstractmethod
    def cut(self, columns: Sequence[Column], start: int, stop: int) -> list[np.ndarray]: ...

    def preview(self) -> list[np.ndarray]:
        return [np.asarray(v, dtype=float) for v in self.cut(self.columns, 0, PREVIEW_ROWS)]

    def rows(self, columns: Sequence[Column], timed: bool, note: Note) -> Runs:
        for start in range(0, int(self.length), _RUN_ROWS):
            values = np.array(self.cut(columns, start, start + _RUN_ROWS), dtype=float)
            where = _counting_from(start + 1)
            if not (finite := np.isfinite(values)).all():
                at, row = np.argwhere(~finite)[0]
                raise not_a_number(where(row), columns[at], str(values[at, row]))
            if values.size:
                yield Rows(values, where)


class ArrayTable(SlicedTable):
    def __init__(
        self, columns: list[Column], arrays: Sequence[np.ndarray], rate_hz: float | None = None
    ):
        check_columns(len(columns))
        self.columns, self.rate_hz = columns, rate_hz
        self._arrays = {c.number: array for c, array in zip(columns, arrays, strict=True)}
        self.length = max(map(len, arrays), default=0)

    def cut(self, columns: Sequence[Column], start: int, stop: int) -> list[np.ndarray]:
        return [_numbers(self._arrays[column.number][start:stop]) for column in columns]

    def rows(self, columns: Sequence[Column], timed: bool, note: Note) -> Runs:
        lengths = [len(self._arrays[column.number]) for column in columns]
        if len(set(lengths)) > 1:
            found = ", ".join(f"{c} has {n:,}" for c, n in zip(columns, lengths, strict=True))
            raise InputError(f"its columns differ in length ({found}): choose with --channels")
        return super().rows(columns, timed, note)


def all_small(values: np.ndarray) -> bool:
    """True only if all are finite and under MAX_MAGNITUDE: a third of the time of asking each."""
    with np.errstate(over="ignore", invalid="ignore"):
        return bool((np.vecdot(values, values) < MAX_MAGNITUDE**2).all())


def not_a_number(where: str, column: Column, cell: str) -> InputError:
    held = f"holds {cell[:40]!r}, which is not a finite number" if cell else "is empty"
    named = f"column {column.number}" + (f" ({column.name})" if column.name else "")
    return InputError(f"{where}: {named} {held}. Mend it, or keep the rows on one side of it")


def _counting_from(first: int) -> Where:
    return lambda row: f"sample {first + row}"


def _numbers(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind in "mM":
        origin = np.datetime64(0, "s") if values.dtype.kind == "M" else np.timedelta64(0, "s")
        return (values - origin) / np.timedelta64(1, "s")
    if values.dtype.kind == "c":
        raise InputError("holds complex numbers: give the samples, not their spectrum")
    return values
