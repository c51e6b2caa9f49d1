"""Power spectra, and the lines that stand out of them. Twin of firmware/dsp/measures_spectra.c."""

import math
from dataclasses import dataclass
from functools import lru_cache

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

    @property
    def cell(self) -> int:
        """In bins."""
        return max(1, nearest(self.cell_hz / self.bin_hz))

    @property
    def significant(self) -> float:
        """The prominence that noise does not reach."""
        return 1 + k.PROMINENCE / math.sqrt(self.blocks)

    def floors(self, indices: np.ndarray) -> np.ndarray:
        """The higher of the medians on either side, so that a slope is not taken for a line."""
        power, cell = self.power, self.cell
        places = indices[:, None, None] + _SIDES * cell
        inside = (places >= k.FLOOR_NEAR_CELLS * cell) & (places < len(power))
        sides = np.sort(np.where(inside, power.take(places, mode="clip"), np.inf))
        counts = inside.sum(axis=2, keepdims=True)
        medians = np.where(counts, np.take_along_axis(sides, counts // 2, 2), -1).max(axis=(1, 2))
        return np.where(medians < 0, power[indices], medians) + k.LEAST_FLOOR * self.supply_power

    def floor(self, index: int) -> float:
        return float(self.floors(np.array([index]))[0])

    def line_at(self, index: int, floor: float) -> Line:
        """The power and the centre of all that belongs to a peak, however drift has smeared it."""
        peak = float(self.power[index])
        edge = min(k.LINE_EDGE * peak + floor, peak / 2)
        total, moment = peak - edge + k.TINY_POWER, 0.0
        for way in (-1, 1):
            for offset in range(way, way * (k.LINE_MAX_CELLS * self.cell + 1), way):
                at = index + offset
                if not (0 <= at < len(self.power) and edge < self.power[at] <= peak):
                    break
                total += self.power[at] - edge
                moment += (self.power[at] - edge) * offset
        power = max(peak, total * self.bin_hz / (1.5 * self.cell_hz))  # Hann is 1.5 cells wide
        return Line(index, float(index + moment / total) * self.bin_hz, float(power), peak / floor)

    def bins(self, low_hz: float, high_hz: float) -> tuple[int, int]:
        """The first and the last."""
        last = min(nearest(high_hz / self.bin_hz), len(self.power) - 1)
        return max(nearest(low_hz / self.bin_hz), 1), last

    def highest(self, low_hz: float, high_hz: float) -> Line | None:
        """Whatever is highest in a band, be it noise."""
        first, last = self.bins(low_hz, high_hz)
        if first > last:
            return None
        index = first + int(self.power[first : last + 1].argmax())
        return self.line_at(index, self.floor(index))

    def lines(self, low_hz: float, high_hz: float) -> list[Line]:
        """The significant lines of a band, highest first. A window's side lobe is none."""
        first, last = self.bins(low_hz, high_hz)
        power, reach = self.power, 2 * self.cell
        at = np.arange(first, min(last, len(power) - 2) + 1)
        peaks = at[(power[at] > power[at - 1]) & (power[at] >= power[at + 1])]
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
    blocks = np.lib.stride_tricks.sliding_window_view(samples, length)[::period]
    blocks = (blocks - blocks.mean(axis=1, keepdims=True)) * hann(length)
    bins = min(size // 2, math.floor(top_hz * size / rate_hz) + 1)
    power = (np.abs(np.fft.rfft(blocks, size)[:, :bins]) ** 2).mean(axis=0)
    power *= (4 / length) ** 2
    top = int(power.argmax())  # the supply line
    reach = 2 * nearest(size / length)
    supply_power = power[max(top - reach, 0) : top + reach + 1].sum() * length / size / 1.5
    return Spectrum(
        power, rate_hz / size, rate_hz / length, len(blocks), supply_power + k.TINY_POWER
    )
