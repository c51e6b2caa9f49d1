"""The file formats. Each is a module here whose `open_table` takes the path and gives a Table.

One that holds several tables also takes the name of the one to read, or None.
"""

from importlib import import_module
from pathlib import Path
from typing import NamedTuple

from sideband.errors import InputError
from sideband.recordings.table import Table


class Format(NamedTuple):
    title: str
    module: str
    suffixes: str
    has_variables: bool = False


# A file with any other suffix is tried as the first.
FORMATS = [
    Format("text", "text", ".csv .tsv .txt .dat .asc .prn .lvm"),
    Format("compressed text", "packed", ".gz .zip"),
    Format("Excel", "excel", ".xlsx .xlsm .xlsb .xls .ods", has_variables=True),
    Format("WAV", "wav", ".wav .flac"),
    Format("NumPy", "npy", ".npy .npz", has_variables=True),
    Format("MATLAB", "matlab", ".mat .h5 .hdf5", has_variables=True),
    Format("TDMS", "tdms", ".tdms", has_variables=True),
    Format("COMTRADE", "comtrade", ".cfg .cff"),
    Format("Parquet", "parquet", ".parquet .pq"),
]
SUFFIXES = {suffix: known for known in FORMATS for suffix in known.suffixes.split()}


def sibling(path: Path, suffix: str) -> Path | None:
    """The file of the same name with this suffix, in either case."""
    return next(filter(Path.is_file, map(path.with_suffix, (suffix, suffix.upper()))), None)


def format_of(path: Path) -> Format:
    suffix = path.suffix.lower()
    return SUFFIXES.get(
        ".cfg" if suffix == ".dat" and sibling(path, ".cfg") else suffix, FORMATS[0]
    )


def open_table(path: Path, variable: str | None) -> Table:
    if not path.is_file():
        raise InputError("is not a file" if path.exists() else "does not exist")
    if not path.stat().st_size:
        raise InputError("is empty")
    known = format_of(path)
    module = import_module(f"{__name__}.{known.module}")
    return module.open_table(path, variable) if known.has_variables else module.open_table(path)
