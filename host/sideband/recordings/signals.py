"""Two things that everyone asks of a recording: another rate, and its supply frequency."""

import math
from dataclasses import replace
from fractions import Fraction
from functools import lru_cache, reduce

import numpy as np

from sideband.errors import InputError
from sideband.recordings.limits import check_values
from sideband.recordings.recording import Recording
from sideband.recordings.thinning import without_aliases

_PASS_BAND = 0.92  # of half the lower rate
_MARGIN = 128  # samples at the lower rate, by which each end is continued
_ORDER = 32
_MEANS = 16  # moving means in a row, before thinning: what folds back is 150 dB down
_MAX_THINNING = 64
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
    mean = np.empty((channels, 1))
    # Thinning to twice the new rate is far cheaper than transforming every sample.
    steps = range(2, min(size // (2 * new_size), length // (2 * _MARGIN), _MAX_THINNING) + 1)
    step = max((each for each in steps if size % (each * _MEANS) == 0), default=1)
    # Single precision thins twice as fast, and its rounding lies 135 dB down.
    ring = np.zeros(size, np.float32 if step > 1 else float)
    rings = np.empty((channels, size // step), float if continued else ring.dtype)
    for at, samples in enumerate(recording.samples):
        mean[at] = own_mean = samples.mean()
        np.subtract(samples, own_mean, out=ring[:length])
        rings[at] = _thinned(ring, step) if step > 1 else ring
    if continued:
        _continue(rings, (length - 1 - _MEANS * (step - 1)) // step + 1, margin // step)
    gain = _gain(size, new_size, step)
    # Unless it is scaled, NumPy's forward transform is in double precision.
    spectra = np.fft.rfft(rings, norm="forward")[:, : len(gain)]
    spectra *= gain * rings.shape[1]
    samples = np.fft.irfft(spectra, new_size)[:, : max(1, round(length * ratio))] + mean
    return replace(recording, samples=samples, rate_hz=rate_hz)


def _continue(rings: np.ndarray, known: int, margin: int) -> None:
    """Fill `margin` places on either side of each ring's `known` first ones, fading out."""
    whole, recent = rings[:, :known], max(512, 2 * margin)
    ends = _continuation(np.vstack([whole[:, -recent:], whole[:, :recent][:, ::-1]]), margin)
    ends *= np.sin(np.linspace(np.pi, 0, margin).clip(max=np.pi / 2)) ** 2
    after, before = np.split(ends, 2)
    rings[:, known : known + margin], rings[:, -margin:] = after, before[:, ::-1]


@lru_cache(maxsize=2)
def _gain(size: int, new_size: int, step: int) -> np.ndarray:
    """Of each bin that is kept. It undoes the droop and the lead of `_thinned`."""
    bins = np.arange(min(size, new_size) // 2 + 1)
    place = bins / (min(size, new_size) / 2)
    gain = np.sin(np.pi / 2 * ((1 - place) / (1 - _PASS_BAND)).clip(max=1)) ** 2 * new_size / size
    if step == 1:
        return gain
    turns = bins / size
    one_mean = np.sinc(step * turns) / np.sinc(turns) * np.exp(1j * np.pi * (step - 1) * turns)
    return gain * step / one_mean**_MEANS


def _thinned(ring: np.ndarray, step: int) -> np.ndarray:
    """Every `step`th sample of a ring, after moving means of that length."""
    parts = ring.reshape(-1, _MEANS * step) @ _thinning_weights(step)
    return (parts[:, :_MEANS] + np.roll(parts[:, _MEANS:], -1, axis=0)).ravel()


@lru_cache
def _thinning_weights(step: int) -> np.ndarray:
    """What a row of samples adds to its own outputs, and to those of the row before."""
    taps = reduce(np.convolve, [np.full(step, 1 / step)] * _MEANS)
    weights = np.zeros((2 * _MEANS * step, _MEANS))
    for at in range(_MEANS):
        weights[at * step : at * step + len(taps), at] = taps
    return np.hstack(np.split(weights, 2), dtype=np.float32)


@lru_cache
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
    """What would follow each row."""
    order = min(_ORDER, recent.shape[1] // 2)
    weights = _predictor(recent, order)
    values = np.pad(recent[:, recent.shape[1] - order :], ((0, 0), (0, count)))
    pasts = np.lib.stride_tricks.sliding_window_view(values, order, axis=1).swapaxes(0, 1)
    # One sample at a time: in longer strides, rounding runs away on a noiseless signal.
    for past, following in zip(pasts, values.T[order:], strict=False):
        np.vecdot(past, weights, following)
    return values[:, order:]


def _predictor(recent: np.ndarray, order: int) -> np.ndarray:
    """Each row's weights for its last samples, by Burg's method, which cannot run away."""
    rows = len(recent)
    taps = np.tile(np.eye(1, order + 1), (rows, 1))
    floor = 1e-14 * np.vecdot(recent, recent) + 1e-300  # keeps rounding errors out of the fit
    errors = np.hstack([recent, recent])  # forward, then backward
    lattice = np.ones((rows, 2, 2))
    for at in range(1, order + 1):
        errors = errors[:, 1:-1]
        pair = errors.reshape(rows, 2, -1)
        reflection = -2 * np.vecdot(pair[:, 0], pair[:, 1]) / (np.vecdot(errors, errors) + floor)
        lattice[:, 0, 1] = lattice[:, 1, 0] = reflection
        errors = (lattice @ pair).reshape(rows, -1)
        taps[:, : at + 1] += reflection[:, None] * taps[:, at::-1]
    return -taps[:, :0:-1]


def spectrum(recording: Recording) -> tuple[np.ndarray, np.ndarray]:
    """Frequencies, and each channel's amplitude there, under a Hann window."""
    samples = without_aliases(recording).samples
    length = samples.shape[1]
    window = np.hanning(length + 1)[:-1]
    centred = samples - samples.mean(axis=1, keepdims=True)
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
