"""Parquet, through polars."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from sideband.recordings.formats._cells import seconds_of_day
from sideband.recordings.formats._layout import kind_of
from sideband.recordings.limits import MAX_CELL_LENGTH, check_columns, check_swelling
from sideband.recordings.quantities import split_units, stated_rate_hz
from sideband.recordings.table import Column, SlicedTable, Table


def open_table(path: Path) -> Table:
    return _Parquet(path)


class _Parquet(SlicedTable):
    def __init__(self, path: Path):
        self._frame = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
        schema = self._frame.collect_schema()
        check_columns(len(schema))
        self.columns, self._values = [], {}
        for at, ((name, unit), kind) in enumerate(
            zip(split_units(schema.names()), schema.dtypes(), strict=True)
        ):
            value = pl.nth(at)
            clock = kind == pl.String and any(
                kind_of(cell or "") == "c" for cell in self._first(value)
            )
            if isinstance(kind, pl.Datetime | pl.Duration):
                value, unit = value.to_physical(), kind.time_unit
            elif kind == pl.Time:
                value, unit = value.to_physical(), "ns"
            elif clock:
                value = value.map_batches(seconds_of_day, pl.Float64)
            elif not kind.is_numeric():
                continue
            self.columns.append(Column(at + 1, name, unit, clock=clock))
            self._values[at + 1] = value.cast(pl.Float64)
        self.length = self._frame.select(pl.len()).collect().item()
        check_swelling(int(self.length) * len(self.columns), path.stat().st_size)
        with path.open("rb") as file:
            self.rate_hz = stated_rate_hz(pl.read_parquet_metadata(file).items())

    def _first(self, value: pl.Expr) -> pl.Series:
        return self._frame.head(1).select(value.str.head(MAX_CELL_LENGTH)).collect().to_series()

    def cut(self, columns: Sequence[Column], start: int, stop: int) -> list[np.ndarray]:
        rows = self._frame.slice(start, stop - start)
        frame = rows.select(self._values[column.number] for column in columns).collect()
        return [series.to_numpy() for series in frame]
