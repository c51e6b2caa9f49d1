"""Shaft and bearing lines. Twin of firmware/dsp/measures_mechanics.c."""

import math
from math import nan

from sideband.diagnosis import constants as k
from sideband.diagnosis.demodulation import Sidebands
from sideband.diagnosis.record import Record
from sideband.diagnosis.spectra import Line, Spectrum, decibels, nearest
from sideband.diagnosis.speed import Speed, pole_pairs_to_try, shaft_band
from sideband.nameplate import Nameplate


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
            axis_rad = record.lag_rad if record.lag_rad > 0 else k.USUAL_TORQUE_AXIS_RAD
            record.shaft_torque = sidebands.along(line.index, axis_rad)

    if speed.chosen and speed.pole_pairs > 1:
        line = spectrum.highest(2 * bands[0][0], 2 * bands[0][1])
        if line:
            record.twice_db = decibels(line.power)
            record.twice_prominence_db = decibels(line.prominence)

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
        rotor = (rotor or record.severity > k.WATCH_BARS) and _near_multiple(
            line.hz, record.rotor_hz, 0.05
        )
        if even_db > record.pair_db and not rotor:
            record.pair_hz, record.pair_db = line.hz, even_db
            record.pair_prominence_db = decibels(line.prominence)


def _near_multiple(hz: float, base_hz: float, reach_hz: float) -> bool:
    return abs(hz - nearest(hz / base_hz) * base_hz) < reach_hz


def explained(hz: float, record: Record) -> bool:
    """Whether the supply's harmonics, mixed with the shaft, the slip or a swing, land here."""
    reach_hz, slip_hz = 0.3 + min(hz * record.slip_error, 1), record.slip * record.supply_hz
    off_hz = abs(hz - nearest(hz / record.supply_hz) * record.supply_hz)
    return abs(off_hz - record.swing_hz) < reach_hz or any(
        _near_multiple(hz + 2 * times * slip_hz, record.shaft_hz, reach_hz)
        for times in range(-5, 4)
    )


def measure_races(narrow: Spectrum, wide: Spectrum, plate: Nameplate, record: Record) -> None:
    """A ball passes a place on the outer race balls / 2 x (1 - ratio) times a turn."""
    ratio = plate.bearing_ratio or k.USUAL_BEARING_RATIO
    doubt = k.BEARING_SKID if plate.bearing_ratio else k.BEARING_RATIO_DOUBT
    half = (plate.bearing_balls or k.ANY_BEARING_BALLS) / 2
    if not plate.bearing_balls:
        ratio = doubt = k.ANY_BEARING_DOUBT
    orders = half * (1 - ratio - doubt), half * (1 + ratio - doubt)
    record.outer_race_order, record.inner_race_order = orders
    record.race_zone_orders = 2 * half * doubt / k.RACE_ZONES
    outer, inner = (_race(narrow, wide, order, record) for order in orders)
    record.outer_race_hz, record.outer_race_db, record.outer_race_prominence_db = outer
    record.inner_race_hz, record.inner_race_db, record.inner_race_prominence_db = inner
    zones = [order + at * record.race_zone_orders for order in orders for at in range(k.RACE_ZONES)]
    record.race_ceilings_db = _ceilings_db(narrow, wide, zones, record)


def _level_db(upper: Line, spectrum: Spectrum) -> float:
    """Of a pair, from its upper sideband: the lower one may lie near DC, or on a harmonic."""
    return decibels(2 * upper.power / spectrum.supply_power)


def _ceilings_db(
    narrow: Spectrum, wide: Spectrum, orders: list[float], record: Record
) -> tuple[float, ...]:
    """The highest level in the zone that starts at each order."""
    width_hz = record.race_zone_orders * record.shaft_hz
    lows_hz = [record.supply_hz + order * record.shaft_hz for order in orders]
    levels = {}
    for spectrum in (narrow, wide):
        own = [hz for hz in lows_hz if (hz + width_hz < narrow.top_hz) == (spectrum is narrow)]
        bands = [(hz - spectrum.bin_hz, hz + width_hz + spectrum.bin_hz) for hz in own]
        for hz, line in zip(own, spectrum.highest_of_each(bands), strict=True):
            levels[hz] = _level_db(line, spectrum) if line else nan
    return tuple(levels[hz] for hz in lows_hz)


def _race(
    narrow: Spectrum, wide: Spectrum, order: float, record: Record
) -> tuple[float, float, float]:
    """The frequency, level and prominence of the likeliest line in a race's band.

    With no line, the level is what one would need in order to show.
    """
    supply_hz, last_order = record.supply_hz, order + k.RACE_ZONES * record.race_zone_orders
    low_hz = supply_hz + order * record.shaft_hz * (1 - record.slip_error)
    high_hz = supply_hz + last_order * record.shaft_hz * (1 + record.slip_error)
    best, found = 0.0, (nan, nan, nan)
    for spectrum, start_hz in ((narrow, low_hz), (wide, max(low_hz, narrow.top_hz))):
        if start_hz >= min(high_hz, spectrum.top_hz) or low_hz > 0.8 * wide.top_hz:
            continue
        if math.isnan(found[1]):
            floor = spectrum.floor(spectrum.bins(start_hz, start_hz)[0])
            found = nan, decibels(spectrum.significant * floor / spectrum.supply_power), 0
        for upper in spectrum.lines(start_hz, high_hz):
            hz, reach_hz = upper.hz - supply_hz, 0.6 * spectrum.cell_hz
            if _near_multiple(hz, supply_hz, spectrum.cell_hz):
                continue
            lower_hz = abs(hz - supply_hz)
            lower = spectrum.highest(lower_hz - reach_hz, lower_hz + reach_hz)
            if lower_hz > supply_hz / 2 and not (lower and lower.power > 0.1 * upper.power):
                continue  # a sideband with no twin; near DC the motor itself damps the twin
            score = upper.power * (1 if explained(hz, record) else 1000)
            if score > best:
                best, found = score, (hz, _level_db(upper, spectrum), decibels(upper.prominence))
    return found
