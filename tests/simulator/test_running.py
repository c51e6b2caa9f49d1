from dataclasses import replace
from itertools import islice
from math import inf, nan

import numpy as np
import pytest

from sideband.errors import InputError
from sideband.simulator import (
    LABELS,
    Fault,
    Inverter,
    Load,
    Motor,
    Scenario,
    Supply,
    blocks,
    growing,
    plant_scenario,
    random_scenario,
    record,
    run,
    switched,
    with_shift,
)

LARGE = Motor(900, rated_slip=0.003, magnetising_pu=0.25, stator_resistance_pu=0.007, inertia_s=1)


def rms_by_second(scenario, seconds):
    return np.array([block.std() for block in islice(blocks(scenario), seconds)])


def test_a_seed_repeats_and_another_changes_only_the_noise():
    scenario = plant_scenario(3, "bearing")
    first = record(scenario, 1).samples
    assert np.array_equal(first, record(plant_scenario(3, "bearing"), 1).samples)
    other = record(scenario.again(4), 1).samples
    assert not np.allclose(first, other, atol=0.1)
    assert other.std() == pytest.approx(first.std(), rel=0.03)


def test_label_and_load_leave_the_motor_as_it_is():
    healthy = random_scenario(7)
    for label in LABELS:
        faulty = random_scenario(7, label, load=0.4)
        assert faulty.label == label
        assert faulty.healthy() == healthy.again(7, load=0.4)


@pytest.mark.parametrize("rate_hz", [1000, 10_000])
def test_blocks_join_up_whatever_their_size(rate_hz):
    scenario = plant_scenario(1, "inter_turn_short")
    joined = np.hstack(list(islice(blocks(scenario, 333, rate_hz), 40)))
    assert np.array_equal(joined, run(scenario, 40 * 333 / rate_hz, rate_hz).samples)


@pytest.mark.parametrize("rate_hz", [500, 1000, 4410, 10_000, 50_000])
def test_an_ideal_motor_draws_one_pure_sine_from_the_first_sample(rate_hz):
    amps = run(Scenario(LARGE), 2, rate_hz).samples[0]
    spectrum = abs(np.fft.rfft(amps))
    assert spectrum.argmax() == 100
    assert np.delete(spectrum, 100).max() < 1e-8 * spectrum[100]


def test_a_low_rate_keeps_the_timing_and_folds_no_line_back():
    scenario = Scenario(supply=Supply(harmonics=((5, 0.02),)))
    assert run(scenario, 1, 1000).samples == pytest.approx(
        run(scenario, 1).samples[:, ::10], abs=1e-3
    )
    spectrum = abs(
        np.fft.rfft(run(Scenario(supply=Supply(harmonics=((13, 0.1),))), 1, 1000).samples[0])
    )
    assert spectrum[350] < 1e-5 * spectrum[50]


def test_a_low_slip_motor_has_settled_when_the_record_starts():
    scenario = Scenario(replace(LARGE, stator_asymmetry=0.01), Supply(unbalance=0.02))
    amps = run(scenario, 4).samples
    assert abs(amps[:, :10_000] - amps[:, -10_000:]).max() < 1e-5 * amps.max()


def test_the_supply_drifts_by_about_as_much_as_asked():
    offsets_hz = []
    for seed in range(30):
        amps = run(Scenario(supply=Supply(drift_hz=0.03), seed=seed), 0.5).samples
        angle = np.unwrap(np.angle(np.exp(2j * np.pi / 3 * np.arange(3)) @ amps))
        offsets_hz.append((angle[-1] - angle[0]) / (2 * np.pi * 0.4999) - 50)
    assert 0.02 < np.std(offsets_hz) < 0.04


def test_a_switched_short_is_there_only_between_its_times():
    healthy = random_scenario(2)
    faulty = healthy.with_fault("inter_turn_short", 0.1, switched((0.5, 1.25)))
    extra = abs(run(faulty, 2).samples - run(healthy, 2).samples).max(axis=0)
    assert np.flatnonzero(extra)[[0, -1]] / 10_000 == pytest.approx((0.5, 1.25), abs=0.002)


