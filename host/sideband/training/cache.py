"""Features, computed once. A file's name is a digest of all that decides its content."""

import contextlib
import hashlib
import json
import os
import time
import uuid
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import sideband
from sideband.analysis import Reason
from sideband.features import FeatureSet, Measurement, to_settings
from sideband.features.spectral import measure_together
from sideband.folders import cache_folder
from sideband.nameplate import Nameplate
from sideband.recordings import Recording

KEPT_DAYS = 30
_DAY_S = 86_400


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


@cache
def code_digest(*packages: str) -> str:
    """Changes with the code that measures, and with these packages: no result outlives its code."""
    root = Path(sideband.__file__).parent
    files = sorted(root.glob("*.py"))
    for package in ("features", "diagnosis", "recordings", *packages):
        files += sorted((root / package).rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def samples_digest(recording: Recording) -> str:
    """The same for a recording that was copied, or saved again in single precision."""
    return hashlib.sha256(np.ascontiguousarray(recording.samples, np.float32).data).hexdigest()[:16]


def write_whole(path: Path, content: bytes) -> None:
    """A kill leaves the old file or the new one."""
    scratch = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        scratch.write_bytes(content)
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def folder() -> Path:
    """The cache's folder. Once a day, files older than KEPT_DAYS are cleared from it."""
    path = cache_folder() / "features"
    with contextlib.suppress(OSError):  # with no cache, features are computed each time
        path.mkdir(parents=True, exist_ok=True)
        stamp, now = path / "cleared", time.time()
        if not stamp.exists() or now - stamp.stat().st_mtime > _DAY_S:
            stamp.touch()
            for file in os.scandir(path):
                if now - file.stat().st_mtime > KEPT_DAYS * _DAY_S:
                    os.unlink(file)
    return path


def key_of(features: FeatureSet) -> str:
    return digest(to_settings(features))


def measure(
    sets: Mapping[str, FeatureSet],
    recording: Recording,
    nameplate: Nameplate,
    samples: str,
    folder: Path,
) -> dict[str, list[Measurement]]:
    """What these sets measure, by their `key_of`. `samples` is the `samples_digest`.

    A recording has one file, which gains the sets that it lacks.
    """
    about = vars(recording) | {"samples": [samples, recording.samples.shape], "name": None}
    path = folder / digest(about, nameplate.given, code_digest())
    try:
        known = _decoded(path.read_bytes())
    except (OSError, ValueError):  # not measured yet, or cut short by a power cut
        known = {}
    if missing := {key: features for key, features in sets.items() if key not in known}:
        measured = measure_together(list(missing.values()), recording, nameplate)
        known.update(zip(missing, measured, strict=True))
        with contextlib.suppress(OSError):
            write_whole(path, _encoded(known))
    return {key: known[key] for key in sets}


def _encoded(known: dict[str, list[Measurement]]) -> bytes:
    """A line of JSON, and then every window's rows."""
    heading = {
        key: [(m.rows.shape, m.reason, m.supply_hz, m.rms_amps) for m in windows]
        for key, windows in known.items()
    }
    rows = (m.rows.astype("<f4").tobytes() for windows in known.values() for m in windows)
    return b"".join([json.dumps(heading, default=float).encode(), b"\n", *rows])


def _decoded(content: bytes) -> dict[str, list[Measurement]]:
    heading, _, rest = content.partition(b"\n")
    values, end = np.frombuffer(rest, "<f4"), 0
    known: dict[str, list[Measurement]] = {}
    for key, windows in json.loads(heading).items():
        known[key] = []
        for shape, reason, supply_hz, rms_amps in windows:
            start, end = end, end + shape[0] * shape[1]
            rows = values[start:end].reshape(shape)
            known[key].append(Measurement(rows, Reason(reason), supply_hz, tuple(rms_amps)))
    return known
