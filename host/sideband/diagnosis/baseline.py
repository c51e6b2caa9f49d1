"""What has changed since a healthy record. Twin of firmware/dsp/measures_baseline.c."""

import cmath
import math
from collections.abc import Sequence
from dataclasses import replace

from sideband.diagnosis import constants as k
from sideband.diagnosis.mechanics import explained
from sideband.diagnosis.record import Record, SlipSource


def nearest_in_load(record: Record, baselines: Sequence[Record]) -> Record:
    def distance(baseline: Record) -> tuple[bool, float]:
        apart = abs(math.log(record.current_amps / baseline.current_amps))
        if min(record.slip_source, baseline.slip_source) >= SlipSource.TACHOMETER:
            apart += _apart(record.slip, baseline.slip)
        return not _comparable(record, baseline), apart

    return min(baselines, key=distance)


def _apart(one: float, other: float) -> float:
    return abs(one - other) / max(abs(one), abs(other), 1e-9)


def _comparable(record: Record, baseline: Record) -> bool:
    return _apart(record.supply_hz, baseline.supply_hz) < 0.05 and baseline.current_amps > 0


def _share(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0), 1)


def compared(now: Record, then: Record) -> Record:
    """`now`, with its changes since `then`. A change of load, or of scale, is none."""
    if not _comparable(now, then):
        return replace(now, baseline=-1)
    now = replace(now, baseline=1, rotor_rise_db=now.rotor_db - then.rotor_db)
    growth = now.current_amps / then.current_amps

    # The air gap's lines follow the magnetising current, so load leaves them alone in amperes.
    # If slip is the same, any change of current is one of scale. If it is not known, allow either.
    to_amps_db = 20 * math.log10(growth)
    timed = min(now.slip_source, then.slip_source) >= SlipSource.SLOT_HARMONIC
    timed &= now.pole_pairs == then.pole_pairs
    moved = _share(_apart(now.slip, then.slip), 0.03, 0.15)
    if timed:
        to_amps_db *= moved
    else:
        moved = _share(_apart(now.current_amps, then.current_amps), 0.02, 0.1)
        to_amps_db = min(to_amps_db, 0) if not now.load > 0 else to_amps_db
    ripple_db = k.TORQUE_RIPPLE_DB * moved
    if timed and moved < 0.5:  # on a measured motor, load alone moves this line by far more
        now.twice_rise_db = now.twice_db - then.twice_db + to_amps_db - ripple_db
    if not (timed and now.rated_slip_hz > 0):
        now.pair_rise_db = now.pair_db - then.pair_db + min(to_amps_db, 0) - ripple_db
    if not math.isnan(then.shaft_torque):
        ripple_db *= _share(then.shaft_torque, 0.4, 0.65)
    slip_apart = abs(now.slip - then.slip) if then.slip >= 0 else now.slip
    if now.pole_pairs == then.pole_pairs and not slip_apart * now.supply_hz > 50 * k.MAX_SLIP:
        now.shaft_rise_db = now.shaft_db - then.shaft_db + to_amps_db - ripple_db
    now.outer_race_rise_db = _race_rise_db(now, then, to_amps_db, moved, inner=False)
    now.inner_race_rise_db = _race_rise_db(now, then, to_amps_db, moved, inner=True)

    if now.channels == then.channels == 3:
        now.negative_change = _negative_change(now, then, growth, timed and moved == 1)
    return now


def _race(record: Record, inner: bool) -> tuple[float, float, float]:
    if inner:
        return record.inner_race_hz, record.inner_race_db, record.inner_race_order
    return record.outer_race_hz, record.outer_race_db, record.outer_race_order


def _race_rise_db(now: Record, then: Record, to_amps_db: float, moved: float, inner: bool) -> float:
    """Over the same line, moved with the shaft, or else over all that the baseline had there."""
    (hz, level_db, _), (then_hz, then_db, first_order) = _race(now, inner), _race(then, inner)
    level_db += to_amps_db
    if not (hz > 0 and first_order > 0):
        return level_db - then_db
    moved_hz = hz * then.shaft_hz / now.shaft_hz
    doubt_hz = hz * (now.slip_error + then.slip_error)
    doubt_hz += 0.12 if hz + now.supply_hz < k.NARROW_TOP_HZ else 0.6
    suspect = explained(hz, now)
    # Another load, or a broken bar, brings other small lines. Only geometry tells them apart.
    alike = moved < 0.5 and not now.severity > k.WATCH_BARS
    clear = k.RACE_ZONES * then.race_zone_orders < 0.1 * first_order or alike
    if abs(moved_hz - then_hz) < doubt_hz and (clear or not suspect):
        return level_db - then_db - (now.shaft_rise_db if suspect and now.shaft_rise_db > 0 else 0)
    # A drive's own lines stay where they are, so look at both places.
    first, last = (
        math.floor((at / then.shaft_hz - first_order) / then.race_zone_orders)
        for at in (min(hz, moved_hz) - doubt_hz, max(hz, moved_hz) + doubt_hz)
    )
    if suspect or first < -1 or last > k.RACE_ZONES:
        return 0
    ceilings_db = then.race_ceilings_db[inner * k.RACE_ZONES :][: k.RACE_ZONES]
    rise_db = level_db - max(ceilings_db[min(max(first, 0), k.RACE_ZONES - 1) : max(last, 0) + 1])
    return rise_db if clear or rise_db < k.WATCH_RISE_DB else math.nan


def _negative_change(now: Record, then: Record, growth: float, reloaded: bool) -> float:
    """The distance from all that load can make of the baseline's negative sequence.

    The supply's unbalance drives a fixed current, whose share shrinks and turns as the load grows.
    The share that the sensors' gains fake stays as it is.
    """
    by_current_rad, by_slip_rad = -math.log(growth), 1.3 * (now.lag_rad - then.lag_rad)
    if math.isnan(by_slip_rad):
        by_slip_rad = max(min(3 * by_current_rad, 0.9), -0.9)
    ends = (0.35 * by_current_rad, 0.75 * by_current_rad, by_slip_rad)
    turns = [min(ends) + (max(ends) - min(ends)) * step / 8 for step in range(9)]
    factors = [cmath.exp(1j * turn) / growth for turn in turns]
    if not reloaded:
        factors.append(1)
    return min(
        abs(_negative(now, gains) - _negative(then, gains) * factor)
        for gains in (0, 1)
        for factor in factors
    )


def _negative(record: Record, gains: int) -> complex:
    return complex(
        record.negative_re - gains * record.zero_re, record.negative_im + gains * record.zero_im
    )
