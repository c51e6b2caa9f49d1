"""Features of the sensors' spectra, singly or summed: see firmware/dsp/sensor_spectrum.c."""

import math
from abc import abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sideband.analysis import CCode, Reason
from sideband.errors import InputError
from sideband.features.spectral import (
    Spectral,
    Spectrum,
    Window,
    check_choice,
    check_whole,
    floor_amps,
)

MAX_SENSORS = 64
# They take the place of the samples in the board's workspace.
MAX_BOARD_COLUMNS = 12_000
# The noise of an accelerometer is not known, so its floor only keeps logarithms finite.
_VIBRATION_FLOOR = 1e-6


@dataclass(frozen=True)
class SensorSpectrum(Spectral):
    """One row. `sensor` is a channel, from 1, or the "sum" or "each" of the first `sensors`.

    `signal` is "current", or "vibration", which has no supply and does not run on the board.
    """

    window_s: float = 8.0
    band_hz: float = 200.0
    signal: str = "current"
    sensor: int | str = "sum"
    sensors: int = MAX_SENSORS

    def __post_init__(self) -> None:
        super().__post_init__()
        check_choice("signal", self.signal, ("current", "vibration"))
        check_whole("sensors", self.sensors, 1, MAX_SENSORS)
        if self.sensor not in ("sum", "each"):
            check_whole('sensor, unless it is "sum" or "each",', self.sensor, 1, MAX_SENSORS)
        if self.signal == "current":
            object.__setattr__(self, "sensors", min(self.sensors, 3))

    @property
    @abstractmethod
    def spectrum_names(self) -> list[str]:
        """The columns that one spectrum gives."""

    @abstractmethod
    def of_spectrum(self, amplitudes: np.ndarray, window: Window) -> tuple[np.ndarray, bool]:
        """Those columns, and whether a choice among them hung on rounding."""

    @property
    def channels_needed(self) -> int:
        if isinstance(self.sensor, int):
            return self.sensor
        return 1 if self.sensors == MAX_SENSORS and self.sensor == "sum" else self.sensors

    @property
    def names(self) -> list[str]:
        if self.sensor != "each":
            return self.spectrum_names
        numbers = range(1, self.sensors + 1)
        return [f"sensor{number}_{name}" for number in numbers for name in self.spectrum_names]

    def check_channels(self, channels: int) -> None:
        if self.signal == "current":
            super().check_channels(channels)

    def fitted_to(self, seconds: float, rate_hz: float, channels: int) -> Self:
        fitted = super().fitted_to(seconds, rate_hz, channels)
        if not isinstance(self.sensor, int):
            return replace(fitted, sensors=min(self.sensors, channels))
        if self.sensor > channels:
            raise InputError(f"there is no sensor {self.sensor} among {channels} channels")
        return fitted

    def supply(self, spectrum: Spectrum) -> tuple[Reason, float]:
        if self.signal == "current":
            return super().supply(spectrum)
        used = spectrum.condition.rms_amps[self._chosen]
        return Reason.NONE if all(used) else Reason.DEAD_CHANNEL, math.nan

    @property
    def _chosen(self) -> slice:
        one = self.sensor
        return slice(one - 1, one) if isinstance(one, int) else slice(self.sensors)

    def _floor(self, rms: float) -> float:
        current = self.signal == "current"
        return floor_amps(self.fft, rms) if current else _VIBRATION_FLOOR * max(rms, 1e-9)

    def rows(self, window: Window) -> tuple[np.ndarray, bool]:
        floors = np.array([[self._floor(rms) ** 2] for rms in window.rms_amps[self._chosen]])
        # Under this floor, a file's noise and the board's look alike.
        spectra = np.sqrt(window.power[self._chosen] + floors)
        if self.sensor == "sum":
            spectra = spectra.sum(axis=0, keepdims=True)
        found = [self.of_spectrum(amplitudes, window) for amplitudes in spectra]
        return np.concatenate([row for row, _ in found])[None], any(tied for _, tied in found)

    def used_of_spectrum(self, used: Sequence[int]) -> np.ndarray:
        """The columns of one spectrum that are read from any."""
        return np.unique(np.array(used or [0]) % len(self.spectrum_names))

    def sensor_c_code(self, constants: Mapping[str, float]) -> CCode:
        """All but the subclass's sensor_features()."""
        if self.signal != "current":
            raise InputError("the board measures current, so a vibration model cannot run on it")
        if len(self.names) > MAX_BOARD_COLUMNS:
            raise InputError(
                f"{len(self.names):,} features need {4 * (len(self.names) - MAX_BOARD_COLUMNS):,} "
                "bytes more RAM than the board has for them: use fewer, or the sum of the sensors"
            )
        own = {
            "SENSOR_FIRST": self._chosen.start or 0,
            "SENSOR_END": self._chosen.stop,
            "SENSOR_SUM": self.sensor == "sum",
            "SENSOR_COLUMNS": len(self.spectrum_names),
        }
        return CCode(("dsp/sensor_spectrum.c",)) + self.shared_c_code(1, {**own, **constants})
