import numpy as np
import pytest

from sideband.analysis import Setup
from sideband.nameplate import Nameplate
from sideband.recordings import Recording
from sideband.sampling import Calibration


@pytest.fixture(scope="session")
def lines():
    """A recording of lines {hz: amperes rms}, its phases a third of a turn apart."""

    def make(levels, rate_hz=10_000, seconds=2.0, channels=3, offset=0.0):
        time = np.arange(round(rate_hz * seconds)) / rate_hz
        turns = np.arange(channels)[:, None] / 3
        waves = (amps * np.cos(2 * np.pi * (hz * time - turns) + hz) for hz, amps in levels.items())
        return Recording(2**0.5 * sum(waves) + offset, rate_hz)

    return make


@pytest.fixture(scope="session")
def setup():
    """Unequal channels, one of them wired backwards."""
    return Setup(Calibration((0.0134, -0.0131, 0.0137), (1861.8, 1840.3, 1890.5)))


@pytest.fixture(scope="session")
def sensed(setup):
    """The counts of a 10 kS/s recording, with the sensor's noise."""

    def make(recording, seed=0):
        noise = 0.007 * np.random.default_rng(seed).standard_normal(recording.samples.shape)
        return setup.calibration.to_counts(recording.samples + noise)

    return make


@pytest.fixture(scope="session")
def measure():
    """The first window's measurement, with the settings cut to the recording."""

    def first(features, recording, **nameplate):
        fitted = features.fitted_to(recording.seconds, recording.rate_hz, len(recording.samples))
        return fitted.measure(recording, Nameplate(**nameplate))[0]

    return first
