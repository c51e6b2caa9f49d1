"""Lines of a table to columns of numbers, through polars."""

import re
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

import numpy as np
import polars as pl

from sideband.recordings.formats._layout import SPACES, TIME_OF_DAY, Layout
from sideband.recordings.table import Column, all_small

_BEFORE, _BEYOND = "before", "beyond"  # cells that a row of samples leaves empty

_CACHED_BYTES = 1 << 17


def parse(
    data: bytes, layout: Layout, width: int, columns: Sequence[Column]
) -> tuple[np.ndarray, np.ndarray]:
    """A value for each column and line, NaN where none is; and which lines are sound."""
    if layout.separator == SPACES and any(s in data[:4096] for s in (b"  ", b"\t", b"\n ")):
        data = _single_spaces(data)
    if b"\r\r" in data[:4096]:  # as Python's csv module writes on Windows
        data = data.replace(b"\r", b"")
    frame = _read(data, layout, width, columns, pl.Float64)
    numbers = [str(column.number) for column in columns if not column.clock]
    missing = max((frame[name].null_count() for name in numbers), default=0)
    if missing and missing > count_empty_lines(data):
        data = _single_spaces(data) if layout.separator == SPACES else data
        frame = _read(data, layout, width, columns, pl.String)
        frame = frame.with_columns(_numbers(frame[name], layout) for name in numbers)
    if len(numbers) < len(columns):
        frame = frame.with_columns(seconds_of_day(frame[str(c.number)]) for c in columns if c.clock)
    wanted = frame[[str(column.number) for column in columns]]
    # Left to to_numpy, many empty lines take as long as the parsing.
    values = (wanted.fill_null(np.nan) if missing else wanted).to_numpy(writable=True).T
    sound = np.ones(len(frame), bool) if all_small(values) else np.isfinite(values).all(axis=0)
    for name in {_BEYOND, _BEFORE}.intersection(frame.columns):
        if frame[name].null_count() < len(frame):
            sound &= (frame[name].str.strip_chars().fill_null("") == "").to_numpy()
    return values, sound


def count_empty_lines(data: bytes) -> int:
    """Lines with nothing but their end."""
    count = np.intp(data.startswith((b"\n", b"\r\n")))
    for start in range(0, len(data), _CACHED_BYTES):
        part = np.frombuffer(data, np.uint8)[start : start + _CACHED_BYTES + 2]
        ends = part == ord("\n")
        count += np.count_nonzero((ends[:-1] & ends[1:])[:_CACHED_BYTES])
        count += np.count_nonzero(ends[:-2] & (part[1:-1] == ord("\r")) & ends[2:])
    return int(count)


def _read(
    data: bytes, layout: Layout, width: int, columns: Sequence[Column], kind: type[pl.DataType]
) -> pl.DataFrame:
    wanted = {column.number - 1: pl.String if column.clock else kind for column in columns}
    names = [str(at + 1) for at in range(width)]
    if layout.names_settings and 0 not in wanted:
        names[0], wanted[0] = _BEFORE, pl.String
    schema = {name: wanted.get(at, pl.String) for at, name in enumerate(names)}
    read = partial(
        pl.read_csv,
        data,
        has_header=False,
        separator=layout.separator,
        # A stray quote would swallow the lines after it.
        quote_char='"' if layout.quoted and data.count(b'"') % 2 == 0 else None,
        decimal_comma=layout.decimal_comma,
    )
    if len(columns) == width == len(layout.sample[0]):
        with suppress(pl.exceptions.PolarsError):  # a tenth quicker, if no line is at fault
            return read(schema=schema)
    return read(
        schema=schema | {_BEYOND: pl.String},
        columns=[*sorted(wanted), width],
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


def _numbers(cells: pl.Series, layout: Layout) -> pl.Series:
    """Slower, for numbers that are padded, and slower again for those that people have typed."""
    cells = cells.str.strip_chars(' \t\r"\0\x1a')
    pointed = cells.str.replace(",", ".", literal=True) if layout.decimal_comma else cells
    numbers = pointed.cast(pl.Float64, strict=False)
    odd = (numbers.is_null() & (cells != "")).arg_true()
    typed = cells.gather(odd).to_frame().select(_typed(pl.first(), layout)).to_series()
    return numbers.scatter(odd, typed)


def _typed(text: pl.Expr, layout: Layout) -> pl.Expr:
    text = text.str.normalize("NFKC").str.strip_chars()
    text = text.str.replace_all("−", "-", literal=True).str.replace(r"^([-+]) +", "$1")
    text = text.str.replace(r"^\((.+)\)$|^(.+)-$", "-$1$2")
    # Only beside a decimal mark is a thousands separator beyond doubt.
    point, group = (",", "[. ']") if layout.decimal_comma else (".", "[, ']")
    grouped = text.str.contains(rf"^[-+]?\d{{1,3}}({group}\d{{3}})+[{point}]")
    text = pl.when(grouped).then(text.str.replace_all(group, "")).otherwise(text)
    text = text.str.replace(point, ".", literal=True)
    return text.cast(pl.Float64, strict=False)


def seconds_of_day(cells: pl.Series) -> pl.Series:
    """The time of day. The date is left out, so it does not matter how it is written."""
    first = cells[0] or ""
    found, lengths = re.search(TIME_OF_DAY, first), cells.str.len_bytes()
    if found and first.isascii() and not cells.has_nulls() and lengths.min() == lengths.max():
        # Stamps of one shape have their digits in the same places, which spares the pattern.
        worth = np.zeros(len(first))
        for group, last in enumerate((3600, 60, 1, 0.1 ** len(found[4] or "")), 1):
            start, end = found.span(group)
            worth[start:end] = last * 10.0 ** np.arange(end - start)[::-1]
        text = np.frombuffer(cells.str.join("").item().encode(), np.uint8).reshape(len(cells), -1)
        digits = text[:, worth > 0] - ord("0")
        if digits.max() <= 9:
            return pl.Series(cells.name, np.einsum("ij,j->i", digits, worth[worth > 0]))
    parts = cells.str.extract_groups(TIME_OF_DAY).struct
    hours, minutes, seconds = (parts[at].cast(pl.Float64, strict=False) for at in range(3))
    fraction = ("0." + parts[3].fill_null("0")).cast(pl.Float64, strict=False)
    return (hours.fill_null(0) * 3600 + minutes * 60 + seconds + fraction).alias(cells.name)
