"""Time statistics, and the sidebands of a broken bar: see firmware/dsp/sidebands.c."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from sideband import ctext
from sideband.analysis import CCode
from sideband.features.periodogram import ROUNDING
from sideband.features.spectral import Spectral, Window, floor_amps
from sideband.nameplate import Nameplate
from sideband.sampling import CHANNELS

_STATISTICS = (
    *("m1_a", "m2_a2", "m3_a3", "m4_a4", "c2_a2", "c3_a3", "c4_a4", "skewness", "kurtosis"),
    *("absolute_mean_a", "peak_a", "square_root_a", "rms_a", "crest_factor", "shape_factor"),
)
# The harmonic that a sideband lies beside, its side, and the harmonic that it is held against.
_RATIOS = {
    "lower_sideband_db": (1, -1, 1),
    "upper_sideband_db": (1, 1, 1),
    "gamma5_db": (7, -1, 5),
    "gamma7_db": (5, 1, 7),
    "gamma11_db": (13, -1, 11),
    "gamma13_db": (11, 1, 13),
}
# Samples at each end that the board's filter may still be settling on.
RUN_IN = 20
# Summing in runs of this many keeps rounding errors small.
RUN = 32
# The sidebands are sought from the edge of the supply line up to this slip, or this overload.
NEAREST_CELLS = 3
MAX_SLIP = 0.08
OVERLOAD = 1.3
# A line between two bins is this much higher than either.
SCALLOP = 1.18


def _sums(terms: np.ndarray) -> np.ndarray:
    """Along the last axis, in the board's order: the odd moments are all but rounding errors."""
    padded = np.zeros((*terms.shape[:-1], -(-terms.shape[-1] // RUN) * RUN), np.float32)
    padded[..., : terms.shape[-1]] = terms
    runs = padded.reshape(*terms.shape[:-1], -1, RUN).cumsum(axis=-1)[..., -1]
    return runs.cumsum(axis=-1)[..., -1]


def time_statistics(samples: np.ndarray, taper: np.ndarray) -> np.ndarray:
    """A row for each channel. Means are tapered, or part of a cycle would swamp the odd moments."""
    samples, weight = samples.astype(np.float32), _sums(taper)
    m1 = _sums(taper * samples) / weight
    centred = samples - m1[:, None]
    square, size = centred * centred, np.abs(centred)
    powers = square, square * centred, square * square, size, np.sqrt(size)
    m2, m3, m4, absolute, root = (_sums(taper * power) / weight for power in powers)
    peak = np.ptp(samples[:, RUN_IN:-RUN_IN], axis=1) / 2
    variance = np.maximum(m2, 1e-18)
    rms = np.sqrt(variance)
    columns = (
        *(m1, m2, m3, m4, m2, m3, m4 - 3 * m2 * m2, m3 / (variance * rms), m4 / variance**2),
        *(absolute, peak, root**2, rms, peak / rms, rms / np.maximum(absolute, 1e-9)),
    )
    return np.stack(columns, axis=1)


def _widest_offset_hz(supply_hz: float, plate: Nameplate) -> float:
    """Twice the highest slip frequency, which a drive leaves as it is at the rated frequency."""
    if not (plate.poles and plate.rated_rpm):
        return 2 * MAX_SLIP * supply_hz
    slip_hz = (plate.rated_hz or supply_hz) - plate.rated_rpm * plate.poles / 120
    return 2 * (OVERLOAD * slip_hz if 0 < slip_hz < supply_hz / 4 else MAX_SLIP * supply_hz)


@dataclass(frozen=True)
class Sidebands(Spectral):
    """21 features, in a row for each phase. A ratio is 0 dB if its lines lie outside the band."""

    kind: ClassVar[str] = "sidebands"

    @property
    def names(self) -> list[str]:
        return [*_STATISTICS, *_RATIOS]

    @property
    def _nearest(self) -> int:
        return math.ceil(NEAREST_CELLS * self.fft.size / self.fft.length)

    def rows(self, window: Window) -> tuple[np.ndarray, bool]:
        statistics = time_statistics(window.samples[:, -self.fft.length :], self.fft.window)
        ratios, tied = np.zeros((len(statistics), len(_RATIOS))), False
        if math.isfinite(window.supply_hz):
            tied = self._fill_ratios(window, ratios)
        return np.hstack([statistics, ratios]), tied

    def _fill_ratios(self, window: Window, ratios: np.ndarray) -> bool:
        fft, heights, supply_hz = self.fft, np.sqrt(window.power), window.supply_hz
        floors = np.array([[floor_amps(fft, rms_amps)] for rms_amps in window.rms_amps])
        centres = {
            harmonic: fft.nearest_bin(harmonic * supply_hz) for harmonic in (1, 5, 7, 11, 13)
        }

        def line(harmonic: int) -> np.ndarray:
            at = centres[harmonic][0]
            return np.maximum(heights[:, at - 1 : at + 2].max(axis=1, keepdims=True), floors)

        def clearance(harmonic: int, offsets: np.ndarray) -> np.ndarray:
            """What rises above the harmonic's side lobes and the noise, so many bins from it."""
            bins = centres[harmonic][0] + offsets
            leaked = line(harmonic) * fft.side_lobes(bins * fft.bin_hz - harmonic * supply_hz)
            return np.maximum(heights[:, bins] - SCALLOP * leaked - floors, 0)

        widest, tied = fft.nearest_bin(_widest_offset_hz(supply_hz, window.nameplate))
        widest = min(max(widest, self._nearest), centres[1][0] - 2, fft.bins - centres[1][0] - 2)
        if widest < self._nearest:
            return False
        offsets = np.arange(self._nearest, widest + 1)
        scores = (clearance(1, -offsets) + clearance(1, offsets)).sum(axis=0)
        # The true offset lies between bins, and each harmonic falls differently on them.
        around = offsets[scores.argmax()] + np.array([-1, 0, 1])
        for column, (beside, side, against) in enumerate(_RATIOS.values()):
            if centres[max(beside, against)][0] + around[-1] < fft.bins:
                height = floors + clearance(beside, side * around).max(axis=1, keepdims=True)
                ratios[:, column : column + 1] = 20 * np.log10(height / line(against))
        rivals = np.count_nonzero(scores > max(scores.max() - 6 * ROUNDING * heights.max(), 0))
        return tied or bool(rivals > 1) or any(close for _, close in centres.values())

    def c_code(self, used: Sequence[int]) -> CCode:
        constants = {
            "SIDEBANDS_STATISTICS": len(_STATISTICS),
            "SIDEBANDS_USE_STATISTICS": any(column < len(_STATISTICS) for column in used),
            "SIDEBANDS_USE_RATIOS": any(column >= len(_STATISTICS) for column in used),
            "SIDEBANDS_RUN": RUN,
            "SIDEBANDS_RUN_IN": RUN_IN,
            "SIDEBANDS_NEAREST": self._nearest,
            "SIDEBANDS_MAX_SLIP": MAX_SLIP,
            "SIDEBANDS_OVERLOAD": OVERLOAD,
            "SIDEBANDS_SCALLOP": SCALLOP,
        }
        table = ctext.array("sideband_ratios", np.array([*_RATIOS.values()], np.int8))
        own = {"sideband_ratios.h": ctext.header("sideband_ratios.h", __name__, table)}
        return CCode(("dsp/sidebands.c",), own) + self.shared_c_code(CHANNELS, constants)
