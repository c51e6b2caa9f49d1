"""The spectra behind a diagnosis, with the places of the fault lines, ready to be drawn."""

import math
from dataclasses import dataclass, replace

import numpy as np

from sideband.diagnosis import constants as k
from sideband.diagnosis.measures import Measured
from sideband.diagnosis.spectra import Spectrum


@dataclass(frozen=True)
class Mark:
    hz: float
    label: str
    finding: str  # rotor, mechanical, bearing; or empty


@dataclass(frozen=True, eq=False)
class Chart:
    """Levels are in dB over the supply line."""

    title: str
    hz: np.ndarray
    level_db: np.ndarray
    marks: list[Mark]

    def thinned(self, most_points: int) -> "Chart":
        """The highest of each run of bins, so that no line is lost."""
        runs = np.array_split(np.arange(len(self.hz)), min(most_points, len(self.hz)))
        highest = [run[self.level_db[run].argmax()] for run in runs]
        return replace(self, hz=self.hz[highest], level_db=self.level_db[highest])


def _chart(title: str, hz: np.ndarray, power: np.ndarray, marks: list[Mark]) -> Chart:
    shown = [mark for mark in marks if hz[0] <= mark.hz <= hz[-1]]
    return Chart(title, hz, 10 * np.log10(power + k.TINY_POWER), shown)


def _whole(title: str, spectrum: Spectrum, marks: list[Mark]) -> Chart:
    # Taking out each block's mean leaves a peak at 0 Hz that is not in the current.
    bins = np.arange(min(2 * spectrum.cell, len(spectrum.power) // 2), len(spectrum.power))
    power = spectrum.power[bins] / (spectrum.power.max() + k.TINY_POWER)
    return _chart(title, bins * spectrum.bin_hz, power, marks)


def charts(measured: Measured) -> list[Chart]:
    record, sidebands = measured.record, measured.sidebands
    supply_hz, found = record.supply_hz, []

    def pair(offset_hz: float, label: str, finding: str) -> list[Mark]:
        return [
            Mark(abs(supply_hz + way * offset_hz), f"f {sign} {label}", finding)
            for way, sign in ((-1, "−"), (1, "+"))
        ]

    rotor_hz = record.rotor_hz if record.rotor_prominence_db > 10 else 2 * record.slip * supply_hz
    shaft = pair(record.shaft_hz, "fr", "mechanical")
    if record.twice_prominence_db > 12:
        shaft += pair(2 * record.shaft_hz, "2fr", "mechanical")
    if record.pair_prominence_db > 0 and not abs(record.pair_hz - record.shaft_hz) < 0.5:
        shaft += pair(record.pair_hz, f"{record.pair_hz:.1f} Hz", "mechanical")
    if sidebands:
        both = sidebands.both
        rival_hz = 2 * record.rival_slip * supply_hz
        others_hz = (1.3 * record.swing_hz, 1.3 * rival_hz, 12 * both.cell_hz)
        near_hz = np.nanmax([3.0, 2.5 * rotor_hz, *others_hz])
        near = pair(rotor_hz, "2sf", "rotor") + pair(record.swing_hz, "swing", "")
        if record.rival_severity >= k.WATCH_BARS:
            near += pair(rival_hz, "2sf?", "rotor")
        for title, reach_hz, marks in (
            (
                "Beside the supply line",
                near_hz if math.isfinite(rotor_hz) else max(near_hz, 10),
                near,
            ),
            ("Shaft sidebands", supply_hz, shaft),
        ):
            count = both.bins(0, min(reach_hz, supply_hz))[1]
            offsets_hz = np.arange(1 - count, count) * both.bin_hz
            power = np.abs(np.r_[sidebands.lower[1:count][::-1], sidebands.upper[:count]]) ** 2
            power[count - 1] = 1  # the supply line itself was taken out
            found.append(_chart(title, supply_hz + offsets_hz, power, marks))
    races = pair(record.outer_race_hz, "outer", "bearing")
    races += pair(record.inner_race_hz, "inner", "bearing")
    if measured.narrow and any(mark.hz > 0 for mark in races):
        found.append(_whole("Bearing lines", measured.narrow, races))
    if measured.wide:
        harmonics = [Mark(order * supply_hz, f"{order}f", "") for order in (5, 7, 11, 13)]
        found.append(_whole("The whole spectrum", measured.wide, harmonics))
    return found
