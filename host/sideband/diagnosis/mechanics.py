"""Shaft and bearing lines. Twin of firmware/dsp/measures_mechanics.c."""

import math
from math import nan

from sideband.diagnosis import constants as k
from sideband.diagnosis.demodulation import Sidebands
from sideband.diagnosis.record import Record
from sideband.diagnosis.spectra import Spectrum, decibels, nearest
from sideband.diagnosis.speed import Speed, pole_pairs_to_try, shaft_band
from sideband.nameplate import Nameplate
from sideband.sampling import RATE_HZ


def measure_shaft(
    sidebands: Sidebands, narrow: Spectrum | None, speed: Speed, record: Record
) -> None:
    spectrum = sidebands.both
    if speed.chosen:
        reach_hz = speed.chosen.error_hz / speed.pole_pairs + spectrum.cell_hz
        bands = [(record.shaft_hz - reach_hz, record.shaft_hz + reach_hz)]
    else:
        bands = [
            shaft_band(speed, pairs, record.supply_hz, spectrum.cell_hz)
            for pairs in pole_pairs_to_try(speed)
        ]
    for band in bands:
        line = spectrum.highest(*band)
        if line and not decibels(line.power) <= record.shaft_db:
            record.shaft_db = decibels(line.power)
            record.shaft_prominence_db = decibels(line.prominence)
            if record.lag_rad > 0:
                record.shaft_torque = sidebands.along(line.index, record.lag_rad)

    # A two-pole motor on a fast drive: the line lies beyond the baseband.
    if narrow and speed.pole_pairs and record.supply_hz / speed.pole_pairs > spectrum.top_hz:
        low_hz, high_hz = (record.supply_hz + hz for hz in bands[0])
        line = narrow.highest(low_hz - narrow.cell_hz, high_hz + narrow.cell_hz)
        if line:
            record.shaft_db = decibels(2 * line.power / narrow.supply_power)
            record.shaft_prominence_db, record.shaft_torque = decibels(3 * line.prominence), -1

    # Where the speed is in doubt, a coupling still shows as sidebands of like height.
    band = (k.MIN_PAIR_HZ, k.UPPER_ONLY * record.supply_hz)
    if band[0] < k.MIN_ROTOR_CELLS * spectrum.cell_hz:
        return
    record.pair_db, record.pair_prominence_db = record.noise_db + decibels(10 * spectrum.cell_hz), 0
    for line in spectrum.lines(*band):
        lower, upper, _ = sidebands.around(line.index)
        even_db = decibels(line.power * 2 * min(lower, upper) / (lower + upper))
        rotor = record.rotor_prominence_db > 10 and not record.poles_inferred
        rotor = (rotor or record.severity > 0.55) and _near_multiple(line.hz, record.rotor_hz, 0.05)
        if even_db > record.pair_db and not rotor:
            record.pair_hz, record.pair_db = line.hz, even_db
            record.pair_prominence_db = decibels(line.prominence)


def _near_multiple(hz: float, base_hz: float, reach_hz: float) -> bool:
    return abs(hz - nearest(hz / base_hz) * base_hz) < reach_hz


def masked(hz: float, cells: float, record: Record) -> bool:
    """Whether a harmonic of the supply or of the shaft lies this near a race's frequency."""
    narrow = hz + record.supply_hz < k.NARROW_TOP_HZ
    reach_hz = cells * (k.NARROW_HZ / k.NARROW_FFT if narrow else RATE_HZ / k.WIDE_FFT)
    doubt_hz = min(hz * record.slip_error, 0.05 * record.shaft_hz)
    return _near_multiple(hz, record.supply_hz, reach_hz) or _near_multiple(
        hz, record.shaft_hz, reach_hz / 2 + doubt_hz
    )


def explained(hz: float, record: Record) -> bool:
    """Whether the supply's harmonics, mixed with the shaft, the slip or a swing, land here."""
    reach_hz, slip_hz = 0.3 + min(hz * record.slip_error, 1), record.slip * record.supply_hz
    off_hz = abs(hz - nearest(hz / record.supply_hz) * record.supply_hz)
    return abs(off_hz - record.swing_hz) < reach_hz or any(
        _near_multiple(hz + 2 * times * slip_hz, record.shaft_hz, reach_hz)
        for times in range(-5, 4)
    )


def race(
    narrow: Spectrum, wide: Spectrum, plate: Nameplate, side: int, record: Record
) -> tuple[float, float, float]:
    """The frequency, level and prominence of the outer (-1) or the inner race's (1) sidebands.

    With no such pair, the level is what one would need in order to show.
    """
    ratio = plate.bearing_ratio or k.USUAL_BEARING_RATIO
    doubt = k.BEARING_SKID if plate.bearing_ratio else k.BEARING_RATIO_DOUBT
    doubt += record.slip_error
    supply_hz, passes_hz = record.supply_hz, (plate.bearing_balls or 0) / 2 * record.shaft_hz
    low_hz, high_hz = (passes_hz * (1 + side * ratio + way * doubt) + supply_hz for way in (-1, 1))
    if low_hz > wide.top_hz * 0.8:
        return nan, nan, nan

    best, found = 0.0, (nan, nan, nan)
    for spectrum, start_hz in ((narrow, low_hz), (wide, max(low_hz, narrow.top_hz))):
        if start_hz >= min(high_hz, spectrum.top_hz):
            continue
        if not best and math.isnan(found[1]):
            floor = spectrum.floor(spectrum.bins(start_hz, start_hz)[0])
            found = nan, decibels(spectrum.significant * floor / spectrum.supply_power), 0
        for upper in spectrum.lines(start_hz, high_hz):
            hz, reach_hz = upper.hz - supply_hz, 0.6 * spectrum.cell_hz
            lower_hz = abs(hz - supply_hz)
            lower = spectrum.highest(lower_hz - reach_hz, lower_hz + reach_hz)
            if not lower or masked(hz, 1, record):
                continue
            # The lower sideband must back the upper one, unless another line covers it.
            if lower.power < 0.1 * upper.power:
                continue
            score = upper.power * (1 if explained(hz, record) else 1000)
            if score > best:
                level_db = decibels(2 * upper.power / spectrum.supply_power)
                best, found = score, (hz, level_db, decibels(upper.prominence))
    return found
