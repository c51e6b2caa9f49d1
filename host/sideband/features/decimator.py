"""The board's anti-alias filter and its integer arithmetic: see firmware/dsp/decimator.c."""

import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sideband import ctext
from sideband.analysis import CCode, Setup
from sideband.sampling import RATE_HZ

# Each leaves an even number of samples from a block.
FACTORS = (1, 2, 4, 5, 10, 20)
# The flat and alias-free band, as a share of the rate that is left.
PASS_SHARE = 0.4
TAPS_FILE = Path(__file__).with_name("decimator_taps.json")  # from tools/design_decimator.py


@cache
def _design(factor: int) -> tuple[np.ndarray, int]:
    """The int16 taps, and their gain."""
    design = json.loads(TAPS_FILE.read_bytes())[str(factor)]
    return np.array(design["taps"], np.int16), design["gain"]


@dataclass(frozen=True)
class Decimator:
    """Keeps every `factor`-th sample, with all the bits that filtering gains."""

    factor: int

    @classmethod
    def for_band(cls, band_hz: float) -> "Decimator":
        """The one that leaves the fewest samples."""
        return cls(max(f for f in FACTORS if f == 1 or band_hz * f <= PASS_SHARE * RATE_HZ))

    @property
    def rate_hz(self) -> int:
        return RATE_HZ // self.factor

    @property
    def taps(self) -> np.ndarray:
        return _design(self.factor)[0]

    @property
    def gain(self) -> int:
        return _design(self.factor)[1]

    def reference(self, counts: np.ndarray, setup: Setup) -> np.ndarray:
        """Counts (frames, 3) to float32 amperes (channels, frames / factor), bit for bit as in C.

        The filter starts from the calibration's zero.
        """
        channels, calibration = setup.channels, setup.calibration
        fraction, zero = np.modf(np.array(calibration.zero_counts[:channels], np.float32))
        centred = np.zeros((channels, len(self.taps) - 1 + len(counts)))
        centred[:, len(self.taps) - 1 :] = (counts[:, :channels] - zero).T
        spans = sliding_window_view(centred, len(self.taps), axis=1)
        # Sums of at most 31 bits are exact in float64.
        sums = spans[:, self.factor - 1 :: self.factor] @ self.taps.astype(float)
        sums -= (fraction * np.float32(self.taps.sum())).astype(int)[:, None]
        scale = np.array(calibration.amps_per_count[:channels], np.float32) / np.float32(self.gain)
        return sums.astype(np.float32) * scale[:, None]

    def c_code(self) -> CCode:
        """decimator.c, which makes two outputs from each pass over pairs of samples."""
        pairs = (len(self.taps) + self.factor + 1) // 2
        both = np.zeros((2, 2 * pairs), np.int16)
        both[0, -len(self.taps) - self.factor : -self.factor] = self.taps
        both[1, -len(self.taps) :] = self.taps
        constants = {
            "DECIMATOR_FACTOR": self.factor,
            "DECIMATOR_GAIN": self.gain,
            "DECIMATOR_PAIRS": pairs,
        }
        headers = {
            "decimator_config.h": ctext.defines(constants),
            "decimator_taps.h": ctext.array("decimator_taps", both.view("<u4").T),
        }
        generated = {name: ctext.header(name, __name__, text) for name, text in headers.items()}
        return CCode(("dsp/decimator.c",), generated)
