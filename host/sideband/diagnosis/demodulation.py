"""From three currents to their phasors, tick by tick, and to the sidebands of the supply line.

Twin of firmware/dsp/measures_demodulation.c.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from sideband.diagnosis import constants as k
from sideband.diagnosis.record import Record
from sideband.diagnosis.spectra import Spectrum, averaged, decibels, hann, nearest

TURN = np.exp(2j * np.pi / 3)

_offsets = np.arange(k.BASEBAND_TAPS) - k.BASEBAND_TAPS // 2
_taps = np.sinc(_offsets / k.BASEBAND_STEP) * np.kaiser(k.BASEBAND_TAPS, 8.0)
BASEBAND_FILTER = (_taps / _taps.sum()).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Demodulated:
    """Phasors are peak values, and turn slowly as the supply strays from `carrier_hz`."""

    carrier_hz: float
    tick_samples: int  # tick n is centred on sample (n + 1) * tick_samples
    phases: np.ndarray  # (channels, ticks), with a reversed sensor put right
    weights: np.ndarray  # of each channel in the positive sequence
    baseband: np.ndarray

    @property
    def tick_s(self) -> float:
        return self.tick_samples / k.NARROW_HZ

    @property
    def positive(self) -> np.ndarray:
        return self.weights @ self.phases


@dataclass(frozen=True, eq=False)
class Sidebands:
    """The complex sidebands over the supply line, by their distance from it."""

    lower: np.ndarray
    upper: np.ndarray
    both: Spectrum

    def around(self, index: int) -> tuple[float, float, complex]:
        """The powers of the lower and of the upper sideband of a line, and their product."""
        near = slice(max(index - self.both.cell, 0), index + self.both.cell + 1)
        lower, upper = self.lower[near], self.upper[near]
        return np.vdot(lower, lower).real, np.vdot(upper, upper).real, complex(lower @ upper)

    def along(self, index: int, axis_rad: float) -> float:
        """1 if a line moves the current's phasor to and fro on this axis, -1 if across it."""
        lower, upper, product = self.around(index)
        return float(2 * (product * np.exp(-2j * axis_rad)).real / (lower + upper + k.TINY_POWER))


