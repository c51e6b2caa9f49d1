"""ROCKET (Dempster, Petitjean and Webb, 2020) on the spectrum: see firmware/dsp/rocket.c."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from sideband import ctext
from sideband.analysis import CCode
from sideband.errors import InputError
from sideband.features.sensor_spectrum import SensorSpectrum
from sideband.features.spectral import Window, check_whole

LENGTHS = (7, 9, 11)
# Outputs are counted as integers of this many fractional bits.
FRACTION_BITS = 20
# An output within 2^-6 of zero counts as partly positive, so that rounding cannot flip a count.
RAMP_BITS = 14
# A flat series is not blown up into its own rounding errors.
LEAST_SPREAD = 1e-3
# Kernels times bins. The board takes about 2 s for these, and its watchdog may bite after 4.
MAX_BOARD_OUTPUTS = 5_000_000


@dataclass(frozen=True, eq=False)
class Kernels:
    """Random dilated convolutions. Each gives its share of positive outputs, and their maximum."""

    weights: np.ndarray  # float32 (kernels, 11), with zeros past each one's length
    biases: np.ndarray
    shapes: np.ndarray  # int32 (kernels, 3): length, dilation and padding

    @classmethod
    def random(cls, count: int, series_length: int, seed: int) -> "Kernels":
        # NumPy promises that this generator's stream will never change, and a saved model needs so.
        rng = np.random.RandomState(seed)
        lengths = rng.choice(LENGTHS, count)
        taps = np.arange(max(LENGTHS)) < lengths[:, None]
        weights = rng.standard_normal(taps.shape) * taps
        weights -= taps * (weights.sum(axis=1) / lengths)[:, None]
        biases = rng.uniform(-1, 1, count)
        dilations = (((series_length - 1) / (lengths - 1)) ** rng.uniform(size=count)).astype(int)
        paddings = rng.randint(2, size=count) * (lengths - 1) * dilations // 2
        shapes = np.stack([lengths, dilations, paddings], axis=1).astype(np.int32)
        return cls(weights.astype(np.float32), biases.astype(np.float32), shapes)

    def apply(self, series: np.ndarray) -> np.ndarray:
        """Two features a kernel, of the series scaled to zero mean and unit variance."""
        from sideband.features.rocket_loops import convolve  # Numba is slow to import

        scaled = (series - series.mean()) / max(series.std(), LEAST_SPREAD)
        margin = len(series) // 2
        padded = np.zeros(len(series) + 2 * margin, np.float32)
        padded[margin : margin + len(series)] = scaled * 2.0**FRACTION_BITS
        biases = self.biases * np.float32(2**FRACTION_BITS)
        found = convolve(padded, margin, self.weights, biases, self.shapes, 2**RAMP_BITS)
        return (found / [2 ** (RAMP_BITS + 1), 2**FRACTION_BITS] + [0.5, 0]).ravel()


@dataclass(frozen=True)
class Rocket(SensorSpectrum):
    """`kernels` random kernels over the spectrum in decibels."""

    kind: ClassVar[str] = "rocket"
    kernels: int = 2000
    seed: int = 0

    def __post_init__(self) -> None:
        super().__post_init__()
        check_whole("kernels", self.kernels, 1, 100_000)
        check_whole("seed", self.seed, 0, 2**32 - 1)

    @property
    def spectrum_names(self) -> list[str]:
        return [f"kernel{at}_{name}" for at in range(self.kernels) for name in ("positive", "max")]

    @cached_property
    def _kernels(self) -> Kernels:
        return Kernels.random(self.kernels, self.fft.bins, self.seed)

    def of_spectrum(self, amplitudes: np.ndarray, window: Window) -> tuple[np.ndarray, bool]:
        return self._kernels.apply(20 * np.log10(amplitudes)), False

    def c_code(self, used: Sequence[int]) -> CCode:
        kernels, kept = self._kernels, np.unique(self.used_of_spectrum(used) // 2)
        spectra = len(self.names) // len(self.spectrum_names)
        if len(kept) > (most := MAX_BOARD_OUTPUTS // (spectra * self.fft.bins)):
            raise InputError(
                f"the board has time for {most:,} kernels on these spectra, and the model reads "
                f"{len(kept):,}: use fewer, a shorter window, or the sum of the sensors"
            )
        biases, weights = kernels.biases[kept] * 2**FRACTION_BITS, kernels.weights[kept]
        shapes = np.column_stack([kept, kernels.shapes[kept]]).astype(np.uint16)
        numbers = np.column_stack([biases, weights])[np.arange(12) <= shapes[:, 1:2]]
        tables = ctext.array("rocket_shapes", shapes), ctext.array("rocket_numbers", numbers)
        generated = {"rocket_kernels.h": ctext.header("rocket_kernels.h", __name__, *tables)}
        constants = {
            "ROCKET_KERNELS": len(kept),
            "ROCKET_FRACTION_BITS": FRACTION_BITS,
            "ROCKET_RAMP_BITS": RAMP_BITS,
            "ROCKET_LEAST_SPREAD": LEAST_SPREAD,
        }
        return CCode(("dsp/rocket.c",), generated) + self.sensor_c_code(constants)
