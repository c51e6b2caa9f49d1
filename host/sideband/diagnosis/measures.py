"""One window of current in, one record out. Twin of firmware/dsp/measures.c."""

import math
from dataclasses import dataclass, field

import numpy as np

from sideband import sampling
from sideband.analysis import Reason
from sideband.diagnosis import constants as k
from sideband.diagnosis.demodulation import Sidebands, demodulate, track_supply
from sideband.diagnosis.mechanics import measure_races, measure_shaft
from sideband.diagnosis.record import Record
from sideband.diagnosis.rotor import measure_rotor
from sideband.diagnosis.sequences import measure_sequences
from sideband.diagnosis.spectra import Spectrum, averaged, decibels, nearest
from sideband.diagnosis.speed import measure_speed
from sideband.features.condition import SUPPLY_SHARE, Condition
from sideband.nameplate import Nameplate


@dataclass(eq=False)
class Measured:
    """The record, and what only the host keeps of the way to it."""

    record: Record
    rms_amps: tuple[float, ...]
    episodes: list[tuple[float, float]] = field(default_factory=list)
    sidebands: Sidebands | None = None
    narrow: Spectrum | None = None
    wide: Spectrum | None = None


def measure_window(
    narrow_amps: np.ndarray,
    first_phase: np.ndarray,
    rate_hz: float,
    condition: Condition,
    plate: Nameplate,
    rpm: float | None = None,
) -> Measured:
    """`narrow_amps` is (1 or 3, samples) at NARROW_HZ. `first_phase` is at the full `rate_hz`."""
    channels, samples = narrow_amps.shape
    record = Record(seconds=samples / k.NARROW_HZ, channels=channels)
    result = Measured(record, condition.rms_amps)
    signal = demodulate(narrow_amps, record)
    record.condition = condition.reason(record.supply_share if signal else 0)
    if not signal and record.condition != Reason.STOPPED:
        record.condition = Reason.TOO_SHORT
    if not signal or record.condition == Reason.STOPPED or record.supply_share < SUPPLY_SHARE:
        return result
    sidebands = result.sidebands = track_supply(signal, record)
    if channels == 3:
        result.episodes = measure_sequences(signal, record)

    scale = rate_hz / sampling.RATE_HZ
    size, period = nearest(k.WIDE_FFT * scale), nearest(k.WIDE_PERIOD * scale)
    wide = result.wide = averaged(first_phase, rate_hz, size, period, sampling.RATE_HZ / 2)
    _measure_harmonics(wide, record)
    speed = measure_speed(sidebands.both if sidebands else None, wide, plate, rpm, record)
    if samples >= k.ACQUIRE_SAMPLES:
        top_hz = min(k.NARROW_TOP_HZ, 0.4 * rate_hz)
        result.narrow = averaged(narrow_amps[0], k.NARROW_HZ, k.NARROW_FFT, k.NARROW_FFT, top_hz)
    if sidebands:
        measure_rotor(sidebands, speed, plate.rotor_bars or k.USUAL_BARS, record)
        measure_shaft(sidebands, result.narrow, speed, record)
    if result.narrow and 0 <= record.slip < 0.9:
        measure_races(result.narrow, wide, plate, record)
    _scale_for_training(record)
    return result


def _scale_for_training(record: Record) -> None:
    """Levels that load leaves alone."""
    to_rated_db = decibels(record.current_ratio**2) if record.current_ratio > 0 else 0
    record.shaft_rated_db = record.shaft_db + to_rated_db
    record.race_rated_db = float(np.fmax(record.outer_race_db, record.inner_race_db)) + to_rated_db
    record.rotor_per_hz_db = record.rotor_line_db + decibels(
        (record.current_amps / max(record.rotor_hz, 0.01)) ** 2
    )


def harmonic_powers(wide: Spectrum, supply_hz: float) -> dict[int, float]:
    """By order, as far as the spectrum reaches."""
    reach_hz = min(2 * wide.cell_hz, 0.4 * supply_hz)
    powers = {}
    for order in range(1, k.MAX_HARMONIC + 1):
        hz = order * supply_hz
        if hz + reach_hz <= wide.top_hz:
            first, last = wide.bins(hz - reach_hz, hz + reach_hz)
            powers[order] = float(wide.power[first : last + 1].sum()) + k.TINY_POWER
    return powers


def _measure_harmonics(wide: Spectrum, record: Record) -> None:
    powers = harmonic_powers(wide, record.supply_hz)
    if len(powers) > 1:
        supply = powers.pop(1)
        record.thd = math.sqrt(sum(powers.values()) / supply)
        for order in {3, 5, 7, 11, 13} & powers.keys():
            setattr(record, f"harmonic_{order}", math.sqrt(powers[order] / supply))
