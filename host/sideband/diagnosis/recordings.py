"""From a recording at any rate to its record and its diagnosis."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sideband.analysis import Reason
from sideband.diagnosis import constants as k
from sideband.diagnosis.baseline import compared, nearest_in_load
from sideband.diagnosis.findings import Diagnosis, explain
from sideband.diagnosis.learned import compared_by_load
from sideband.diagnosis.logger import skips, stalls
from sideband.diagnosis.measures import Measured, measure_window
from sideband.diagnosis.record import Record
from sideband.diagnosis.rules import RULES, decide
from sideband.errors import InputError
from sideband.features.condition import Condition
from sideband.nameplate import Nameplate
from sideband.recordings import Recording, resample
from sideband.recordings.names import UNKNOWN_UNIT
from sideband.recordings.quantities import FOREIGN_UNIT
from sideband.recordings.thinning import Thinned, without_aliases
from sideband.sampling import RATE_HZ

MIN_RATE_HZ = 250
# Two sensors leave no zero sequence to show their errors. Gains 14 % apart fake this much.
_TWO_SENSORS_NEGATIVE = 0.08


def measure(recording: Recording, nameplate: Nameplate, rpm: float | None = None) -> Measured:
    """The whole recording as one window."""
    samples = recording.samples
    if len(samples) > 3:
        raise InputError(
            f"{recording.name} has {len(samples)} channels ({', '.join(recording.channel_names)}): "
            "choose the phases of one motor with --channels"
        )
    if recording.rate_hz < MIN_RATE_HZ:
        raise InputError(
            f"{recording.name} has {recording.rate_hz:g} samples a second: "
            f"a diagnosis needs the waveform, at {MIN_RATE_HZ} or more"
        )
    if len(samples) == 2:
        recording = _with_third_phase(recording)
    if recording.unit != "A":
        nameplate = replace(nameplate, rated_amps=None)
    condition = Condition.of_recording(recording)
    if recording.seconds < k.MIN_CYCLES / k.MAX_SUPPLY_HZ:
        record = Record(Reason.TOO_SHORT, seconds=recording.seconds, channels=len(samples))
        return Measured(record, condition.rms_amps)
    wide = without_aliases(recording)
    if wide.rate_hz > 10 * RATE_HZ:
        wide = resample(wide, RATE_HZ)
    # On the way down, bare ends ring only above the band that is measured.
    narrow = resample(wide, k.NARROW_HZ, continued=wide.rate_hz < k.NARROW_HZ).samples
    measured = measure_window(narrow, wide.samples[0], wide.rate_hz, condition, nameplate, rpm)
    record = measured.record
    logger_hz = recording.file_rate_hz if isinstance(recording, Thinned) else recording.rate_hz
    if record.condition != Reason.STOPPED and (
        stalls(recording)
        or (record.supply_hz > 0 and skips(narrow[0], record.supply_hz, logger_hz))
    ):
        record.condition = Reason.STALLED
    if len(samples) == 2 and record.negative < _TWO_SENSORS_NEGATIVE:
        record.gain_residual = 0
    return measured


def _with_third_phase(recording: Recording) -> Recording:
    """Two phases lie 120° apart. At 60°, one sensor is the wrong way round."""
    two = recording.samples - recording.samples.mean(axis=1, keepdims=True, dtype=float)
    (first_power, shared), (_, second_power) = two @ two.T
    alike = first_power < 3 * second_power and second_power < 3 * first_power
    apart = 0.2 < abs(shared) / math.sqrt(first_power * second_power + k.TINY_POWER) < 0.8
    if not (alike and apart) and not Condition.of_recording(recording).faint:
        raise InputError(
            f"{recording.name}: {' and '.join(recording.channel_names[:2])} are not like two "
            "phases of one running motor. Record all three, or choose one with --channels"
        )

    def completed(samples: np.ndarray) -> np.ndarray:
        third = (-1, 1 if shared > 0 else -1) @ samples
        return np.vstack([samples, third - third.mean()])

    if isinstance(recording, Thinned):
        recording = replace(recording, filtered=completed(recording.filtered))
    return replace(recording, samples=completed(recording.samples))


def _check_is_current(recording: Recording) -> None:
    if recording.unit == UNKNOWN_UNIT or re.fullmatch(FOREIGN_UNIT, recording.unit):
        names = ", ".join(recording.channel_names[: len(recording.samples)])
        raise InputError(
            f"{recording.name}: {names} in {recording.unit} is not a current. Choose the "
            "currents with --channels; or if this stands for one, give its amperes with --scale"
        )


def baseline_record(recording: Recording, nameplate: Nameplate) -> Record:
    """The record of a healthy recording. One that is unfit to compare with is an InputError."""
    _check_is_current(recording)
    measured = measure(recording, nameplate)
    decided = decide(measured.record)
    if RULES[decided[2]].reason:
        reason = (
            explain(measured.record, decided, measured.rms_amps, "").findings["mechanical"].reason
        )
        raise InputError(f"{recording.name} cannot be a baseline: {reason}. Give another recording")
    return measured.record


def diagnose(
    recording: Recording,
    nameplate: Nameplate | None = None,
    rpm: float | None = None,
    baseline: Sequence[Recording | Record] = (),
    learned: Sequence[Record] = (),
) -> Diagnosis:
    """Name the faults that a motor's current shows, with no model.

    `rpm` is the speed that a tachometer showed. `baseline` holds healthy recordings of the same
    motor, or their `baseline_record`s; the one nearest in load is compared with. The recording is
    judged as one window: beyond a minute or so, cut it up, or drift will smear its lines.
    `learned` is a board's loads instead. As on the board, each serves only the loads near it.
    """
    if rpm is not None and not (math.isfinite(rpm) and 1 <= rpm <= 60 * k.MAX_SUPPLY_HZ):
        raise InputError(
            f"rpm is {rpm:g}: give the shaft's speed, from 1 to {60 * k.MAX_SUPPLY_HZ:g}"
        )
    _check_is_current(recording)
    nameplate = nameplate or Nameplate()
    measured = measure(recording, nameplate, rpm)
    record = measured.record
    # The baseline may have run at another speed, so it is not told this one.
    baselines = [b if isinstance(b, Record) else baseline_record(b, nameplate) for b in baseline]
    if baselines and record.current_amps > 0:
        record = compared(record, nearest_in_load(record, baselines))
    elif learned and record.current_amps > 0:
        record = compared_by_load(record, learned)
    found = explain(record, decide(record), measured.rms_amps, recording.source, measured.episodes)
    assumptions = found.assumptions
    if len(recording.samples) == 2:
        assumptions = [*assumptions, "two phases were given: the third is minus their sum"]
    if recording.unit != "A":
        unused = ", so --rated-amps is not used" if nameplate.rated_amps else ""
        unit = f"the samples' unit is {recording.unit}{unused}: --scale turns them into amperes"
        assumptions = [unit, *assumptions]
    quality = found.power_quality | {"unit": recording.unit}
    return replace(found, assumptions=assumptions, power_quality=quality, measured=measured)
