"""The flat record that the measures fill and the rules read, on the host and on the board."""

from dataclasses import dataclass, fields
from enum import IntEnum
from math import nan
from typing import Self

import numpy as np

from sideband.diagnosis.constants import RACE_ZONES


class SlipSource(IntEnum):
    """From the weakest evidence to the strongest."""

    NONE = 0
    NAMEPLATE = 1
    TACHOMETER = 2
    SLOT_HARMONIC = 3
    SHAFT_LINE = 4


@dataclass(slots=True)
class Record:
    """NaN is "not measured". Levels are the power of both sidebands over that of the supply line.

    Ratios of sequences are phasors, referred to the first channel and to forward rotation.
    """

    # The recording
    condition: float = 0  # a Reason
    seconds: float = nan
    channels: float = nan
    rms_ratio: float = nan  # the most current in a tick over the least
    supply_share: float = nan  # of the power below 400 Hz
    noise_db: float = nan  # in 1 Hz, around the supply line
    jitter_db: float = nan  # that noise in phase, over that in size
    load_drift: float = nan  # slow change of the current, relative

    # Supply and wiring
    supply_hz: float = nan
    supply_drift: float = nan  # relative
    current_amps: float = nan  # positive sequence, rms
    swapped: float = nan  # 1: the phase order is a-c-b
    reversed_channel: float = nan  # counted from 1; 0 for none
    thd: float = nan
    harmonic_3: float = nan
    harmonic_5: float = nan
    harmonic_7: float = nan
    harmonic_11: float = nan
    harmonic_13: float = nan

    # Stator
    negative_re: float = nan
    negative_im: float = nan
    negative: float = nan
    zero_re: float = nan
    zero_im: float = nan
    zero: float = nan
    gain_residual: float = nan  # the share of `negative` that unequal sensor gains cannot explain
    weakest_phase: float = nan  # over the strongest
    weakest_channel: float = nan  # counted from 1
    step_re: float = nan  # the negative sequence during an episode, less that outside
    step_im: float = nan
    step: float = nan  # less what a change of load explains
    episodes: float = nan
    episode_start_s: float = nan  # of the first
    episode_end_s: float = nan  # of the last

    # Speed and load
    pole_pairs: float = nan
    poles_inferred: float = nan  # 1: not from the nameplate
    rated_slip_hz: float = nan
    current_ratio: float = nan  # over the rated current
    slip: float = nan
    slip_error: float = nan  # it lies within this, either way
    slip_source: float = 0  # a SlipSource
    slip_confirmed: float = nan  # 1: two measurements agree
    slip_disputed: float = nan  # 1: unconfirmed, and outside what the nameplate allows
    nameplate_slip: float = nan
    shaft_hz: float = nan
    load: float = nan  # over the rated load
    lag_rad: float = nan  # of the current behind the voltage, estimated from the load

    # Rotor
    rotor_hz: float = nan  # from the supply line
    rotor_periods: float = nan  # of twice the slip frequency, in the record
    rotor_line_db: float = nan
    rotor_prominence_db: float = nan
    rotor_offset: float = nan  # from where slip puts it, over the tolerance
    rotor_swing: float = nan  # 1: the shape of a swinging load; -1: at right angles to it
    rotor_db: float = nan  # at rated load
    broken_bars: float = nan
    severity: float = nan  # in broken bars, at least
    severity_most: float = nan
    rival_severity: float = nan  # at most, of a line that is the rotor's at another credible slip
    rival_slip: float = nan
    swing_hz: float = nan  # the strongest line that does not follow slip
    swing_db: float = nan

    # Shaft and bearing
    shaft_db: float = nan
    shaft_prominence_db: float = nan
    shaft_torque: float = nan  # 1: the shape of a ripple in torque; -1: of one in the air gap
    twice_db: float = nan  # at twice the shaft frequency
    twice_prominence_db: float = nan
    pair_hz: float = nan  # the strongest even pair of sidebands, whatever the speed
    pair_db: float = nan
    pair_prominence_db: float = nan
    outer_race_hz: float = nan
    outer_race_db: float = nan
    outer_race_prominence_db: float = nan
    inner_race_hz: float = nan
    inner_race_db: float = nan
    inner_race_prominence_db: float = nan
    outer_race_order: float = nan  # where its band starts, in multiples of the shaft frequency
    inner_race_order: float = nan
    race_zone_orders: float = nan

    # For training
    rotor_per_hz_db: float = nan  # over 1 A/Hz: free of load with no nameplate
    shaft_rated_db: float = nan  # over the rated current, where it is known
    race_rated_db: float = nan

    # Against a baseline
    baseline: float = 0  # 0: none; 1: compared; -1: none in these conditions; -2: stale
    negative_change: float = nan
    rotor_rise_db: float = nan
    shaft_rise_db: float = nan
    twice_rise_db: float = nan
    pair_rise_db: float = nan
    outer_race_rise_db: float = nan
    inner_race_rise_db: float = nan

    # The highest level in each zone of the outer race's band, then of the inner's
    race_ceilings_db: tuple[float, ...] = (nan,) * (2 * RACE_ZONES)

    def to_array(self) -> np.ndarray:
        scalars = [getattr(self, name) for name in FIELDS]
        return np.array([*scalars, *self.race_ceilings_db], np.float32)

    @classmethod
    def from_array(cls, values: np.ndarray) -> Self:
        numbers = values.tolist()
        scalars = dict(zip(FIELDS, numbers, strict=False))
        return cls(**scalars, race_ceilings_db=tuple(numbers[len(FIELDS) :]))


FIELDS = tuple(item.name for item in fields(Record))[:-1]  # those that hold one number
RECORD_FLOATS = len(FIELDS) + 2 * RACE_ZONES
