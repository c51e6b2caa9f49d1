"""Verdicts on files."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from sideband import progress
from sideband.model.folder import load_model
from sideband.model.model import Model
from sideband.model.verdict import Verdict
from sideband.nameplate import Nameplate
from sideband.recordings import Recording, read_recording
from sideband.recordings.manifest import listed_nameplate


def predict(
    model: str | Path | Model,
    files: str | Path | Recording | Iterable[str | Path | Recording],
    nameplate: Nameplate | None = None,
    **reading: Any,
) -> list[Verdict]:
    """One verdict for each file or recording. `reading` goes to `read_recording`."""
    model = load_model(model)
    files = [files] if isinstance(files, str | Path | Recording) else list(files)
    verdicts = []
    for file in progress.track(files, "Judging") if len(files) > 10 else files:
        if isinstance(file, Recording):
            verdicts.append(model.predict(file, nameplate))
        else:
            recording = read_recording(file, **reading)
            verdicts.append(model.predict(recording, listed_nameplate(file, nameplate)))
    return verdicts
