"""Verdicts on files."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from sideband import progress
from sideband.model.folder import load_model
from sideband.model.model import Model
from sideband.model.verdict import Verdict
from sideband.nameplate import Nameplate
from sideband.recordings import Recording, read_blocks
from sideband.recordings.manifest import listed_nameplate
from sideband.recordings.thinning import joined

_BATCH_SAMPLES = 1_000_000  # of each channel


def predict(
    model: str | Path | Model,
    files: str | Path | Recording | Iterable[str | Path | Recording],
    nameplate: Nameplate | None = None,
    **reading: Any,
) -> list[Verdict]:
    """One verdict for each file or recording. `reading` goes to `read_recording`."""
    model = load_model(model)
    if nameplate:
        nameplate.check_poles()
    files = [files] if isinstance(files, str | Path | Recording) else list(files)
    verdicts = []
    for file in progress.track(files, "Judging") if len(files) > 10 else files:
        if isinstance(file, Recording):
            verdicts.append(model.predict(file, nameplate))
        else:
            blocks = _batched(read_blocks(file, seconds=model.window_s, **reading))
            verdicts.append(model.predict(next(blocks), listed_nameplate(file, nameplate), blocks))
    return verdicts


def _batched(windows: Iterator[Recording]) -> Iterator[Recording]:
    for first in windows:
        yield joined([first, *islice(windows, _BATCH_SAMPLES // first.samples.shape[1])])
