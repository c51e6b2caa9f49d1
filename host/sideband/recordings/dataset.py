"""A folder of labelled recordings."""

import csv
import hashlib
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any

from sideband.errors import InputError
from sideband.nameplate import Nameplate
from sideband.recordings.reading import read_recording
from sideband.recordings.recording import Recording


@dataclass(frozen=True)
class Entry:
    path: Path
    label: str
    columns: dict[str, str]

    @property
    def nameplate(self) -> Nameplate:
        given: dict[str, Any] = {
            f.name: (int if f.name in ("poles", "rotor_bars") else float)(self.columns[f.name])
            for f in fields(Nameplate)
            if self.columns.get(f.name)
        }
        return Nameplate(**given)

    @property
    def source(self) -> str:
        return self.columns.get("source") or "file"

    @cached_property
    def content_key(self) -> str:
        return hashlib.sha256(self.path.read_bytes()).hexdigest()

    def load(self) -> Recording:
        return read_recording(self.path, float(self.columns.get("rate_hz") or 0) or None)


@dataclass(frozen=True)
class Dataset:
    folder: Path
    entries: list[Entry]

    def column(self, name: str) -> list[str]:
        if name not in self.entries[0].columns:
            raise InputError(f"{self.folder} has no column {name!r}")
        return [entry.columns[name] for entry in self.entries]


def open_dataset(folder: str | Path, **reading: Any) -> Dataset:
    folder = Path(folder)
    if (folder / "manifest.csv").exists():
        rows = list(csv.DictReader((folder / "manifest.csv").read_text().splitlines()))
    else:
        rows = [
            {"file": str(p.relative_to(folder)), "label": p.parent.name}
            for p in sorted(folder.glob("*/*.*"))
        ]
    if not rows:
        raise InputError(f"{folder} holds no recordings")
    return Dataset(folder, [Entry(folder / row["file"], row["label"], row) for row in rows])
