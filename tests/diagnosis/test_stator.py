from dataclasses import replace

import numpy as np
import pytest

from sideband.diagnosis import diagnose
from sideband.simulator import random_scenario, record, switched


def stator(recording):
    return diagnose(recording).findings["stator"]


def rewired(recording, gains, order=(0, 1, 2)):
    return replace(recording, samples=recording.samples[list(order)] * np.array(gains)[:, None])


@pytest.mark.parametrize(("negative", "state"), [(0.02, "ok"), (0.08, "watch"), (0.2, "alarm")])
@pytest.mark.parametrize("seconds", [0.1, 2])
def test_negative_sequence_is_measured_and_graded(currents, negative, state, seconds):
    found = stator(currents(negative=negative, seconds=seconds, rate_hz=5000))
    assert found.state == state
    assert found.evidence["negative"] == pytest.approx(negative, abs=0.002)
    assert state == "ok" or "stator or supply" in found.reason


@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1)])
@pytest.mark.parametrize("turned", [0, 1, 2])
def test_phase_order_and_a_reversed_sensor_change_nothing(currents, order, turned):
    gains = np.where(np.arange(3) == turned, -1, 1)
    found = diagnose(rewired(currents(negative=0.02, seconds=2), gains, order))
    assert found.findings["stator"].evidence["negative"] == pytest.approx(0.02, abs=0.001)
    assert any(f"channel {turned + 1} is reversed" in text for text in found.assumptions)
    assert any("a-c-b" in text for text in found.assumptions) == (order[1] == 2)


def test_a_sensor_of_another_gain_is_no_stator_fault(currents):
    assert stator(rewired(currents(seconds=2), (1, 0.75, 1))).code == "unequal_sensors"


def test_a_lost_phase_is_told_from_a_dead_sensor(currents):
    sound = currents(seconds=2)
    assert stator(rewired(sound, (1, 0, 1))).code == "dead_channel"
    assert all(np.isfinite(c.level_db).all() for c in diagnose(rewired(sound, (0, 1, 1))).charts)
    lost = stator(rewired(sound, (1, 0, -1), order=(0, 1, 0)))
    assert (lost.state, lost.code) == ("alarm", "lost_phase")
    assert "phase b" in lost.reason


def test_one_phase_on_three_channels_is_not_judged(currents):
    assert not diagnose(rewired(currents(seconds=2), (1, 1, 1), order=(0, 0, 0))).judged


@pytest.mark.parametrize("phase", "abc")
@pytest.mark.parametrize("order", [(0, 1, 2), (0, 2, 1)])
def test_shorts_that_come_and_go_are_timed_and_placed(phase, order):
    spans = [(1.0, 1.6), (3.0, 4.2)]
    sound = random_scenario(3, load=0.6)
    sound = replace(sound, fault=replace(sound.fault, shorted_phase=phase))
    recording = record(sound.with_fault("inter_turn_short", 0.08, switched(*spans)), 5, 1000)
    found = diagnose(rewired(recording, (1, 1, 1), order), sound.nameplate)
    np.testing.assert_allclose(found.episodes, spans, atol=0.1)
    assert found.findings["stator"].evidence["likely_phase"] == "abc"[order["abc".index(phase)]]


def test_a_step_of_load_on_an_unbalanced_supply_is_no_episode():
    sound = random_scenario(3)
    load = replace(sound.load, schedule=((2.0, 0.3), (2.1, 1.0)))
    scenario = replace(sound, load=load, supply=replace(sound.supply, unbalance=0.02))
    assert diagnose(record(scenario, 5, 1000)).episodes == []


@pytest.mark.parametrize("negative, gain, state", [(0, 1.1, "unknown"), (0.1, 1, "watch")])
def test_two_unequal_sensors_are_no_stator_fault(currents, negative, gain, state):
    three = currents(seconds=2, negative=negative)
    two = replace(three, samples=three.samples[:2] * [[gain], [1]])
    assert diagnose(two).findings["stator"].state == state
