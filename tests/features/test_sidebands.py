import math

import numpy as np
import pytest
from scipy import stats

from sideband.features.sidebands import Sidebands
from sideband.recordings import Recording

HARMONICS = {50: 3, 250: 0.3, 350: 0.2, 550: 0.1, 650: 0.05}


def named(measurement):
    return dict(zip(Sidebands().names, measurement.rows[0], strict=True))


def test_time_statistics_follow_the_standard_definitions(measure):
    angle = 2 * np.pi * 49.5 * np.arange(4000) / 2000
    samples = 0.4 + 3 * np.cos(angle) + 0.9 * np.cos(2 * angle) + 0.2 * np.sin(5 * angle)
    size, peak = np.abs(samples - samples.mean()), np.ptp(samples) / 2
    expected = [
        samples.mean(),
        *stats.moment(samples, [2, 3, 4]),
        *(stats.kstat(samples, order) for order in (2, 3, 4)),
        *(stats.skew(samples), stats.kurtosis(samples, fisher=False)),
        *(size.mean(), peak, np.sqrt(size).mean() ** 2, samples.std()),
        *(peak / samples.std(), samples.std() / size.mean()),
    ]
    found = measure(Sidebands(), Recording(samples[None], 2000))
    np.testing.assert_allclose(found.rows[0, :15], expected, rtol=2e-3)


@pytest.mark.parametrize("offset_hz", [3.1, 4.4, 6.0])
def test_each_sideband_is_held_against_its_harmonic(offset_hz, lines, measure):
    sidebands = {
        "lower_sideband_db": (50 - offset_hz, 0.09, 50),
        "upper_sideband_db": (50 + offset_hz, 0.05, 50),
        "gamma5_db": (350 - offset_hz, 0.03, 250),
        "gamma7_db": (250 + offset_hz, 0.01, 350),
        "gamma11_db": (650 - offset_hz, 0.02, 550),
        "gamma13_db": (550 + offset_hz, 0.004, 650),
    }
    levels = HARMONICS | {hz: amps for hz, amps, _ in sidebands.values()}
    found = named(measure(Sidebands(), lines(levels)))
    for name, (_, amps, against) in sidebands.items():
        assert found[name] == pytest.approx(20 * math.log10(amps / HARMONICS[against]), abs=1.5)


def test_the_skirt_of_the_supply_is_no_sideband(lines, measure):
    assert named(measure(Sidebands(), lines({50.05: 3})))["lower_sideband_db"] < -75


def test_the_nameplate_keeps_a_line_beyond_any_slip_out(lines, measure):
    recording = lines({50: 3, 47: 0.03, 53: 0.03, 42.5: 0.3, 57.5: 0.3})
    plate = {"poles": 4, "rated_rpm": 1450, "rated_hz": 50}
    unaided, aided = (named(measure(Sidebands(), recording, **given)) for given in ({}, plate))
    assert unaided["lower_sideband_db"] == pytest.approx(-20, abs=1.5)
    assert aided["lower_sideband_db"] == pytest.approx(-40, abs=1.5)


def test_harmonics_beyond_the_band_give_0_db(lines, measure):
    found = named(measure(Sidebands(), lines({50: 3, 250: 0.3}, 1000)))
    assert found["gamma5_db"] < -50
    assert found["gamma11_db"] == found["gamma13_db"] == 0
