"""The line at twice the slip frequency, and its rivals. Twin of firmware/dsp/measures_rotor.c."""

import math

from sideband.diagnosis import constants as k
from sideband.diagnosis.demodulation import Sidebands
from sideband.diagnosis.record import Record, SlipSource
from sideband.diagnosis.spectra import Line, decibels
from sideband.diagnosis.speed import Speed, current_ratio_at


def _weigh(
    line: Line, slip_hz: float, speed: Speed, bars: float, record: Record
) -> tuple[float, float, float]:
    """A line's level at rated load, and the least and the most severity that it can mean.

    A broken bar's current follows the rotor's, that is the slip. The supply line does not: it keeps
    its magnetising part.
    """
    slip_hz, rated_hz = max(slip_hz, 1e-3), record.rated_slip_hz
    if rated_hz > 0:
        # A nameplate's speed may be a few rpm off. The current narrows that, or contradicts it.
        error_hz = speed.margin_hz
        doubt = min(1 + error_hz / rated_hz, k.MAX_LOAD_DOUBT)
        load = slip_hz / rated_hz
        least, most = load / doubt, load * doubt
        if record.current_ratio > 0:
            least = min(max(least, speed.least_load), load, max(speed.most_load, 0.01))
            most = max(min(most, speed.most_load), load, speed.least_load)
            load = max(load, speed.least_load)
            # The load that the current suggests stays possible, as far as that error reaches.
            by_current = record.nameplate_slip * record.supply_hz / rated_hz
            least = min(least, max(by_current, slip_hz / (rated_hz + error_hz)))
            most = max(most, min(by_current, slip_hz / max(rated_hz - error_hz, 1e-3)))
            if record.slip_disputed > 0:  # then only the current tells the load
                least = min(least, max(speed.least_load, 2 * k.LIGHT_LOAD))
    else:
        least, most = min(slip_hz / k.MAX_RATED_SLIP_HZ, 1), 1 / speed.flux
        if record.current_ratio > 0:
            least, most = max(least, speed.least_load), max(least, speed.most_load)
        load = most
    level = math.sqrt(line.power)

    def at_rated_load(load: float) -> float:
        load *= speed.flux
        ratio = record.current_ratio if record.current_ratio > 0 else current_ratio_at(load)
        return level * ratio / load

    # A sound rotor's saliency makes a line that does not shrink with load: the correction stops.
    many = max(bars / k.USUAL_BARS, 1)
    per_level, cap = k.BARS_PER_LEVEL * k.USUAL_BARS * many, k.SALIENCY_BARS * level
    severity = min(per_level * at_rated_load(most), cap if load >= k.LIGHT_LOAD else cap / 1.5)
    severity_most = per_level * at_rated_load(least)
    if least * speed.flux >= k.LIGHT_LOAD:
        severity_most = min(severity_most, cap * many)
    return at_rated_load(load), severity, severity_most


def _swing(sidebands: Sidebands, line: Line, record: Record) -> float:
    """A swinging load moves the current's phasor to and fro along the voltage's. A broken bar
    moves it in a circle, or across the voltage's where the speed gives way."""
    axis_rad = record.lag_rad - 0.35 * record.load if record.lag_rad > 0 else k.USUAL_SWING_AXIS_RAD
    return sidebands.along(line.index, axis_rad)


