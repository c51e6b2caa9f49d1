import json

import numpy as np
import pytest
from click.testing import CliRunner

from sideband import configure
from sideband.cli import calibrate as command
from sideband.device.calibrate import calibrate, sweep
from sideband.device.collect import record
from sideband.device.virtual_port import play
from sideband.errors import InputError
from sideband.recordings import Recording
from sideband.simulator import Sensor

# The first sensor has the errors that the edge-device paper found.
SENSOR = Sensor(gains=(0.99162, 1.03, 0.95), offsets_amps=(0.29, -0.1, 0.0))
TURNS = 50.3 * np.arange(30_000) / 10_000


def direct(amps):
    return Recording(np.outer(np.broadcast_to(amps, 3), np.ones(16)), 10_000)


def alternating(*phasors):
    return Recording(2**0.5 * np.outer(phasors, np.exp(2j * np.pi * TURNS)).real, 10_000)


@pytest.fixture
def bench(start):
    """A board, and a function that passes (stated amperes, true current) through it in turn."""
    board, virtual = start()

    def passing(*steps, sensor=SENSOR):
        for known, current in steps:
            play(board, virtual, current, sensor)
            yield known

    return board, passing


def values(result, name):
    return [getattr(channel, name) for channel in result.channels]


def test_a_staircase_finds_offset_gain_noise_and_hysteresis(bench):
    board, passing = bench
    # The second sensor reads 20 mA high on the way down.
    steps = [(amps, direct(amps)) for amps in (-10, 0, 10)]
    steps += [(amps, direct((amps, amps + 0.02, amps))) for amps in (10, 0, -10)]
    result = calibrate(board, passing(*steps))
    assert values(result, "gain_error") == pytest.approx([-0.00838, 0.03, -0.05], abs=5e-5)
    assert values(result, "offset_amps") == pytest.approx([0.29, -0.09, 0], abs=1e-3)
    assert values(result, "hysteresis_amps") == pytest.approx([0, 0.0206, 0], abs=1e-3)
    noise_amps = np.hypot(0.007, 0.01343 / 12**0.5) / np.array(SENSOR.gains)
    assert values(result, "noise_amps") == pytest.approx(noise_amps, rel=0.03)

    list(passing((None, direct(7))))
    assert record(board).samples.mean(axis=1) == pytest.approx([7, 6.99, 7], abs=2e-3)


def test_zero_and_gain_can_be_set_in_two_runs(bench):
    board, passing = bench
    with pytest.raises(InputError, match="needs its zero first"):
        calibrate(board, passing((5, direct(5))))
    assert values(calibrate(board, passing((0, None))), "gain_error") == [None] * 3
    result = calibrate(board, next(passing(((5, 4, -3), direct((5, 4, -3))))))
    assert values(result, "gain_error") == pytest.approx([-0.00838, 0.03, -0.05], abs=1e-4)
    assert values(result, "offset_amps") == [None] * 3


@pytest.mark.parametrize(
    "phasors",
    [(5, 5, 5), (5.5, -2.5 - 4j, -3 + 4j)],
    ids=["one wire through all three", "an unbalanced motor"],
)
def test_one_alternating_current_sets_all_gains_and_hides_no_unbalance(bench, phasors):
    board, passing = bench
    result = calibrate(board, passing((np.abs(phasors).mean(), alternating(*phasors))))
    assert values(result, "gain_error") == pytest.approx([-0.00838, 0.03, -0.05], abs=2e-4)


def test_a_step_that_is_not_as_stated_is_named_and_nothing_is_saved(bench):
    board, passing = bench
    before, none = board.settings(), (0, None)
    fading = Recording(alternating(5, 5, 5).samples * np.linspace(1, 0.7, len(TURNS)), 10_000)
    cases = {
        "switch the motor off": [(0, alternating(1, 1, 1))],
        "far from mid-range": [(0, direct(8))],
        r"reads 70% .* rms.*--amps-per-count 0.019": [(7.07, alternating(5, 5, 5))],
        r"B \(PB0\) reads -103% .* other way": [none, (5, direct((5, -5, 5)))],
        r"C \(PB1\) reads -?0% .* passes through": [none, (5, direct((5, 5, 0)))],
        "too little": [none, (0.1, direct(0.1))],
        "end of its range": [(20, alternating(20, 20, 20))],
        "neither steady": [(5, fading)],
        "off the line": [none, (5, direct(4)), (10, direct(10))],
        "not a known current": [((1, 2), None)],
        "nothing to calibrate": [],
    }
    for words, steps in cases.items():
        with pytest.raises(InputError, match=words):
            calibrate(board, passing(*steps))
    assert not calibrate(board, passing(none), save=False).saved
    assert board.settings() == before


def test_one_sensor_is_calibrated_alone(bench):
    board, passing = bench
    before = configure(board, channels=1).settings.calibration
    calibrate(board, passing((0, direct((0, 9, 9))), (5, alternating(5, 0, 0))))
    after = board.settings().calibration
    assert after.amps_per_count[0] == pytest.approx(before.amps_per_count[0] / 0.99162, rel=2e-4)
    assert after.zero_counts[1:] == before.zero_counts[1:]


def test_the_sweep_is_the_papers():
    assert sweep(10) == [*range(-10, 11), *range(10, -11, -1)]


def test_the_command_with_no_terminal(sideband):
    zeroed = json.loads(sideband("calibrate", "--port", "virtual", "--json").stdout)
    assert (zeroed["saved"], zeroed["source"]) == (True, "virtual")
    assert zeroed["channels"][0]["offset_amps"] == pytest.approx(0, abs=1e-3)
    steps = ("--amps", "0", "--amps", "5 A", "--amps", "0")
    assert "Falling" in sideband("calibrate", "--port", "virtual", *steps).stdout

    ended = sideband("calibrate", "--port", "virtual", "--feed", "simulated:healthy", *steps)
    assert ended.exit_code == 2
    assert "standard input ended" in ended.stderr
    assert "decimal point" in sideband("calibrate", "--amps", "5,1").stderr


def test_at_a_terminal_it_asks_until_an_empty_line_and_again_after_a_slip():
    with CliRunner().isolation(input="\n5,1\n5.1\n1 2 3\n\n"):
        assert list(command._guided()) == [(0,), (5.1,), (1, 2, 3)]
