"""Labelled recordings from a board, onto the end of a data set."""

import logging
import math
import os
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from sideband import progress
from sideband.device.client import Board
from sideband.device.connect import connect
from sideband.device.protocol import RELAY_PAUSE_MS
from sideband.device.settings import Settings
from sideband.errors import DeviceError, InputError
from sideband.features.condition import Condition
from sideband.folders import state_folder
from sideband.model.verdict import UNKNOWN, explain
from sideband.nameplate import Nameplate
from sideband.recordings import Recording, append_recording, write_recording
from sideband.sampling import CAPTURE_FRAMES, RATE_HZ

MIN_SECONDS, MAX_SECONDS = 0.2, 3600
CAPTURE_SECONDS = CAPTURE_FRAMES / RATE_HZ


@dataclass(frozen=True)
class Collected:
    file: Path
    source: str
    seconds: float
    rms_amps: tuple[float, ...]
    unfit: str | None = None  # why no model will learn from it


def record(board: Board, seconds: float = CAPTURE_SECONDS) -> Recording:
    """The board's currents, in amperes, with no gap."""
    _check_seconds(seconds)
    _warn_of_relay(board, seconds)
    return _record(board, seconds)


def _warn_of_relay(board: Board, seconds: float) -> None:
    if 1000 * seconds > RELAY_PAUSE_MS and board.health().relay:
        logging.getLogger(__name__).warning(
            "The board does not watch while it records, so after %g s its relay may drop, until "
            "it measures again. If that trips anything, press Ctrl-C now.",
            RELAY_PAUSE_MS / 1000,
        )


def _record(board: Board, seconds: float) -> Recording:
    settings, frames = board.settings(), round(seconds * RATE_HZ)
    if frames <= CAPTURE_FRAMES:
        return _recording(board, settings, [board.capture()[:frames]])
    pieces: list[np.ndarray] = []
    stream, done = board.stream(frames), 0
    try:
        for second in progress.track(range(1, math.ceil(seconds) + 1), "Recording, seconds"):
            while done < min(second * RATE_HZ, frames):
                pieces.append(next(stream))
                done += len(pieces[-1])
    except (DeviceError, KeyboardInterrupt) as error:
        if done < CAPTURE_FRAMES:
            raise
        kept = _set_aside(_recording(board, settings, pieces))
        error.add_note(f"The {done / RATE_HZ:g} s that had arrived are in {kept}")
        raise
    return _recording(board, settings, pieces)


def _check_seconds(seconds: float) -> None:
    if not MIN_SECONDS <= seconds <= MAX_SECONDS:
        raise InputError(f"--seconds is {seconds:g}: give {MIN_SECONDS} to {MAX_SECONDS}")


def _recording(board: Board, settings: Settings, pieces: list[np.ndarray]) -> Recording:
    amps = settings.calibration.to_amps(np.concatenate(pieces))[: settings.channels]
    names = ("ia", "ib", "ic")[: settings.channels]
    name = settings.name or f"the {board.identity.board}"
    return Recording(amps, RATE_HZ, names, source=board.source, name=name)


def _now() -> str:
    return datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ")


def _set_aside(recording: Recording) -> Path:
    """Keep samples that did not reach a data set. In one, a short recording shrinks the window."""
    state_folder().mkdir(parents=True, exist_ok=True)
    path = state_folder() / f"unfinished-{_now()}-{os.getpid()}.npz"
    write_recording(path, recording)
    return path


def collect(
    dataset: str | Path,
    label: str,
    port: str | Board | None = None,
    *,
    motor: str | None = None,
    load: str | float | None = None,
    seconds: float = CAPTURE_SECONDS,
    count: int = 1,
    nameplate: Nameplate | None = None,
    **connection: Any,
) -> list[Collected]:
    """Add `count` recordings as one run. `port` and `connection` are what `connect` takes.

    The manifest gets the board's nameplate, with whatever `nameplate` gives in its place.
    """
    _check_seconds(seconds)
    if not label.strip():
        raise InputError("the label is empty: name the motor's state, such as healthy")
    if label.strip().casefold() == UNKNOWN:
        raise InputError(f"{UNKNOWN!r} is the verdict when there is none: give another label")
    if count < 1:
        raise InputError(f"--count is {count}: give 1 or more")
    run = f"{_now()}-{os.urandom(2).hex()}"
    collected = []
    with connect(port, **connection) as board:
        plate = board.settings().nameplate.updated(nameplate or Nameplate())
        plate.check_poles()
        columns = {"motor": motor, "load": load, "run": run, **plate.given}
        columns = {name: value for name, value in columns.items() if value is not None}
        _warn_of_relay(board, count * seconds)
        for _ in progress.track(range(count), "Collecting") if count > 1 else [0]:
            recording = _record(board, seconds)
            try:
                file = append_recording(dataset, recording, label, **columns)
            except (InputError, OSError) as error:
                error.add_note(f"The recording is in {_set_aside(recording)}")
                raise
            collected.append(_described(file, recording))
    return collected


def _described(file: Path, recording: Recording) -> Collected:
    """A loose sensor is best found while the motor is still at hand."""
    condition = Condition.of_recording(recording)
    reason = condition.reason(line_share=1)
    unfit = explain(reason, math.nan, condition.rms_amps) if reason else None
    return Collected(file, recording.source, recording.seconds, condition.rms_amps, unfit)
