"""Five statistics of the spectrum, in one to three bands: see firmware/dsp/band_statistics.c."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sideband.analysis import CCode
from sideband.features.sensor_spectrum import SensorSpectrum
from sideband.features.spectral import MAX_BAND_HZ, Window, check_choice, check_number

REACH_HZ = 6.0
_STATISTICS = ("mean", "rms", "std", "variance", "kurtosis")
# A band that varies by less than this share of its mean lies on the floor. Its kurtosis would be
# that of noise and rounding errors, and falls toward -3 instead.
FLAT = 0.1


def statistics(amplitudes: np.ndarray) -> list[float]:
    """Of the population; the kurtosis is the excess. All are 0 for no bins."""
    if not len(amplitudes):
        return [0.0] * len(_STATISTICS)
    count = len(amplitudes)
    mean = float(amplitudes.sum()) / count
    squares = np.square(amplitudes - mean)
    variance = float(squares.sum()) / count
    kurtosis = squares.dot(squares) / count / max(variance, (FLAT * mean) ** 2) ** 2 - 3
    return [mean, math.sqrt(mean * mean + variance), math.sqrt(variance), variance, kurtosis]


@dataclass(frozen=True)
class BandStatistics(SensorSpectrum):
    """Over the whole band if `harmonics` is 0, or else within 6 Hz of each of the first 1 to 3.

    The first harmonic is a feature too. Unless `first_hz` fixes it, it is a current's supply. For
    vibration it is the speed with no load, from the nameplate, or else the strongest line.
    """

    kind: ClassVar[str] = "band_statistics"
    harmonics: int = 3
    first_hz: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("harmonics", self.harmonics, (0, 1, 2, 3))
        if self.first_hz is not None:
            check_number("first_hz", self.first_hz, 1, MAX_BAND_HZ)

    @property
    def spectrum_names(self) -> list[str]:
        if not self.harmonics:
            return [f"band_{name}" for name in _STATISTICS]
        harmonics = range(1, self.harmonics + 1)
        return ["f1_hz", *(f"f{harmonic}_{name}" for harmonic in harmonics for name in _STATISTICS)]

    @property
    def _reach(self) -> int:
        return int(REACH_HZ / self.fft.bin_hz)

    def _first_hz(self, amplitudes: np.ndarray, window: Window) -> float:
        plate = window.nameplate
        if self.first_hz:
            return self.first_hz
        if self.signal == "current":
            return window.supply_hz if math.isfinite(window.supply_hz) else 0.0
        if plate.rated_hz and plate.poles:
            return 2 * plate.rated_hz / plate.poles
        if plate.rated_rpm:
            return plate.rated_rpm / 60
        # Among those whose third harmonic lies in the band.
        return (
            self._reach + amplitudes[self._reach : self.fft.bins // 3].argmax()
        ) * self.fft.bin_hz

    def of_spectrum(self, amplitudes: np.ndarray, window: Window) -> tuple[np.ndarray, bool]:
        if not self.harmonics:
            return np.array(statistics(amplitudes)), False
        first_hz = self._first_hz(amplitudes, window)
        row, tied = [first_hz], False
        for harmonic in range(1, self.harmonics + 1):
            at, close = self.fft.nearest_bin(harmonic * first_hz)
            row += statistics(amplitudes[max(at - self._reach, 0) : at + self._reach + 1])
            tied |= close
        return np.array(row), tied

    def c_code(self, used: Sequence[int]) -> CCode:
        constants = {
            "BANDS_HARMONICS": self.harmonics,
            "BANDS_FIRST_HZ": float(self.first_hz or 0),
            "BANDS_REACH": self._reach,
            "BANDS_FLAT": FLAT,
        }
        return CCode(("dsp/band_statistics.c",)) + self.sensor_c_code(constants)
