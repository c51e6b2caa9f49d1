"""What a capture says of the sensors themselves, in counts."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sideband.analysis import Setup
from sideband.device.boards import board_type
from sideband.features.condition import Condition
from sideband.sampling import SENSORS, Calibration

NAMES = ("A (PA1)", "B (PB0)", "C (PB1)")
# The sensor's offset, 1 % resistors and a 5 V rail that is 5 % off stay within this of a preset.
_ZERO_REACH_COUNTS = 200


@dataclass(frozen=True, eq=False)
class Inputs:
    """One value for each channel in use."""

    mean: np.ndarray
    rms: np.ndarray  # about the mean
    noise: np.ndarray  # rms of the white floor, whatever lines stand on it
    swing: (
        np.ndarray
    )  # (channels, frames): about the mean, tapered so that part cycles do not count
    clipped: bool

    @classmethod
    def of(cls, counts: np.ndarray, setup: Setup) -> Self:
        samples = counts[:, : setup.channels].T.astype(float)
        taper = np.hanning(len(counts))
        mean = samples @ taper / taper.sum()
        swing = (samples - mean[:, None]) * taper / np.linalg.norm(taper)
        # The power in a bin of noise is exponential: its median is ln 2 of its mean.
        floor = np.median(np.abs(np.fft.rfft(swing)) ** 2, axis=1) / np.log(2)
        clipped = Condition.of_counts(counts, setup).clipped
        return cls(mean, np.linalg.norm(swing, axis=1), np.sqrt(floor), swing, clipped)


def preset_zeros(board_id: str) -> np.ndarray:
    """The count at zero current of each front end."""
    rail_volts = board_type(board_id).rail_volts
    return np.array([Calibration.preset(name, rail_volts).zero_counts[0] for name in SENSORS])


def can_be_zero(count: float, board_id: str) -> bool:
    """Whether a powered sensor can rest at this count."""
    return bool(np.abs(preset_zeros(board_id) - count).min() <= _ZERO_REACH_COUNTS)
