"""Recordings out, and onto the end of a data set."""

import csv
from pathlib import Path

import numpy as np

from sideband.recordings.recording import Recording


def write_recording(path: str | Path, recording: Recording) -> None:
    with open(path, "wb") as file:
        np.savez(
            file,
            sideband_format=1,
            samples=recording.samples,
            rate_hz=recording.rate_hz,
            channel_names=recording.channel_names,
            unit=recording.unit,
            source=recording.source,
        )


def append_recording(
    folder: str | Path, recording: Recording, label: str, **columns: object
) -> Path:
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    manifest = folder / "manifest.csv"
    rows = list(csv.DictReader(manifest.read_text().splitlines())) if manifest.exists() else []
    path = folder / f"{len(rows) + 1:05}.npz"
    write_recording(path, recording)
    own = {"file": path.name, "label": label, "source": recording.source}
    rows.append({**own, "rate_hz": recording.rate_hz, **columns})
    with manifest.open("w", newline="") as file:
        writer = csv.DictWriter(file, list({key: 0 for row in rows for key in row}))
        writer.writeheader()
        writer.writerows(rows)
    return path
