"""The diagnosis's measures as features: see firmware/dsp/measures_features.c."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from sideband import ctext, sampling
from sideband.analysis import CCode, Reason, Setup
from sideband.diagnosis import firmware
from sideband.diagnosis.measures import Measured
from sideband.diagnosis.record import FIELDS
from sideband.diagnosis.recordings import MIN_RATE_HZ, measure
from sideband.errors import InputError
from sideband.features.base import FeatureSet, Measurement
from sideband.nameplate import Nameplate
from sideband.recordings import Recording

# Field of the record -> what stands for "not measured": about what a sound motor shows.
_COLUMNS = {
    "rotor_db": -60.0,
    "rotor_per_hz_db": -70.0,
    "negative_re": 0.0,
    "negative_im": 0.0,
    "negative": 0.0,
    "step": 0.0,
    "shaft_rated_db": -80.0,
    "race_rated_db": -80.0,
    "load": 0.0,
    "thd": 0.0,
}
_AT_RATED_LOAD = ("rotor_db", "shaft_rated_db", "race_rated_db", "load")
# In these the stand-in would pass for health. A shaft or race line may truly be absent.
_ALWAYS_THERE = ("rotor_db", "rotor_per_hz_db", "negative_re", "negative_im", "negative")
_FILLS = np.array(list(_COLUMNS.values()), np.float32)


@dataclass(frozen=True)
class Measures(FeatureSet):
    """One row for all phases. The rotor's columns need 4 periods of twice the slip frequency."""

    kind: ClassVar[str] = "measures"
    SUBSETS: ClassVar[dict[str, tuple[str, ...]]] = {
        "rotor": ("rotor_db",),
        "rotor, with no nameplate": ("rotor_per_hz_db",),
        "unbalance": ("negative",),
        "mechanical": ("shaft_rated_db",),
        "bearing": ("race_rated_db",),
        "stator": ("negative_re", "negative_im"),
        "four faults": ("rotor_db", "negative", "shaft_rated_db", "race_rated_db"),
    }

    window_s: float = firmware.MAX_WINDOW_S

    def __post_init__(self) -> None:
        object.__setattr__(self, "window_s", firmware.whole_window_s(self.window_s))

    @property
    def names(self) -> list[str]:
        return list(_COLUMNS)

    @property
    def unmeasured(self) -> dict[int, float]:
        return {self.names.index(name): _COLUMNS[name] for name in _ALWAYS_THERE}

    def reads_ratings(self, used: Sequence[int]) -> bool:
        return any(self.names[column] in _AT_RATED_LOAD for column in used)

    def fitted_to(self, seconds: float, rate_hz: float, channels: int) -> Self:
        if channels not in (1, 3) or rate_hz < MIN_RATE_HZ or seconds < firmware.MIN_WINDOW_S:
            raise InputError(
                f"the measures need one or three phases, for {firmware.MIN_WINDOW_S:g} s or more, "
                f"at {MIN_RATE_HZ} samples a second or more"
            )
        return replace(self, window_s=min(self.window_s, seconds))

    def measure(self, recording: Recording, nameplate: Nameplate) -> list[Measurement]:
        self.fitted_to(math.inf, recording.rate_hz, len(recording.samples))
        return [_row(measure(window, nameplate)) for window in recording.windows(self.window_s)]

    def reference(self, counts: np.ndarray, setup: Setup) -> Measurement:
        return _row(firmware.measure_counts(counts, setup))

    def c_code(self, used: Sequence[int]) -> CCode:
        constants = {
            "FEATURES_WINDOW_FRAMES": round(self.window_s * sampling.RATE_HZ),
            "FEATURES_ROWS": 1,
            "FEATURES_COUNT": len(_COLUMNS),
        }
        fields = np.array([FIELDS.index(name) for name in _COLUMNS], np.uint8)
        tables = (
            ctext.array("measures_column_fields", fields),
            ctext.array("measures_column_fills", _FILLS),
        )
        generated = {
            "features_config.h": ctext.header(
                "features_config.h", __name__, ctext.defines(constants)
            ),
            "measures_columns.h": ctext.header("measures_columns.h", __name__, *tables),
        }
        return firmware.measures_code() + CCode(("dsp/measures_features.c",), generated)


def _row(measured: Measured) -> Measurement:
    record = measured.record
    values = np.array([[getattr(record, name) for name in _COLUMNS]], np.float32)
    rows = np.where(np.isfinite(values), values, _FILLS)
    reason = Reason(int(record.condition))
    if reason in (Reason.STALLED, Reason.TOO_SHORT):
        reason = Reason.NO_SUPPLY_LINE
    return Measurement(rows, reason, float(record.supply_hz), measured.rms_amps)
