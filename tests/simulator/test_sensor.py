import numpy as np
import pytest

from sideband.recordings import Recording
from sideband.simulator import Sensor

VOLTS_PER_COUNT = 3.3 / 4096


def count(amps):
    return (1.5 + 0.060 * amps) / VOLTS_PER_COUNT


def test_counts_follow_gain_offset_and_the_front_end():
    sensor = Sensor(gains=(1, 1.02, -1), offsets_amps=(0, 0.29, 0), noise_amps=0)
    counts = sensor.counts(np.full((3, 1), 10.0), np.random.default_rng(0))
    assert counts.dtype == np.uint16
    assert counts.tolist() == [[round(count(amps)) for amps in (10, 10.49, -10)]]


def test_the_sensor_saturates_at_20_amperes():
    counts = Sensor(noise_amps=0).counts(np.array([[-99.0, 99.0]] * 3), np.random.default_rng(0))
    assert counts[:, 0].tolist() == [round(count(-20)), round(count(20))]


@pytest.mark.parametrize("ratio", [1, 100])
def test_the_error_is_the_noise_and_the_quantising(ratio):
    amps = ratio * np.linspace([-5] * 3, 5, 50_000).T
    sensor = Sensor().behind_transformer(ratio)
    error = sensor.measure(Recording(amps, 10_000), np.random.default_rng(0)).samples - amps
    expected = np.hypot(0.007, VOLTS_PER_COUNT / 0.060 / np.sqrt(12))
    assert error.std(axis=1) == pytest.approx([ratio * expected] * 3, rel=0.02)
