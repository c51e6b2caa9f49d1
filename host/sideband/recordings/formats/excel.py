"""Workbooks. A sheet is read as the text that it would be saved as."""

import io
import re
import zipfile
from datetime import date
from pathlib import Path

from python_calamine import CalamineWorkbook

from sideband.errors import InputError
from sideband.recordings.formats import text
from sideband.recordings.formats._variables import pick
from sideband.recordings.formats.packed import zip_members
from sideband.recordings.limits import MAX_SHEET_CELLS
from sideband.recordings.table import Table


def open_table(path: Path, variable: str | None) -> Table:
    with path.open("rb") as file:
        mark = file.read(2)
    if mark == b"PK":
        _check_size(path)
    elif mark != b"\xd0\xcf":
        return text.open_table(path)  # loggers name text .xls, so that Excel opens it
    with CalamineWorkbook.from_path(path) as book:
        if variable or len(book.sheet_names) == 1:
            return _sheet(book, pick(book.sheet_names, variable, "sheet"))
        tables = {}
        for name in book.sheet_names:
            try:
                tables[name] = _sheet(book, name)
            except InputError:
                continue  # notes, or a chart
    longest = max((table.length for table in tables.values()), default=0)
    names = [name for name, table in tables.items() if table.length >= min(longest, 100)]
    return tables[pick(names, None, "sheet of samples")]


def _sheet(book: CalamineWorkbook, name: str) -> Table:
    rows = book.get_sheet_by_name(name, load_merged_cells=False).to_python(skip_empty_area=False)
    data = "".join("\t".join(map(_text, row)) + "\n" for row in rows).encode()
    if not data:
        raise InputError(f"sheet {name!r} is empty")
    return text.TextTable(lambda: io.BytesIO(data), len(data), line="row")


def _text(cell: object) -> str:
    if type(cell) is date:
        return f"{cell} 00:00:00"  # a time stamp that fell on midnight
    if isinstance(cell, str):
        return " ".join(cell.replace('"', "").split())
    return str(cell).removesuffix(".0")


def _check_size(path: Path) -> None:
    """One stray cell far away makes a sheet as large as the rectangle that reaches it."""
    with zipfile.ZipFile(path) as archive:
        for member in zip_members(path):
            with archive.open(member) as file:
                corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', file.read(4096))
            if corner:
                width = sum((c - 64) * 26**at for at, c in enumerate(reversed(corner[1])))
                if width * int(corner[2]) > MAX_SHEET_CELLS:
                    raise InputError(
                        f"has a sheet that reaches cell {(corner[1] + corner[2]).decode()}, and at "
                        f"most {MAX_SHEET_CELLS:,} cells are read: save the samples alone, as CSV"
                    )
