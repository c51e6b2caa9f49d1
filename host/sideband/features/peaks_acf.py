"""The highest peaks of FFT, PSD and autocorrelation: see firmware/dsp/correlation_peaks.c."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from sideband import ctext
from sideband.analysis import CCode
from sideband.features.peaks import PEAKS, Peaks
from sideband.features.spectral import Window, check_choice

# The error of a float32 autocorrelation that starts at 1.
_ROUNDING = 5e-7


def correlation_peaks(correlation: np.ndarray, rate_hz: float) -> tuple[np.ndarray, bool]:
    """Rows of lag (ms) and height of the positive maxima, highest first, and zeros for the rest."""
    rise, inner = np.diff(correlation), correlation[1:-1]
    tops = 1 + np.flatnonzero((rise[:-1] > 0) & (rise[1:] <= 0) & (inner > 0))
    slope = (correlation[tops + 1] - correlation[tops - 1]) / 2
    shift = slope / (rise[tops - 1] - rise[tops])
    heights = correlation[tops] + slope * shift / 2
    order = np.argsort(-heights, kind="stable")[: PEAKS + 1]
    lags_ms = (tops + shift).astype(np.float32) * np.float32(1000 / rate_hz)
    peaks = np.zeros((PEAKS + 1, 2))
    peaks[: len(order)] = np.stack([lags_ms[order], heights[order]], axis=1)
    level = (np.abs(rise) < _ROUNDING) & (correlation[1:] > 0.9 * peaks[PEAKS - 1, 1])
    return peaks[:PEAKS], bool((np.diff(heights[order]) > -_ROUNDING).any() or level.any())


@dataclass(frozen=True)
class PeaksAcf(Peaks):
    """60 features for each of the `phases`, all in one row."""

    kind: ClassVar[str] = "peaks_acf"
    phases: int = 3

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("phases", self.phases, (1, 3))

    @property
    def channels_needed(self) -> int:
        return self.phases

    @property
    def names(self) -> list[str]:
        ranks = range(1, PEAKS + 1)
        own = [f"acf_peak{rank}_{unit}" for rank in ranks for unit in ("ms", "height")]
        of_phase = super().names + own
        return [f"{phase}_{name}" for phase in "abc"[: self.phases] for name in of_phase]

    def fitted_to(self, seconds: float, rate_hz: float, channels: int) -> Self:
        fitted = super().fitted_to(seconds, rate_hz, channels)
        return replace(fitted, phases=min(self.phases, channels))

    @cached_property
    def _lag_weights(self) -> np.ndarray:
        """Turns the autocorrelation of tapered samples into the usual, biased estimate."""
        fft = self.fft
        lags = np.arange(min(fft.size, fft.length) // 4)
        of_window = np.fft.irfft(np.abs(np.fft.rfft(fft.window.astype(float), fft.size)) ** 2)
        return ((1 - lags / fft.length) * of_window[0] / of_window[lags]).astype(np.float32)

    def rows(self, window: Window) -> tuple[np.ndarray, bool]:
        window = window.first(self.phases)
        spectral, tied = super().rows(window)
        # From the spectrum, so that it holds the band and no more.
        sums = np.fft.rfft(window.power, self.fft.size).real[:, : len(self._lag_weights)]
        correlations = sums * self._lag_weights / np.maximum(sums[:, :1], 1e-30)
        found = [correlation_peaks(each, self.fft.rate_hz) for each in correlations]
        rows = np.hstack([spectral, [peaks.ravel() for peaks, _ in found]])
        return rows.reshape(1, -1), tied or any(close for _, close in found)

    def c_code(self, used: Sequence[int]) -> CCode:
        constants = {"LAGS": len(self._lag_weights), "LAG_MS": 1000 / self.fft.rate_hz}
        parts = ctext.defines(constants), ctext.array("lag_weights", self._lag_weights)
        config = ctext.header("correlation_config.h", __name__, *parts)
        own = CCode(("dsp/correlation_peaks.c",), {"correlation_config.h": config})
        return own + self.peaks_c_code(used, rows=1, phases=self.phases, functions=3)
