import json
import re
from dataclasses import replace

import numpy as np
import pytest

from sideband import Nameplate, configure, learn, write_recording
from sideband.device.doctor import board_checks, doctor
from sideband.device.protocol import StoreState
from sideband.device.virtual_port import play
from sideband.recordings import Recording
from sideband.simulator import Sensor

A, B, C = np.exp(-2j * np.pi * np.arange(3) / 3)


def motor(*phasors, amps=3, hz=50):
    turning = np.exp(2j * np.pi * hz * np.arange(20_000) / 10_000)
    return Recording(amps * 2**0.5 * np.outer(phasors or (A, B, C), turning).real, 10_000)


def stuck(channel, count):
    counts = Sensor().counts(motor().samples, np.random.default_rng(0))
    counts[:, channel] = count
    return counts


def complaints(board):
    """A line for each check that is not ok. A new board has no baseline."""
    found = doctor(board)
    assert found.passed == all(check.state != "failed" for check in found.checks)
    checks = [check for check in found.checks if check.state != "ok" and check.found != "none"]
    return "\n".join(f"{c.name} {c.state}: {c.found}. {c.fix}" for c in checks)


@pytest.fixture
def fitted(start):
    board, virtual = start(feed=motor())
    configure(board, nameplate=Nameplate(rated_rpm=1450, rated_amps=4))
    return board, virtual


def test_each_fault_of_a_sensor_or_its_wiring_is_named_with_its_fix(fitted):
    board, virtual = fitted
    cases = [
        (motor(), Sensor(), r"\Z"),
        (motor(A, C, B), Sensor(offsets_amps=(0.3, 0, -0.3)), r"\Z"),
        (None, Sensor(), "wiring skipped: no current"),
        (stuck(1, 0), None, r"sensor B \(PB0\) failed: it rests at 0.00 V.*supply"),
        (stuck(0, 4095), None, r"sensor A \(PA1\) failed: it rests at 3.30 V.*R2"),
        (stuck(2, 1862), None, r"sensor C \(PB1\) failed: its reading never changes"),
        (motor(), Sensor(noise_amps=0.05), r"sensor A \(PA1\) failed: it has 0.05\d A of noise"),
        (motor(), Sensor(offsets_amps=(0, 1, 0)), r"sensor B.*warning: its zero is \+1.00 A off"),
        (motor(), Sensor(gains=(1, -1, 1)), r"wiring failed: sensor B \(PB0\) faces the other way"),
        (motor(), Sensor(gains=(1, 1, 0)), "wiring failed: no current passes sensor C"),
        (motor(), Sensor(gains=(1, 0, 0)), "wiring failed: .* B .* or C .*--channels 1"),
        (motor(), Sensor(gains=(1, 1.1, 1)), "wiring warning: .*gains differ.*calibrate"),
        (motor(0, 1, -1), Sensor(), "wiring failed: the phase of sensor A .* is lost"),
        (motor(A, A, B), Sensor(), "wiring failed: the three currents do not add up"),
        (motor(amps=16), Sensor(), "wiring failed: .*beyond the sensors' range.*transformers"),
        (motor(amps=0.1), Sensor(), "wiring warning: the current is only 7 counts"),
        (motor(hz=51.5), Sensor(), "sample rate warning: .* 51.50 Hz.*crystal"),
        (motor(amps=7), Sensor(), "nameplate warning: the motor draws 175%"),
    ]
    for feed, sensor, expected in cases:
        play(board, virtual, feed, sensor)
        found = complaints(board)
        assert re.match(expected, found), (expected, found)


def test_a_dead_crystal_fails_the_clock_and_samples_nothing(start):
    board, _ = start(crystal=False)
    assert re.match(r"clock failed: .*\nsensors skipped", complaints(board))


def test_a_noisy_line_fails_the_link(fitted):
    board, virtual = fitted
    virtual.damage_line(to_host=3e-5)
    assert re.match(r"link failed: \d+ frames were damaged.*cable", complaints(board))


def test_lost_samples_and_a_crash_are_told(fitted):
    board, virtual = fitted
    virtual.inject_overrun()
    virtual.advance(0.5)
    assert complaints(board).startswith("running warning: samples were lost")
    virtual.inject_fault()
    virtual.advance(0.5)
    assert "running warning: started by a fault in the firmware at 0x08" in complaints(board)


def test_a_low_rail_and_a_bad_flash_fail(fitted):
    board, _ = fitted
    health = replace(board.health(), rail_volts=3.0, store=StoreState.FAILED)
    checks = board_checks(health, board.identity)
    assert [check.name for check in checks if check.state == "failed"] == ["supply", "flash"]


def test_a_stale_baseline_fails(fitted):
    board, _ = fitted
    learn(board)
    assert complaints(board) == ""
    configure(board, amps_per_count=0.0135)
    assert re.match("baseline failed: stale.*sideband learn", complaints(board))


def test_the_command_exits_1_only_if_a_check_failed(sideband, tmp_path):
    sound = sideband("doctor", "--port", "virtual")
    assert (sound.exit_code, "No check failed." in sound.stdout) == (0, True)
    write_recording(tmp_path / "reversed.npz", motor(A, B, -C))
    result = sideband("doctor", "--port", "virtual", "--feed", tmp_path / "reversed.npz", "--json")
    failed = [c["name"] for c in json.loads(result.stdout)["checks"] if c["state"] == "failed"]
    assert (result.exit_code, failed) == (1, ["wiring"])
