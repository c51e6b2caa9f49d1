"""Recordings out, and onto the end of a data set. Nothing is ever left half written."""

import codecs
import csv
import hashlib
import io
import os
import re
import shutil
import unicodedata
import uuid
from dataclasses import replace
from pathlib import Path

import numpy as np

from sideband.errors import InputError
from sideband.recordings import manifest
from sideband.recordings.dataset import labelled_by_folder
from sideband.recordings.decoding import decode, is_ascii_based
from sideband.recordings.formats import npy
from sideband.recordings.recording import Recording

_LOCK_WAIT_S = 60
_HEAD_BYTES = 4096


def write_recording(path: str | Path, recording: Recording) -> None:
    """Write a .npz, which is exact and quick to read, or a .csv for other programs."""
    path = Path(path)
    if path.suffix.lower() not in (".npz", ".csv"):
        raise InputError(f"{path}: a recording is written as .npz or .csv")
    _write_whole(path, _encoded(recording, path.suffix.lower()))


def append_recording(
    folder: str | Path, recording: Recording, label: str, **columns: object
) -> Path:
    """Add a recording and its row to a data set, which is made if need be. Return its file.

    The file is complete before the row is written, so an interruption leaves a sound data set.
    """
    from filelock import FileLock, Timeout

    folder, label = Path(folder), label.strip()
    if not label:
        raise InputError("a recording needs a label, such as healthy")
    data = _encoded(recording, ".npz")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / ".manifest.lock", timeout=_LOCK_WAIT_S):
            listing = manifest.find_manifest(folder) or folder / manifest.NAME
            if not listing.exists() or not listing.stat().st_size:
                earlier = [[row["file"], row["label"]] for row in labelled_by_folder(folder)]
                _write_text(listing, _lines([["file", "label"], *earlier], ",", "\n"))
            path = _free_path(listing, label, recording)
            own = {"label": label, "source": recording.source, "rate_hz": recording.rate_hz}
            given = {manifest.column_name(name): value for name, value in columns.items()}
            _write_whole(path, data)
            try:
                _add_row(listing, own | given | {"file": path.name})
            except (OSError, InputError) as error:
                raise InputError(
                    f"the recording is saved as {path}, but could not be listed: {error}. "
                    "Close or mend the manifest, and add its row"
                ) from error
    except Timeout:
        raise InputError(f"{folder} is being written by another program: try again") from None
    return path


def _encoded(recording: Recording, suffix: str) -> bytes:
    samples, names = recording.samples, recording.channel_names
    if samples.ndim != 2 or not samples.size or not np.isfinite(samples).all():
        raise InputError(f"{recording.name} must be finite samples of shape (channels, length)")
    names = (*names, *(f"column {at + 1}" for at in range(len(names), len(samples))))
    recording = replace(recording, channel_names=names[: len(samples)])
    buffer = io.BytesIO()
    if suffix == ".npz":
        npy.write(buffer, recording)
    else:
        import polars as pl

        from sideband.recordings.formats._headings import SOURCE_KEY

        headings = ["time (s)", *(f"{n} ({recording.unit})" for n in recording.channel_names)]
        if recording.source != "file":
            buffer.write(f"# {SOURCE_KEY}: {recording.source}\n".encode())
        buffer.write(_lines([headings], ",", "\n").encode())
        times = np.arange(samples.shape[1]) / recording.rate_hz
        pl.DataFrame([times, *samples.astype(float)]).write_csv(buffer, include_header=False)
    return buffer.getvalue()


def _write_whole(path: Path, data: bytes) -> None:
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, partial)
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def _write_text(path: Path, text: str) -> None:
    # Without the mark, Excel takes UTF-8 for the local code page.
    _write_whole(path, text.encode("ascii" if text.isascii() else "utf-8-sig", "replace"))


def _free_path(listing: Path, label: str, recording: Recording) -> Path:
    """A name that needs no search of the folder, and is the same when a seeded run is repeated."""
    letters = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode()
    stem = re.sub(r"[^a-z0-9]+", "_", letters.lower()).strip("_")[:40] or "recording"
    digest = hashlib.sha256(b"%d" % listing.stat().st_size + recording.samples[:, :256].tobytes())
    while os.path.lexists(path := listing.with_name(f"{stem}_{digest.hexdigest()[:10]}.npz")):
        digest.update(b"again")
    return path


def _lines(rows: list[list[str]], separator: str, ending: str) -> str:
    text = io.StringIO()
    for row in rows:
        # With both characters in the line end, a cell that holds either is quoted.
        csv.writer(text, delimiter=separator).writerow(map(manifest.guarded, row))
        text.seek(text.tell() - 2)
        text.write(ending)
        text.truncate()
    return text.getvalue()


def _cell(value: object, separator: str) -> str:
    if isinstance(value, float | np.floating):
        text = str(value).removesuffix(".0")
        return text.replace(".", ",") if separator == ";" else text
    return "" if value is None else str(value)


def _add_row(path: Path, row: dict[str, object]) -> None:
    """Append in one write. Only a new column or a new alphabet makes the file be written anew."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES) + file.readline()
        file.seek(-1, os.SEEK_END)
        ended = file.read(1) in b"\r\n"
    text, encoding = decode(head)
    separator, header, names = manifest.find_header(path, text)
    ending = "\r\n" if "\r\n" in text else "\n"
    new = [name for name in row if name not in names]
    line = _lines([[_cell(row.get(name), separator) for name in names + new]], separator, ending)
    fits = head.startswith(codecs.BOM_UTF8) or (line.isascii() and is_ascii_based(encoding))
    if fits and not new:
        with path.open("ab", buffering=0) as file:
            size, data = file.tell(), (line if ended else ending + line).encode(errors="replace")
            if file.write(data) != len(data):
                file.truncate(size)
                raise OSError("the disk is full")
            os.fsync(file.fileno())
        return
    lines = io.StringIO(manifest.manifest_text(path), newline="").readlines()
    lines[-1] = lines[-1].rstrip("\r\n") + ending
    if new:
        lines[header] = lines[header].rstrip("\r\n") + separator + _lines([new], separator, ending)
        for number in manifest.read_manifest(path).rows:
            lines[number - 1] = lines[number - 1].rstrip("\r\n") + separator * len(new) + ending
    _write_text(path, "".join(lines) + line)
