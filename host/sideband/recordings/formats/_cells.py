"""Lines of a table to columns of numbers, through polars."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from sideband.recordings.formats._layout import SPACES, TIME_OF_DAY, Layout
from sideband.recordings.table import Column

_BEYOND = "beyond"


def parse(
    data: bytes, layout: Layout, width: int, columns: Sequence[Column]
) -> tuple[list[np.ndarray], np.ndarray]:
    """A value for each line and column, NaN where none is; and which lines are too long."""
    if layout.separator == SPACES and any(s in data[:4096] for s in (b"  ", b"\t", b"\n ")):
        data = _single_spaces(data)
    frame = _read(data, layout, width, columns, pl.Float64)
    if any(frame[str(c.number)].has_nulls() for c in columns):
        # Slower, for numbers as people type them: padded, or with another minus sign.
        data = _single_spaces(data) if layout.separator == SPACES else data
        frame = _read(data, layout, width, columns, pl.String)
        frame = frame.with_columns(_number(str(c.number), layout) for c in columns if not c.clock)
    if any(column.clock for column in columns):
        frame = frame.with_columns(_seconds(str(c.number)) for c in columns if c.clock)
    beyond = frame[_BEYOND]
    long = np.zeros(len(frame), dtype=bool)
    if beyond.null_count() < len(beyond):
        long = (beyond.str.strip_chars().fill_null("") != "").to_numpy()
    return [frame[str(column.number)].to_numpy() for column in columns], long


def _read(
    data: bytes, layout: Layout, width: int, columns: Sequence[Column], kind: type[pl.DataType]
) -> pl.DataFrame:
    schema: dict[str, type[pl.DataType]] = {str(n + 1): pl.String for n in range(width)}
    schema |= {str(column.number): kind for column in columns if not column.clock}
    return pl.read_csv(
        data,
        has_header=False,
        schema=schema | {_BEYOND: pl.String},
        columns=[*sorted(column.number - 1 for column in columns), width],
        separator=layout.separator,
        # A stray quote would swallow the lines after it.
        quote_char='"' if layout.quoted and data.count(b'"') % 2 == 0 else None,
        decimal_comma=layout.decimal_comma,
        encoding="utf8-lossy",
        ignore_errors=True,
        truncate_ragged_lines=True,
        missing_columns="insert",
        extra_columns="ignore",
    )


def _single_spaces(data: bytes) -> bytes:
    bytes_ = np.frombuffer(data.replace(b"\t", b" "), dtype=np.uint8)
    spare = bytes_ == ord(" ")
    spare[1:] &= spare[:-1] | (bytes_[:-1] == ord("\n"))
    return bytes_[~spare].tobytes()


def _number(name: str, layout: Layout) -> pl.Expr:
    text = pl.col(name).str.normalize("NFKC").str.strip_chars(' \t\r"\0\x1a')
    text = text.str.replace_all("−", "-", literal=True).str.replace(r"^\((.+)\)$|^(.+)-$", "-$1$2")
    # Only beside a decimal mark is a thousands separator beyond doubt.
    point, group = (",", "[. ']") if layout.decimal_comma else (".", "[, ']")
    grouped = text.str.contains(rf"^[-+]?\d{{1,3}}({group}\d{{3}})+[{point}]")
    text = pl.when(grouped).then(text.str.replace_all(group, "")).otherwise(text)
    text = text.str.replace(point, ".", literal=True)
    return text.cast(pl.Float64, strict=False).alias(name)


def _seconds(name: str) -> pl.Expr:
    """The time of day. The date is left out, so it does not matter how it is written."""
    parts = pl.col(name).str.extract_groups(TIME_OF_DAY).struct
    hours, minutes, seconds = (parts[at].cast(pl.Float64, strict=False) for at in range(3))
    fraction = ("0." + parts[3].fill_null("0")).cast(pl.Float64, strict=False)
    return (hours.fill_null(0) * 3600 + minutes * 60 + seconds + fraction).alias(name)
