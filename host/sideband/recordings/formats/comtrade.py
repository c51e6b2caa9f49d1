"""COMTRADE, as relays and fault recorders write it: a .cfg with its .dat, or one .cff."""

import re
from pathlib import Path

import comtrade
import numpy as np

from sideband.errors import InputError
from sideband.recordings.decoding import decode
from sideband.recordings.formats import sibling
from sideband.recordings.limits import check_columns, check_values
from sideband.recordings.table import ArrayTable, Column, Table

_VALUE_BYTES = {"BINARY": 2, "BINARY32": 4, "FLOAT32": 4}


def open_table(path: Path) -> Table:
    settings, data = _parts(path)
    text = decode(settings)[0].strip()
    check_columns(max(map(int, re.findall(r"\d+", text.splitlines()[1]))))
    cfg = comtrade.Cfg(ignore_warnings=True)
    cfg.read(text)
    rates = {rate for rate, _ in cfg.sample_rates}
    if len(rates) > 1:
        listed = " and ".join(f"{rate:g}" for rate in sorted(rates))
        raise InputError(f"changes its rate, between {listed} Hz: export a part that has one")
    numbers = _sample_numbers(cfg, data)
    declared, held = cfg.sample_rates[-1][1], len(numbers)
    if held < declared:
        raise InputError(f"is cut off: it declares {declared:,} samples and holds {held:,}")
    check_values(declared * cfg.channels_count)
    record = comtrade.Comtrade(
        ignore_warnings=True, use_numpy_arrays=True, use_double_precision=True
    )
    record.read(text, data if cfg.ft.upper() in _VALUE_BYTES else decode(data)[0].strip())
    channels = record.cfg.analog_channels
    columns = [Column(at + 1, c.name, c.uu.strip(), c.ph) for at, c in enumerate(channels)]
    arrays, rate_hz = list(record.analog), rates.pop() or None
    if rate_hz is None:
        columns.append(Column(len(columns) + 1, "time", "s"))
        arrays.append(np.asarray(record.time))
    else:
        columns.append(Column(len(columns) + 1, "sample"))
        arrays.append(numbers[:declared])
    table = ArrayTable(columns, arrays, rate_hz)
    remarks: list[str] = []
    if held > declared:
        remarks.append(f"left out {held - declared:,} samples beyond the {declared:,} declared")
    secondary = [c for c in channels if c.pors.upper() == "S" and c.uu.strip() == "A"]
    if secondary and secondary[0].secondary not in (0, secondary[0].primary):
        ratio = secondary[0].primary / secondary[0].secondary
        remarks.append(
            f"{secondary[0].name} is in secondary amperes: --scale {ratio:g} gives primary"
        )
    table.remarks = remarks
    return table


def _parts(path: Path) -> tuple[bytes, bytes]:
    if path.suffix.lower() == ".cff":
        check_values(path.stat().st_size / 2)
        parts = re.split(rb"(?im)^--- *file type: *(\w+).*---\r?\n", path.read_bytes(), maxsplit=4)
        sections = dict(zip(map(bytes.upper, parts[1::2]), parts[2::2], strict=True))
        return sections[b"CFG"], sections[b"DAT"]
    settings, data = sibling(path, ".cfg"), sibling(path, ".dat")
    if settings is None or data is None:
        raise InputError(f"holds only settings: put {path.stem}.dat, with the samples, beside it")
    check_values((settings.stat().st_size + data.stat().st_size) / 2)
    return settings.read_bytes(), data.read_bytes()


def _sample_numbers(cfg: comtrade.Cfg, data: bytes) -> np.ndarray:
    """Of each whole row. The library would join up a gap, and fill a missing end with zeros."""
    if (size := _VALUE_BYTES.get(cfg.ft.upper())) is None:
        whole = data.count(b",") // (cfg.channels_count + 1)
        return np.array(
            re.findall(rb"(?:^|[\r\n])[^\d,\r\n]*(\d[\d.]*)\s*,", data)[:whole], dtype=float
        )
    row_bytes = 8 + size * cfg.analog_count + 2 * -(-cfg.status_count // 16)
    return np.ndarray(len(data) // row_bytes, "<u4", data, strides=row_bytes)
