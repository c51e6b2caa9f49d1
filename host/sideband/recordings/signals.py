"""Two things that everyone asks of a recording: another rate, and its supply frequency."""

from dataclasses import replace
from fractions import Fraction

import numpy as np

from sideband.recordings.recording import Recording


def resample(recording: Recording, rate_hz: float) -> Recording:
    """The same signal at another rate."""
    if rate_hz == recording.rate_hz:
        return recording
    from scipy.signal import resample_poly

    ratio = Fraction(rate_hz / recording.rate_hz).limit_denominator(2000)
    samples = resample_poly(
        recording.samples, *ratio.as_integer_ratio(), 1, ("kaiser", 10), padtype="antireflect"
    )
    return replace(recording, samples=samples, rate_hz=rate_hz)


def supply_hz(recording: Recording) -> float | None:
    """The frequency of the line that dominates the recording, if one does."""
    samples = recording.samples - recording.samples.mean(axis=1, keepdims=True)
    length = samples.shape[1]
    power = (np.abs(np.fft.rfft(samples * np.hanning(length))) ** 2).sum(axis=0)
    top = int(power.argmax())
    if not 2 <= top < len(power) - 2 or power[top - 2 : top + 3].sum() < 0.3 * power.sum():
        return None
    low, mid, high = np.sqrt(power[top - 1 : top + 2])
    return float(top + 2 * (high - low) / (low + 2 * mid + high)) * recording.rate_hz / length
