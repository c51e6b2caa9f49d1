"""NumPy's files, among them the recordings that Sideband writes. Nothing is ever unpickled."""

import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import IO

import numpy as np

from sideband.errors import InputError
from sideband.recordings.formats._variables import table_of
from sideband.recordings.limits import check_swelling, check_values
from sideband.recordings.recording import Recording
from sideband.recordings.table import ArrayTable, Column, Table

_VERSION = 1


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
        if not file.read(6).startswith((b"\x93NUMPY", b"PK")):
            raise InputError("is not a NumPy file: save it with numpy.save, or correct its suffix")
    loaded = np.load(path, mmap_mode="r", allow_pickle=False)
    if isinstance(loaded, np.ndarray):
        fields = {name: loaded[name] for name in loaded.dtype.names or ()}
        return table_of(fields or {"": loaded}, None)
    with loaded:
        archive: zipfile.ZipFile = loaded.zip
        unpacked = sum(member.file_size for member in archive.infolist())
        check_swelling(unpacked, path.stat().st_size)
        check_values(unpacked / 8)
        arrays = {name: _array(loaded, name) for name in loaded.files}
    return _ours(arrays) if "sideband_format" in arrays else table_of(arrays, variable)


def _array(loaded: Mapping[str, np.ndarray], name: str) -> np.ndarray:
    try:
        return np.asarray(loaded[name])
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
