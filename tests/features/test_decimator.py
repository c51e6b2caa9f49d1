import numpy as np
import pytest
from scipy.signal import freqz, lfilter

from design_decimator import design
from sideband.analysis import Setup
from sideband.features.decimator import FACTORS, Decimator
from sideband.sampling import Calibration

PLAIN = Setup(Calibration((1.0,) * 3, (2048.0,) * 3))


@pytest.mark.parametrize("factor", FACTORS[1:])
def test_the_band_is_flat_and_all_that_would_alias_into_it_is_70_db_down(factor):
    decimator = Decimator(factor)
    hz, response = freqz(decimator.taps / decimator.gain, worN=np.arange(0, 5000.1, 0.5), fs=10_000)
    level_db = 20 * np.log10(np.abs(response) + 1e-12)
    assert np.abs(level_db[hz <= 4000 / factor]).max() <= 0.05
    assert level_db[hz >= 6000 / factor].max() <= -70


@pytest.mark.parametrize("factor", FACTORS)
def test_the_stored_taps_are_the_designed_ones(factor):
    taps, gain = design(factor)
    assert Decimator(factor).taps / Decimator(factor).gain == pytest.approx(
        taps / gain, abs=2 / gain
    )


@pytest.mark.parametrize("hz", [1200, 1950, 2333, 4700])
def test_a_full_scale_tone_leaves_its_alias_70_db_down(hz):
    tone = 2048 + 2000 * np.cos(2 * np.pi * hz * np.arange(20_000) / 10_000 + 1)
    out = Decimator(5).reference(np.rint(tone).astype(np.uint16)[:, None].repeat(3, 1), PLAIN)
    amplitudes = np.abs(np.fft.rfft(out[0] * np.hanning(4000)))[1:] / 1000
    assert amplitudes.max() < 2000 * 10 ** (-70 / 20)


@pytest.mark.parametrize("factor", FACTORS)
def test_the_output_is_scipys_to_the_last_bits_of_a_float(factor, setup):
    counts = np.random.default_rng(factor).integers(0, 4096, (2000, 3), np.uint16)
    decimator = Decimator(factor)
    filtered = lfilter(decimator.taps / decimator.gain, 1, setup.calibration.to_amps(counts))
    found, expected = decimator.reference(counts, setup), filtered[:, factor - 1 :: factor]
    # 5 µA is a 2,500th of a count.
    np.testing.assert_allclose(found[:, 20:], expected[:, 20:], rtol=2e-7, atol=5e-6)


@pytest.mark.parametrize("factor", FACTORS)
def test_no_counts_can_overflow_the_sum(factor):
    assert np.abs(Decimator(factor).taps.astype(int)).sum() * 4095 < 2**31
