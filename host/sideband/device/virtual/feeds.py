"""What can be fed to the virtual board's ADC, and how it becomes counts."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Union

import numpy as np

from sideband.errors import InputError
from sideband.sampling import CHANNELS, MAX_COUNT, RATE_HZ

if TYPE_CHECKING:
    from sideband.recordings import Recording
    from sideband.simulator import Scenario, Sensor

Source = Union["Recording", "Scenario", np.ndarray, None]
Feed = Source | list[Source | tuple[Source, float]]

_BLOCK_FRAMES = RATE_HZ // 2
_PHASE_CYCLES = 4  # of the supply, to measure its phase by
_END_FRAMES = 2 * RATE_HZ  # to measure its frequency by
_LONGEST_STEADIED = 60 * RATE_HZ  # most windows of a longer loop hold no seam
_DRIFT = (2e-5, 5e-3)  # of the frequency: less does no harm, and more is a drive on its ramp


@dataclass(frozen=True)
class Loop:
    """Samples (3, n) at the board's rate: `once`, and then `again` without end."""

    once: np.ndarray
    again: np.ndarray

    def blocks(self) -> Iterator[np.ndarray]:
        for start in itertools.count(0, _BLOCK_FRAMES):
            head = self.once[:, start : start + _BLOCK_FRAMES]
            rest = np.arange(head.shape[1], _BLOCK_FRAMES) + (start - self.once.shape[1])
            yield np.hstack([head, self.again[:, rest % self.again.shape[1]]])


@dataclass(frozen=True)
class Part:
    source: "Loop | Scenario"
    sensor: "Sensor | None"  # None for counts
    frames: float


def prepare(feed: Feed, sensor: "Sensor") -> list[Part]:
    """Check a feed and resample it. The result is cheap to play."""
    items = (feed or [None]) if isinstance(feed, list) else [feed]
    parts = []
    for number, item in enumerate(items, 1):
        source, seconds = item if isinstance(item, tuple) else (item, None)
        playable = _playable(source)
        if number == len(items):
            frames = math.inf
        elif seconds is not None:
            frames = round(seconds * RATE_HZ)
        elif isinstance(playable, Loop) and source is not None:
            frames = playable.once.shape[1]
        else:
            raise InputError(f"item {number} of the feed never ends: give it as (item, seconds)")
        parts.append(Part(playable, None if isinstance(source, np.ndarray) else sensor, frames))
    return parts


def counts(parts: list[Part], rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Endless blocks of shape (frames, 3)."""
    for part in parts:
        if not isinstance(part.source, Loop):
            # The simulator may first have to compile itself, which no request could wait for.
            next(_blocks(part.source))
            break
    return _counts(parts, rng)


def _blocks(source: "Loop | Scenario") -> Iterator[np.ndarray]:
    if isinstance(source, Loop):
        return source.blocks()
    from sideband import simulator

    return simulator.blocks(source, _BLOCK_FRAMES)


def _counts(parts: list[Part], rng: np.random.Generator) -> Iterator[np.ndarray]:
    for part in parts:
        blocks, left = _blocks(part.source), part.frames
        while left > 0:
            block = next(blocks)[:, : int(min(left, _BLOCK_FRAMES))]
            left -= block.shape[1]
            yield part.sensor.counts(block, rng) if part.sensor else block.T


def _playable(source: Source) -> "Loop | Scenario":
    from sideband.recordings import Recording, resample

    if source is None:
        return Loop(*np.zeros((2, CHANNELS, 1)))
    if isinstance(source, np.ndarray):
        shaped = source.shape[1:] == (CHANNELS,) and len(source) and source.dtype.kind in "iu"
        if not shaped or source.min() < 0 or source.max() > MAX_COUNT:
            raise InputError(f"an array to feed must be counts of 0 to {MAX_COUNT}, (frames, 3)")
        return Loop(*[source.T.astype(np.uint16)] * 2)
    if not isinstance(source, Recording):
        return source
    if source.unit != "A":
        raise InputError(
            f"{source.name} is in {source.unit}, and the virtual board is fed amperes: "
            f"give --scale, the amperes for each {source.unit}"
        )
    if len(source.samples) not in (1, CHANNELS):
        raise InputError(
            f"{source.name} has {len(source.samples)} channels, and the virtual board is fed "
            "one or three phases: choose them with --channels"
        )
    recording = resample(source, RATE_HZ)
    steady = _steadied(recording)
    again = replace(steady, samples=steady.samples[:, _seam(steady, steady) :])
    offset = 0 if steady is recording else _seam(recording, again)
    parts = recording.samples, np.roll(again.samples, -offset, axis=1)
    return Loop(*(np.broadcast_to(p, (CHANNELS, p.shape[1])).astype(np.float32) for p in parts))


def _steadied(recording: "Recording") -> "Recording":
    """The recording, played so that its supply begins at the frequency at which it ends.

    The mains drift by up to 0.05 Hz in 12 s. Looped, that is a step which no grid makes, and whose
    comb of lines falls on the rotor's at light load.
    """
    from sideband.recordings import supply_hz

    samples, length = recording.samples, recording.samples.shape[1]
    if not 2 * _END_FRAMES <= length <= _LONGEST_STEADIED:
        return recording
    first_hz, last_hz = (
        supply_hz(replace(recording, samples=end)) or math.nan
        for end in (samples[:, :_END_FRAMES], samples[:, -_END_FRAMES:])
    )
    drift = last_hz / first_hz - 1
    if not _DRIFT[0] < abs(drift) < _DRIFT[1]:
        return recording
    from scipy.interpolate import CubicSpline

    frames = np.arange(length)
    lead = frames * (length - (_END_FRAMES + frames) / 2) / (length - _END_FRAMES)
    played = frames + drift * lead
    spline = CubicSpline(frames, samples, axis=1)
    return replace(recording, samples=spline(played[played < length - 1]))


def _seam(before: "Recording", recording: "Recording") -> int:
    """The early frame that best carries on the supply's phase from the last one of `before`.

    A jump in phase would spread the supply line over the fault lines beside it.
    """
    from sideband.recordings import supply_hz

    line_hz = supply_hz(recording)
    if line_hz is None or recording.seconds * line_hz < 4 * _PHASE_CYCLES:
        return 0
    period = RATE_HZ / line_hz
    width = round(_PHASE_CYCLES * period)
    kernel = np.hanning(width) * np.exp(-2j * np.pi * np.arange(width) / period)
    first, last = recording.samples[:, :width] @ kernel, before.samples[:, -width:] @ kernel
    lead = (np.angle(np.vdot(first, last)) / (2 * np.pi) * period + width + 0.5) % period - 0.5
    candidates = lead + period * np.arange(_PHASE_CYCLES)
    # The earliest that falls close to a frame, so that a recording of whole cycles loses none.
    return round(candidates[np.abs(candidates - candidates.round()).clip(0.15).argmin()])
