"""What every feature set provides: the Python side of firmware/dsp/feature_set.h."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from sideband.analysis import CCode, Reason, Setup
from sideband.nameplate import Nameplate
from sideband.recordings import Recording


@dataclass(frozen=True, eq=False)
class Measurement:
    """The features of one window, and the conditions that they were taken in."""

    rows: np.ndarray  # float32 (rows, features): a row for each phase, or one for all
    reason: Reason  # NONE, STOPPED, DEAD_CHANNEL, CLIPPED or NO_SUPPLY_LINE
    supply_hz: float  # NaN where there is none
    rms_amps: tuple[float, ...]  # of each channel, without its mean
    tied: bool = False  # a choice, such as the order of two peaks, hung on float32 rounding


class FeatureSet(ABC):
    """Subclasses are frozen dataclasses whose fields are their settings, as JSON values."""

    kind: ClassVar[str]
    window_s: float

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """One for each column, with its unit."""

    @property
    def unmeasured(self) -> dict[int, float]:
        """For columns that cannot always be measured, the value that stands in then."""
        return {}

    def reads_ratings(self, used: Sequence[int]) -> bool:
        """Whether these columns are scaled by the nameplate's rated speed and current."""
        return False

    @abstractmethod
    def fitted_to(self, seconds: float, rate_hz: float, channels: int) -> Self:
        """These settings, cut to a data set's shortest recording and lowest rate."""

    def within(self, seconds: float, rate_hz: float, channels: int) -> Self:
        """As `fitted_to`, whose whole blocks can outlast a fast recording by a sample."""
        fitted = self.fitted_to(seconds, rate_hz, channels)
        if fitted.window_s > seconds + 1e-9:
            return self.fitted_to(seconds - 0.001, rate_hz, channels)
        return fitted

    @abstractmethod
    def measure(self, recording: Recording, nameplate: Nameplate) -> list[Measurement]:
        """Every whole window of a recording at any rate, as the board would see its current."""

    @abstractmethod
    def reference(self, counts: np.ndarray, setup: Setup) -> Measurement:
        """One window of counts (frames, 3), mirroring every integer step of the firmware."""

    @abstractmethod
    def c_code(self, used: Sequence[int]) -> CCode:
        """An implementation of feature_set.h. Columns that are not `used` need not be computed."""
