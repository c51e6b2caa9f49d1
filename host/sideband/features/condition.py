"""Whether a window is fit to judge: see firmware/dsp/condition.c."""

import math
from dataclasses import dataclass

import numpy as np

from sideband import ctext
from sideband.analysis import CCode, Reason, Setup
from sideband.recordings import Recording
from sideband.sampling import BLOCK_FRAMES, MAX_COUNT, Calibration

# Five times the sensor's noise.
STOPPED_COUNTS = 3.0
# In a file, a faint current that is this clean comes from a tiny motor, or is in other units.
CLEAN_SHARE = 0.8
# The share of the power that makes a line the supply.
SUPPLY_SHARE = 0.5
# A channel's current against the largest.
DEAD_RATIO = 0.15
# Both sensors saturate 0.8 of their zero level away from it, give or take gain and offset.
RAIL_SHARE = 0.77
# A single spike is not clipping.
CLIPPED_BLOCKS = 2

# How flat a top is, against the amplitude: a soft limit, a noisy one, an exact one.
_FLAT_DEPTHS = (0.02, 0.003, 0.0)
# Clipping may last for only a part of a window.
_STRETCH_S = 0.5
_STOPPED_AMPS = STOPPED_COUNTS * Calibration.preset().amps_per_count[0]


@dataclass(frozen=True)
class Condition:
    rms_amps: tuple[float, ...]  # of each channel, without its mean
    faint: bool  # no channel rises clear of the sensor's noise
    clipped: bool
    from_board: bool = True  # so that a faint line is hum

    @classmethod
    def of_counts(cls, counts: np.ndarray, setup: Setup) -> "Condition":
        """Of whole blocks of counts (frames, 3), as the board finds it."""
        channels, calibration = setup.channels, setup.calibration
        samples = np.ascontiguousarray(counts[:, :channels].T, np.int64)
        zero = np.array(calibration.zero_counts[:channels], np.float32)[:, None]
        reach = zero * np.float32(RAIL_SHARE)
        low, high = (zero - reach).astype(int), (zero + reach).astype(int).clip(max=MAX_COUNT - 1)
        beyond = ((samples < low) | (samples > high)).any(axis=0)
        rms_counts = samples.std(axis=1)
        return cls(
            tuple((rms_counts * np.abs(calibration.amps_per_count[:channels])).tolist()),
            bool(rms_counts.max() < STOPPED_COUNTS),
            bool(beyond.reshape(-1, BLOCK_FRAMES).any(axis=1).sum() >= CLIPPED_BLOCKS),
        )

    @classmethod
    def of_recording(cls, recording: Recording) -> "Condition":
        """Of samples whose instrument is not known, so that only their shape can show clipping."""
        channels = [_rms_and_clipping(each, recording.rate_hz) for each in recording.samples]
        rms = np.array([rms for rms, _ in channels])
        return cls(
            tuple(rms.tolist()),
            bool(not rms.any() or (recording.unit == "A" and rms.max() < _STOPPED_AMPS)),
            any(clipped for _, clipped in channels),
            recording.source in ("adc", "virtual"),
        )

    def reason(self, line_share: float) -> Reason:
        """The verdict, given the share of the power that lies in the strongest line."""
        if self.faint and (self.from_board or line_share < CLEAN_SHARE):
            return Reason.STOPPED
        if min(self.rms_amps) < DEAD_RATIO * max(self.rms_amps):
            return Reason.DEAD_CHANNEL
        if self.clipped:
            return Reason.CLIPPED
        return Reason.NO_SUPPLY_LINE if line_share < SUPPLY_SHARE else Reason.NONE


def _longest_crest(depth: float) -> float:
    """The share of its time that an unclipped wave can spend this near its top.

    A fifth harmonic can flatten a crest until it falls with the fourth power of the angle.
    """
    return max(1.4 * depth**0.25 / math.pi, 0.02)


def _rms_and_clipping(samples: np.ndarray, rate_hz: float) -> tuple[float, bool]:
    stretches = max(int(len(samples) / rate_hz / _STRETCH_S), 1)
    length = (len(samples) - 1) // stretches
    samples = samples.astype(np.result_type(samples, np.float32), copy=False)
    starts = np.arange(stretches) * length
    lows, highs = np.minimum.reduceat(samples, starts), np.maximum.reduceat(samples, starts)
    if not (amplitude := (highs.max() - lows.min()) / 2):
        return 0.0, False
    centred = samples - samples.mean()
    clipped = _rests(samples, length, highs, amplitude) or _rests(samples, length, lows, -amplitude)
    return math.sqrt(centred @ centred / len(samples)), clipped


def _rests(samples: np.ndarray, length: int, crests: np.ndarray, amplitude: float) -> bool:
    """Whether the signal rests at a crest for longer than harmonics and rounding can explain.

    `crests` has that of each stretch of `length`. `amplitude` is negative for the lower ones.
    """
    reaches = np.greater_equal if amplitude > 0 else np.less_equal
    crest = crests.max() if amplitude > 0 else crests.min()
    most = length  # a shallower top rests no longer than a deeper one
    for depth in _FLAT_DEPTHS:
        if most <= _longest_crest(depth) * length:
            continue
        edge = crest - depth * amplitude
        first, last = np.flatnonzero(reaches(crests, edge))[[0, -1]]
        near = reaches(samples[first * length : (last + 1) * length + 1], edge)
        resting = near[:-1] & near[1:]
        most = int(max(map(np.count_nonzero, resting.reshape(-1, length))))
        if most / length > _longest_crest(depth):
            # Two samples may straddle the crest of any wave; three in a row cannot.
            if np.count_nonzero(resting[:-1] & near[2:]) < CLIPPED_BLOCKS:
                return False
            step = np.diff(np.unique(samples)).min() / abs(amplitude)
            if most / length > _longest_crest(depth + step):
                return True
    return False


def c_code() -> CCode:
    constants = {
        "CONDITION_STOPPED_COUNTS": STOPPED_COUNTS,
        "CONDITION_SUPPLY_SHARE": SUPPLY_SHARE,
        "CONDITION_DEAD_RATIO": DEAD_RATIO,
        "CONDITION_RAIL_SHARE": RAIL_SHARE,
        "CONDITION_CLIPPED_BLOCKS": CLIPPED_BLOCKS,
    }
    config = ctext.header("condition_config.h", __name__, ctext.defines(constants))
    return CCode(("dsp/condition.c",), {"condition_config.h": config})
