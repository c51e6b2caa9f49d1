import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import periodogram, welch

from sideband.features import Peaks
from sideband.features.peaks import highest_peaks
from sideband.features.peaks_acf import PeaksAcf
from sideband.nameplate import Nameplate
from sideband.recordings import Recording

MOTOR = {50.13: 2.0, 150.39: 0.05, 74.6: 0.02, 25.66: 0.01, 191.2: 0.002}


def fft_and_psd(row):
    return row.reshape(2, 10, 2)


def test_the_default_resolution_is_the_specified_one():
    assert Peaks().fft.bin_hz <= 0.5
    assert Peaks(window_s=0.4).fft.bin_hz <= 0.5
    assert Peaks().welch.length == 1000
    assert Peaks().welch.starts == (0, 500, 1000, 1500, 2000, 2500, 3000)


def test_the_spectra_are_scipys():
    features = Peaks()
    samples = np.random.default_rng(0).standard_normal((2, 4000))
    fft, short = features.fft, features.welch
    _, power = periodogram(samples, 2000, "hann", 4096, False, scaling="spectrum")
    _, density = welch(samples, 2000, "hann", 1000, 500, 1024, False)
    # Ours has no mean, and its window is sampled half a step later.
    np.testing.assert_allclose(fft.power(samples)[:, 8:], power[:, 8:1639], atol=2e-5)
    np.testing.assert_allclose(
        short.power(samples)[:, 8:] / short.noise_hz, density[:, 8:410], rtol=0.01
    )


@pytest.mark.parametrize("rate_hz", [500, 1000, 3333.3, 10_000, 12_800, 44_100])
def test_lines_come_highest_first_at_any_rate(rate_hz, lines, measure):
    found = measure(Peaks(), lines(MOTOR, rate_hz, offset=0.3))
    expected = np.array([[hz, 20 * math.log10(amps)] for hz, amps in MOTOR.items()])
    assert found.rows.shape == (3, 40)
    for fft, psd in map(fft_and_psd, found.rows):
        np.testing.assert_allclose(fft[:5], expected, atol=0.01)
        # A line's density is its power over the noise bandwidth of half a second of Hann: 3 Hz.
        np.testing.assert_allclose(psd[:5], expected - [0, 10 * math.log10(3)], atol=0.2)
        assert not fft[5:, 0].any()
        assert not psd[5:, 0].any()


@given(st.floats(20, 390), st.integers(15, 120), st.floats(-2, 2))
def test_side_lobes_and_offsets_are_no_peaks(lines, measure, hz, blocks, offset):
    found = measure(Peaks(), lines({hz: 5}, 1000, blocks / 50, 1, offset))
    fft, psd = fft_and_psd(found.rows[0])
    assert fft[0] == pytest.approx([hz, 20 * math.log10(5)], abs=0.02)
    assert not fft[1:, 0].any()
    assert not psd[1:, 0].any()


def test_missing_peaks_lie_at_0_hz_and_four_times_the_sensors_noise(lines, measure):
    fft, _ = fft_and_psd(measure(Peaks(), lines({50: 2})).rows[0])
    level_db = 20 * math.log10(4 * 0.008 * math.sqrt(0.75 / 5000))
    np.testing.assert_allclose(fft[1:], [[0, level_db]] * 9, atol=1e-4)


@pytest.mark.parametrize("rate_hz", [1000, 25_000])
def test_a_clean_file_gives_what_the_noisy_board_gives(rate_hz, lines, sensed, setup, measure):
    features = Peaks().fitted_to(2, 1000, 3)
    # The file at 1 kHz never held the last line, so the model must not see it on the board.
    counts = sensed(lines(MOTOR | {551.4: 0.2}, offset=0.29))
    board, file = features.reference(counts, setup), measure(features, lines(MOTOR, rate_hz))
    np.testing.assert_allclose(board.rows, file.rows, atol=0.6)
    np.testing.assert_allclose(board.rows[:, :4], file.rows[:, :4], atol=0.06)


def test_a_wide_band_reaches_5_khz(lines, measure):
    fft, _ = fft_and_psd(measure(Peaks(band_hz=5000), lines({60: 2, 4940: 0.1})).rows[0])
    np.testing.assert_allclose(fft[1], [4940, -20], atol=0.02)


def test_every_whole_window_is_measured_alone(lines):
    samples = np.hstack([lines({hz: 1}, 1000, s).samples for hz, s in [(50, 2), (60, 3.5)]])
    found = Peaks(band_hz=400).measure(Recording(samples, 1000), Nameplate())
    assert [each.supply_hz for each in found] == pytest.approx([50, 60], abs=0.001)


@pytest.mark.parametrize(("second", "tied"), [(0.01, True), (0.01 + 1e-9, True), (0.0101, False)])
def test_peaks_within_rounding_of_each_other_are_flagged(second, tied):
    fft = Peaks().fft
    heights = np.zeros(fft.bins)
    for top, height in [(100, 1), (500, 0.01), (900, second)]:
        heights[top - 1 : top + 2] = height * np.array([0.5, 1, 0.5])
    peaks, flagged = highest_peaks(fft, heights**2, 1.0)
    assert flagged == tied
    # Of two equal peaks, the lower in frequency comes first.
    assert peaks[1, 0] == pytest.approx((500 if second == 0.01 else 900) * fft.bin_hz)


def test_the_180_peaks_hold_each_phases_spectra_and_its_autocorrelation(lines, measure):
    recording = lines({50: 2, 53.7: 0.3, 250: 0.1}, 2000)
    found = measure(PeaksAcf(), recording).rows.reshape(3, 60)
    np.testing.assert_array_equal(found[:, :40], measure(Peaks(), recording).rows)
    for samples, row in zip(recording.samples, found, strict=True):
        direct = np.correlate(samples, samples, "full")[len(samples) - 1 :]
        periods = 40 * np.arange(1, 25)
        highest = periods[np.argsort(-direct[periods])[:10]]
        lags_ms, heights = row[40:].reshape(10, 2).T
        np.testing.assert_allclose(lags_ms, highest / 2, atol=0.1)
        np.testing.assert_allclose(heights, direct[highest] / direct[0], atol=0.005)


def test_one_phase_gives_60_peaks(lines, measure):
    assert measure(PeaksAcf(), lines(MOTOR, channels=1)).rows.shape == (1, 60)
