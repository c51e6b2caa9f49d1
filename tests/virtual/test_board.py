import os
import socket
import subprocess
import sys
import time
from itertools import islice
from urllib.parse import urlsplit

import numpy as np
import pytest

from probe_analysis import CUES, Probe
from sideband import simulator
from sideband.device.boards import BOARDS
from sideband.device.build import build_image
from sideband.device.client import Board, GapError
from sideband.device.protocol import Restart
from sideband.device.virtual import VirtualBoard, feeds
from sideband.errors import DeviceError, InputError
from sideband.recordings import Recording
from sideband.sampling import Calibration

RAMP = (np.arange(90_000) % 4093).reshape(-1, 3)


def sine(hz, rate_hz, seconds, amps=5.0):
    time_s = np.arange(round(rate_hz * seconds)) / rate_hz
    return amps * np.cos(2 * np.pi * (hz * time_s - np.arange(3)[:, None] / 3))


@pytest.fixture(scope="module")
def shared(image):
    with VirtualBoard(image()) as virtual:
        yield virtual


@pytest.fixture
def virtual(shared):
    shared.power_on()
    shared.damage_line()
    shared.set_feed(RAMP, simulator.Sensor())
    return shared


@pytest.fixture
def board(virtual):
    with Board(virtual.url) as board:
        yield board


def connect(virtual):
    return socket.create_connection(("127.0.0.1", urlsplit(virtual.url).port), timeout=60)


@pytest.mark.parametrize("board_id", BOARDS)
def test_each_board_captures_its_feed_from_the_first_sample(image, board_id):
    with VirtualBoard(image(board_id), board_id, RAMP) as virtual, Board(virtual.url) as board:
        assert np.array_equal(board.capture(), RAMP[:20_000])
        assert board.source == "virtual"
        assert board.health().rail_volts == pytest.approx(BOARDS[board_id].rail_volts, abs=0.005)


def test_a_recording_is_resampled_and_loops_without_a_jump_in_phase(virtual, board):
    virtual.set_feed(Recording(sine(49.7, 2560, 0.73), 2560))
    amps = Calibration.preset().to_amps(board.capture())
    assert np.abs(amps - sine(49.7, 10_000, 2)).max() < 0.15


def test_a_drifting_supply_is_played_once_as_it_was_and_then_holds_its_frequency():
    time_s = np.arange(80_000) / 10_000
    turns = 60 * time_s + 0.05 / 8 * time_s**2 / 2
    amps = np.cos(2 * np.pi * (turns - np.arange(3)[:, None] / 3))
    (part,) = feeds.prepare(Recording(amps, 10_000), simulator.Sensor())
    played = np.hstack(list(islice(part.source.blocks(), 60)))
    assert np.abs(played[:, :80_000] - amps).max() < 1e-6
    phase = np.unwrap(np.angle(np.exp(2j * np.pi * np.arange(3) / 3) @ played))
    hz = np.diff(phase[80_000 - 1 :: 10_000]) / (2 * np.pi)
    assert hz == pytest.approx(60.045, abs=0.006)


def test_a_list_plays_its_items_in_turn_and_the_last_goes_on(virtual, board):
    scenario = simulator.Scenario()
    quiet = simulator.Sensor(noise_amps=0)
    virtual.set_feed([RAMP[:700], (None, 0.13), scenario], quiet)
    counts = board.capture()
    assert np.array_equal(counts[:700], RAMP[:700])
    assert set(counts[700:2000].flat) == {round(1.5 / 3.3 * 4096)}
    expected = Calibration.preset().to_counts(simulator.run(scenario, 1.8).samples)
    assert np.abs(counts[2000:] - expected.astype(int)).max() <= 1


@pytest.mark.parametrize(
    ("feed", "message"),
    [
        (Recording(np.zeros((2, 100)), 1000, name="two.csv"), "two.csv has 2 channels"),
        (np.zeros((10, 3)), "must be counts"),
        ([None, RAMP], "item 1 of the feed never ends"),
    ],
)
def test_a_feed_that_cannot_be_played_is_refused(virtual, feed, message):
    with pytest.raises(InputError, match=message):
        virtual.set_feed(feed)


@pytest.mark.parametrize("wait_s", [0.01, 0.137, 0.2])
def test_the_reading_after_an_aligned_feed_is_its_first_window(virtual, board, wait_s):
    virtual.advance(wait_s)
    virtual.set_feed(RAMP[100:], align=True)
    window = RAMP[100:2100]
    reading = next(board.readings())
    assert reading.outcome.values.tolist() == [300, np.where(window > 2000, 1, -1).sum()]


def test_counters_agree_with_the_boards_own_cycle_count(virtual, board):
    virtual.advance(1)
    virtual.counters(clear=True)
    virtual.advance(2)
    counters = virtual.counters()
    feed = counters.inclusive["analysis_feed"]
    assert (counters.seconds, feed.calls) == (pytest.approx(2, abs=1e-3), 100)
    assert next(board.readings()).cycles == pytest.approx(feed.cycles / 10, rel=0.02)


def test_stack_depth_agrees_with_the_firmwares_paint(image):
    with VirtualBoard(image()) as virtual, Board(virtual.url) as board:
        board.capture()
        painted = 5 * 1024 - board.health().stack_untouched_bytes
        assert painted <= virtual.counters().stack_bytes <= painted + 128


