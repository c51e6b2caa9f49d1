"""The ten highest peaks of each phase's FFT and Welch PSD: see firmware/dsp/peaks.c."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from sideband.analysis import CCode
from sideband.features.periodogram import Periodogram
from sideband.features.spectral import Spectral, Window, noise_density
from sideband.sampling import CHANNELS

PEAKS = 10
WELCH_S = 0.5
# What the workspace has room for beside the FFT, at the widest band.
_LONGEST_WELCH_SEGMENT = 1000
# Covers the mirror images of the lines, and the error in their frequencies.
LEAKAGE_MARGIN = 1.1
# The error of a float32 transform, against the strongest line.
_ROUNDING = 3e-8


def floor_amps(periodogram: Periodogram, rms_amps: float) -> float:
    """The height that the sensor's noise passes in about one bin of ten million."""
    spread = 1 + 3 / math.sqrt(periodogram.segments)
    return spread * math.sqrt(noise_density(rms_amps) * periodogram.noise_hz)


def highest_peaks(
    periodogram: Periodogram, power: np.ndarray, rms_amps: float
) -> tuple[np.ndarray, bool]:
    """Rows of frequency and level (dB re 1 A rms), highest first; and whether any choice was tied.

    A local maximum counts if it rises above the sensor's noise and the side lobes of the higher
    peaks. Places that are left over hold 0 Hz, at the level of that noise.
    """
    floor = floor_amps(periodogram, rms_amps)
    heights = np.sqrt(power)
    slack = _ROUNDING * heights.max()
    rise, inner = np.diff(heights), heights[1:-1]
    tops = 1 + np.flatnonzero((rise[:-1] > 0) & (rise[1:] <= 0) & (inner > floor - slack))
    hz, amps = periodogram.lines(power, tops)
    order = np.argsort(-amps, kind="stable")
    cells_per_hz = periodogram.cells_per_bin / periodogram.bin_hz

    found: list[tuple[float, float]] = []
    tied = False
    for at in order:
        top, leakage = int(tops[at]), 0.0
        for line_hz, line_amps in found:
            cells = max(abs(top * periodogram.bin_hz - line_hz) * cells_per_hz, 1.5)
            leakage += line_amps / (cells * (cells * cells - 1))
        clearance = float(heights[top]) - floor - LEAKAGE_MARGIN / math.pi * leakage
        tied |= abs(clearance) < slack
        if clearance > 0:
            found.append((float(hz[at]), float(amps[at])))
            if len(found) == PEAKS:
                break

    lowest = found[-1][1] if len(found) == PEAKS else floor
    contenders = amps[order][: np.count_nonzero(amps > lowest - slack)]
    # A top between two equal bins, or a shelf on a slope, may or may not be a maximum.
    level = (np.abs(rise) < slack) & (heights[1:] > max(floor, 0.8 * lowest))
    tied |= bool((np.diff(contenders) > -slack).any() or level.any())
    peaks = np.array(found + [(0.0, floor)] * (PEAKS - len(found)))
    peaks[:, 1] = 20 * np.log10(peaks[:, 1])
    return peaks, tied


@dataclass(frozen=True)
class Peaks(Spectral):
    """40 features, in a row for each phase."""

    kind: ClassVar[str] = "peaks"

    @property
    def names(self) -> list[str]:
        return [
            f"{spectrum}_peak{rank}_{unit}"
            for spectrum in ("fft", "psd")
            for rank in range(1, PEAKS + 1)
            for unit in ("hz", "db")
        ]

    @cached_property
    def welch(self) -> Periodogram:
        """Segments that overlap by half: at least three, so a short window has shorter ones."""
        rate_hz = self.decimator.rate_hz
        hop = min(round(WELCH_S * rate_hz), _LONGEST_WELCH_SEGMENT, self.length // 2) // 2
        size = 2 ** math.ceil(math.log2(2 * hop))
        starts = tuple(range(0, self.length - 2 * hop + 1, hop))
        return Periodogram(rate_hz, self.band_hz, size, 2 * hop, starts)

    def rows(self, window: Window) -> tuple[np.ndarray, bool]:
        rows = np.empty((len(window.samples), 2, PEAKS, 2))
        tied = False
        spectra = (self.fft, window.power), (self.welch, self.welch.power(window.samples))
        for index, (periodogram, power) in enumerate(spectra):
            for channel, rms_amps in enumerate(window.rms_amps):
                rows[channel, index], close = highest_peaks(periodogram, power[channel], rms_amps)
                tied |= close
        rows[:, 1, :, 1] -= 10 * math.log10(self.welch.noise_hz)
        return rows.reshape(len(rows), -1), tied

    def c_code(self, used: Sequence[int]) -> CCode:
        ranks = np.isin(np.arange(len(self.names)), used).reshape(2, PEAKS, 2).any(axis=2)
        of_fft, of_psd = (ranks * np.arange(1, PEAKS + 1)).max(axis=1)
        constants = {
            "PEAKS": PEAKS,
            "PEAKS_LEAKAGE_MARGIN": LEAKAGE_MARGIN,
            "PEAKS_OF_FFT": of_fft,
            "PEAKS_OF_PSD": of_psd,
            "PEAKS_WELCH_BINS": self.welch.bins,
        }
        own = CCode(("dsp/peaks.c", "dsp/highest_peaks.c"))
        return own + self.shared_c_code(CHANNELS, constants) + self.welch.c_code("peaks_welch")
