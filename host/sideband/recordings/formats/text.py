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

from sideband.errors import InputError, TimingError
from sideband.recordings.decoding import decode, is_ascii_based
from sideband.recordings.formats._cells import empty_lines, parse
from sideband.recordings.formats._headings import read_headings
from sideband.recordings.formats._layout import find_layout, split
from sideband.recordings.limits import (
    MAX_CELL_LENGTH,
    MAX_EMPTY_LINES,
    MAX_LINE_BYTES,
    MAX_PREAMBLE_BYTES,
)
from sideband.recordings.table import (
    PREVIEW_ROWS,
    Column,
    Note,
    Rows,
    Runs,
    Table,
    Where,
    not_a_number,
)

Opener = Callable[[], AbstractContextManager[Any]]

_PIECE_BYTES = 1 << 23
_PIECES_AHEAD = 3
_FOOTER_LINES = 20
_PLAIN = r"[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_NAMED = rf'"?[^\W\d]\w*"? ?[:=] ?{_PLAIN}(?:[,;\t ]+|(?=}})|$)'
_WITH_UNIT = rf"{_PLAIN} [^\W\d]{{1,2}}(?:[,;] ?|$)"
_WRAPPED = rf"[\[(<$] ?{_PLAIN}(?:[,; ]+{_PLAIN})+ ?[\])>;]"
# Rows as programs print them: Ia:1.5,Ib:2 or 1.5 A,2 A or [1.5, 2].
_PRINTED = re.compile(rf"{{?(?:{_NAMED})+}}?|(?:{_WITH_UNIT})+|{_WRAPPED}")
_TO_SPACES = bytes.maketrans(b'=,;\t[](){}<>$"', b":" + b" " * 13)


def open_table(path: Path) -> Table:
    return TextTable(lambda: path.open("rb"), path.stat().st_size)


