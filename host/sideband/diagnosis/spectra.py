"""Power spectra, and the lines that stand out of them. Twin of firmware/dsp/measures_spectra.c."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from sideband.diagnosis import constants as k

_SIDES = np.outer([-1, 1], np.arange(k.FLOOR_NEAR_CELLS, k.FLOOR_FAR_CELLS + 1))


def decibels(power: float) -> float:
    return 10 * math.log10(power + k.TINY_POWER)


def nearest(value: float) -> int:
    """Halves round up, as in the firmware."""
    return math.floor(value + 0.5)


@lru_cache(maxsize=16)
def hann(length: int) -> np.ndarray:
    window = 0.5 - 0.5 * np.cos(2 * np.pi * (np.arange(length) + 0.5) / length)
    window.flags.writeable = False
    return window


@dataclass(frozen=True)
class Line:
    index: int  # of its highest bin
    hz: float
    power: float
    prominence: float  # its peak over the floor around it


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Scaled so that a steady sine's peak is the square of its amplitude."""

    power: np.ndarray
    bin_hz: float
    cell_hz: float
    blocks: int = 1
    supply_power: float = 1.0

    @property
    def top_hz(self) -> float:
        return (len(self.power) - 1) * self.bin_hz

    @cached_property
    def cell(self) -> int:
        """In bins."""
        return max(1, nearest(self.cell_hz / self.bin_hz))

    @property
    def significant(self) -> float:
        """The prominence that noise does not reach."""
        return 1 + k.PROMINENCE / math.sqrt(self.blocks)

    @cached_property
    def _floor_power(self) -> np.ndarray:
        """With an infinity, which sorts last, for the bins that no floor is taken from."""
        power = np.append(self.power, np.inf)
        power[: k.FLOOR_NEAR_CELLS * self.cell] = np.inf
        return power

    def floors(self, indices: np.ndarray) -> np.ndarray:
        """The higher of the medians on either side, so that a slope is not taken for a line."""
        sides = self._floor_power.take(indices[:, None, None] + _SIDES * self.cell, mode="clip")
        sides.sort()
        middles = (sides < np.inf).sum(axis=2) // 2
        medians = sides[np.arange(len(indices))[:, None], (0, 1), middles]
        medians = medians.max(axis=1, where=medians < np.inf, initial=-1)
        floors = np.where(medians < 0, self.power[indices], medians)
        return floors + k.LEAST_FLOOR * self.supply_power

    def floor(self, index: int) -> float:
        return self.floors(np.array([index])).item()

    def line_at(self, index: int, floor: float) -> Line:
        """The power and the centre of all that belongs to a peak, however drift has smeared it."""
        peak, reach = self.power.item(index), k.LINE_MAX_CELLS * self.cell
        edge = min(k.LINE_EDGE * peak + floor, peak / 2)
        total, moment = peak - edge + k.TINY_POWER, 0.0
        for way in (-1, 1):
            for offset, power in enumerate(self.power[index::way][1 : reach + 1].tolist(), 1):
                if not edge < power <= peak:
                    break
                total += power - edge
                moment += (power - edge) * offset * way
        power = max(peak, total * self.bin_hz / (1.5 * self.cell_hz))  # Hann is 1.5 cells wide
        return Line(index, (index + moment / total) * self.bin_hz, power, peak / floor)

    def bins(self, low_hz: float, high_hz: float) -> tuple[int, int]:
        """The first and the last."""
        last = min(nearest(high_hz / self.bin_hz), len(self.power) - 1)
        return max(nearest(low_hz / self.bin_hz), 1), last

    def highest(self, low_hz: float, high_hz: float) -> Line | None:
        """Whatever is highest in a band, be it noise."""
        return self.highest_of_each([(low_hz, high_hz)])[0]

    def highest_of_each(self, bands: Sequence[tuple[float, float]]) -> list[Line | None]:
        spans = [self.bins(*band) for band in bands]
        tops = [a + int(self.power[a : b + 1].argmax()) if a <= b else 0 for a, b in spans]
        floors = self.floors(np.array(tops, int)).tolist()
        return [self.line_at(*top) if top[0] else None for top in zip(tops, floors, strict=True)]

    def lines(self, low_hz: float, high_hz: float) -> list[Line]:
        """The significant lines of a band, highest first. A window's side lobe is none."""
        first, last = self.bins(low_hz, high_hz)
        power, reach = self.power, 2 * self.cell
        band = power[first - 1 : max(last + 2, 0)]
        rises = band[1:] > band[:-1]
        peaks = first + np.flatnonzero(rises[:-1] > rises[1:])
        if not len(peaks):
            return []
        around = power.take(peaks[:, None] + np.arange(-reach, reach + 1), mode="clip")
        peaks = peaks[power[peaks] >= around.max(axis=1)]
        floors = self.floors(peaks)
        ranked = np.argsort(-power[peaks], kind="stable")
        ranked = ranked[(power[peaks] >= self.significant * floors)[ranked]][: k.MAX_LINES]
        return [self.line_at(int(peaks[at]), float(floors[at])) for at in ranked]


def averaged(
    samples: np.ndarray, rate_hz: float, size: int, period: int, top_hz: float
) -> Spectrum:
    """The mean over blocks of `size` samples, one each `period`. Too few samples are padded."""
    length = min(size, len(samples))
    starts = range(0, len(samples) - length + 1, period)
    blocks = np.array([samples[at : at + length] for at in starts], float)
    blocks -= blocks.mean(axis=1, keepdims=True)
    blocks *= hann(length)
    bins = min(size // 2, math.floor(top_hz * size / rate_hz) + 1)
    spectra = np.fft.rfft(blocks, size)[:, :bins]
    power = np.vecdot(spectra.T, spectra.T).real * (4 / length) ** 2 / len(blocks)
    top = int(power.argmax())  # the supply line
    reach = 2 * nearest(size / length)
    supply_power = power[max(top - reach, 0) : top + reach + 1].sum() * length / size / 1.5
    return Spectrum(
        power, rate_hz / size, rate_hz / length, len(blocks), float(supply_power) + k.TINY_POWER
    )
