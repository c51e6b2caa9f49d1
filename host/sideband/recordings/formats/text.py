"""CSV, LabVIEW's LVM and any other text that holds a table."""

import io
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager
from pathlib import Path
from typing import IO, Any

import numpy as np

from sideband.errors import InputError
from sideband.recordings.decoding import decode, is_ascii_based
from sideband.recordings.formats._breaks import Breaks, check_empty_lines
from sideband.recordings.formats._cells import parse
from sideband.recordings.formats._headings import read_headings
from sideband.recordings.formats._layout import find_layout, kind_of, split
from sideband.recordings.formats._printed import Printing
from sideband.recordings.formats._transposed import is_transposed, turned
from sideband.recordings.limits import MAX_LINE_BYTES, MAX_PREAMBLE_BYTES
from sideband.recordings.table import PREVIEW_ROWS, Column, Note, Runs, Table

Opener = Callable[[], AbstractContextManager[Any]]

_PIECE_BYTES = 1 << 23
_PIECES_AHEAD = 2


def open_table(path: Path) -> Table:
    return TextTable(lambda: path.open("rb"), path.stat().st_size)


class TextTable(Table):
    """`opener` gives the bytes from their start. `line` is what messages call a line."""

    def __init__(self, opener: Opener, size_bytes: int, line: str = "line"):
        self._opener, self._line = opener, line
        lines, read_bytes, more = self._head()
        if is_transposed(lines):
            with opener() as file:
                data = turned(file)
            if data:
                self._opener, self._line, size_bytes = lambda: io.BytesIO(data), "cell", len(data)
                lines, read_bytes, more = self._head()
        lines = lines[:-1] if more else lines
        if not lines or max(map(len, lines)) > MAX_LINE_BYTES:
            raise _line_too_long()
        self._printing = Printing(lines)
        above = lines
        if self._printing.needed:
            text = "\n".join(lines)
            above, lines = (
                f(text).split("\n") for f in (self._printing.cells, self._printing.rows)
            )
        self._layout = find_layout(lines)
        lines[: self._layout.start] = above[: self._layout.start]
        self._headings = read_headings(lines, self._layout)
        self._printing.describe(self._headings.columns, self._layout.separator)
        self._first_lines = lines[self._layout.start :][:PREVIEW_ROWS]
        self.columns, self.rate_hz = self._headings.columns, self._headings.rate_hz
        self.source = self._headings.source
        self.length = size_bytes / read_bytes * len(lines)
        self.remarks = list(self._remarks(lines))

    def _head(self) -> tuple[list[str], int, bool]:
        """The first lines, their size, and whether more follows. Settles how to decode."""
        with self._opener() as file:
            head = file.read(2 * MAX_PREAMBLE_BYTES) + file.readline(MAX_LINE_BYTES)
            head += file.read(len(head) % 2)  # the other half of a line end in UTF-16
            more = bool(file.read(1))
        text, self._encoding = decode(head)
        if text[:1024].rstrip("\0").count("\0") > 3 or text[1:4:2] == "\0\0":
            raise InputError(
                "is not text, or is UTF-16 without a byte-order mark: save it as CSV in UTF-8, "
                "or see the manual for other formats"
            )
        # polars reads the bytes as they are, unless the digits or the line ends are not its own.
        self._recode = not is_ascii_based(self._encoding)
        self._recode |= bool(re.search(r"\r(?![\r\n]|$)", text))
        lines = re.split(r"\r\n?|\n", text) if self._recode else text.replace("\r", "").split("\n")
        return lines, len(head), more

    def _remarks(self, lines: list[str]) -> Iterator[str]:
        last = [cells[self._layout.numeric[-1]] for cells in self._layout.sample]
        if self._headings.scaled and all(cell.lstrip("-").isdigit() for cell in last):
            yield "its values are whole numbers: if they are the scope's counts, give --scale"
        start = self._layout.start
        if self._layout.after_stray:
            yield f"left out {self._line} {start}, which lies too far from the rest to be a sample"
        elif start and len(self._layout.kinds) > 2 and self._half_a_row(lines[start - 1]):
            yield f"left out {self._line} {start}, whose first cell is not a number"
        elif start > 1 and len(self._layout.kinds) == 1 and all(self._first_lines[:2]):
            filled = [line for line in lines[:start] if line.strip('" \t')]
            if filled and lines[start - 1] != filled[-1] and self.columns[0].name:
                yield f"{self._line} {start} is empty: the samples are taken to start after it"

    def _half_a_row(self, line: str) -> bool:
        first, *rest = split(line, self._layout.separator)
        numbers = "".join(map(kind_of, rest)).startswith(self._layout.kinds[1:])
        return numbers and kind_of(first) == "t" and bool(re.search(r"\b\d", first))

    def preview(self) -> list[np.ndarray]:
        return list(self._parse("\n".join(self._first_lines).rstrip().encode(), self.columns)[0])

    def rows(self, columns: Sequence[Column], timed: bool, note: Note) -> Runs:
        breaks = Breaks(self._layout, self._headings, columns, timed, note, self._cells, self._line)
        for data, last, (values, sound) in self._parsed(columns):
            if (rows := breaks.rows(data, values, sound, last)).values.size:
                yield rows

    def _parse(self, data: bytes, columns: Sequence[Column]) -> tuple[np.ndarray, np.ndarray]:
        return parse(data, self._layout, self._headings.width, columns)

    def _parsed(self, columns: Sequence[Column]) -> Iterator[tuple[bytes, bool, Any]]:
        """Each piece, whether it is the last, and its values: parsed while the caller works."""
        with self._opener() as file, ThreadPoolExecutor(_PIECES_AHEAD) as pool:
            ahead: deque[tuple[bytes, bool, Future]] = deque()
            for data, last in self._pieces(file):
                ahead.append((data, last, pool.submit(self._parse, data, columns)))
                while len(ahead) > (0 if last else _PIECES_AHEAD):
                    data, was_last, parsing = ahead.popleft()
                    yield data, was_last, parsing.result()

    def _pieces(self, file: IO[Any]) -> Iterator[tuple[bytes, bool]]:
        """Whole lines. The last piece is never so short that a footer could straddle it."""
        if self._recode:
            file = io.TextIOWrapper(file, self._encoding, errors="replace")
        for _ in range(self._layout.start):
            file.readline()

        empty = 0

        def read() -> bytes:
            nonlocal empty
            piece = _whole_lines(file)
            # Counted here as well, so that millions of them are refused before they are parsed.
            blank = self._layout.blank + b"\n"
            end = piece[-256:] if piece[-256:].strip(blank) else piece  # stripping copies
            filled = len(end.rstrip(blank))
            empty = end.count(b"\n", filled) + (0 if filled else empty)
            check_empty_lines(empty - 1)
            return (
                self._printing.rows(self._text(piece)).encode() if self._printing.needed else piece
            )

        piece = read()
        while len(following := read()) > _PIECE_BYTES // 16:
            yield piece, False
            piece = following
        yield piece + following, True

    def _text(self, data: bytes) -> str:
        return data.decode("utf-8" if self._recode else self._encoding, "replace")

    def _cells(self, line: bytes) -> list[str]:
        return split(self._text(line).replace("\r", ""), self._layout.separator)


def _whole_lines(file: IO[Any]) -> bytes:
    if isinstance(getattr(file, "raw", None), io.FileIO):
        # On a disk, find the end first: joining two parts would cost as much as reading them.
        start = file.tell()
        file.seek(start + _PIECE_BYTES)
        size = _PIECE_BYTES + len(_rest_of_line(file))
        file.seek(start)
        return file.read(size)
    piece = file.read(_PIECE_BYTES) + _rest_of_line(file)
    return piece.encode() if isinstance(piece, str) else piece


def _rest_of_line(file: IO[Any]) -> Any:
    if len(rest := file.readline(MAX_LINE_BYTES)) == MAX_LINE_BYTES:
        raise _line_too_long()
    return rest


def _line_too_long() -> InputError:
    return InputError(
        f"has a line of over {MAX_LINE_BYTES >> 10} kB: "
        "save it with a column for each channel and a row for each sample"
    )
