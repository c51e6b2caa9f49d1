"""NumPy's files, among them the recordings that Sideband writes. Nothing is ever unpickled."""

import io
import zipfile
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import IO

import numpy as np

from sideband.errors import InputError
from sideband.recordings.formats._variables import table_of
from sideband.recordings.limits import check_swelling, check_values
from sideband.recordings.recording import Recording
from sideband.recordings.table import ArrayTable, Column, Table

_VERSION = 1
_SETTING_BYTES = 1024


def write(file: IO[bytes], recording: Recording) -> None:
    np.savez(
        file,
        sideband_format=_VERSION,
        samples=recording.samples,
        rate_hz=float(recording.rate_hz),
        channel_names=recording.channel_names,
        unit=recording.unit,
        source=recording.source,
    )


def open_table(path: Path, variable: str | None) -> Table:
    with path.open("rb") as file:
        mark = file.read(6)
        if mark.startswith(b"PK"):
            arrays = _unpacked(zipfile.ZipFile(file), path.stat().st_size)
            return _ours(arrays) if "sideband_format" in arrays else table_of(arrays, variable)
    if mark != b"\x93NUMPY":
        raise InputError("is not a NumPy file: save it with numpy.save, or correct its suffix")
    loaded = np.load(path, mmap_mode="r", allow_pickle=False)
    return table_of({name: loaded[name] for name in loaded.dtype.names or ()} or {"": loaded}, None)


def _unpacked(archive: zipfile.ZipFile, packed_bytes: int) -> dict[str, np.ndarray]:
    members = [member for member in archive.infolist() if member.filename.endswith(".npy")]
    unpacked = sum(member.file_size for member in members)
    check_swelling(unpacked, packed_bytes)
    check_values(unpacked / 8)
    arrays = {}
    for member in members:
        with archive.open(member) as file:
            small = member.file_size <= _SETTING_BYTES
            arrays[member.filename[:-4]] = _setting(file.read()) if small else _array(file)
    return arrays


@lru_cache
def _setting(data: bytes) -> np.ndarray:
    """The recordings of a data set share most of these, and NumPy is slow to open each."""
    return _array(io.BytesIO(data))


def _array(file: IO[bytes]) -> np.ndarray:
    try:
        return np.lib.format.read_array(file, allow_pickle=False)
    except ValueError as error:
        if "pickle" not in str(error):
            raise
        return np.array([])  # Python objects, which the samples do not need


def _ours(arrays: Mapping[str, np.ndarray]) -> Table:
    if (version := int(arrays["sideband_format"])) != _VERSION:
        raise InputError(f"is in format {version}, and this Sideband reads {_VERSION}: upgrade it")
    unit, names = str(arrays["unit"]), arrays["channel_names"].tolist()
    columns = [Column(at + 1, name, unit) for at, name in enumerate(names)]
    table = ArrayTable(columns, list(arrays["samples"]), float(arrays["rate_hz"]))
    table.source, table.ours = str(arrays["source"]), True
    return table
