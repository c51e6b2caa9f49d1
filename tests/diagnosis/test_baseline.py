from dataclasses import replace

import pytest

from sideband.diagnosis import diagnose
from sideband.errors import InputError
from sideband.nameplate import Nameplate
from sideband.simulator import random_scenario, record

PLATE = Nameplate(poles=4, rated_rpm=1455, rated_amps=10, rated_hz=50)
OUTER_HZ = 9 / 2 * (1 - 0.2) * 24.25


def flagged(found):
    return {name for name, finding in found.findings.items() if finding.flagged}


@pytest.mark.parametrize("plate", [PLATE, Nameplate()])
def test_a_shaft_line_is_a_finding_only_once_it_has_risen(currents, plate):
    before, same, risen = (currents(pairs=[(24.25, db)], seed=-db) for db in (-50, -49, -44))
    assert diagnose(risen, plate).findings["mechanical"].code == "no_baseline"
    assert diagnose(same, plate, baseline=[before]).findings["mechanical"].state == "ok"
    found = diagnose(risen, plate, baseline=[before])
    assert flagged(found) == {"mechanical"}
    assert found.findings["mechanical"].evidence["shaft_rise_db"] == pytest.approx(6, abs=0.3)


@pytest.mark.parametrize(
    "bearing", [{}, {"bearing_balls": 9}, {"bearing_balls": 9, "bearing_ratio": 0.2}]
)
@pytest.mark.parametrize("before", [[], [(OUTER_HZ, -66)]])
def test_a_race_line_that_rises_or_appears_is_watched(currents, bearing, before):
    worn = currents(pairs=[(24.25, -50), (OUTER_HZ, -60)], seed=1)
    found = diagnose(
        worn, replace(PLATE, **bearing), baseline=[currents(pairs=[(24.25, -50), *before])]
    )
    assert flagged(found) == {"bearing"}
    assert found.findings["bearing"].state == "watch"
    assert found.findings["bearing"].evidence["outer_race_hz"] == pytest.approx(OUTER_HZ, abs=0.1)


@pytest.mark.parametrize("load", [0.3, 1.0])
def test_a_change_of_load_is_no_finding_even_on_an_unbalanced_supply(load):
    motor = random_scenario(5, load=0.6)
    motor = replace(motor, supply=replace(motor.supply, unbalance=0.02))
    now, baseline = record(motor.again(1, load), 10, 1000), [record(motor, 10, 1000)]
    assert flagged(diagnose(now, motor.nameplate)) == {"stator"}
    assert flagged(diagnose(now, motor.nameplate, baseline=baseline)) == set()


def test_a_rise_at_twice_the_shaft_frequency_is_mechanical(currents):
    before, risen = (currents(pairs=[(24.25, -45), (48.5, db)], seed=-db) for db in (-60, -54))
    assert diagnose(risen, PLATE, baseline=[before]).findings["mechanical"].code == "twice_rose"


def test_the_baseline_nearest_in_load_is_used(currents):
    light, full = currents(amps=6.5, pairs=[(24.625, -60)]), currents(pairs=[(24.25, -45)])
    now = currents(pairs=[(24.25, -45)], seed=1)
    assert flagged(diagnose(now, PLATE, baseline=[light])) == {"mechanical"}
    assert flagged(diagnose(now, PLATE, baseline=[light, full])) == set()


def test_a_baseline_of_another_supply_frequency_is_not_compared(currents):
    found = diagnose(currents(seconds=5), baseline=[currents(seconds=5, hz=35)])
    assert found.findings["mechanical"].code == "other_baseline"


def test_a_stopped_motor_is_no_baseline(currents):
    stopped = replace(currents(seconds=2, amps=0), name="off.csv")
    with pytest.raises(InputError, match=r"off\.csv cannot be a baseline: no current"):
        diagnose(currents(seconds=2), baseline=[stopped])