def test_a_growing_fault_is_half_there_half_way():
    healthy = Scenario(load=Load(1.0))

    def ripple(scenario, second):
        amps = run(scenario, second + 1).samples[:, -10_000:]
        return np.sqrt((amps**2).sum(axis=0)).std()

    faulty = healthy.with_fault("broken_bars", 2, growing(1, 12))
    assert ripple(faulty, 0) < 1e-6
    assert ripple(faulty, 6) == pytest.approx(
        ripple(healthy.with_fault("broken_bars", 1), 0), rel=0.1
    )


@pytest.mark.parametrize("motor", [Motor(), LARGE])
@pytest.mark.parametrize("inverter", [None, Inverter(ramp_s=10)])
def test_a_motor_stops_and_starts_again_under_a_new_load(motor, inverter):
    supply = Supply(inverter=inverter, stops_s=((2, 20),))
    scenario = Scenario(motor, supply, Load(schedule=((0, 0.5), (15, 0.5), (16, 1.0))))
    amps = rms_by_second(scenario, 36) / motor.rated_amps
    assert amps[0] == pytest.approx(scenario.amps / motor.rated_amps, rel=0.005)
    assert not amps[13:19].any()
    assert amps[-1] == pytest.approx(1, rel=0.005)
    assert amps.max() < 2 if inverter else amps.max() > 2  # a ramp spares the inrush


def test_a_direct_start_draws_the_locked_rotor_current():
    scenario = Scenario(replace(Motor(), inertia_s=100), Supply(stops_s=((0, 1), (3, inf))))
    amps = rms_by_second(scenario, 5) / 3.4
    assert amps[0] < 0.3 and amps[4] == 0
    assert amps[2] == pytest.approx(1 / abs(complex(0.06 + 0.045, 0.14 * 2 / 2.14)), rel=0.06)


def test_a_shift_keeps_to_its_loads_and_stops_at_times():
    scenario = with_shift(random_scenario(1, load=0.5), 3600, loads=(0.5, 0.9))
    assert {share for _, share in scenario.load.schedule} == {0.5, 0.9}
    assert len(scenario.supply.stops_s) >= 2


def test_the_plant_spans_its_stated_ranges_and_no_motor_hunts():
    plant = [plant_scenario(seed) for seed in range(200)]
    slips = [each.motor.rated_slip for each in plant]
    assert min(slips) == 0.003 and 0.05 < max(slips) <= 0.06
    driven_hz = [each.supply_hz for each in plant if each.supply.inverter]
    assert 10 <= min(driven_hz) < 20 and 110 < max(driven_hz) <= 120
    assert {each.motor.poles for each in plant} == {2, 4, 6, 8}
    assert 10 < sum(each.motor.eccentricity == 0 for each in plant) < 60
    assert min(each.decay_per_s for each in plant) > 1


def test_the_nameplate_is_rounded_as_a_maker_would():
    small = Motor(rated_amps=3.4321, rated_slip=0.0447).nameplate
    assert (small.rated_rpm, small.rated_amps) == (1435, 3.43)
    assert replace(LARGE, rated_slip=0.0042).nameplate.rated_rpm == 1494


@pytest.mark.parametrize(
    ("make", "named"),
    [
        (lambda: Motor(poles=3), "poles"),
        (lambda: Load(nan), "share"),
        (lambda: Load(schedule=((5, 1), (2, 1))), "not in order"),
        (lambda: Fault(shorted_turns=5), "shorted_turns"),
        (lambda: Supply(stops_s=((5, 2),)), "not in order"),
        (lambda: random_scenario(-1), "seed"),
        (lambda: random_scenario(0, "rust"), "choose from healthy"),
        (lambda: random_scenario(0, "bearing", 90), "in dB"),
        (lambda: run(Scenario(), 1e9), "seconds"),
        (lambda: run(Scenario(), 1, 0), "rate"),
        (lambda: run(Scenario(supply=Supply(volts=0.5), load=Load(1.5)), 1), "stalls"),
    ],
)
def test_what_cannot_run_is_refused_by_name(make, named):
    with pytest.raises(InputError, match=named):
        make()
