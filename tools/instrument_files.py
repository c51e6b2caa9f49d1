"""Read every file in the instruments folder, and compare it with a reading made for that file.

python tools/instrument_files.py [DATA]
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from nptdms import TdmsFile

from sideband.errors import InputError
from sideband.recordings import read_recording

Reference = Callable[[Path], np.ndarray]


class Outcome(NamedTuple):
    file: str
    right: bool
    account: str


def _text(skip: int, columns: list[int], separator: str = ",", gain: float = 1) -> Reference:
    def read(path: Path) -> np.ndarray:
        text = path.read_text("latin-1")
        lines = (text if separator == "," else text.replace(",", ".")).splitlines()
        return gain * np.loadtxt(lines[skip:], delimiter=separator, usecols=columns, ndmin=2).T

    return read


def _tdms(path: Path) -> np.ndarray:
    return np.array([channel[:] for channel in TdmsFile.read(path).groups()[0].channels()])


def _binary(words: int, gains: list[float]) -> Reference:
    def read(path: Path) -> np.ndarray:
        rows = np.fromfile(path.with_suffix(".dat"), "<i2").reshape(-1, words)
        return (rows[:, 4 : 4 + len(gains)] * gains).T

    return read


def _ascii(path: Path) -> np.ndarray:
    return _text(0, [2, 3, 4], gain=0.1138916015625)(path.with_suffix(".dat")) + 0.05694580078125


# The rate, the samples, and the --channels that a file with no plain currents needs.
_READ: dict[str, tuple[float, Reference, str | None]] = {
    "real_1999_bin.cfg": (1601.33, _binary(32, [0.009766] * 3), None),
    "sample_ascii.cff": (1200, _ascii, None),
    "sample_ascii.cfg": (1200, _ascii, None),
    "sample_iso8859-1.cfg": (1200, _ascii, None),
    "sample_bin.cfg": (15360, _binary(9, [0.361849, 0.365758, 0.371569]), "VA,VB,VC"),
    "scope_1.csv": (1e5, _text(2, [1]), None),
    "cu_t3_200.csv": (25e6, _text(3, [1], gain=1e-3), None),
    "DS1054Z-A.csv": (2e9, _text(2, [1, 2, 3, 4]), "all"),
    "DS1102E-D.csv": (5e5, _text(2, [1, 2]), None),
    "DS2072A-1.csv": (2e5, _text(2, [1, 2]), None),
    "TEK0000.CSV": (5e5, _text(0, [4]), None),
    "long_single_header_multi_ch.lvm": (1 / 0.000977, _text(22, [1, 2, 3], "\t"), "all"),
    "multi_time_column.lvm": (51200, _text(23, [1, 3], "\t"), "all"),
    "no_decimal_separator.lvm": (4000, _text(22, [1, 3, 5], "\t"), None),
    "short.lvm": (25600, _text(23, [1, 2], "\t"), "all"),
    "short_new_line_end.lvm": (25600, _text(23, [1, 2], "\t"), "all"),
    "with_empty_fields.lvm": (1000, _text(23, [1, 2, 7], "\t"), None),
    "big_endian.tdms": (1000, _tdms, None),
    "raw1.tdms": (50000, _tdms, "all"),
}
_REFUSED = {"with_comments.lvm": "a gap", "stalled-logger.csv": "98% of its rows repeat"}


def _outcome(path: Path) -> Outcome:
    rate_hz, reference, channels = _READ.get(path.name, (0, None, "all"))
    try:
        recording = read_recording(path, channels=channels)
    except InputError as error:
        reason = str(error).removeprefix(f"{path}: ")
        return Outcome(path.name, path.name in _REFUSED and _REFUSED[path.name] in reason, reason)
    expected = reference(path) if reference else np.array([])
    right = (
        abs(recording.rate_hz - rate_hz) < 1e-5 * rate_hz
        and recording.samples.shape == expected.shape
        and np.allclose(recording.samples, expected, rtol=1e-9, atol=0)
    )
    account = f"{expected.shape[-1]} samples at {recording.rate_hz:g} Hz, in {recording.unit}"
    return Outcome(
        path.name, right, account + (f", with --channels {channels}" if channels else "")
    )


def check(folder: Path) -> list[Outcome]:
    paths = sorted(folder.rglob("*.*"))
    return [_outcome(path) for path in paths if path.suffix not in (".dat", ".hdr")]


if __name__ == "__main__":
    outcomes = check(Path(sys.argv[1] if sys.argv[1:] else "../shared/data") / "instruments")
    for outcome in outcomes:
        print(f"{'right' if outcome.right else 'WRONG'}  {outcome.file:32}{outcome.account}")
    sys.exit(not outcomes or not all(outcome.right for outcome in outcomes))
