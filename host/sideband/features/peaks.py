"""The ten highest peaks of each phase's FFT and Welch PSD: see firmware/dsp/peaks.c."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from sideband.analysis import CCode
from sideband.features.periodogram import ROUNDING, Periodogram
from sideband.features.spectral import Spectral, Window, floor_amps
from sideband.sampling import CHANNELS

PEAKS = 10
WELCH_S = 0.5
# What the workspace has room for beside the FFT, at the widest band.
_LONGEST_WELCH_SEGMENT = 1000


def highest_peaks(
    periodogram: Periodogram, power: np.ndarray, rms_amps: float
) -> tuple[np.ndarray, bool]:
    """Rows of frequency and level (dB re 1 A rms), highest first; and whether any choice was tied.

    A local maximum counts if it rises above the sensor's noise and the side lobes of the higher
    peaks. Places that are left over hold 0 Hz, at the level of that noise.
    """
    floor = floor_amps(periodogram, rms_amps)
    heights = np.sqrt(power)
    slack = ROUNDING * float(heights.max())
    rise, inner = heights[1:] - heights[:-1], heights[1:-1]
    tops = 1 + np.flatnonzero((rise[:-1] > 0) & (rise[1:] <= 0) & (inner > floor - slack))
    # Nearer to 0 Hz lies only what taking out the mean has left.
    tops = tops[tops * periodogram.length >= 2 * periodogram.size]
    hz, amps = periodogram.lines(power, tops)
    order = np.argsort(-amps, kind="stable")
    tops, hz, amps = tops[order], hz[order], amps[order]

    found: list[tuple[float, float]] = []
    tied, lobe = False, periodogram.side_lobes
    places = (heights[tops] - floor).tolist(), (tops * periodogram.bin_hz).tolist()
    for clearance, top_hz, *line in zip(*places, hz.tolist(), amps.tolist(), strict=True):
        for higher_hz, higher_amps in found:
            # A line has a mirror image below 0 Hz.
            clearance -= higher_amps * (lobe(top_hz - higher_hz) + lobe(top_hz + higher_hz))
            if clearance < -slack:
                break
        tied |= abs(clearance) < slack
        if clearance > 0:
            found.append((line[0], line[1]))
            if len(found) == PEAKS:
                break

    lowest = found[-1][1] if len(found) == PEAKS else floor
    contenders = amps[amps > lowest - slack]
    # A top between two equal bins, or a shelf on a slope, may or may not be a maximum.
    level = (np.abs(rise) < slack) & (heights[1:] > max(floor, 0.8 * lowest))
    tied |= bool((contenders[:-1] - contenders[1:] < slack).any() or level.any())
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
        return self.peaks_c_code(used, rows=CHANNELS, phases=CHANNELS, functions=2)

    def peaks_c_code(self, used: Sequence[int], rows: int, phases: int, functions: int) -> CCode:
        """peaks.c, which goes as far down each function's peaks as any phase's are used."""
        depths = [0, 0, 0]
        for column in used:
            function, rank = divmod(column // 2 % (functions * PEAKS), PEAKS)
            depths[function] = max(depths[function], rank + 1)
        constants = {
            "PEAKS": PEAKS,
            "PEAKS_PHASES": phases,
            "PEAKS_FUNCTIONS": functions,
            **dict(zip(["PEAKS_OF_FFT", "PEAKS_OF_PSD", "PEAKS_OF_ACF"], depths, strict=True)),
            "PEAKS_WELCH_BINS": self.welch.bins,
        }
        own = CCode(("dsp/peaks.c", "dsp/highest_peaks.c"))
        return own + self.shared_c_code(rows, constants) + self.welch.c_code("peaks_welch")
