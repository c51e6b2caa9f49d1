"""Where the table is in a text, found by its shape: the rows that most lines look like."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from functools import cache

from sideband.errors import InputError
from sideband.recordings.edges import WAVE_ROWS, is_stray, numbers_the_columns
from sideband.recordings.limits import MAX_CELL_LENGTH, check_columns
from sideband.recordings.quantities import NUMBER, plain

SPACES = " "
TIME_OF_DAY = r"(?:(\d{1,2}):)?(\d{1,2}):(\d{2})(?:[.,:](\d+))?"

_SEPARATORS = ("\t", ";", "|", ",", SPACES)
_GROUPED = r"\d{1,3}(?:(?:[. ']\d{3})+,|(?:[, ']\d{3})+\.)\d+"
_NUMBER = re.compile(
    rf"\(?−?(?:[-+] +)?(?:{NUMBER}|[-+]?(?:{_GROUPED}|nan|inf|infinity))[-)]?", re.I
)
# Hours and minutes alone would pass for minutes and seconds, so they are left as text.
_CLOCK = re.compile(
    r"(?:[\w/.-]+[ T_]+){0,3}\d{1,2}:\d{1,2}[:.,]\d+(?:[.,:]\d+)?\s*(?:[AP]M|Z|UTC|[-+][\d:]+)?",
    re.I,
)
_DAMAGED = re.compile(
    r"|#.*[!?]|#?n/?a|null|none|-+|\S* ?[-+]?\d*[.,]\d+ ?\S*"
    r"|[-+*]*(∞|err(or)?|(ov|und)er( ?(flow|load|range))?|ov[fl]|o\.?l\.?|\+|\*)",
    re.I,
)
_SAMPLE_LINES = 24
_STEADY_LINES = 8


@dataclass(frozen=True)
class Layout:
    """`kinds` has a letter for each column: n for numbers, c for clock times, t text, - empty."""

    separator: str
    kinds: str
    start: int  # the first line of samples
    after_stray: bool  # the line above looks like a sample, but cannot be one
    decimal_comma: bool
    quoted: bool
    sample: list[list[str]]

    @property
    def numeric(self) -> list[int]:
        return [at for at, kind in enumerate(self.kinds) if kind in "nc"]

    @property
    def blank(self) -> bytes:
        """What a line with empty cells is made of."""
        return b' \t\r"\0\x1a' + self.separator.encode()

    @property
    def names_settings(self) -> bool:
        """Whether the first column is kept for the names of settings, and empty beside samples."""
        return self.kinds.startswith("-n")


def split(line: str, separator: str) -> list[str]:
    if separator == SPACES:
        line = " ".join(line.split())
    if '"' in line:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    else:
        cells = line.split(separator)
    return [cell.strip()[:MAX_CELL_LENGTH] for cell in cells]


def cell_at(cells: list[str], at: int) -> str:
    return cells[at] if at < len(cells) else ""


def kind_of(cell: str) -> str:
    if not cell:
        return "-"
    cell = cell if cell.isascii() else plain(cell)
    return "n" if _NUMBER.fullmatch(cell) else "c" if _CLOCK.fullmatch(cell) else "t"


def _kinds(cells: list[str]) -> str:
    return "".join(map(kind_of, cells)).rstrip("-")


def find_layout(lines: list[str]) -> Layout:
    """`lines` are the first of a file, reaching well into its table."""
    filled = list(filter(None, lines))
    filled = [line for line in filled[:: 1 + len(filled) // 400] if re.search(r"\d", line)]
    if len(filled) > 4 * _SAMPLE_LINES:
        filled = filled[len(filled) // 2 :]
    sample = filled[:: max(1, len(filled) // _SAMPLE_LINES)]
    shapes = [shape for separator in _SEPARATORS if (shape := _shape(sample, separator))]
    if not shapes:
        raise InputError(
            "has no table of numbers near its start. "
            "Save the samples as CSV, a row for each, or see the manual for other formats"
        )
    _, separator, kinds, rows = min(shapes, key=lambda shape: shape[0])
    if kinds == "n" and separator != "," and not _one_column(lines, rows):
        separator, kinds, rows = ",", "nn", [split(cells[0], ",") for cells in rows]
    elif kinds == "n" and all(cells[0].endswith(",") for cells in rows):
        separator, rows = ",", [split(cells[0], ",") for cells in rows]
    elif kinds == "n" and not any("," in cells[0] for cells in rows):
        separator = _separator_of_one_column(lines)
    check_columns(len(kinds))
    columns = [[cells[at] for cells in rows] for at, kind in enumerate(kinds) if kind == "n"]
    return Layout(
        separator,
        kinds,
        *_first_row(lines, separator, kinds),
        _decimal_comma(columns),
        any('"' in line for line in sample),
        rows,
    )


def _shape(sample: list[str], separator: str) -> tuple[tuple, str, str, list[list[str]]] | None:
    """The commonest row under this separator, ranked by how little of it is left unexplained."""
    if separator not in ("\t", SPACES) and not any(separator in line for line in sample):
        return None
    rows = [split(line, separator) for line in sample]
    kinds = list(map(_kinds, rows))
    counts = Counter(kind for kind in kinds if "n" in kind)
    if not counts:
        return None
    # In a short file, the rows of a preamble can outnumber the table's, but they hold more text.
    common = max(counts, key=lambda k: (counts[k] * (0.3 if k[0] == "t" else 1), len(k)))
    rows = [cells for cells, kind in zip(rows, kinds, strict=True) if kind == common]
    texts = [cell for cell, kind in zip(rows[-1], common, strict=False) if kind == "t"]
    rank = (
        len(rows) < len(sample) / 4,
        sum(c.isdigit() for text in texts for c in text),
        len(texts),
    )
    return (*rank, -len(rows) // 4), separator, common, rows


def _separator_of_one_column(lines: list[str]) -> str:
    return next((s for s in ("\t", ";", ",") if any(s in line for line in lines[:40])), "\t")


def _one_column(lines: list[str], rows: list[list[str]]) -> bool:
    """Whether `1,25` or `1,250.5` is one number, and not two."""
    if '"' in lines[-1] or not all(re.fullmatch(r"[-+]?\d+,[\d.]+", cells[0]) for cells in rows):
        return True
    if any(re.match(r" *(-0,|[-+]?\d+,(0\d|\d+;))", line) for line in lines):
        return True
    headings = [line for line in lines[:200] if line.strip() and kind_of(line.strip()) == "t"]
    return bool(headings) and "," not in headings[-1]


def _decimal_comma(columns: list[list[str]]) -> bool:
    for cells in columns:
        marked = [cell for cell in cells if "." in cell or "," in cell]
        grouped = marked and all(re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", c) for c in marked)
        bare = [abs(int(cell)) for cell in cells if re.fullmatch(r"[-+]?\d{3}", cell)]
        # 980 beside 1.020 is suspect. Beside 325.118, a bare 325 is only a round value.
        if grouped and max(bare, default=0) > 2 * max(abs(int(cell[:-4])) for cell in marked):
            raise InputError(
                f"{marked[0]!r} may have a decimal mark or a thousands separator: "
                "save the numbers without thousands separators"
            )
    leads = [cell.rfind(",") - cell.rfind(".") for cells in columns for cell in cells]
    return sum(lead > 0 for lead in leads) > sum(lead < 0 for lead in leads)


def _first_row(lines: list[str], separator: str, kinds: str) -> tuple[int, bool]:
    """Find a steady run of rows, then go back over any damaged ones: they are not a preamble.

    Also tells whether a stray row was left out above it.
    """
    numeric = [at for at, kind in enumerate(kinds) if kind in "nc"]

    @cache
    def cells(line: int) -> list[str]:
        row = split(lines[line], separator)
        return [cell_at(row, at) for at in numeric]

    def sound(line: int) -> bool:
        if kinds.startswith("-n") and kind_of(split(lines[line], separator)[0]) == "t":
            return False  # the first column is kept for the names of settings
        return all(
            kind_of(cell) == kinds[at] for at, cell in zip(numeric, cells(line), strict=True)
        )

    run: list[int] = []
    longest: list[int] = []
    for line in range(len(lines)):
        if sound(line):
            run.append(line)
            longest = max(run, longest, key=len)
            if len(run) == _STEADY_LINES:
                break
        elif any(cells(line)):
            run = []
    start = longest[0]
    for line in reversed(range(start)):
        texts = [c for c in cells(line) if kind_of(c) == "t" and not _DAMAGED.fullmatch(c)]
        if 2 * len(texts) >= len(numeric):
            break
        first = split(lines[line], separator)[0]
        named = kinds[0] != "t" and kind_of(first) == "t" and not _DAMAGED.fullmatch(first)
        wide = len(split(lines[line], separator)) > numeric[-1]
        if sound(line) or (wide and not named and any(cell.strip("-") for cell in cells(line))):
            start = line
    following = [cells(line) for line in range(start + 1, len(lines))[:WAVE_ROWS] if sound(line)]
    headed = start and all(kind_of(cell) == "t" and cell[0] != "#" for cell in cells(start - 1))
    if not headed and numbers_the_columns(cells(start), following):
        return start + 1, False
    stray = sound(start) and is_stray(cells(start), following)
    return start + stray, stray
