"""Slip, from every source but the rotor's own sidebands. Twin of firmware/dsp/measures_speed.c."""

import math
from dataclasses import dataclass, field
from math import nan

from sideband.diagnosis import constants as k
from sideband.diagnosis.record import Record, SlipSource
from sideband.diagnosis.spectra import Spectrum, nearest
from sideband.nameplate import Nameplate, pole_pairs_for


@dataclass(frozen=True)
class Estimate:
    slip_hz: float
    error_hz: float
    source: SlipSource
    pole_pairs: int
    weight: float  # what it is worth before other sources are heard

    def agrees(self, slip_hz: float, error_hz: float) -> bool:
        return abs(self.slip_hz - slip_hz) <= self.error_hz + error_hz


@dataclass
class Speed:
    """What is known of the speed. Slip is in hertz here: on a drive, that is what load sets."""

    pole_pairs: int = 0
    flux: float = 1.0  # over the rated flux
    top_slip_hz: float = nan
    least_load: float = nan  # by the current
    most_load: float = nan
    low_hz: float = 0.0  # the slip that the nameplate allows at this current
    high_hz: float = nan
    estimates: list[Estimate] = field(default_factory=list)
    chosen: Estimate | None = None

    @property
    def margin_hz(self) -> float:
        """What a nameplate's slip may be off by."""
        return self.pole_pairs * k.NAMEPLATE_ERROR_RPM / 60

    def allows(self, slip_hz: float) -> bool:
        return self.low_hz <= slip_hz <= self.high_hz


def _load(current_ratio: float, magnetising: float, flux: float) -> float:
    """In rated slips."""
    active = max(current_ratio**2 - (magnetising * flux) ** 2, 0) / (1 - magnetising**2)
    return math.sqrt(active) / flux


