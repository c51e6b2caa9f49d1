"""The relay, the LED, the button, restarts and what is remembered, on the virtual board."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

import power_cut
from probe_analysis import CUES, Probe
from sideband.analysis import Status
from sideband.device.boards import BOARDS, RELAY_PIN
from sideband.device.client import Board
from sideband.device.collect import record
from sideband.device.protocol import EventKind, Restart


def cue(name=None, frames=1):
    return np.full((frames, 3), CUES.get(name, 2000), np.uint16)


def relay(virtual):
    return virtual.pins().get(RELAY_PIN, False)


def play(virtual, name, seconds):
    virtual.set_feed(cue(name), align=True)
    virtual.advance(seconds)


def blinks(virtual, board_id):
    """How often the LED lights in two seconds, and for how long in all."""
    board = BOARDS[board_id]
    changes = virtual.pin_history(board.led_pin)
    times = virtual.snapshot().seconds - 2.025 + np.arange(200) / 100
    latest = np.searchsorted([seconds for seconds, _ in changes], times) - 1
    lit = np.array([changes[at][1] != board.led_active_low for at in latest])
    return int((lit & ~np.roll(lit, 1)).sum()), round(lit.sum() / 100, 1)


@pytest.mark.parametrize("board_id", BOARDS)
def test_the_led_the_relay_and_the_button_with_no_pc(start, board_id):
    virtual, board = start(board_id=board_id, feed=cue())
    assert not relay(virtual)
    seen = []
    for name, seconds in [("STOPPED", 5), ("UNKNOWN", 5), (None, 6), ("WATCH", 9), ("ALARM", 9)]:
        play(virtual, name, seconds)
        seen.append((blinks(virtual, board_id), relay(virtual)))
    assert seen == [
        ((1, 0.1), True),
        ((1, 1.0), True),
        ((1, 1.9), True),
        ((2, 0.2), True),
        ((10, 1.0), False),
    ]
    play(virtual, "STOPPED", 3)
    assert not relay(virtual)
    virtual.press_button(0.3)
    virtual.advance(0.2)
    assert relay(virtual)
    assert [(event.kind, event.level) for event in board.events()] == [
        (EventKind.RESTART, Status.OK),
        (EventKind.LEVEL, Status.WATCH),
        (EventKind.LEVEL, Status.ALARM),
        (EventKind.ALARM_CLEARED, Status.OK),
    ]


def test_an_alarm_keeps_the_relay_off_through_a_power_cut(start):
    virtual, _ = start(feed=cue("ALARM"))
    virtual.advance(17)
    virtual.set_feed(cue("STOPPED"))
    cut_s = virtual.snapshot().seconds
    virtual.power_on()
    virtual.advance(10)
    assert not any(level for seconds, level in virtual.pin_history(RELAY_PIN) if seconds >= cut_s)
    with Board(virtual.url) as board:
        assert board.health().state == Status.ALARM
        board.clear_alarm()
        assert next(board.readings()).state == Status.STOPPED
    assert relay(virtual)


def test_a_dead_sensor_drops_the_relay(start):
    virtual, _ = start(feed=cue())
    play(virtual, "DEAD_CHANNEL", 3)
    assert relay(virtual)
    virtual.advance(4)
    assert not relay(virtual)


@pytest.mark.parametrize(("live", "replayed"), [(None, "ALARM"), ("ALARM", None)])
def test_the_hosts_samples_touch_neither_relay_nor_flash(start, live, replayed):
    probe = Probe(window_s=0.1)
    virtual, board = start(probe, feed=cue(live))
    virtual.advance(17)
    before = virtual.pin_history(RELAY_PIN), virtual.snapshot().flash_operations, board.health()
    setup = board.settings().setup
    for _ in range(70):  # 7 s of windows would raise an alarm
        status = board.replay(cue(replayed, 1000), setup).outcome.status
    assert status == (Status.ALARM if replayed else Status.OK)
    assert (virtual.pin_history(RELAY_PIN), virtual.snapshot().flash_operations) == before[:2]
    assert board.health().state == before[2].state == (Status.ALARM if live else Status.OK)


def test_the_relay_bears_a_capture_but_not_a_long_stream(start):
    virtual, board = start(feed=cue())
    virtual.advance(3)
    before = virtual.pin_history(RELAY_PIN)
    board.capture()
    virtual.advance(3)
    assert virtual.pin_history(RELAY_PIN) == before
    stream = board.stream()
    list(itertools.islice(stream, 55))
    assert not relay(virtual)
    assert board.health().state == Status.UNKNOWN


def test_short_pauses_that_leave_no_whole_window_drop_the_relay_and_are_foretold(start, caplog):
    virtual, board = start(feed=cue())
    virtual.advance(3)
    record(board)
    assert relay(virtual) and not caplog.text
    for _ in range(7):
        virtual.advance(0.1)
        board.capture()
    assert not relay(virtual)
    virtual.advance(3)
    record(board, 10.2)
    assert "relay may drop" in caplog.text


@pytest.mark.parametrize(
    ("name", "cause"),
    [("HANG", Restart.WATCHDOG), ("FAULT", Restart.FAULT), ("OVERFLOW", Restart.STACK_OVERFLOW)],
)
def test_a_crash_restarts_the_board_and_is_reported(start, name, cause):
    virtual, board = start(feed=cue(), take_faults=True)
    virtual.advance(3)
    if name == "HANG":
        virtual.inject_hang()
    else:
        virtual.set_feed([(cue(name), 2), cue()], align=True)
    virtual.advance(20)
    health, event = board.health(), board.events()[-1]
    assert (health.restart, health.boot, health.state) == (cause, 2, Status.OK)
    assert (event.kind, event.code, event.address) == (
        EventKind.RESTART,
        cause,
        health.fault_address,
    )
    if cause == Restart.FAULT:
        assert virtual.read(health.fault_address + 1, 1) == b"\xde"  # the probe's UDF instruction
    levels = [bool(level) for _, level in virtual.pin_history(RELAY_PIN)]
    assert [level for level, _ in itertools.groupby(levels)] == [False, True, False, True]


def test_a_crystal_that_stops_is_reported_and_drops_the_relay(start):
    virtual, board = start(feed=cue())
    virtual.advance(3)
    virtual.set_crystal(False)
    virtual.advance(5)
    health = board.health()
    assert (health.restart, health.crystal, health.relay) == (Restart.CRYSTAL_LOST, False, False)
    assert blinks(virtual, "nucleo_f411re") == (3, 0.3)


def test_settings_and_log_outlast_new_firmware(start, tmp_path):
    virtual, board = start(flash_file=tmp_path / "flash")
    board.save_settings(power_cut.NEW)
    events = board.events()
    virtual.close()
    _, board = start(Probe(window_s=0.1), flash_file=tmp_path / "flash")
    assert board.settings() == power_cut.NEW
    assert board.events()[:2] == events
    assert next(board.readings()).outcome.confidence == 3500  # the probe's echo of the nameplate


@pytest.mark.parametrize("motor", ["STOPPED", None])
def test_a_full_log_moves_on_and_costs_samples_only_if_the_motor_never_stops(start, motor):
    virtual, board = start(feed=cue(motor))
    for number in range(260):
        board.save_settings(replace(power_cut.NEW, name=str(number)))
        if number % 40 == 0:
            virtual.advance(2.1)
    numbers = [event.number for event in board.events()]
    assert len(numbers) >= 128 and numbers == list(range(numbers[0], 262))
    erases_since_start = sum(virtual.snapshot().erases) - 2
    assert erases_since_start >= 2
    assert board.health().overruns == (0 if motor else erases_since_start)


def test_a_power_cut_leaves_the_old_settings_or_the_new():
    results = power_cut.run(most_cuts=4)
    assert [set(outcomes) for outcomes in results.values()] == [{"old", "new"}] * 3
