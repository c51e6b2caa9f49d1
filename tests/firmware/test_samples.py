"""Capture, stream, replay and the measuring cycle of the real image, on the virtual board."""

import itertools

import numpy as np
import pytest

import bench_link
import stalled_stream
from probe_analysis import Probe
from sideband.analysis import Setup
from sideband.device import protocol
from sideband.device.boards import BOARDS
from sideband.device.client import GapError
from sideband.errors import DeviceError, InputError
from sideband.nameplate import Nameplate
from sideband.sampling import Calibration

SETUP = Setup(Calibration((0.5, -0.25, 1), (1, 2, 3)), 1, Nameplate(poles=4, rated_rpm=1450))
LARGE = Probe(window_s=30, value_count=5000, name='Pumpe "süd" */ \\ 泵')


def assert_same(found, expected):
    assert np.array_equal(found.values, expected.values)
    assert vars(found) | {"values": 0} == vars(expected) | {"values": 0}


@pytest.mark.parametrize("board_id", BOARDS)
def test_each_board_says_what_it_is_and_captures_exactly(start, noise, board_id):
    virtual, board = start(board_id=board_id)
    identity = board.identity
    assert (identity.board, identity.window_s, identity.about) == (board_id, 2, {"kind": "probe"})
    assert identity.analysis_digest == Probe().digest[:16]
    assert board.source == "virtual"
    counts = noise(20_000)
    counts[:300], counts[300:600] = 0, 4095  # the extremes of COBS too
    virtual.set_feed(counts)
    assert np.array_equal(board.capture(), counts)
    health, rail_volts = board.health(), BOARDS[board_id].rail_volts
    assert (health.mode, health.overruns) == (protocol.Mode.WATCH, 0)
    assert health.rail_volts == pytest.approx(rail_volts, abs=0.01)
    volts_per_count = board.settings().calibration.amps_per_count[0] * 0.060
    assert volts_per_count == pytest.approx(rail_volts / 4096)


def test_a_replay_of_30_s_returns_5000_values(start, noise):
    _, board = start(LARGE)
    counts = noise(300_000)
    reading = board.replay(counts, SETUP)
    assert_same(reading.outcome, LARGE.reference(counts, SETUP))
    assert (reading.source, board.identity.analysis_name) == ("replay", LARGE.name)


def test_the_cycle_count_is_that_of_the_analysis(start, noise):
    virtual, board = start()
    board.replay(noise(20_000), SETUP)
    virtual.counters(clear=True)
    reading = board.replay(noise(20_000), SETUP)
    spent = virtual.counters().inclusive
    expected = sum(spent[f"analysis_{step}"].cycles for step in ("begin", "feed", "finish"))
    assert reading.cycles == pytest.approx(expected, rel=0.02)


@pytest.mark.parametrize(
    ("counts", "setup", "words"),
    [
        (np.zeros((200, 3), int), SETUP, r"shape \(20000, 3\)"),
        (np.full((20_000, 3), 4096), SETUP, "from 0 to 4095"),
        (np.zeros((20_000, 3)), SETUP, "integers"),
        (np.zeros((20_000, 3), int), Setup(Calibration((np.nan,) * 3, (0,) * 3)), "per count"),
    ],
)
def test_a_replay_refuses_what_the_board_would_misread(start, counts, setup, words):
    with pytest.raises(InputError, match=words):
        start()[1].replay(counts, setup)


@pytest.mark.parametrize(
    "probe",
    [Probe(), Probe(0.5, busy_turns=1_200_000), Probe(0.5, value_count=3000)],
    ids=["plain", "slow to finish", "many values"],
)
def test_every_sample_is_analysed_in_order(start, noise, probe):
    virtual, board = start(probe)
    frames = board.identity.window_frames
    counts, setup = noise(4 * frames), board.settings().setup
    virtual.set_feed(counts, align=True)
    for window, reading in zip(np.split(counts, 4), board.readings(), strict=False):
        assert_same(reading.outcome, probe.reference(window, setup))
        assert reading.overruns == 0
    latency_ms = reading.latency_cycles / 96_000
    assert 100 < latency_ms < 240 if probe.busy_turns else latency_ms < 1


