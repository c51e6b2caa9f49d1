"""Text with a row for each channel, as `numpy.savetxt` writes an array of (channels, length)."""

from typing import IO

from sideband.errors import InputError
from sideband.recordings.decoding import decode
from sideband.recordings.limits import MAX_TRANSPOSED_BYTES

_MOST_ROWS = 32
_FEWEST_CELLS = 100


def is_transposed(lines: list[str]) -> bool:
    """By a file's first lines, of which the last may be cut short."""
    filled = list(filter(None, lines))
    return 0 < len(filled) <= _MOST_ROWS and _separator(max(filled, key=len)) is not None


def turned(file: IO[bytes]) -> bytes | None:
    """The same table with a column for each channel, or None if it has too many rows for that."""
    data = file.read(MAX_TRANSPOSED_BYTES + 1)
    lines = list(filter(str.strip, decode(data)[0].splitlines()))
    if len(lines) > _MOST_ROWS or not (separator := _separator(max(lines, key=len))):
        return None
    if len(data) > MAX_TRANSPOSED_BYTES:
        raise InputError(
            f"has its samples along rows, which are read up to {MAX_TRANSPOSED_BYTES >> 20} MB: "
            "save it with a column for each channel and a row for each sample"
        )
    preamble: list[str] = []
    rows: list[list[str]] = []
    for line in lines:
        cells = line.strip("[]\r").rstrip(separator).split(separator.strip(" ") or None)
        if len(cells) >= _FEWEST_CELLS or rows:
            rows.append(cells)
        else:
            preamble.append(line.rstrip(separator))
    if len(lengths := set(map(len, rows))) > 1:
        raise InputError(
            f"has its samples along rows, of {min(lengths):,} to {max(lengths):,} cells: "
            "make them all one length"
        )
    return "\n".join([*preamble, *map("\t".join, zip(*rows, strict=True)), ""]).encode()


def _separator(line: str) -> str | None:
    return next((s for s in "\t;, " if line.strip(s).count(s) >= _FEWEST_CELLS), None)
