"""A baseline as a board keeps it, load by load. Twin of firmware/dsp/learner_rules.c."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sideband import ctext
from sideband.analysis import CCode
from sideband.diagnosis.baseline import compared
from sideband.diagnosis.record import FIELDS, RECORD_FLOATS, Record, SlipSource

# All that `compared` reads of a healthy record. The first fields place its lines, and so must be
# of one window. Levels are averaged over the windows, and each ceiling is the highest of them.
_PLACES = (
    *("supply_hz", "current_amps", "channels", "pole_pairs", "load", "lag_rad"),
    *("slip", "slip_error", "slip_source", "shaft_hz", "shaft_torque", "race_zone_orders"),
    *(f"{race}_race_{what}" for race in ("outer", "inner") for what in ("hz", "db", "order")),
)
_LEVELS = (
    *("rotor_db", "shaft_db", "twice_db", "pair_db"),
    *("negative_re", "negative_im", "zero_re", "zero_im"),
)
_NAMED = (*_PLACES, *_LEVELS)
_KEPT = [*map(FIELDS.index, _NAMED), *range(len(FIELDS), RECORD_FLOATS)]

# Raise it when one of those fields comes to mean something else: boards must then learn again.
_MEANING = 1
LAYOUT = zlib.crc32(repr((_MEANING, _NAMED, len(_KEPT))).encode()) >> 1

# How far a load reaches, relatively. Slip tells light loads apart, where the current hardly moves,
# but grows by a quarter as a rotor warms. With slip known, the current may follow the voltage.
SUPPLY_REACH, CURRENT_REACH, TIMED_CURRENT_REACH, SLIP_REACH = 0.05, 0.1, 0.15, 0.35
LEAST_SLIP = 0.004
# An unbalance this near to the learned one is the supply's and the sensors', at any load.
OWN_UNBALANCE_CHANGE = 0.015


def record_of_load(values: np.ndarray) -> Record:
    """What the board did not keep is NaN."""
    whole = np.full(RECORD_FLOATS, np.nan, np.float32)
    whole[_KEPT] = values
    return Record.from_array(whole)


def _apart(one: float, other: float, least: float = 1e-9) -> float:
    return abs(one - other) / max(one, other, least)


def distance(one: Record, other: Record) -> float:
    """Below 1, one load can stand for the other."""
    supply = _apart(one.supply_hz, other.supply_hz) / SUPPLY_REACH
    current = _apart(one.current_amps, other.current_amps)
    timed = min(one.slip_source, other.slip_source) >= SlipSource.TACHOMETER
    if not (timed and one.pole_pairs == other.pole_pairs):
        return max(current / CURRENT_REACH, supply)
    slip = _apart(one.slip, other.slip, LEAST_SLIP) / SLIP_REACH
    return max(current / TIMED_CURRENT_REACH, slip, supply)


def compared_by_load(now: Record, loads: Sequence[Record]) -> Record:
    """`now`, with its changes since the nearest load, if that is within reach."""
    away, nearest = min(((distance(now, load), at) for at, load in enumerate(loads)))
    found = compared(now, loads[nearest])
    if away < 1:
        return found
    own = found.negative_change < OWN_UNBALANCE_CHANGE
    return replace(now, baseline=-1, negative_change=found.negative_change if own else math.nan)


def c_code() -> CCode:
    constants: dict[str, float] = {f"KEPT_{name.upper()}": at for at, name in enumerate(_PLACES)}
    constants |= {
        "SUPPLY_REACH": SUPPLY_REACH,
        "CURRENT_REACH": CURRENT_REACH,
        "TIMED_CURRENT_REACH": TIMED_CURRENT_REACH,
        "SLIP_REACH": SLIP_REACH,
        "LEAST_SLIP": LEAST_SLIP,
        "OWN_UNBALANCE_CHANGE": OWN_UNBALANCE_CHANGE,
        "LOAD_LAYOUT": LAYOUT,
        "FIRST_AVERAGED": len(_PLACES),
        "FIRST_CEILING": len(_NAMED),
    }
    config = ctext.header(
        "learner_config.h",
        __name__,
        ctext.defines(constants),
        ctext.array("kept_fields", np.array(_KEPT, np.uint8)),
        '_Static_assert(sizeof kept_fields == LOAD_FLOATS, "set LOAD_FLOATS in analysis.py");',
    )
    return CCode(("dsp/learner_rules.c",), {"learner_config.h": config})