def test_time_stands_still_for_a_reader_that_is_away_unless_it_is_advanced(virtual, board):
    stream = board.stream()
    pieces = [next(stream)]
    virtual.advance(0.01)
    before = virtual.snapshot().seconds
    time.sleep(0.3)
    assert virtual.snapshot().seconds - before < 0.002
    virtual.advance(1)
    pieces += [next(stream) for _ in range(10)]
    counts = np.concatenate(pieces)
    assert np.array_equal(counts, RAMP[: len(counts)])
    virtual.advance(2.5)
    with pytest.raises(GapError):
        list(stream)


def test_in_real_time_it_runs_unasked_and_never_ahead_of_the_clock(image):
    with VirtualBoard(image(), realtime=True) as virtual:
        began, first = time.monotonic(), virtual.snapshot().seconds
        while (passed := virtual.snapshot().seconds - first) < 0.3:
            time.sleep(0.06)
        assert passed < time.monotonic() - began + 0.1


@pytest.mark.parametrize("conversions", [0, 1, 2])
def test_an_overrun_reaches_the_firmware(virtual, board, conversions):
    virtual.inject_overrun(conversions)
    virtual.advance(0.1)
    assert board.health().overruns == 1


def test_a_damaged_line_damages_frames_both_ways(virtual, board):
    virtual.inject_bytes(to_board=b"\0noise\0")
    assert board.health().bad_frames == 1
    virtual.set_feed(RAMP)
    virtual.damage_line(to_host=1e-4, seed=1)
    assert np.array_equal(board.capture(), RAMP[:20_000])
    assert board.link.bad_frames > 0


@pytest.mark.parametrize(
    ("action", "cause"),
    [
        (VirtualBoard.reset, Restart.RESET_PIN),
        (VirtualBoard.inject_fault, Restart.FAULT),
        (VirtualBoard.inject_hang, Restart.WATCHDOG),
        (lambda virtual: virtual.set_crystal(False), Restart.CRYSTAL_LOST),
    ],
)
def test_each_restart_has_its_cause_and_lets_go_of_the_pins(virtual, board, action, cause):
    before = virtual.snapshot()
    action(virtual)
    virtual.advance(6)
    virtual.set_crystal(True)
    assert (board.health().restart, virtual.snapshot().boots) == (cause, before.boots + 1)
    assert None in [
        level for seconds, level in virtual.pin_history("PB5") if seconds >= before.seconds
    ]


@pytest.mark.parametrize(
    ("cue", "cause"), [("FAULT", Restart.FAULT), ("OVERFLOW", Restart.STACK_OVERFLOW)]
)
def test_a_crash_can_be_left_to_the_firmwares_own_handler(cue, cause):
    elf = build_image("nucleo_f411re", Probe()).elf
    feed = [np.full((20_000, 3), CUES[cue]), None]
    with VirtualBoard(elf, feed=feed, take_faults=True) as virtual, Board(virtual.url) as board:
        virtual.advance(2.2)
        health = board.health()
        assert (health.restart, health.boot) == (cause, 2)
        if cause == Restart.FAULT:
            assert virtual.read(health.fault_address, 2)[1] == 0xDE  # UDF


def test_flash_outlasts_the_process_and_a_new_image(image, tmp_path):
    flash = tmp_path / "flash.bin"
    for boot, board_id in enumerate(["nucleo_f411re", "disco_f411ve"], 1):
        with (
            VirtualBoard(image(board_id), board_id, flash_file=flash) as virtual,
            Board(virtual.url) as board,
        ):
            assert (board.identity.board, board.health().boot) == (board_id, boot)


def test_another_file_is_not_taken_for_flash(image, tmp_path):
    (tmp_path / "notes.txt").write_text("keep")
    with pytest.raises(InputError, match="is not a virtual board's flash"):
        VirtualBoard(image(), flash_file=tmp_path / "notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "keep"


def test_the_image_of_another_board_stops_with_the_reason(image):
    with pytest.raises(DeviceError, match=r"stopped at \w+\+0x\w+, .*HSEBYP must be 0"):
        VirtualBoard(image("nucleo_f411re"), "blackpill_f411ce")


def test_a_stop_in_mid_request_is_reported_in_place_of_the_lost_port(image, tmp_path):
    flash = tmp_path / "flash.bin"
    with (
        pytest.raises(DeviceError, match=r"stopped at .*takes an erase"),
        VirtualBoard(image(), flash_file=flash) as virtual,
        Board(virtual.url) as board,
    ):
        settings = board.settings()
        with flash.open("r+b") as file:
            file.seek(0x4000)
            file.write(bytes(0xC000))
        board.save_settings(settings)


def test_the_port_serves_one_program_at_a_time_and_none_without_power(virtual, board):
    with connect(virtual) as second:
        assert second.recv(1) == b""
    board.health()
    virtual.power_off()
    with pytest.raises(DeviceError, match="has gone"):
        board.health()


def test_the_emulator_ends_with_its_parent_and_stays_out_of_it(image):
    code = f"""
import sys
from sideband.device.virtual import VirtualBoard
virtual = VirtualBoard({os.fspath(image())!r})
print("unicorn" in sys.modules, flush=True)
virtual.advance(1e9)
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as parent:
        assert parent.stdout.readline().strip() == b"False"
        parent.kill()
        # The emulator holds the same pipe for its errors, which so stays open while it lives.
        assert parent.communicate(timeout=60)[1] == b""
