import math
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from sideband.analysis import Reason
from sideband.errors import InputError
from sideband.features.band_statistics import BandStatistics
from sideband.features.raw_spectrum import RawSpectrum
from sideband.features.rocket import Kernels, Rocket
from sideband.recordings import Recording

BIN_HZ = 500 / 4096


@pytest.fixture(scope="module")
def shaking(lines):
    """Five accelerometers, each stronger than the last, on a shaft that turns at about 25 Hz."""
    samples = lines({205 * BIN_HZ: 1, 410 * BIN_HZ: 0.5}, 2000, 10, channels=5).samples
    samples += 0.1 * np.random.default_rng(0).standard_normal(samples.shape)
    return Recording(samples * np.arange(1, 6)[:, None] * 1e-3, 2000, unit="g")


def test_the_spectrum_is_of_one_sensor_of_each_or_of_their_sum(shaking, measure):
    third, each, total = (
        measure(RawSpectrum(signal="vibration", sensor=sensor), shaking)
        for sensor in (3, "each", "sum")
    )
    assert third.rows.shape == (1, 1639)
    assert third.rows[0, 205] == pytest.approx(20 * math.log10(3e-3), abs=0.05)
    np.testing.assert_array_equal(each.rows.reshape(5, -1)[2], third.rows[0])
    summed = (10 ** (each.rows.reshape(5, -1) / 20)).sum(axis=0)
    np.testing.assert_allclose(10 ** (total.rows[0] / 20), summed, rtol=1e-5)
    assert total.reason == Reason.NONE
    assert math.isnan(total.supply_hz)


def test_only_a_sensor_in_use_can_be_dead(shaking, measure):
    recording = replace(shaking, samples=shaking.samples * [[1], [0], [1], [1], [1]] + 0.1)
    found = [measure(RawSpectrum(signal="vibration", sensor=s), recording) for s in (1, 2, "sum")]
    assert [each.reason for each in found] == [Reason.NONE, *[Reason.DEAD_CHANNEL] * 2]


@pytest.mark.parametrize(
    ("settings", "plate", "bands"),
    [
        ({"harmonics": 0}, {}, [(0, 1639)]),
        ({"harmonics": 1}, {}, [(156, 255)]),
        ({"harmonics": 3}, {}, [(156, 255), (361, 460), (566, 665)]),
        ({"harmonics": 1}, {"poles": 4, "rated_hz": 100}, [(361, 460)]),
        ({"harmonics": 1, "first_hz": 3}, {}, [(0, 75)]),
    ],
)
def test_statistics_are_scipys_over_each_band(settings, plate, bands, shaking, measure):
    amplitudes = 10 ** (measure(RawSpectrum(signal="vibration"), shaking).rows[0] / 20)
    expected = [
        (band.mean(), np.sqrt(np.mean(band**2)), band.std(), band.var(), stats.kurtosis(band))
        for band in (amplitudes[first:end] for first, end in bands)
    ]
    found = measure(BandStatistics(signal="vibration", **settings), shaking, **plate).rows[0]
    np.testing.assert_allclose(found[-5 * len(bands) :], np.ravel(expected), rtol=1e-3)


def test_bands_follow_the_supply_of_a_current(lines, measure):
    found = measure(BandStatistics(), lines({41.3: 2}, 1000, 8)).rows[0]
    assert found[0] == pytest.approx(41.3, abs=0.001)
    assert found[1] > 100 * found[6]


def plain_rocket(kernels, series, threshold=0.0):
    """The published definition, with no care for speed."""
    scaled = (series - series.mean()) / series.std()
    features = []
    for weights, bias, (length, dilation, padding) in zip(
        kernels.weights, kernels.biases, kernels.shapes, strict=True
    ):
        spread = np.zeros((length - 1) * dilation + 1)
        spread[::dilation] = weights[:length]
        outputs = np.correlate(np.pad(scaled, padding), spread) + bias
        features += [np.mean(outputs > threshold), outputs.max()]
    return np.array(features)


@pytest.mark.parametrize("length", [21, 410])
def test_rocket_is_its_definition(length):
    series = np.random.default_rng(length).standard_normal(length).cumsum()
    kernels = Kernels.random(200, length, seed=1)
    found, expected = kernels.apply(series), plain_rocket(kernels, series)
    np.testing.assert_allclose(found[1::2], expected[1::2], atol=1e-5)
    # An output within 1/64 of zero counts in part.
    least, most = (plain_rocket(kernels, series, edge)[::2] for edge in (1 / 64, -1 / 64))
    assert (least - 1e-4 <= found[::2]).all()
    assert (found[::2] <= most + 1e-4).all()


def test_rockets_kernels_are_drawn_as_published():
    kernels = Kernels.random(2000, 410, seed=0)
    lengths, dilations, paddings = kernels.shapes.T
    assert set(lengths) == {7, 9, 11}
    assert ((lengths - 1) * dilations < 410).all()
    assert dilations.max() > 50
    assert np.mean(paddings > 0) == pytest.approx(0.5, abs=0.05)
    assert np.abs(kernels.weights.sum(axis=1)).max() < 1e-5
    assert stats.kstest(kernels.biases, stats.uniform(-1, 2).cdf).pvalue > 0.01


def test_what_the_board_cannot_run_is_refused():
    with pytest.raises(InputError, match="vibration model cannot run"):
        Rocket(signal="vibration").c_code([0])
    with pytest.raises(InputError, match="32,000 bytes more RAM"):
        Rocket(kernels=10_000).c_code([0])
    with pytest.raises(InputError, match="time for 1,016 kernels"):
        Rocket(sensor="each").c_code(range(12_000))
