import numpy as np
import pytest


@pytest.fixture
def line():
    """The space vector's complex amplitude at a frequency; negative turns backwards."""

    def measure(recording, hz):
        vector = 2 / 3 * np.exp(2j * np.pi / 3 * np.arange(3)) @ recording.samples
        window = np.kaiser(vector.size, 12)
        turning = np.exp(-2j * np.pi * hz * np.arange(vector.size) / recording.rate_hz)
        return (vector * window * turning).sum() / window.sum()

    return measure


@pytest.fixture
def level_db(line):
    """The power of some lines together, relative to the supply's."""

    def measure(recording, supply_hz, *lines_hz):
        power = sum(abs(line(recording, hz)) ** 2 for hz in lines_hz)
        return 10 * np.log10(power / abs(line(recording, supply_hz)) ** 2)

    return measure