def test_values_that_were_overwritten_are_not_sent(start):
    virtual, board = start(Probe(0.5, value_count=3000))
    virtual.advance(5.3)
    assert board.next_reading(after=0).outcome.values.size == 0


def test_a_few_values_keep_for_a_whole_window(start, noise):
    counts = noise(20_000)
    virtual, board = start(feed=counts)
    virtual.advance(3.9)
    expected = Probe().reference(counts, board.settings().setup)
    assert_same(board.next_reading(after=0).outcome, expected)


def test_an_analysis_too_slow_for_the_ring_is_counted_and_sees_only_whole_windows(start):
    ramp = np.repeat(np.arange(16, 4096, dtype=np.uint16), 10)[:, None].repeat(3, axis=1)
    _, board = start(Probe(0.1, busy_turns=3_500_000), feed=ramp)
    readings = list(itertools.islice(board.readings(), 3))
    assert readings[-1].overruns >= 2
    assert all(r.outcome.values[1] - r.outcome.values[0] in (99, 100) for r in readings)


@pytest.mark.parametrize("conversions", [1, 2, 3])
def test_channels_do_not_rotate_after_an_overrun(start, conversions):
    counts = np.array([[100, 200, 300]], np.uint16)
    virtual, board = start(feed=counts)
    virtual.inject_overrun(conversions)
    reading = next(board.readings())
    expected = Probe().reference(counts.repeat(20_000, axis=0), board.settings().setup)
    assert_same(reading.outcome, expected)
    assert reading.overruns == 1


def test_an_overrun_ends_a_stream_with_a_gap_after_the_good_samples(start, noise):
    virtual, board = start()
    counts, pieces = noise(50_000), []
    virtual.set_feed(counts)
    with pytest.raises(GapError, match="lost samples"):
        for piece in board.stream():
            pieces.append(piece)
            if len(pieces) == 3:
                virtual.inject_overrun()
    received = np.concatenate(pieces)
    assert len(received) > 6000
    assert np.array_equal(received, counts[: len(received)])


def test_a_stream_outlasts_stalls_of_a_second():
    assert stalled_stream.run(12.345) == stalled_stream.Result(123_450, 0, 3, False, 0)


def test_a_stream_outlasts_the_longest_stall_that_the_manual_promises():
    assert stalled_stream.run(4, stall_s=1.5) == stalled_stream.Result(40_000, 0, 1, False, 0)


@pytest.mark.parametrize("stall_s", [2.5, 20])
def test_a_longer_stall_is_a_gap(stall_s):
    result = stalled_stream.run(30, stall_s)
    assert (result.gap_reported, result.wrong_frames, result.overruns) == (True, 0, 1)


def test_a_board_whose_host_has_gone_returns_to_its_motor(start):
    virtual, board = start()
    next(board.stream())
    virtual.advance(11)
    health = board.health()
    assert (health.mode, health.windows) == (protocol.Mode.WATCH, 1)


def test_samples_cross_a_noisy_line_unchanged(start, noise):
    virtual, board = start()
    counts = noise(20_000)
    virtual.set_feed(counts)
    virtual.damage_line(to_board=1e-4, to_host=1e-4, seed=1)
    assert np.array_equal(board.capture(), counts)
    assert_same(board.replay(counts, SETUP).outcome, Probe().reference(counts, SETUP))
    assert board.link.bad_frames > 3 < board.health().bad_frames


def test_without_its_crystal_a_board_says_so_and_does_not_sample(start, noise):
    _, board = start(crystal=False)
    assert not board.health().crystal
    for action in (board.capture, lambda: next(board.readings())):
        with pytest.raises(DeviceError, match="crystal did not start"):
            action()


def test_a_kilobyte_of_stack_is_left_beside_an_analysis_that_takes_three(start, noise):
    _, board = start()
    next(board.readings())
    board.replay(noise(20_000), SETUP)
    interrupt_bytes = 200  # one could have come at the deepest point
    assert 1024 + interrupt_bytes <= board.health().stack_untouched_bytes < 2048


def test_the_benchmark_runs():
    assert set(bench_link.run(1)) == {"image", "watch", "stream", "replay", "stack"}