def _read_nameplate(plate: Nameplate, record: Record) -> Speed:
    speed, supply_hz = Speed(pole_pairs=(plate.poles or 0) // 2), record.supply_hz
    nearer, farther = (50.0, 60.0) if supply_hz < 55 else (60.0, 50.0)
    rated_hz = plate.rated_hz
    if plate.rated_rpm:
        for hz in (rated_hz,) if rated_hz else (nearer, farther):
            pairs = speed.pole_pairs or pole_pairs_for(plate.rated_rpm, hz)
            slip_hz = hz - pairs * plate.rated_rpm / 60
            if -1e-3 < slip_hz < 1.5 * k.MAX_SLIP * hz:
                speed.pole_pairs, rated_hz = pairs, hz
                record.rated_slip_hz = slip_hz if slip_hz > 1e-3 else nan
                break
    speed.flux = min(1.0, (rated_hz or nearer) / supply_hz)
    speed.top_slip_hz = k.MAX_SLIP * min(supply_hz, 50)

    if plate.rated_amps and 0.15 < record.current_amps / plate.rated_amps < 1.6:
        ratio = record.current_ratio = record.current_amps / plate.rated_amps
        # Small motors have both more slip and more magnetising current.
        most = min(0.45 + 0.1 * record.rated_slip_hz, 0.7) if record.rated_slip_hz > 0 else 0.7
        speed.least_load = _load(ratio, most, speed.flux) * (1 - k.RATED_SLIP_TOLERANCE)
        speed.most_load = _load(ratio, k.MIN_MAGNETISING, speed.flux) * (1 + k.RATED_SLIP_TOLERANCE)
    if record.rated_slip_hz > 0:
        rated = record.rated_slip_hz
        overload = record.current_ratio if record.current_ratio > 1 else 1
        top = 1.5 * overload * rated / speed.flux + speed.margin_hz
        speed.top_slip_hz = min(top, 0.4 * supply_hz)
        speed.high_hz = (1 + k.RATED_SLIP_TOLERANCE) * rated / speed.flux
        if record.current_ratio > 0:
            speed.low_hz, speed.high_hz = speed.least_load * rated, speed.most_load * rated
            load = _load(record.current_ratio, min(0.25 + 0.11 * rated, 0.6), speed.flux)
            record.nameplate_slip = max(load, speed.most_load / 4) * rated / supply_hz
    return speed


def shaft_band(speed: Speed, pairs: int, supply_hz: float, cell_hz: float) -> tuple[float, float]:
    # A two-pole motor's line lies beside the second harmonic.
    gap_hz = cell_hz * (2 if pairs == 1 else 0.5)
    return (supply_hz - speed.top_slip_hz) / pairs, supply_hz / pairs - gap_hz


def pole_pairs_to_try(speed: Speed) -> range:
    if speed.pole_pairs:
        return range(speed.pole_pairs, speed.pole_pairs + 1)
    return range(1, k.MAX_INFERRED_POLE_PAIRS + 1)


def _from_shaft(speed: Speed, sidebands: Spectrum, supply_hz: float) -> list[Estimate]:
    found = [
        (line, pairs)
        for pairs in pole_pairs_to_try(speed)
        for line in sidebands.lines(*shaft_band(speed, pairs, supply_hz, sidebands.cell_hz))
        if speed.pole_pairs or line.power > k.MIN_INFERRED_SHAFT_POWER
    ]
    found.sort(key=lambda item: -item[0].power)
    estimates = []
    for line, pairs in found[: k.MAX_LINES]:
        slip_hz = supply_hz - pairs * line.hz
        error_hz = pairs * sidebands.cell_hz * (0.05 + 1 / math.sqrt(line.prominence))
        weight = 0.5 * math.log10(line.power / found[0][0].power) + 1
        estimates.append(
            Estimate(slip_hz, error_hz + 0.003 * slip_hz, SlipSource.SHAFT_LINE, pairs, weight)
        )
    return estimates


def _from_slots(speed: Speed, wide: Spectrum, bars: float, supply_hz: float) -> list[Estimate]:
    """Lines at bars x shaft frequency, plus and less the supply. A pair is worth more than one."""
    per_slip = bars / speed.pole_pairs
    still_hz = per_slip * supply_hz
    low_hz = still_hz - per_slip * speed.top_slip_hz
    found = [
        (side, (still_hz + side * supply_hz - line.hz) / per_slip)
        for side in (-1, 1)
        for line in wide.lines(low_hz + side * supply_hz, still_hz + side * supply_hz)
        if abs(line.hz - nearest(line.hz / supply_hz) * supply_hz) > 0.5 * wide.cell_hz
    ]
    estimates = []
    for rank, (side, slip_hz) in enumerate(found):
        error_hz = 0.3 * wide.cell_hz / per_slip + 0.02 * slip_hz
        paired = any(way != side and abs(hz - slip_hz) < error_hz for way, hz in found)
        below = sum(way == side for way, _ in found[:rank])
        weight = (1.4 if paired else 0.7) - 0.3 * below
        if slip_hz > 0:
            source = SlipSource.SLOT_HARMONIC
            estimates.append(Estimate(slip_hz, error_hz, source, speed.pole_pairs, weight))
    return estimates


def _from_tachometer(speed: Speed, rpm: float, record: Record) -> list[Estimate]:
    record.shaft_hz = rpm / 60
    pairs = speed.pole_pairs or math.floor(record.supply_hz / record.shaft_hz)
    slip_hz = record.supply_hz - pairs * record.shaft_hz
    if not speed.pole_pairs and (pairs > k.MAX_POLE_PAIRS or slip_hz > speed.top_slip_hz):
        return []
    speed.pole_pairs = pairs
    error_hz = pairs * k.TACHOMETER_ERROR_RPM / 60
    return [Estimate(slip_hz, error_hz, SlipSource.TACHOMETER, pairs, 3)]


def measure_speed(
    sidebands: Spectrum | None, wide: Spectrum, plate: Nameplate, rpm: float | None, record: Record
) -> Speed:
    supply_hz = record.supply_hz
    speed = _read_nameplate(plate, record)
    record.poles_inferred = float(not speed.pole_pairs)
    if rpm:
        speed.estimates += _from_tachometer(speed, rpm, record)
    if sidebands and (speed.pole_pairs or not rpm):
        speed.estimates += _from_shaft(speed, sidebands, supply_hz)
    if speed.pole_pairs and plate.rotor_bars:
        speed.estimates += _from_slots(speed, wide, plate.rotor_bars, supply_hz)

    best, record.slip_confirmed = -math.inf, 0
    for estimate in speed.estimates:
        support = [
            other.weight
            for other in speed.estimates
            if other.source != estimate.source and other.agrees(estimate.slip_hz, estimate.error_hz)
        ]
        score = estimate.weight + 0.6 * speed.allows(estimate.slip_hz)
        if support:  # the two then tie, and the finer one is taken
            score += 1 + max(support) - estimate.error_hz
        if score > best:
            best, speed.chosen, record.slip_confirmed = score, estimate, float(bool(support))

    if speed.chosen:
        slip_hz, speed.pole_pairs = speed.chosen.slip_hz, speed.chosen.pole_pairs
        record.slip, record.slip_error = slip_hz / supply_hz, speed.chosen.error_hz / supply_hz
        record.slip_source = speed.chosen.source
        outside = speed.high_hz > 0 and not speed.allows(slip_hz)
        record.slip_disputed = float(outside and not record.slip_confirmed)
    elif record.nameplate_slip > 0:
        record.slip, record.slip_source = record.nameplate_slip, SlipSource.NAMEPLATE
        slip_hz = record.slip * supply_hz
        record.slip_error = max(speed.high_hz - slip_hz, slip_hz - speed.low_hz) / supply_hz
    if speed.pole_pairs:
        record.pole_pairs = speed.pole_pairs
        record.shaft_hz = supply_hz * (1 - record.slip) / speed.pole_pairs
    record.load = record.slip * supply_hz / record.rated_slip_hz * speed.flux
    record.lag_rad = _lag_rad(record.load, record.current_ratio, record.rated_slip_hz)
    return speed


def _lag_rad(load: float, current_ratio: float, rated_slip_hz: float) -> float:
    """The active current follows the load. Motors of less slip have a better power factor."""
    if not load >= 0:
        return nan
    if not current_ratio > 0:
        current_ratio = current_ratio_at(load)
    factor = min(((0.88 - 0.04 * min(rated_slip_hz, 4)) * load + 0.03) / current_ratio, 0.92)
    return math.atan2(math.sqrt(1 - factor**2), factor)


def current_ratio_at(load: float) -> float:
    """The current of a usual motor, over its rated current."""
    return math.sqrt(k.USUAL_MAGNETISING**2 + (1 - k.USUAL_MAGNETISING**2) * load**2)
