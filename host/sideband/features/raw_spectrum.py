"""Every bin of the spectrum, in decibels: see firmware/dsp/raw_spectrum.c."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sideband import ctext
from sideband.analysis import CCode
from sideband.features.sensor_spectrum import SensorSpectrum
from sideband.features.spectral import Window


@dataclass(frozen=True)
class RawSpectrum(SensorSpectrum):
    kind: ClassVar[str] = "spectrum"

    @property
    def spectrum_names(self) -> list[str]:
        return [f"at_{k * self.fft.bin_hz:.2f}_hz_db" for k in range(self.fft.bins)]

    def of_spectrum(self, amplitudes: np.ndarray, window: Window) -> tuple[np.ndarray, bool]:
        return 20 * np.log10(amplitudes), False

    def c_code(self, used: Sequence[int]) -> CCode:
        table = ctext.array("used_bins", self.used_of_spectrum(used).astype(np.uint16))
        generated = {"used_bins.h": ctext.header("used_bins.h", __name__, table)}
        return CCode(("dsp/raw_spectrum.c",), generated) + self.sensor_c_code({})
