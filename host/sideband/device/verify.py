"""Shows that a board computes what the host does, on the very same counts."""

import random
from collections import defaultdict
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from sideband import progress
from sideband.analysis import (
    FEATURE_TOLERANCE,
    PROBABILITY_TOLERANCE,
    Analysis,
    Difference,
    Outcome,
    Reason,
    Setup,
    relative_error,
)
from sideband.device import protocol
from sideband.device.client import Board, Reading
from sideband.device.connect import connect, is_virtual
from sideband.device.settings import setup_message
from sideband.device.sources import DIGEST_BYTES
from sideband.diagnosis import Rules
from sideband.errors import DeviceError, InputError
from sideband.folders import is_model
from sideband.model import Model, load_model
from sideband.nameplate import Nameplate
from sideband.recordings import Dataset, Entry, Recording, open_dataset, resample
from sideband.sampling import CHANNELS, RATE_HZ, Calibration

if TYPE_CHECKING:
    from sideband.device.virtual import VirtualBoard

SAMPLE_PER_CLASS = 3
_PRESET_PEAK_AMPS = (0.5, 19.0)  # between them, the sensor is neither too coarse nor clipped
_RANGED_PEAK_COUNTS = 1000
_RULES_STEP_S = 0.5


@dataclass
class Verification:
    """`mismatches` names the windows that failed. Instructions are counted on `virtual` alone."""

    board: str
    source: str
    recordings: int = 0
    windows: int = 0
    unknown_windows: int = 0
    idle_windows: int = 0  # of those, with a stopped motor or a dead channel: they show little
    tied_windows: int = 0
    label_mismatches: int = 0
    max_feature_error: float = 0.0
    max_probability_error: float = 0.0
    cycles_per_verdict: int = 0
    instructions_per_verdict: int | None = None
    mismatches: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        return not self.mismatches and self.idle_windows < self.windows

    def add(self, where: str, difference: Difference) -> None:
        self.windows += 1
        self.tied_windows += difference.tied
        self.label_mismatches += difference.label_differs
        self.max_feature_error = max(self.max_feature_error, difference.feature_error)
        self.max_probability_error = max(self.max_probability_error, difference.probability_error)
        faults = {
            "the verdict differs": difference.label_differs,
            f"features are off by {difference.feature_error:.2g}": (
                difference.feature_error > FEATURE_TOLERANCE
            ),
            f"probabilities are off by {difference.probability_error:.2g}": (
                difference.probability_error > PROBABILITY_TOLERANCE
            ),
        }
        if any(faults.values()):
            self.mismatches.append(f"{where}: {', '.join(k for k, bad in faults.items() if bad)}")


def verify(
    model: str | Path | Model | None,
    dataset: str | Path | Dataset,
    port: str | Board | None = None,
    *,
    board: str | None = None,
    everything: bool = False,
    seed: int = 0,
    **reading: Any,
) -> Verification:
    """Hold a board against the host, for a model or, with None, for the diagnosis rules.

    It takes the first window of a seeded sample of each class, or with `everything` every window.
    """
    if not isinstance(dataset, Dataset) and is_model(dataset):
        raise InputError(f"{dataset} is a model: give the model first, and then a data set")
    opened = None if model is None else load_model(model)
    dataset = open_dataset(dataset, **reading)
    entries = dataset.entries if everything else _sample(dataset, seed)
    if not is_virtual(port):
        with connect(port, board) as client:
            return _compare(opened or _rules(client.identity.window_s), entries, everything, client)
    from sideband.device.virtual_port import virtual_port

    analysis = opened or _rules(entries[0].load().seconds)
    with virtual_port(board, analysis=analysis, idle=True) as (client, emulator):
        return _compare(analysis, entries, everything, client, emulator)


