"""A logger's faults that leave no trace in its time stamps. A board has neither."""

import numpy as np

from sideband.diagnosis import constants as k
from sideband.diagnosis.demodulation import turning
from sideband.recordings import Recording

_STALL_S = 0.03  # longer than a clipped crest of the mains
_MIN_SKIPS = 3  # fewer make no line
_SKIP_OVER_SCATTER = 8.0


def stalls(recording: Recording) -> bool:
    """Whether all channels stand still at once, away from the rails, while current flows."""
    samples, length = recording.samples, max(round(_STALL_S * recording.rate_hz), 4)
    moving = samples[0, 1:] != samples[0, :-1]
    # Any stall covers a whole run of half its length. Most recordings have none in one channel.
    run = length // 2
    if moving[: len(moving) // run * run].reshape(-1, run).any(axis=1).all():
        return False
    moving |= (samples[1:, 1:] != samples[1:, :-1]).any(axis=0)
    if not 2 <= np.count_nonzero(moving) <= len(moving) - length:
        return False
    moves = np.flatnonzero(moving)
    held = samples[0, moves[1:][np.diff(moves) > length]]
    low, high = samples[0].min(), samples[0].max()
    resting = np.abs(held - samples[0].mean()) < 0.02 * (high - low)
    return bool((~resting & (held != low) & (held != high)).any())


def skips(narrow_amps: np.ndarray, supply_hz: float, rate_hz: float) -> bool:
    """Whether a phase, at NARROW_HZ, jumps in time again and again, always the same way.

    Samples lost between a logger's buffers do that, and the lines that they make are shaped like
    a broken bar's. `rate_hz` is the logger's.
    """
    count = len(narrow_amps)
    sums = np.cumsum(narrow_amps * turning(-supply_hz, count))
    ends = np.arange(0, count - 1, k.NARROW_HZ / supply_hz)
    before = ends.astype(int)
    cycles = np.diff(sums[before] + (sums[before + 1] - sums[before]) * (ends - before))
    if len(cycles) < 8 * _MIN_SKIPS or not cycles.all():
        return False
    # From the cycle before a jump to the cycle after it.
    change = cycles[2:] / cycles[:-2]
    turn_rad = np.angle(change)
    turn_rad -= np.median(turn_rad)
    sample_rad = 2 * np.pi * supply_hz / rate_hz
    least_rad = max(0.6 * sample_rad, _SKIP_OVER_SCATTER * float(np.median(np.abs(turn_rad))))
    in_time = 4 * np.abs(np.log(np.abs(change))) < np.abs(turn_rad)
    rarer, commoner = sorted(
        np.count_nonzero(np.diff(np.flatnonzero(in_time & (way > least_rad)), prepend=-3) > 2)
        for way in (turn_rad, -turn_rad)
    )
    return bool(commoner >= _MIN_SKIPS and commoner > 4 * rarer)