def measure_rotor(sidebands: Sidebands, speed: Speed, bars: float, record: Record) -> None:
    spectrum, chosen = sidebands.both, speed.chosen
    if chosen and not -chosen.error_hz <= chosen.slip_hz <= 2 * speed.top_slip_hz:
        return
    nearest_hz = k.MIN_ROTOR_CELLS * spectrum.cell_hz
    top_slip_hz = speed.top_slip_hz
    if not chosen:  # the shaft's line may be missing because the motor slips beyond its band
        top_slip_hz = max(top_slip_hz, k.OVERLOAD_SLIP * min(record.supply_hz, 50))
    lines = spectrum.lines(nearest_hz, 2 * top_slip_hz)
    if chosen:  # on a slow drive, the shaft's own line comes this near
        lines = [line for line in lines if abs(line.hz - record.shaft_hz) > spectrum.cell_hz]
    shaped = [_swing(sidebands, line, record) < k.SWING_SHAPE for line in lines]

    margin_hz = speed.margin_hz
    low_hz = max(speed.low_hz - margin_hz, speed.low_hz / 2.5)
    own = None
    if chosen:
        slip_hz = chosen.slip_hz
        tolerance_hz = 2 * chosen.error_hz + 0.3 * spectrum.cell_hz
        for line, rotor_like in zip(lines, shaped, strict=True):
            if not own and abs(line.hz - 2 * slip_hz) <= tolerance_hz * (3 if rotor_like else 1):
                own = line
        own = own or spectrum.highest(2 * slip_hz - tolerance_hz, 2 * slip_hz + tolerance_hz)
        if own:
            record.rotor_offset = abs(own.hz - 2 * slip_hz) / tolerance_hz
        record.rotor_periods = 2 * slip_hz / spectrum.cell_hz
    else:
        slip_hz = k.MIN_SLIP * record.supply_hz
        if record.rated_slip_hz > 0:
            slip_hz = max(speed.low_hz, 2 * k.LIGHT_LOAD * record.rated_slip_hz)
        # The record must be long enough even if the nameplate's speed is too low.
        least_hz = max(
            k.MIN_SLIP * record.supply_hz, low_hz, 2 * k.LIGHT_LOAD * record.rated_slip_hz
        )
        record.rotor_periods = 2 * min(slip_hz, least_hz) / spectrum.cell_hz
        for line, rotor_like in zip(lines, shaped, strict=True):
            if not own and rotor_like and record.slip > 0 and speed.allows(line.hz / 2):
                own, slip_hz, record.rotor_offset = line, line.hz / 2, 1
                record.rotor_periods = line.hz / spectrum.cell_hz
        # With no line, what matters is how high the noise is where one would be weakest.
        if not own and nearest_hz <= 2 * slip_hz:
            index = spectrum.bins(0, 2 * slip_hz)[1]
            own = Line(index, 2 * slip_hz, spectrum.floor(index) * 4, 1)

    if own:
        record.rotor_hz, record.rotor_line_db = own.hz, decibels(own.power)
        record.rotor_prominence_db = decibels(own.prominence)
        record.rotor_swing = _swing(sidebands, own, record)
        if chosen and sidebands.along(own.index, 0) > k.SIZE_ONLY_SHAPE:
            record.rotor_swing = 1
        level, record.severity, record.severity_most = _weigh(own, slip_hz, speed, bars, record)
        whole = abs(sidebands.lower[own.index]) ** 2 + abs(sidebands.upper[own.index]) ** 2
        if chosen and whole > own.power:  # what was put down to wander may yet be the rotor
            record.severity_most *= math.sqrt(whole / own.power)
        record.rotor_db, record.broken_bars = decibels(level**2), k.BARS_PER_LEVEL * bars * level

    for line, rotor_like in zip(lines, shaped, strict=True):
        if own and line.index == own.index and record.rotor_offset >= 0:
            continue
        slip_hz = line.hz / 2
        plausible = not (slip_hz < low_hz or slip_hz > speed.high_hz + margin_hz)
        backed = any(other.agrees(slip_hz, 0) for other in speed.estimates)
        if not chosen:
            credible = rotor_like or plausible or not record.current_ratio > 0
        elif record.slip_confirmed:
            credible = rotor_like and backed
        else:
            plate_hz = record.nameplate_slip * record.supply_hz
            favoured = 1.5 * abs(slip_hz - plate_hz) < abs(chosen.slip_hz - plate_hz)
            favoured &= chosen.source != SlipSource.TACHOMETER
            credible = backed or (
                plausible and (rotor_like or favoured or record.slip_disputed > 0)
            )
        most = _weigh(line, slip_hz, speed, bars, record)[2]
        if credible and not most <= record.rival_severity:
            record.rival_severity, record.rival_slip = most, slip_hz / record.supply_hz
        if not credible and not rotor_like and math.isnan(record.swing_hz):
            record.swing_hz, record.swing_db = line.hz, decibels(line.power)
