"""From amperes in the wires to the ADC's counts."""

from dataclasses import dataclass, field, replace

import numpy as np

from sideband.recordings.recording import Recording
from sideband.sampling import CHANNELS, Calibration

SPAN_AMPS = 20.0


@dataclass(frozen=True)
class Sensor:
    """Three current sensors and the 12-bit ADC behind them.

    `calibration` is what the board believes. `gains` and `offsets_amps` are how the real sensors
    differ from it; a negative gain is a sensor wired backwards, and zero a dead one.
    """

    gains: tuple[float, ...] = (1.0,) * CHANNELS
    offsets_amps: tuple[float, ...] = (0.0,) * CHANNELS
    noise_amps: float = 0.007  # rms, white
    span_amps: float = SPAN_AMPS  # the sensor saturates here, before the ADC does
    calibration: Calibration = field(default_factory=Calibration.preset)

    @classmethod
    def random(cls, rng: np.random.Generator, gain_error: float = 0.02) -> "Sensor":
        """Uncalibrated sensors: gains within +-`gain_error`, offsets within +-0.3 A."""
        return cls(
            gains=tuple((1 + rng.uniform(-gain_error, gain_error, CHANNELS)).tolist()),
            offsets_amps=tuple(rng.uniform(-0.3, 0.3, CHANNELS).tolist()),
        )

    def behind_transformer(self, ratio: float) -> "Sensor":
        """The same sensors behind ideal current transformers, with the board told the ratio."""
        amps_per_count = tuple(ratio * step for step in self.calibration.amps_per_count)
        return replace(
            self,
            offsets_amps=tuple(ratio * offset for offset in self.offsets_amps),
            noise_amps=ratio * self.noise_amps,
            span_amps=ratio * self.span_amps,
            calibration=replace(self.calibration, amps_per_count=amps_per_count),
        )

    def counts(self, amps: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Amperes (3, frames) to uint16 counts (frames, 3)."""
        seen = amps.clip(-self.span_amps, self.span_amps) * np.array(self.gains)[:, None]
        seen += np.array(self.offsets_amps)[:, None]
        # Drawn frame by frame, so that the noise does not depend on how a run is cut into blocks.
        seen += self.noise_amps * rng.standard_normal(seen.shape[::-1], dtype=np.float32).T
        return self.calibration.to_counts(seen)

    def measure(self, recording: Recording, rng: np.random.Generator) -> Recording:
        """The three-phase recording as the board would report it, in amperes."""
        counts = self.counts(recording.samples, rng)
        return replace(recording, samples=np.ascontiguousarray(self.calibration.to_amps(counts)))
