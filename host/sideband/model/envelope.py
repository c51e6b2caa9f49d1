"""The supply frequencies and current levels that a model learned from."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sideband.analysis import Reason
from sideband.features import Measurement

# Wide enough for drifting mains, too narrow to take 50 Hz for 60.
SUPPLY_MARGIN = 1.05
# About the step from half load to full load.
CURRENT_MARGIN = 1.5

Range = tuple[float, float]


def level_amps(rms_amps: Sequence[float]) -> float:
    return sum(rms_amps) / len(rms_amps)


def _widened(values: Sequence[float], margin: float) -> Range:
    # Rounded to float32, as the firmware holds them.
    return float(np.float32(min(values) / margin)), float(np.float32(max(values) * margin))


@dataclass(frozen=True)
class Envelope:
    """Ranges with their margins. Both are None for signals with no supply, such as vibration."""

    supply_hz: Range | None = None
    current_amps: Range | None = None

    @classmethod
    def learned_from(cls, measurements: Iterable[Measurement]) -> "Envelope":
        fit = [m for m in measurements if m.reason == Reason.NONE and math.isfinite(m.supply_hz)]
        if not fit:
            return cls()
        return cls(
            _widened([m.supply_hz for m in fit], SUPPLY_MARGIN),
            _widened([level_amps(m.rms_amps) for m in fit], CURRENT_MARGIN),
        )

    def check(self, measurement: Measurement) -> Reason:
        """Why this window may not be judged, or NONE."""
        if measurement.reason != Reason.NONE:
            return measurement.reason
        if self.supply_hz and not self.supply_hz[0] <= measurement.supply_hz <= self.supply_hz[1]:
            return Reason.SUPPLY_OUTSIDE_TRAINING
        level = level_amps(measurement.rms_amps)
        if self.current_amps and not self.current_amps[0] <= level <= self.current_amps[1]:
            return Reason.CURRENT_OUTSIDE_TRAINING
        return Reason.NONE if np.isfinite(measurement.rows).all() else Reason.NOT_FINITE
