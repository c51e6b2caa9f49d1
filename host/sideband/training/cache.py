"""Features, computed once. A file's name is a digest of all that decides its content."""

import contextlib
import hashlib
import json
import os
import time
import uuid
from dataclasses import asdict
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

import sideband
from sideband.analysis import Reason
from sideband.features import FeatureSet, Measurement, to_settings
from sideband.folders import cache_folder
from sideband.nameplate import Nameplate
from sideband.recordings import Recording

KEPT_DAYS = 30
_DAY_S = 86_400


def digest(*values: Any) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:32]


@cache
def code_digest(*packages: str) -> str:
    """Changes with the source of these packages, so that no result outlives its code."""
    root = Path(sideband.__file__).parent
    files = sorted(file for package in packages for file in (root / package).rglob("*.py"))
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


def measure(
    features: FeatureSet, recording: Recording, nameplate: Nameplate, samples: str, folder: Path
) -> list[Measurement]:
    """`features.measure`, from the cache where it can be. `samples` is the `samples_digest`."""
    about = vars(recording) | {"samples": [samples, recording.samples.shape], "name": None}
    code = code_digest("features", "diagnosis", "recordings")
    path = folder / f"{digest(about, asdict(nameplate), to_settings(features), code)}.npy"
    try:
        records = np.load(path)
    except (OSError, ValueError, EOFError):
        records = _records(features.measure(recording, nameplate))
        with contextlib.suppress(OSError):
            np.save(path, records)  # a file that is cut short fails to load, and is made again
    return [
        Measurement(rows.copy(), Reason(reason), float(supply_hz), tuple(rms_amps.tolist()))
        for rows, reason, supply_hz, rms_amps in records
    ]


def _records(measurements: list[Measurement]) -> np.ndarray:
    first = measurements[0]
    layout = [
        ("rows", "f4", first.rows.shape),
        ("reason", "u1"),
        ("supply_hz", "f8"),
        ("rms_amps", "f8", (len(first.rms_amps),)),
    ]
    return np.array([(m.rows, m.reason, m.supply_hz, m.rms_amps) for m in measurements], layout)
