"""True samples at the two ends of a table, which look like headings, strays or sums."""

import numpy as np
import pytest

from sideband.recordings import read_recording


def read(saved, head, *columns, rate_hz=1000):
    rows = [",".join(f"{value:g}" for value in row) for row in zip(*columns, strict=True)]
    return read_recording(saved([head, *rows]), rate_hz).samples


def test_a_first_row_of_zero_and_one_under_headings_is_a_sample(saved):
    times = np.arange(500) / 1000
    samples = np.cos(300 * times).round(5)
    np.testing.assert_array_equal(read(saved, "t,ia", times, samples), [samples])


def test_a_noisy_wave_under_a_heading_may_start_at_zero(saved, currents):
    samples = np.r_[0, currents()[0]]
    np.testing.assert_array_equal(read(saved, "ia", samples), [samples])


@pytest.mark.parametrize(("head", "first"), [("t,ia,ib,ic", 0), ("ia,ib,ic", 0.001)])
def test_the_sample_before_a_switch_closes_is_kept(head, first, saved, currents):
    samples = currents(500, 1e6)
    samples[:, 0] = first
    times = [np.arange(500) / 1e6] * head.startswith("t")
    np.testing.assert_array_equal(read(saved, head, *times, *samples, rate_hz=1e6), samples)


@pytest.mark.parametrize("rest", [0, 0.00213])
def test_a_current_switched_off_at_the_end_is_no_row_of_means(rest, saved, currents):
    samples = np.c_[currents(), np.full((3, 3), rest)]
    np.testing.assert_array_equal(read(saved, "ia,ib,ic", *samples), samples)


@pytest.mark.parametrize(("label", "kept"), [("Mean", 1500), ("max load", 1501)])
def test_a_last_row_is_a_sum_if_its_label_says_so(label, kept, saved, currents):
    rows = [f"{a},{b}," for a, b, _ in currents().T]
    recording = read_recording(saved(["ia,ib,", *rows, f"0.1,0.2,{label}"]), 1000)
    np.testing.assert_array_equal(recording.samples, np.c_[currents()[:2], [0.1, 0.2]][:, :kept])
