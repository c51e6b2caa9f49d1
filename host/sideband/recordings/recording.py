"""The one form that samples take, wherever they came from."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True, eq=False)
class Recording:
    """Evenly spaced, finite samples of shape (channels, length).

    `source` is `file`, `simulated`, `adc`, `replay` or `virtual`. `name` is what messages call it.
    """

    samples: np.ndarray
    rate_hz: float
    channel_names: tuple[str, ...] = ("ia", "ib", "ic")
    unit: str = "A"
    source: str = "file"
    name: str = "the recording"

    @property
    def seconds(self) -> float:
        return self.samples.shape[1] / self.rate_hz

    def windows(self, window_s: float) -> list["Recording"]:
        """Cut into whole windows that do not overlap."""
        length = max(1, round(window_s * self.rate_hz))
        starts = range(0, self.samples.shape[1] - length + 1, length)
        return [replace(self, samples=self.samples[:, at : at + length]) for at in starts]
