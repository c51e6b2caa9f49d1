"""What can be fed to the virtual board's ADC, and how it becomes counts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Loop:
    """Samples (3, n) at the board's rate. After the last, they go on from `again_from`."""

    samples: np.ndarray
    again_from: int = 0

    def blocks(self) -> Iterator[np.ndarray]:
        length = self.samples.shape[1]
        frames = np.arange(_BLOCK_FRAMES)
        while True:
            looped = self.again_from + (frames - length) % (length - self.again_from)
            yield self.samples[:, np.where(frames < length, frames, looped)]
            frames += _BLOCK_FRAMES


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
            frames = playable.samples.shape[1]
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
        return Loop(np.zeros((CHANNELS, 1)))
    if isinstance(source, np.ndarray):
        shaped = source.shape[1:] == (CHANNELS,) and len(source) and source.dtype.kind in "iu"
        if not shaped or source.min() < 0 or source.max() > MAX_COUNT:
            raise InputError(f"an array to feed must be counts of 0 to {MAX_COUNT}, (frames, 3)")
        return Loop(source.T.astype(np.uint16))
    if not isinstance(source, Recording):
        return source
    if len(source.samples) not in (1, CHANNELS):
        raise InputError(
            f"{source.name} has {len(source.samples)} channels, and the virtual board is fed "
            "one or three phases: choose them"
        )
    recording = resample(source, RATE_HZ)
    samples = np.broadcast_to(recording.samples, (CHANNELS, recording.samples.shape[1]))
    return Loop(samples.astype(np.float32), _seam(recording))


def _seam(recording: "Recording") -> int:
    """The early frame that best carries on the supply's phase from the last one.

    A jump in phase would spread the supply line over the fault lines beside it.
    """
    from sideband.recordings import supply_hz

    line_hz = supply_hz(recording)
    if line_hz is None or recording.seconds * line_hz < 4 * _PHASE_CYCLES:
        return 0
    period = RATE_HZ / line_hz
    width = round(_PHASE_CYCLES * period)
    kernel = np.hanning(width) * np.exp(-2j * np.pi * np.arange(width) / period)
    first, last = recording.samples[:, :width] @ kernel, recording.samples[:, -width:] @ kernel
    lead = (np.angle(np.vdot(first, last)) / (2 * np.pi) * period + width + 0.5) % period - 0.5
    candidates = lead + period * np.arange(_PHASE_CYCLES)
    # The earliest that falls close to a frame, so that a recording of whole cycles loses none.
    return round(candidates[np.abs(candidates - candidates.round()).clip(0.15).argmin()])