def _rules(seconds: float) -> Rules:
    """With the longest window that so many seconds fill, in steps of the shortest."""
    return Rules(min(max(seconds // _RULES_STEP_S, 1) * _RULES_STEP_S, Rules().window_s))


def _sample(dataset: Dataset, seed: int) -> list[Entry]:
    classes = defaultdict(list)
    for entry in dataset.entries:
        classes[entry.label].append(entry)
    rng = random.Random(seed)
    samples = (rng.sample(each, min(len(each), SAMPLE_PER_CLASS)) for each in classes.values())
    return [entry for sample in samples for entry in sample]


def _compare(
    analysis: Analysis,
    entries: list[Entry],
    everything: bool,
    board: Board,
    emulator: "VirtualBoard | None" = None,
) -> Verification:
    held = board.identity
    if held.analysis_digest != analysis.digest[:DIGEST_BYTES]:
        raise DeviceError(
            f"the board holds another model: {held.analysis_name} "
            f"({held.analysis_digest.hex()[:8]}), not {analysis.name} "
            f"({analysis.digest.hex()[:8]}); `sideband flash` puts this one in"
        )
    result = Verification(held.board, board.source)
    for entry in progress.track(entries, "Verifying"):
        windows, setup = counts_of(entry.load(), entry.nameplate, held.window_frames)
        result.recordings += 1
        for number, counts in enumerate(windows if everything else windows[:1], 1):
            if emulator and not result.windows:
                reading, spent = counted_replay(board, emulator, counts, setup)
                result.instructions_per_verdict = spent
            else:
                reading = board.replay(counts, setup)
            host = analysis.reference(counts, setup)
            result.unknown_windows += host.reason != Reason.NONE
            result.idle_windows += host.reason in (Reason.STOPPED, Reason.DEAD_CHANNEL)
            result.cycles_per_verdict = max(result.cycles_per_verdict, reading.cycles)
            where = f"{entry.path.name}, window {number}"
            result.add(where, _difference(analysis, reading.outcome, host))
    return result


def counts_of(
    recording: Recording, nameplate: Nameplate, window_frames: int
) -> tuple[list[np.ndarray], Setup]:
    """A recording's whole windows as an ADC would give them, and how to read those counts.

    A current that does not suit the sensor gets another range, as from a current transformer.
    A recording that is shorter than a window is repeated to fill one.
    """
    channels = len(recording.samples)
    if channels not in (1, CHANNELS):
        raise InputError(f"{recording.name} has {channels} channels, and a board takes 1 or 3")
    amps = resample(recording, RATE_HZ).samples
    calibration, peak = Calibration.preset(), float(np.abs(amps).max())
    if peak and not _PRESET_PEAK_AMPS[0] < peak < _PRESET_PEAK_AMPS[1]:
        step = float(np.float32(peak / _RANGED_PEAK_COUNTS))
        calibration = replace(calibration, amps_per_count=(step,) * CHANNELS)
    counts = calibration.to_counts(amps)
    if len(counts) < window_frames:
        counts = np.resize(counts, (window_frames, CHANNELS))
    starts = range(0, len(counts) - window_frames + 1, window_frames)
    return [counts[at : at + window_frames] for at in starts], Setup(
        calibration, channels, nameplate
    )


def _difference(analysis: Analysis, board: Outcome, host: Outcome) -> Difference:
    """The analysis's own comparison, and that of what every outcome holds."""
    own = analysis.compare(board, host)
    if host.reason == Reason.STOPPED:
        own = replace(own, feature_error=0.0)  # the spectrum of a constant is all rounding
    levels = relative_error(np.array(board.rms_amps), np.array(host.rms_amps))
    supply = (
        0.0 if host.tied else relative_error(np.array(board.supply_hz), np.array(host.supply_hz))
    )
    return replace(own, feature_error=max(own.feature_error, levels, supply))


def counted_replay(
    board: Board, emulator: "VirtualBoard", counts: np.ndarray, setup: Setup
) -> tuple[Reading, int]:
    """One window's reading, and the instructions that the analysis spent on it."""
    # This ends the live window, whose work must not be counted.
    board.ask(protocol.BeginReplay(setup_message(setup)), protocol.Done)
    emulator.counters(clear=True)
    reading = board.replay(counts, setup)
    spent = emulator.counters().inclusive
    steps = ("analysis_begin", "analysis_feed", "analysis_finish")
    return reading, sum(spent[step].instructions for step in steps)