def demodulate(amps: np.ndarray, record: Record) -> Demodulated | None:
    """`amps` is (1 or 3, samples) at NARROW_HZ. None if it holds too few cycles."""
    head = amps[:, : k.ACQUIRE_SAMPLES]
    window = hann(head.shape[1])
    amps = amps - (head @ window / window.sum())[:, None]
    head = amps[:, : k.ACQUIRE_SAMPLES]

    loudest = head[int(((head**2).sum(axis=1) * _FAVOUR_FIRST[: len(head)]).argmax())]
    spectrum = averaged(loudest, k.NARROW_HZ, k.NARROW_FFT, k.NARROW_FFT, k.NARROW_TOP_HZ)
    line = spectrum.highest(k.MIN_SUPPLY_HZ, k.MAX_SUPPLY_HZ)
    assert line is not None
    carrier_hz = min(max(line.hz, k.MIN_SUPPLY_HZ), k.MAX_SUPPLY_HZ)
    most_cycles = math.floor(amps.shape[1] * carrier_hz / k.NARROW_HZ / k.MIN_CYCLES - 0.05)
    cycles = min(math.ceil(k.TICK_S * carrier_hz - 0.1), most_cycles)
    if cycles < 1:
        return None
    length = nearest(cycles * k.NARROW_HZ / carrier_hz)

    weights = _wiring(_mixed(head[:, None], window[:, None], carrier_hz).ravel(), record)
    if record.reversed_channel:
        amps[int(record.reversed_channel) - 1] *= -1

    # A triangle over two runs of whole cycles rejects every harmonic twice over.
    runs = amps[:, : amps.shape[1] // length * length].reshape(len(amps), -1, length)
    rising = np.arange(length) / length
    halves = _mixed(runs, np.column_stack([rising, 1 - rising]), carrier_hz)
    phases = (halves[:, :-1, 0] + halves[:, 1:, 1]) / length
    power = np.vecdot(runs, runs).sum(axis=0) / length + k.TINY_POWER
    record.rms_ratio = math.sqrt(power.max() / power.min())
    record.supply_share = (np.abs(phases) ** 2).sum(axis=0).mean() / 2 / power.mean()

    return Demodulated(carrier_hz, length, phases, weights, _baseband(amps, weights, carrier_hz))


def turning(hz: float, count: int) -> np.ndarray:
    """A unit phasor at each sample, from two short tables: exponentials are slow."""
    steps = 2j * np.pi * hz / k.NARROW_HZ * np.arange(side := math.isqrt(count) + 1)
    return np.outer(np.exp(steps * side), np.exp(steps)).ravel()[:count]


def _mixed(runs: np.ndarray, shapes: np.ndarray, carrier_hz: float) -> np.ndarray:
    """The phasor of each run (channels, runs, length) under each shape (length, shapes).

    The carrier turns the shapes and the sums, which are far fewer than the samples.
    """
    _, count, length = runs.shape
    turned = shapes * (2 * turning(-carrier_hz, length))[:, None]
    return (runs @ turned.view(float)).view(complex) * turning(-carrier_hz * length, count)[:, None]


def _baseband(amps: np.ndarray, weights: np.ndarray, carrier_hz: float) -> np.ndarray:
    """The positive sequence, filtered and mixed only where it is kept."""
    positive = (amps.T @ weights[:, None].view(float)).view(complex).ravel()
    if len(positive) < k.BASEBAND_TAPS:
        return positive[:0]
    spans = np.lib.stride_tricks.sliding_window_view(positive, k.BASEBAND_TAPS)[:: k.BASEBAND_STEP]
    taps = 2 * BASEBAND_FILTER * turning(carrier_hz, k.BASEBAND_TAPS)  # vecdot conjugates them
    return np.vecdot(taps, spans) * turning(-carrier_hz * k.BASEBAND_STEP, len(spans))


_FAVOUR_FIRST = np.array([4.0, 2.0, 1.0])  # among equal channels, rounding must not choose


def _wiring(phasors: np.ndarray, record: Record) -> np.ndarray:
    """Find a reversed sensor and the phase order: three wires' currents add up to nothing."""
    record.reversed_channel = record.swapped = 0
    if len(phasors) == 1:
        return np.ones(1, complex)
    total = phasors.sum()
    flipped = np.abs(total - 2 * phasors) ** 2
    best = int(flipped.argmin())
    # Turning round a channel that carries next to nothing proves nothing.
    if flipped[best] < 0.2 * abs(total) ** 2 > 0.02 * (np.abs(phasors) ** 2).sum():
        record.reversed_channel = best + 1
        phasors = np.where(np.arange(3) == best, -phasors, phasors)
    forward = TURN ** np.arange(3) / 3
    record.swapped = float(abs(forward.conj() @ phasors) ** 2 > 1.2 * abs(forward @ phasors) ** 2)
    return forward.conj() if record.swapped else forward


def _trend(values: np.ndarray) -> np.ndarray:
    """The least-squares polynomial, under Hann's weights."""
    basis, fit = _trend_matrices(len(values))
    return basis @ (fit @ values)


@lru_cache(maxsize=16)
def _trend_matrices(count: int) -> tuple[np.ndarray, np.ndarray]:
    terms = min(k.TREND_TERMS, count)
    basis = np.polynomial.legendre.legvander(np.linspace(-1, 1, count), terms - 1)
    weighted = basis.T * hann(count)
    return basis, np.linalg.solve(weighted @ basis, weighted)


def _mean(values: np.ndarray, weights: np.ndarray) -> float:
    return float(values @ weights / weights.sum())


def track_supply(signal: Demodulated, record: Record) -> Sidebands | None:
    """Follow the supply line, and take its drift out of the sidebands."""
    positive = signal.positive
    turns = np.angle(positive[1:] * positive[:-1].conj())
    # Weighted as the power spectrum weights time, so that lines and supply refer to one another.
    pace = _mean(turns, hann(len(turns)) ** 2)
    to_hz = 1 / (2 * np.pi * signal.tick_s)
    record.supply_hz = signal.carrier_hz + pace * to_hz
    size = np.abs(positive)
    weights = hann(len(size))
    level = _mean(size, weights) + k.TINY_POWER
    record.current_amps = level / math.sqrt(2)
    if record.seconds * k.NARROW_HZ < k.MIN_SPECTRUM_SAMPLES:
        return None

    angle = np.concatenate([[0], np.cumsum(turns - pace)])
    slow_angle, slow_size = _trend(angle), _trend(size / level)
    spread = _mean(np.diff(slow_angle) ** 2, hann(len(turns)) ** 2)
    record.supply_drift = math.sqrt(spread) * to_hz / record.supply_hz
    record.load_drift = math.sqrt(_mean((slow_size - 1) ** 2, weights))

    # Turn the baseband back by the whole angle, then add its quick part as a plain signal:
    # the sidebands stay linear, however far the supply has wandered.
    count = len(signal.baseband)
    place = (np.arange(count) * k.BASEBAND_STEP + k.BASEBAND_TAPS // 2) / signal.tick_samples - 1
    tick = np.clip(place.astype(int), 0, len(size) - 2)
    part = place - tick
    back = np.exp(-1j * (np.angle(positive)[tick] + turns[tick] * part))
    rest = 1j * (angle - slow_angle) - slow_size
    ripple = signal.baseband * back / level + rest[tick] + np.diff(rest)[tick] * part

    points = max(k.BASEBAND_FFT, 1 << (count - 1).bit_length())
    rate_hz = k.NARROW_HZ / k.BASEBAND_STEP
    spectrum = np.fft.fft(ripple * hann(count), points) * (2 / count)
    bins = np.arange(nearest(k.BASEBAND_TOP_HZ * points / rate_hz))
    lower, upper = spectrum[-bins], spectrum[bins]
    hz = bins * rate_hz / points
    # The supply wanders in phase alone, so near it phase counts only as far as size backs it.
    in_size, in_phase = np.abs(upper + lower.conj()) ** 2, np.abs(upper - lower.conj()) ** 2
    power = (in_size + np.minimum(in_phase, in_size * np.maximum(2, (hz / k.WANDER_HZ) ** 4))) / 2
    power = np.where(hz < 4 * k.WANDER_HZ, power, (in_size + in_phase) / 2)
    power = np.where(hz > k.UPPER_ONLY * record.supply_hz, 2 * np.abs(upper) ** 2, power)
    both = Spectrum(power, rate_hz / points, rate_hz / count)

    # The median of 31 places between the supply line and half way to DC.
    stride = int(record.supply_hz / 64 / both.bin_hz + 0.37)  # no round hertz ties
    places = np.arange(2, 33) * stride
    noise, phase, length = np.sort([each[places] for each in (power, in_phase, in_size)])[:, 15]
    record.noise_db = decibels(noise / (1.5 * both.cell_hz))
    record.jitter_db = decibels(phase) - decibels(length)
    return Sidebands(lower, upper, both)
