import numpy as np
import pytest

from sideband.recordings import Recording, resample, supply_hz


def tones(rate_hz, length, lines):
    t = np.arange(length) / rate_hz
    return np.array(
        [1 + sum(a * np.sin(2 * np.pi * hz * t + k) for hz, a in lines) for k in (0, 2)]
    )


@pytest.mark.parametrize(
    ("old_hz", "new_hz"), [(1000, 10_000), (10_000, 1000), (12_800, 10_000), (1601.3323, 10_000)]
)
def test_resampling_is_flat_and_true_to_the_very_ends(old_hz, new_hz):
    lines = [(59.7, 2), (55, 0.05), (0.45 * min(old_hz, new_hz), 0.1)]
    new = resample(Recording(tones(old_hz, round(2 * old_hz), lines), old_hz), new_hz)
    assert new.seconds == pytest.approx(2, abs=1 / min(old_hz, new_hz))
    np.testing.assert_allclose(new.samples, tones(new_hz, new.samples.shape[1], lines), atol=2e-4)


def test_the_ends_of_a_short_noiseless_recording_do_not_run_away():
    rng = np.random.default_rng(0)
    for length in rng.choice([50, 64, 100, 400], 100):
        lines = [(10 ** rng.uniform(0, 3), rng.random()) for _ in range(4)]
        old = Recording(tones(10_000, length, lines), 10_000)
        assert np.abs(resample(old, 5000).samples).max() < 1.2 * np.abs(old.samples).max()


def test_resampling_does_not_alias():
    new = resample(Recording(tones(10_000, 20_000, [(560, 1)]), 10_000), 1000)
    np.testing.assert_allclose(new.samples, 1, atol=1e-4)


@pytest.mark.parametrize("hz", [15.2, 49.93, 60.0, 400.3])
def test_the_supply_is_found_between_bins(hz):
    recording = Recording(tones(2000, 2000, [(hz, 1), (2 * hz, 0.1)]), 2000)
    assert supply_hz(recording) == pytest.approx(hz, abs=0.002)


def test_noise_and_silence_have_no_supply():
    assert supply_hz(Recording(np.random.default_rng(0).normal(size=(1, 1000)), 1000)) is None
    assert supply_hz(Recording(np.full((3, 1000), 0.1), 1000)) is None


def test_without_continuing_the_ends_the_middle_is_still_true():
    new = resample(Recording(tones(1000, 2000, [(59.7, 2)]), 1000), 2000, continued=False)
    expected = tones(2000, 4000, [(59.7, 2)])
    np.testing.assert_allclose(new.samples[:, 200:-200], expected[:, 200:-200], atol=2e-4)
