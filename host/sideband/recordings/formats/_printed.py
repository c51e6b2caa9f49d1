"""Rows as programs, meters and terminals print them, made into rows of plain cells."""

import math
import re
from functools import lru_cache

from sideband.recordings.formats._layout import SPACES, find_layout, kind_of, split
from sideband.recordings.limits import MAX_CELL_LENGTH
from sideband.recordings.quantities import parse_unit
from sideband.recordings.table import Column

_PLAIN = r"[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?"
_LABEL = r'"?[^\W\d]\w*"? ?[:=] ?'
# Ia:1.5,Ib:2 or [1.5, 2]
_PRINTED = re.compile(
    rf"{{?(?:{_LABEL}{_PLAIN}(?:[,;\t ]+|(?=}})|$))+}}?"
    rf"|[\[(<$] ?{_PLAIN}(?:[,; ]+{_PLAIN})+ ?[\])>;]"
)
_TO_SPACES = str.maketrans('=,;\t[](){}<>$"', ":" + " " * 13)
# 2.1A, 512 mA or 512m
_SUFFIX = re.compile(r"(?<=\d)(?:[eE]([-+]?\d+))?( ?(?![eE][-+])(?:°?[^\W\d]{1,3}|%))(?!\w| ?[:=])")
# 12:00:01.123 -> or [2024-03-01 12:00:01.123], which a terminal adds as each line arrives
_STAMP = re.compile(r"(?m)^\ufeff?\[?(?:[\d-]+ )?(\d\d:\d\d:\d\d\.\d+)(?: ->|\]) ?")
_FORTRAN = re.compile(r"(?<=[\d.])[dD](?=[-+]\d\d\b)")  # 1.5D+02
_STAMP_LATE_S = 0.1
_SAMPLE_LINES = 24


class Printing:
    """What the rows of one file need. `lines` are its first."""

    def __init__(self, lines: list[str]):
        late = [line for line in lines[len(lines) // 2 :] if line] or [""]
        self._sample = late[:: 1 + len(late) // _SAMPLE_LINES]
        self._stamped = bool(_STAMP.match(self._sample[0]))
        rows = [_STAMP.sub("", line[: 5 * MAX_CELL_LENGTH]) for line in self._sample]
        self._fortran = all(map(_FORTRAN.search, rows))
        self._suffixed = sum(map(_has_units, rows)) > len(rows) // 8
        row = rows[len(rows) // 2][:MAX_CELL_LENGTH]
        self._labelled = bool(_PRINTED.fullmatch(self._numbers(row)))
        self._separator = SPACES
        if self._stamped and not self._labelled:
            self._separator = find_layout(list(map(self._numbers, rows))).separator
        # Opened with the wrong separator, a row is one cell, which a spreadsheet saves in quotes.
        whole = re.fullmatch(r'"([^"]*[,;\t][^"]*)"', row)
        self._one_cell = whole is not None and kind_of(whole[1]) == "t"
        self.needed = any(
            (self._one_cell, self._stamped, self._suffixed, self._labelled, self._fortran)
        )

    def cells(self, text: str) -> str:
        """With each stamp, name and number in a cell of its own. Lines stay lines."""
        text = text.replace('"', "") if self._one_cell else text
        parts = _STAMP.split(text) if self._stamped else [text]
        parts[1::2] = [stamp + self._separator for stamp in parts[1::2]]
        if self._labelled:
            parts[::2] = [part.translate(_TO_SPACES).replace(":", ": ") for part in parts[::2]]
        return "".join(parts)

    def rows(self, text: str) -> str:
        """The same, and with the numbers bare."""
        return self.cells(self._numbers(text))

    def describe(self, columns: list[Column], separator: str) -> None:
        """Give the columns what `rows` takes away."""
        if self._stamped:
            columns[0].name, columns[0].late_s = "time", _STAMP_LATE_S
        for line in self._sample if self._suffixed else ():
            marked = _SUFFIX.sub(lambda found: "\a" + _unit(found[2])[0], line)
            cells = dict(enumerate(split(self.cells(marked), separator), 1))
            for column in columns:
                column.unit = cells.get(column.number, "").partition("\a")[2] or column.unit

    def _numbers(self, text: str) -> str:
        text = _FORTRAN.sub("e", text) if self._fortran else text
        return _SUFFIX.sub(_exponent, text) if self._suffixed else text


def _has_units(row: str) -> bool:
    """Whether it is all numbers, some with a unit or prefix that matters."""
    known = any(parse_unit(suffix) or _unit(suffix)[1] for _, suffix in _SUFFIX.findall(row))
    return known and not re.search(r"[^\W\deE]", re.sub(_LABEL, "", _SUFFIX.sub("", row)))


@lru_cache
def _unit(suffix: str) -> tuple[str, int]:
    """The unit without its prefix, and the prefix's power of ten."""
    if suffix in tuple("pnuµμmk"):
        return "", _unit(suffix + "A")[1]
    base, factor = parse_unit(suffix) or (suffix.strip(), 1.0)
    power = round(math.log10(factor))
    return (base, power) if math.isclose(10.0**power, factor) else (suffix.strip(), 0)


def _exponent(found: re.Match[str]) -> str:
    """A meter changes its prefix from row to row, so it goes into the number."""
    power = int(found[1] or 0) + _unit(found[2])[1]
    return f"e{power}" if power else ""
