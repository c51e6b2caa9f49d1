"""A folder of labelled recordings."""

import re
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from sideband.errors import InputError
from sideband.folders import is_model, is_study
from sideband.nameplate import Nameplate
from sideband.recordings import manifest
from sideband.recordings.formats import SUFFIXES, sibling
from sideband.recordings.locating import Locator
from sideband.recordings.reader import Reader
from sideband.recordings.recording import Recording

_AS_WRITTEN = ("file", "channels", "scale", "variable")
_NUMBERS = ("rate_hz", *(known.name for known in fields(Nameplate)))


@dataclass(frozen=True)
class Entry:
    """A recording and its row. `reading` holds keywords of `read_recording`."""

    path: Path
    label: str
    columns: dict[str, str]
    nameplate: Nameplate = field(default_factory=Nameplate)
    reading: dict[str, Any] = field(default_factory=dict)

    def load(self) -> Recording:
        recording = Reader(self.path, **self.reading).whole()
        return replace(recording, source=self.columns.get("source") or recording.source)

    @cached_property
    def source(self) -> str:
        """Where the samples came from, by the manifest or else by the file."""
        return self.columns.get("source") or Reader(self.path, **self.reading).table.source


@dataclass(frozen=True)
class Dataset:
    folder: Path
    entries: list[Entry]

    def column(self, name: str) -> list[str]:
        """Each entry's value. Values that differ only in case or spaces have one spelling."""
        known = self.entries[0].columns
        if manifest.column_name(name) not in known:
            raise InputError(f"{self.folder} has no column {name!r}. It has: {', '.join(known)}")
        return [entry.columns[manifest.column_name(name)] for entry in self.entries]


def open_dataset(folder: str | Path | Dataset, **reading: Any) -> Dataset:
    """Open a folder with a manifest.csv, or with a subfolder for each label.

    `reading` is as for `read_recording`, and serves where the manifest's cell is empty.
    A data set that is open already is passed on as it is.
    """
    if isinstance(folder, Dataset):
        return folder
    folder = Path(folder)
    if folder.is_file() and folder.name.lower() == manifest.NAME:
        folder = folder.parent
    if not folder.is_dir():
        cause = "is not a folder" if folder.exists() else "does not exist"
        raise InputError(f"{folder} {cause}: name a data set's folder")
    if path := manifest.find_manifest(folder):
        rows = {f"{path}, line {n}": row for n, row in manifest.read_manifest(path).rows.items()}
    elif other := next(folder.glob("[Mm]anifest*.*"), None):
        raise InputError(f"{other} is not read: save it as {manifest.NAME}")
    else:
        rows = {str(folder / row["file"]): row for row in labelled_by_folder(folder)}
    if not rows:
        raise InputError(
            f"{folder} holds no recordings: list them in {manifest.NAME}, under 'file' and "
            "'label', or put them in a subfolder for each label"
        )
    for name in next(iter(rows.values())):
        if name not in _AS_WRITTEN + _NUMBERS:
            values = manifest.one_spelling([row[name] for row in rows.values()])
            for row, value in zip(rows.values(), values, strict=True):
                row[name] = value
    defaults = {name: value for name, value in reading.items() if value is not None}
    locator = Locator(folder)
    entries: list[Entry] = []
    for place, row in rows.items():
        try:
            entries.append(_entry(row, locator, defaults))
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
    return Dataset(folder, entries)


def labelled_by_folder(folder: Path) -> list[dict[str, str]]:
    """A row for each recording under a subfolder, which is its label."""
    rows = []
    for label in sorted(filter(Path.is_dir, folder.iterdir())):
        # What was trained here holds arrays and tables, which are no recordings.
        made = {each for each in label.glob("**") if is_model(each) or is_study(each)}
        for path in sorted(path for path in label.rglob("*") if made.isdisjoint(path.parents)):
            relative, suffix = path.relative_to(folder), path.suffix.lower()
            hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in relative.parts)
            prose = path.stem.lower() in ("readme", "license", "notes", "manifest")
            companion = suffix == ".dat" and sibling(path, ".cfg")
            if suffix in SUFFIXES and path.is_file() and not (hidden or prose or companion):
                rows.append({"file": relative.as_posix(), "label": label.name})
    return rows


def _entry(row: dict[str, str], locator: Locator, defaults: dict[str, Any]) -> Entry:
    if not row["file"]:
        raise InputError("the row names no file: name one, or delete the row")
    path = locator.find(row["file"])
    if path is None:
        raise InputError(f"there is no file {row['file']!r}: correct the row, or delete it")
    if not row["label"]:
        raise InputError(f"{row['file']} has no label: give it one, or delete the row")
    if re.fullmatch(r"#(N/A|NV|[A-Z/0]+[!?])", row["label"]):
        raise InputError(f"the label is {row['label']}, a formula's error: give it a label")
    reading = defaults | manifest.reading_of(row)
    for name in _NUMBERS:
        if (value := manifest.number(row, name)) is not None:
            row[name] = f"{value:.12g}"
    return Entry(path, row["label"], row, manifest.nameplate_of(row), reading)
