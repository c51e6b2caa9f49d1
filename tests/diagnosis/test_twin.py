"""The firmware's C against the NumPy reference."""

from dataclasses import replace

import numpy as np
import pytest

from diagnose_on_chip import OnHost, on_chip, window_of
from sideband.analysis import FEATURE_TOLERANCE, Reason, Setup, Status, relative_error
from sideband.diagnosis import Rules, decode, diagnose, record_of
from sideband.errors import DeviceError
from sideband.features import from_settings
from sideband.features.host_build import HostBuild
from sideband.features.measures import Measures
from sideband.nameplate import Nameplate
from sideband.recordings import Recording
from sideband.sampling import RATE_HZ, Calibration
from sideband.simulator import LABELS, plant_scenario, random_scenario, switched

RULES = Rules(window_s=10)
PLAIN = Setup(Calibration.preset())


@pytest.fixture(scope="module")
def built():
    return OnHost(RULES)


def agreed(built, counts, setup, baseline=None):
    board = built.outcome(counts, setup, baseline)
    difference = RULES.compare(board, RULES.reference(counts, setup, baseline))
    assert not difference.label_differs
    assert difference.feature_error <= FEATURE_TOLERANCE
    return board


@pytest.mark.parametrize("seed", range(10))
def test_simulated_motors_get_the_same_record(built, seed):
    scenario = plant_scenario(seed, LABELS[seed % 5])
    counts, setup = window_of(scenario, 10, channels=1 if seed % 3 == 2 else 3)
    before, _ = window_of(scenario.healthy().again(99, load=0.55), 10)
    if seed > 6:
        setup = replace(setup, nameplate=Nameplate())
    agreed(built, counts, setup, record_of(built.outcome(before, setup)))


def test_the_board_times_a_short_through_crossed_wires(built):
    scenario = random_scenario(3).with_fault("inter_turn_short", 0.1, switched((2, 3), (6, 7)))
    counts, setup = window_of(scenario, 10)
    gains = np.multiply(setup.calibration.amps_per_count, (1, -1, 1))
    setup = replace(setup, calibration=replace(setup.calibration, amps_per_count=tuple(gains)))
    found = decode(agreed(built, counts[:, [0, 2, 1]], setup), "replay", RULES.about)
    np.testing.assert_allclose(found.episodes, [(2, 7)], atol=0.1)
    assert (found.record.episodes, found.record.swapped, found.record.reversed_channel) == (2, 1, 2)


@pytest.mark.parametrize(
    ("gains", "status", "reason"),
    [
        (0, Status.STOPPED, Reason.STOPPED),
        ([[1], [0], [1]], Status.UNKNOWN, Reason.DEAD_CHANNEL),
        (5, Status.UNKNOWN, Reason.CLIPPED),
        (np.arange(100_000) > 30_000, Status.UNKNOWN, Reason.UNSTEADY),
        (1, Status.OK, Reason.NONE),
    ],
)
def test_the_board_says_why_it_cannot_judge(built, currents, gains, status, reason):
    amps = currents(amps=3, seconds=10, rate_hz=RATE_HZ, pairs=[(24.25, -50)]).samples * gains
    board = built.outcome(PLAIN.calibration.to_counts(amps), PLAIN)
    assert (board.status, board.reason) == (status, reason)
    assert not RULES.compare(
        board, RULES.reference(PLAIN.calibration.to_counts(amps), PLAIN)
    ).label_differs


def test_a_board_and_a_file_give_the_same_findings(built):
    counts, setup = window_of(random_scenario(1, "broken_bars"), 10)
    from_board = decode(built.outcome(counts, setup), "replay")
    from_file = diagnose(Recording(setup.calibration.to_amps(counts), RATE_HZ), setup.nameplate)
    assert from_board.findings["rotor"].flagged
    assert from_board.findings["rotor"].reason == from_file.findings["rotor"].reason
    assert from_board.slip == pytest.approx(from_file.slip, rel=1e-3)


def test_a_wrong_gain_is_noticed(built):
    counts, setup = window_of(random_scenario(1), 10)
    wrong = replace(
        setup.calibration, amps_per_count=tuple(np.multiply(setup.calibration.amps_per_count, 1.02))
    )
    board = built.outcome(counts, replace(setup, calibration=wrong))
    assert RULES.compare(board, RULES.reference(counts, setup)).feature_error > FEATURE_TOLERANCE


def test_another_versions_values_are_not_read(built):
    outcome = built.outcome(*window_of(random_scenario(1), 10))
    with pytest.raises(DeviceError, match="sideband flash"):
        decode(outcome, "adc", {"kind": "rules", "layout": "another"})


def test_the_longest_window_fits_the_chip_and_its_time():
    rules = Rules()
    counts, setup = window_of(plant_scenario(0, "broken_bars"), rules.window_s)
    cost = on_chip(rules, counts, setup)
    assert cost.cpu_share < 0.03
    assert cost.finish_s < 0.1
    assert cost.stack_bytes < 2000
    assert (
        rules.compare(cost.outcome, rules.reference(counts, setup)).feature_error
        <= FEATURE_TOLERANCE
    )


@pytest.mark.parametrize("window_s", [0.5, 1.5])
def test_the_features_are_finite_and_the_same_on_short_windows(window_s):
    features = from_settings({"kind": "measures", "window_s": window_s})
    build = HostBuild(features.c_code([]))
    counts, setup = window_of(random_scenario(2, "inter_turn_short"), window_s)
    for window in (counts, np.full_like(counts, 1862)):
        board, host = build.features(window, setup), features.reference(window, setup)
        assert board.reason == host.reason
        assert np.isfinite(host.rows).all()
        assert relative_error(board.rows, host.rows) <= FEATURE_TOLERANCE


def test_each_faults_own_columns_exist():
    features = Measures().fitted_to(1.01, 1000, 3)
    assert features.window_s == 1
    assert {name for names in Measures.SUBSETS.values() for name in names} <= set(features.names)


@pytest.mark.parametrize(
    "rated_rpm, amps, lines, code",
    [
        (1455, 1.5, {"pairs": [(24.8, -50), (0.86, -35)]}, "swing_at_slip"),
        (1487, 3, {"lower": [(0.2, -38)]}, "too_short_for_slip"),
    ],
)
def test_the_board_has_the_same_doubts_of_a_rotor(built, currents, rated_rpm, amps, lines, code):
    setup = replace(PLAIN, nameplate=replace(PLAIN.nameplate, rated_rpm=rated_rpm, rated_amps=3))
    recording = currents(amps=amps, seconds=10, rate_hz=RATE_HZ, **lines)
    outcome = built.outcome(setup.calibration.to_counts(recording.samples), setup)
    assert decode(outcome, "replay").findings["rotor"].code == code
