"""A file in, a Recording out."""

import csv
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from sideband.errors import InputError
from sideband.recordings.recording import Recording


def read_recording(
    path: str | Path,
    rate_hz: float | None = None,
    channels: str | Sequence[str] | None = None,
    scale: float | str | Sequence[float] | None = None,
    variable: str | None = None,
) -> Recording:
    path = Path(path)
    if not path.is_file():
        raise InputError(f"{path} does not exist")
    suffix = path.suffix.lower()
    if suffix == ".npz":
        with np.load(path) as z:
            names = tuple(z["channel_names"].tolist())
            unit, source = str(z["unit"]), str(z["source"])
            samples = z["samples"].astype(float)
            return Recording(samples, float(z["rate_hz"]), names, unit, source, path.name)
    if suffix == ".wav":
        import soundfile

        table, rate_hz = soundfile.read(path, always_2d=True)
    elif suffix == ".npy":
        table = np.atleast_2d(np.load(path)).astype(float)
        table = table.T if table.shape[0] < table.shape[1] else table
    else:
        header = path.read_text()[:1].isalpha()
        table = np.loadtxt(path, delimiter=",", skiprows=int(header), ndmin=2)
    if rate_hz is None and (path.parent / "manifest.csv").exists():
        for row in csv.DictReader((path.parent / "manifest.csv").read_text().splitlines()):
            if row["file"] == path.name and row.get("rate_hz"):
                rate_hz = float(row["rate_hz"])
    if rate_hz is None:
        raise InputError(f"{path.name} has no time column: give --rate")
    samples = np.ascontiguousarray(table.T)
    return Recording(samples, float(rate_hz), ("ia", "ib", "ic")[: len(samples)], name=path.name)


def read_blocks(
    path: str | Path,
    rate_hz: float | None = None,
    channels: str | Sequence[str] | None = None,
    scale: float | str | Sequence[float] | None = None,
    variable: str | None = None,
    *,
    seconds: float,
) -> Iterator[Recording]:
    """Consecutive blocks of `seconds` each; the last holds what is left."""
    from dataclasses import replace

    whole = read_recording(path, rate_hz, channels, scale, variable)
    length = round(seconds * whole.rate_hz)
    for at in range(0, whole.samples.shape[1], length):
        yield replace(whole, samples=whole.samples[:, at : at + length])
