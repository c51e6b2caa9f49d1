"""MATLAB's files: up to version 7 through SciPy; 7.3, which is HDF5, through h5py."""

import struct
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from sideband.recordings.formats._variables import table_of
from sideband.recordings.limits import (
    MAX_CELL_LENGTH,
    MAX_COLUMNS,
    MAX_NESTING,
    check_swelling,
    check_values,
)
from sideband.recordings.table import Table

_COMPRESSED = 15  # the type of a data element


def open_table(path: Path, variable: str | None) -> Table:
    with path.open("rb") as file:
        header = file.read(520)
    if b"\x89HDF" in (header[:4], header[512:516]):
        return _hdf5(path, variable)
    from scipy.io import loadmat

    unpacked = _unpacked_bytes(path, header)
    check_swelling(unpacked, path.stat().st_size)
    check_values(unpacked / 8)
    return table_of(dict(_flat(loadmat(path, simplify_cells=True), "", 0)), variable)


def _unpacked_bytes(path: Path, header: bytes) -> int:
    """Each variable declares its size in its first 8 bytes, which SciPy does not tell."""
    order = {b"IM": "<II", b"MI": ">II"}.get(header[126:128])
    if order is None:
        return path.stat().st_size  # version 4 has no compression
    total = 0
    with path.open("rb") as file:
        file.seek(128)
        while len(tag := file.read(8)) == 8:
            kind, size = struct.unpack(order, tag)
            end = file.tell() + size
            if kind == _COMPRESSED:
                size = struct.unpack(order, zlib.decompressobj().decompress(file.read(1024), 8))[1]
            total += size
            file.seek(end)
    return total


def _flat(group: Mapping[str, Any], prefix: str, depth: int) -> Iterator[tuple[str, Any]]:
    for name, value in group.items():
        if name.startswith(("__", "#")) or depth > MAX_NESTING:
            continue
        if isinstance(value, list) or (isinstance(value, np.ndarray) and value.dtype == object):
            texts = all(isinstance(item, str) for item in value)
            value = np.array(value, str) if texts else {str(n): v for n, v in enumerate(value, 1)}
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{name}.", depth + 1)
        elif isinstance(value, int | float | str | np.ndarray):
            yield prefix + name, np.asarray(value)


def _hdf5(path: Path, variable: str | None) -> Table:
    import h5py

    variables: dict[str, Any] = {}

    def collect(name: str, item: Any) -> None:
        if name.startswith("#"):
            return
        name = name.replace("/", ".")
        for setting in item.attrs:
            with suppress(OSError, TypeError):  # a type that NumPy does not have
                value = np.asarray(item.attrs[setting])
                if value.size == 1 or (value.dtype.kind in "OSU" and value.size <= MAX_COLUMNS):
                    variables[f"{name}.{setting}".lstrip(".")] = value
        if not isinstance(item, h5py.Dataset):
            return
        if item.attrs.get("MATLAB_class") not in (b"char", "char"):
            variables[name] = item
        elif item.size < MAX_CELL_LENGTH:
            variables[name] = np.asarray("".join(map(chr, np.ravel(item))))

    with h5py.File(path, "r") as file:
        collect("", file)
        file.visititems(collect)  # follows no links to other files
        check_swelling(sum(item.nbytes for item in variables.values()), path.stat().st_size)
        return table_of(variables, variable and variable.strip("/").replace("/", "."))
