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
# A faint current that is this clean comes from a tiny motor, or is in other units.
CLEAN_SHARE = 0.8
# The share of the power that makes a line the supply.
SUPPLY_SHARE = 0.5
# A channel's current against the largest.
DEAD_RATIO = 0.15
# Both sensors saturate 0.8 of their zero level away from it, give or take gain and offset.
RAIL_SHARE = 0.77
# A single spike is not clipping.
CLIPPED_BLOCKS = 2

_STOPPED_AMPS = STOPPED_COUNTS * Calibration.preset().amps_per_count[0]


@dataclass(frozen=True)
class Condition:
    rms_amps: tuple[float, ...]  # of each channel, without its mean
    faint: bool  # no channel rises clear of the sensor's noise
    clipped: bool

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
        samples = recording.samples
        rms = samples.std(axis=1)
        constant = not np.ptp(samples, axis=1).any()
        return cls(
            tuple(rms.tolist()),
            bool(constant or (recording.unit == "A" and rms.max() < _STOPPED_AMPS)),
            any(_has_flat_top(channel) or _has_flat_top(-channel) for channel in samples),
        )

    def reason(self, line_share: float) -> Reason:
        """The verdict, given the share of the power that lies in the strongest line."""
        if self.faint and line_share < CLEAN_SHARE:
            return Reason.STOPPED
        if min(self.rms_amps) < DEAD_RATIO * max(self.rms_amps):
            return Reason.DEAD_CHANNEL
        if self.clipped:
            return Reason.CLIPPED
        return Reason.NO_SUPPLY_LINE if line_share < SUPPLY_SHARE else Reason.NONE


def _has_flat_top(samples: np.ndarray) -> bool:
    """Whether the signal rests at its top for longer than harmonics and rounding can explain."""
    top = samples.max()
    amplitude = (top - samples.min()) / 2
    # Exactly flat, or flat but for noise that was added after the clipping.
    for depth in (0.003, 0.0):
        near = samples >= top - depth * amplitude
        share = np.count_nonzero(near) / len(near)
        if share < 0.02 or not amplitude:
            return False
        # Two samples may straddle the crest of any wave; three in a row cannot.
        if np.count_nonzero(near[:-2] & near[1:-1] & near[2:]) < CLIPPED_BLOCKS:
            return False
        step = np.diff(np.unique(samples)).min() / amplitude
        # A fifth harmonic can flatten a crest until it falls with the fourth power of the angle.
        if share > min(1.5 * (depth + step) ** 0.25 / math.pi, 0.4) and step < 0.1:
            return True
    return False


def c_code() -> CCode:
    names = "STOPPED_COUNTS CLEAN_SHARE SUPPLY_SHARE DEAD_RATIO RAIL_SHARE CLIPPED_BLOCKS"
    constants = {f"CONDITION_{name}": globals()[name] for name in names.split()}
    config = ctext.header("condition_config.h", __name__, ctext.defines(constants))
    return CCode(("dsp/condition.c",), {"condition_config.h": config})
