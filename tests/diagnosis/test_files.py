"""A file is thinned and held in single precision, and still has the states of its samples."""

import numpy as np
import pytest

from sideband import Recording, diagnose
from sideband.recordings import read_past_gaps, write_recording


def phases(seconds, rate_hz):
    time_s = np.arange(round(seconds * rate_hz)) / rate_hz
    noise = np.random.default_rng(0).normal(0, 0.002, (3, len(time_s)))
    return np.sin(2 * np.pi * (50 * time_s - np.arange(3)[:, None] / 3)) + noise


@pytest.fixture
def stator_of(tmp_path):
    def both(samples, rate_hz):
        write_recording(tmp_path / "run.npz", recording := Recording(samples, rate_hz))
        return [diagnose(s).findings["stator"].code for s in (tmp_path / "run.npz", recording)]

    return both


def test_two_phases_in_the_counts_of_a_32_bit_converter(stator_of):
    assert stator_of(np.rint(phases(2, 5000)[:2] * 2**30), 5000) == ["balanced"] * 2


def test_a_skip_shorter_than_a_thinned_step_is_seen(stator_of):
    amps = phases(2, 125_000)
    kept = np.arange(amps.shape[1]) % 41_000 >= 2
    assert stator_of(amps[:, kept], 125_000) == ["stalled"] * 2


def test_a_short_capture_is_not_thinned_away(tmp_path):
    write_recording(tmp_path / "scope.npz", Recording(amps := phases(2e-4, 25e6), 25e6))
    (block,) = read_past_gaps(tmp_path / "scope.npz", seconds=20, least_hz=40_000)
    np.testing.assert_array_equal(block.recording.samples, amps)