class TextTable(Table):
    """`opener` gives the bytes from their start. `line` is what messages call a line."""

    def __init__(self, opener: Opener, size_bytes: int, line: str = "line"):
        self._opener, self._line = opener, line
        with opener() as file:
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
        lines = lines[:-1] if more else lines
        if not lines or max(map(len, lines)) > MAX_LINE_BYTES:
            raise _line_too_long()
        self._printed = bool(_PRINTED.fullmatch(lines[len(lines) * 3 // 4][:MAX_CELL_LENGTH]))
        if self._printed:
            lines = _spaced("\n".join(lines).encode()).decode().split("\n")
        self._layout = find_layout(lines)
        self._blank = b' \t\r"\0\x1a' + self._layout.separator.encode()
        self._headings = read_headings(lines, self._layout)
        self._first_lines = lines[self._layout.start :][:PREVIEW_ROWS]
        self.columns, self.rate_hz = self._headings.columns, self._headings.rate_hz
        self.source = self._headings.source
        self.length = size_bytes / len(head) * len(lines)
        self.remarks = list(self._left_out_above(lines))

    def _left_out_above(self, lines: list[str]) -> Iterator[str]:
        start = self._layout.start
        if self._layout.after_stray:
            yield f"left out {self._line} {start}, which lies too far from the rest to be a sample"
        elif start > 1 and len(self._layout.kinds) == 1 and all(self._first_lines[:2]):
            filled = [line for line in lines[:start] if line.strip('" \t')]
            if filled and lines[start - 1] != filled[-1] and self.columns[0].name:
                yield f"{self._line} {start} is empty: the samples are taken to start after it"

    def preview(self) -> list[np.ndarray]:
        return list(self._parse("\n".join(self._first_lines).rstrip().encode(), self.columns)[0])

    def rows(self, columns: Sequence[Column], timed: bool, note: Note) -> Runs:
        line = self._layout.start + 1
        previous = None  # the line of the latest sample
        empty = 0  # lines since then
        cells: set[int] = set()  # lines that have cells, all empty
        for data, last, (values, sound) in self._parsed(columns):
            if last and sound[-1] and self._cut_short(data):
                sound[-1] = False
            numbers: Sequence[int] | np.ndarray = range(line, line + len(sound))
            if not sound.all():
                empty = int((~sound).sum()) + (0 if sound.any() else empty)
                _check_empty_lines(empty)
                cells = {at for at in cells if at == line - 1}
                if not np.array_equal(empty_lines(data), ~sound):
                    self._excuse(data, line, sound, values, columns, timed, last, note)
                    cells |= set() if timed else _with_cells(data, line, sound)
                values, numbers = values.compress(sound, axis=1), line + np.flatnonzero(sound)
            line += len(sound)
            if len(numbers):
                previous = numbers[0] - 1 if previous is None else previous
                if not timed and numbers[-1] - previous > len(numbers):
                    self._check_skipped(np.r_[previous, numbers], cells, note)
                previous = numbers[-1]
                yield Rows(values, self._naming(numbers))

    def _check_skipped(self, numbers: np.ndarray, cells: set[int], note: Note) -> None:
        """With no times to tell, an empty row is spacing only if it cannot be a lost sample."""
        skipped = np.diff(numbers) - 1
        place = f"{self._line} {numbers[skipped.argmax()] + 1}"
        if skipped.max() > 1:
            raise TimingError(
                f"{place}: a gap of {skipped.max():,} empty rows. Keep one side of it"
            )
        if not skipped[1:].all():  # else the file is double-spaced
            for number in (numbers[:-1][skipped > 0] + 1).tolist():
                if number in cells or len(self._layout.kinds) == 1:
                    raise TimingError(
                        f"{self._line} {number} is empty, and no times show whether a sample is "
                        "missing there. Fill it in, or delete it if it is only spacing"
                    )
        note(f"passed over {skipped.sum():,} empty {self._line}(s) between samples, from {place}")

    def _naming(self, numbers: Sequence[int] | np.ndarray) -> Where:
        return lambda row: f"{self._line} {numbers[row]}"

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
            blank = self._blank + b"\n"
            end = piece[-256:] if piece[-256:].strip(blank) else piece  # stripping copies
            filled = len(end.rstrip(blank))
            empty = end.count(b"\n", filled) + (0 if filled else empty)
            _check_empty_lines(empty - 1)
            return _spaced(piece) if self._printed else piece

        piece = read()
        while len(following := read()) > _PIECE_BYTES // 16:
            yield piece, False
            piece = following
        yield piece + following, True

    def _cut_short(self, data: bytes) -> bool:
        """Whether the file stops inside a number, seen where all others have one length."""
        if data.endswith((b"\n", b"\r")):
            return False
        *others, last = (
            len(re.split(rb"[.,]", line.rstrip())[-1])
            for line in data[-8192:].split(b"\n")[1:] or [b""]
        )
        return len(others) > 8 and len(set(others)) == 1 and last != others[0]

    def _excuse(
        self,
        data: bytes,
        first_line: int,
        sound: np.ndarray,
        values: np.ndarray,
        columns: Sequence[Column],
        timed: bool,
        last: bool,
        note: Note,
    ) -> None:
        """Return if every line that gave no sample is one that holds none; name any other."""
        blank, lines = self._blank, data.split(b"\n")
        unsound = np.flatnonzero(~sound)
        breaks = np.flatnonzero(np.diff(unsound) > 1)
        starts, ends = unsound[np.r_[0, breaks + 1]], unsound[np.r_[breaks, -1]] + 1
        for start, end in zip(starts.tolist(), ends.tolist(), strict=True):
            if not b"".join(lines[start:end]).strip(blank):
                continue
            filled = [at for at in range(start, end) if lines[at].strip(blank)]
            at_the_end = last and end == len(sound)
            place = f"{self._line} {first_line + filled[0]}"
            rows = [self._cells(lines[at]) for at in filled[: 2 * _FOOTER_LINES]]
            if at_the_end and len(filled) <= _FOOTER_LINES and sound.any():
                note(f"left out the end from {place} on, which is cut off or holds no samples")
            elif timed and all(lines[at].startswith(b"# ") for at in filled):
                continue
            elif first_line + start == self._layout.start + 1 and timed and _only_times(rows):
                note(f"left out {len(filled)} row(s) at the start, which hold times and no samples")
            elif self._headings.names in rows:
                if not timed:
                    raise InputError(
                        f"{place}: a second table starts, and no times show whether it follows "
                        "without a gap. Save each table in a file of its own"
                    )
            else:
                raise self._fault(place, rows[0], columns, values[:, filled[0]])

    def _cells(self, line: bytes) -> list[str]:
        text = line.decode("utf-8" if self._recode else self._encoding, "replace")
        return split(text.replace("\r", ""), self._layout.separator)

    def _fault(
        self, place: str, cells: list[str], columns: Sequence[Column], values: np.ndarray
    ) -> InputError:
        for column, value in sorted(zip(columns, values, strict=True), key=lambda p: p[0].number):
            if column.number <= len(cells) and not np.isfinite(value):
                return not_a_number(place, column, cells[column.number - 1])
        expected = max(len(self._layout.kinds), *(column.number for column in columns))
        return InputError(
            f"{place} is ragged: it has {len(cells)} cells, and the table has {expected}. "
            "Mend it, or keep the rows on one side of it"
        )


def _whole_lines(file: IO[Any]) -> bytes:
    on_disk = isinstance(getattr(file, "raw", None), io.FileIO)
    if on_disk:  # find the end first: joining two parts would cost as much as reading them
        start = file.tell()
        file.seek(start + _PIECE_BYTES)
    piece = b"" if on_disk else file.read(_PIECE_BYTES)
    rest = file.readline(MAX_LINE_BYTES)
    if len(rest) == MAX_LINE_BYTES:
        raise _line_too_long()
    if on_disk:
        file.seek(start)
        return file.read(_PIECE_BYTES + len(rest))
    return (piece + rest).encode() if isinstance(rest, str) else piece + rest


def _spaced(data: bytes) -> bytes:
    """Printed rows, with each name, number and unit in a cell of its own."""
    return data.translate(_TO_SPACES).replace(b":", b": ")


def _with_cells(data: bytes, first_line: int, sound: np.ndarray) -> set[int]:
    lines = data.split(b"\n")
    return {first_line + at for at in np.flatnonzero(~sound).tolist() if lines[at].strip(b" \r")}


def _check_empty_lines(count: int) -> None:
    if count > MAX_EMPTY_LINES:
        raise InputError(f"has over {MAX_EMPTY_LINES:,} lines of no samples: cut them out")


def _only_times(rows: list[list[str]]) -> bool:
    return len(rows) <= _FOOTER_LINES and all(cells[0] and not any(cells[1:]) for cells in rows)


def _line_too_long() -> InputError:
    return InputError(
        f"has a line of over {MAX_LINE_BYTES >> 10} kB: "
        "save it with a column for each channel and a row for each sample"
    )
