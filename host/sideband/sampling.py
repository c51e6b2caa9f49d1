"""How the board samples, and how its counts and amperes turn into each other."""

from dataclasses import dataclass

import numpy as np

RATE_HZ = 10_000
CHANNELS = 3
MAX_COUNT = 4095
CAPTURE_FRAMES = 20_000  # a frame is one sample of each channel
BLOCK_FRAMES = 200  # an analysis is fed whole blocks
WORKSPACE_BYTES = 100_000  # what the arena has left for an analysis, beside the sample ring

# Volts at the ADC pin, behind the front ends of docs/wiring.md: per ampere, and at zero current.
# None stands for a sensor that is powered from the ADC's rail, and so is ratiometric to it.
_FRONT_ENDS = {"mcr1101-20-5": (0.060, 1.5), "mcr1101-20-3": (0.066, None)}
SENSORS = tuple(_FRONT_ENDS)


@dataclass(frozen=True)
class Calibration:
    """amperes = (count - zero_counts) * amps_per_count, for each of the three channels."""

    amps_per_count: tuple[float, ...]
    zero_counts: tuple[float, ...]

    @classmethod
    def preset(cls, sensor: str = SENSORS[0], rail_volts: float = 3.3) -> "Calibration":
        volts_per_amp, zero_volts = _FRONT_ENDS[sensor]
        if zero_volts is None:
            rail_volts, zero_volts = 3.3, 1.65
        volts_per_count = rail_volts / (MAX_COUNT + 1)
        gain, zero = volts_per_count / volts_per_amp, zero_volts / volts_per_count
        return cls((gain,) * CHANNELS, (zero,) * CHANNELS)

    def to_amps(self, counts: np.ndarray) -> np.ndarray:
        """Counts (frames, 3) to amperes (3, frames)."""
        return ((counts - np.array(self.zero_counts)) * self.amps_per_count).T

    def to_counts(self, amps: np.ndarray) -> np.ndarray:
        """Amperes (3 or 1, frames) to counts (frames, 3), rounded and clipped as by the ADC."""
        counts = np.rint(amps.T / self.amps_per_count + self.zero_counts)
        return np.ascontiguousarray(counts.clip(0, MAX_COUNT), dtype=np.uint16)
