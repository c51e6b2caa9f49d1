"""Two things that everyone asks of a recording: another rate, and its supply frequency."""

import math
from dataclasses import replace
from fractions import Fraction

import numpy as np

from sideband.errors import InputError
from sideband.recordings.limits import check_values
from sideband.recordings.recording import Recording

_PASS_BAND = 0.92  # of half the lower rate
_MARGIN = 128  # samples at the lower rate, by which each end is continued
_ORDER = 32
_SUPPLY_HZ = (3.0, 500.0)
_SUPPLY_SHARE = 0.4  # of the power


def resample(recording: Recording, rate_hz: float, continued: bool = True) -> Recording:
    """The same signal at another rate: flat to 92 % of half the lower rate, and nothing above half.

    Each end is continued by linear prediction first, so that the filter meets no edge. A
    caller who tapers the ends anyway saves that time with `continued=False`.
    """
    if rate_hz == recording.rate_hz:
        return recording
    ratio = rate_hz / recording.rate_hz
    channels, length = recording.samples.shape
    try:
        check_values(channels * length * ratio)
    except InputError as error:
        raise InputError(f"{recording.name} at {rate_hz:g} Hz {error}") from None
    margin = min(math.ceil(_MARGIN / min(ratio, 1)), 4 * length)
    size, new_size = _transform_sizes(length + 2 * margin, ratio)
    mean = recording.samples.mean(axis=1, keepdims=True)
    samples = recording.samples - mean
    ends = np.zeros((2 * channels, margin))
    if continued:
        known = max(2048, 4 * margin)
        ends = _continuation(np.vstack([samples[:, -known:], samples[:, :known][:, ::-1]]), margin)
        ends *= np.sin(np.linspace(np.pi, 0, margin).clip(max=np.pi / 2)) ** 2
    place = np.arange(min(size, new_size) // 2 + 1) / (min(size, new_size) / 2)
    gain = np.sin(np.pi / 2 * ((1 - place) / (1 - _PASS_BAND)).clip(max=1)) ** 2 * new_size / size
    result = np.empty((channels, max(1, round(length * ratio))))
    for at in range(channels):
        ring = np.zeros(size)
        ring[:length], ring[length : length + margin] = samples[at], ends[at]
        ring[-margin:] = ends[channels + at, ::-1]
        spectrum = np.fft.rfft(ring)[: len(gain)] * gain
        result[at] = np.fft.irfft(spectrum, new_size)[: result.shape[1]] + mean[at]
    return replace(recording, samples=result, rate_hz=rate_hz)


def _transform_sizes(least: int, ratio: float) -> tuple[int, int]:
    """Two lengths in this ratio: exactly and quick to transform if it is simple, else nearly."""
    up, down = Fraction(ratio).limit_denominator(4096).as_integer_ratio()
    if math.isclose(up / down, ratio, rel_tol=1e-12):
        doublings = ((odd, math.log2(least / (down * odd))) for odd in (1, 3, 5, 9, 15, 25, 27, 45))
        times = min(odd << max(0, math.ceil(power)) for odd, power in doublings)
        return down * times, up * times
    sizes = np.arange(least, least + 4096)
    size = int(sizes[np.abs(sizes * ratio - np.rint(sizes * ratio)).argmin()])
    return size, max(2, round(size * ratio))


def _continuation(recent: np.ndarray, count: int) -> np.ndarray:
    """What would follow each row, by Burg's predictor, which cannot run away."""
    order = min(_ORDER, recent.shape[1] // 2)
    forward, backward = recent, recent
    taps = np.zeros((len(recent), order + 1))
    taps[:, 0] = 1
    floor = 1e-14 * (recent**2).sum(axis=1) + 1e-300  # keeps rounding errors out of the fit
    for at in range(1, order + 1):
        forward, backward = forward[:, 1:], backward[:, :-1]
        power = _dots(forward, forward) + _dots(backward, backward) + floor
        reflection = (-2 * _dots(forward, backward) / power)[:, None]
        forward, backward = forward + reflection * backward, backward + reflection * forward
        taps[:, : at + 1] += reflection * taps[:, at::-1]
    values = np.pad(recent[:, recent.shape[1] - order :], ((0, 0), (0, count)))
    weights = -taps[:, :0:-1]
    for at in range(count):
        values[:, order + at] = _dots(values[:, at : order + at], weights)
    return values[:, order:]


def _dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", first, second)


def spectrum(recording: Recording) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies, and each channel's amplitude there, under a Hann window."""
    length = recording.samples.shape[1]
    window = np.hanning(length + 1)[:-1]
    centred = recording.samples - recording.samples.mean(axis=1, keepdims=True)
    amplitudes = np.abs(np.fft.rfft(centred * window)) * 4 / length
    return np.fft.rfftfreq(length, 1 / recording.rate_hz), amplitudes


def supply_hz(recording: Recording) -> float | None:
    """The frequency of the line that dominates the recording, if one does, from 3 to 500 Hz."""
    if recording.samples.shape[1] < 32 or not np.ptp(recording.samples, axis=1).any():
        return None
    hz, amplitudes = spectrum(recording)
    power = np.where(hz >= _SUPPLY_HZ[0] - hz[1], (amplitudes**2).sum(axis=0), 0)
    top = int(power.argmax())
    if not 2 <= top < len(power) - 1 or not _SUPPLY_HZ[0] <= hz[top] <= _SUPPLY_HZ[1]:
        return None
    reach = max(2, top // 100)  # the mains wander
    if power[top - reach : top + reach + 1].sum() <= _SUPPLY_SHARE * power.sum():
        return None
    low, middle, high = np.sqrt(power[top - 1 : top + 2])
    return float((top + 2 * (high - low) / (low + 2 * middle + high)) * hz[1])
