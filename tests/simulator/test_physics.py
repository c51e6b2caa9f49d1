"""The time-domain model against phasor formulas, and against measured facts."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.signal import hilbert
from scipy.special import jv

from sideband.recordings import read_recording
from sideband.simulator import (
    Bearing,
    Fault,
    Inverter,
    Load,
    Motor,
    Scenario,
    Supply,
    random_scenario,
    run,
)

SMALL = Motor()
LARGE = Motor(
    rated_amps=900,
    rated_slip=0.003,
    rotor_bars=58,
    magnetising_pu=0.25,
    stator_resistance_pu=0.007,
    inertia_s=1.0,
)
MEASURED = Motor(1.75, 60, 4, 85 / 1800, 34, magnetising_pu=0.6, inertia_s=0.08)


def impedance(motor, slip, rotor_resistance, frequency=1.0):
    stator = motor.stator_resistance_pu
    shunt = 1j * frequency * np.sqrt(motor.magnetising_pu**-2 - stator**2)
    return stator + 1 / (
        1 / shunt + 1 / (rotor_resistance / slip + 1j * frequency * motor.leakage_pu)
    )


def resistance(motor):
    return brentq(lambda r: abs(impedance(motor, motor.rated_slip, r)) - 1, 1e-6, 1, xtol=1e-15)


def torque(motor, slip):
    z = impedance(motor, slip, resistance(motor))
    return (z.real - motor.stator_resistance_pu) / abs(z) ** 2


def peak_amps(motor):
    return np.sqrt(2) * motor.rated_amps


@pytest.mark.parametrize("motor", [SMALL, LARGE])
@pytest.mark.parametrize("load", [0.1, 0.6, 1.0])
def test_current_and_slip_are_those_of_the_equivalent_circuit(motor, load):
    wanted = torque(motor, motor.rated_slip) * (motor.friction + (1 - motor.friction) * load)
    slip = brentq(lambda s: torque(motor, s) - wanted, 1e-8, 1.01 * motor.rated_slip, xtol=1e-15)
    amps = motor.rated_amps / abs(impedance(motor, slip, resistance(motor)))
    scenario = Scenario(motor, load=Load(load))
    assert (scenario.slip, scenario.amps) == pytest.approx((slip, amps), rel=1e-6)
    assert run(scenario, 1).samples.std(axis=1) == pytest.approx([amps] * 3, rel=1e-5)


@pytest.mark.parametrize("motor", [SMALL, LARGE])
def test_slot_harmonics_show_the_true_speed(motor, line):
    motor = replace(motor, slotting=0.01)
    recording = run(Scenario(motor, load=Load(1.0)), 10)
    slots_hz = motor.rotor_bars * 50 * (1 - motor.rated_slip) / 2
    for hz in (50 + slots_hz, 50 - slots_hz):
        below, at, above = (abs(line(recording, hz + off)) for off in (-0.01, 0, 0.01))
        assert below < at > above
        assert 0.003 < at / peak_amps(motor) < 0.005  # half the depth, of the rotor's current


@pytest.mark.parametrize("motor", [SMALL, LARGE])
def test_unbalance_and_harmonics_meet_the_impedance_at_their_own_slip(motor, line):
    motor = replace(motor, inertia_s=1e4)
    supply = Supply(unbalance=0.01, harmonics=((3, 0.004), (5, 0.02), (7, 0.01), (11, 0.005)))
    recording = run(Scenario(motor, supply, Load(1.0)), 1)
    for order, volts in ((-1, 0.01), (3, 0.004), (-5, 0.02), (7, 0.01), (-11, 0.005)):
        slip = 1 - (1 - motor.rated_slip) / order
        amps = peak_amps(motor) * volts / abs(impedance(motor, slip, resistance(motor), order))
        assert abs(line(recording, 50 * order)) == pytest.approx(amps, rel=0.01)


def test_at_constant_speed_a_broken_bar_has_only_the_lower_sideband(line):
    scenario = Scenario(replace(SMALL, inertia_s=1e4), load=Load(1.0), fault=Fault(broken_bars=1))
    recording, slip = run(scenario, 3), scenario.slip
    # The rotor's current, reflected by the asymmetry, drives the rotor's own loop at (1 - 2s) f.
    rotor, stator = resistance(SMALL), SMALL.stator_resistance_pu
    cage = rotor + 1j * slip * SMALL.leakage_pu
    z = impedance(SMALL, slip, rotor)
    rotor_current = abs(1 - stator / z) * slip / abs(cage)
    expected = peak_amps(SMALL) * 0.68 / SMALL.rotor_bars * rotor_current
    assert abs(line(recording, 50 * (1 - 2 * slip))) == pytest.approx(expected, rel=0.08)
    assert abs(line(recording, 50 * (1 + 2 * slip))) < expected / 1000


def rotor_db(level_db, scenario, seconds=3):
    hz, slip = scenario.supply_hz, scenario.slip
    return level_db(run(scenario, seconds), hz, hz * (1 - 2 * slip), hz * (1 + 2 * slip))


def test_one_bar_of_34_reads_as_measured_and_each_doubling_adds_6_db(level_db):
    motor = Scenario(MEASURED, Supply(60), Load(1.0))
    half, one, two = (rotor_db(level_db, motor.with_fault("broken_bars", n)) for n in (0.5, 1, 2))
    assert -41 < one < -39
    assert (one - half, two - one) == pytest.approx((6, 6), abs=0.3)


@pytest.mark.parametrize("bars", [2, 3, 4])
def test_more_bars_read_within_2_db_of_the_measured_motor(measured, level_db, bars):
    real = read_recording(measured / f"broken-bars/bars{bars}_4.0Nm_01.csv", 1000).samples
    spectrum = (abs(np.fft.rfft(real * np.hanning(real.shape[1]), 100_000)) ** 2).sum(axis=0)
    sidebands = spectrum[5300:5600].max() + spectrum[6400:6700].max()
    twin = Scenario(MEASURED, Supply(60), Load(4.0 / 4.1), Fault(broken_bars=bars))
    assert rotor_db(level_db, twin) == pytest.approx(
        10 * np.log10(sidebands / spectrum.max()), abs=2
    )


@pytest.mark.parametrize(("phase", "turn"), [("a", 0), ("b", 1), ("c", 2)])
def test_a_short_draws_the_negative_sequence_of_its_loop(phase, turn, line):
    share, contact = 0.05, 0.006
    fault = Fault(shorted_turns=share, shorted_phase=phase, contact_pu=contact)
    healthy = Scenario(load=Load(1.0))
    recording = run(replace(healthy, fault=fault), 1)
    loop = contact + share * (1 - 2 * share / 3) * complex(0.06, 0.14 / 2)
    admittance = impedance(SMALL, 0.045, resistance(SMALL)) ** -1
    voltage = line(run(healthy, 1), 50) / admittance
    expected = np.conj(share**2 / 3 * voltage / loop) * np.exp(4j * np.pi / 3 * turn)
    assert line(recording, -50) == pytest.approx(expected, rel=0.002)


def test_a_swinging_load_modulates_the_current_as_the_circuit_says():
    def amps(load):
        return Scenario(load=Load(load)).amps

    recording = run(Scenario(load=Load(0.8, swing=0.05, swing_hz=1)), 2)
    envelope = abs(hilbert(recording.samples[0]))[2000:-2000] / np.sqrt(2)
    assert np.ptp(envelope) == pytest.approx(amps(0.84) - amps(0.76), rel=0.03)


@pytest.mark.parametrize(("worn", "per_turn"), [("outer", 3.6), ("inner", 5.4), ("ball", 4.8)])
def test_a_moderate_bearing_fault_doubles_the_lines_of_its_geometry(worn, per_turn, line):
    motor = replace(SMALL, bearing=Bearing(9, 0.2, worn, roughness=0.002))
    healthy = Scenario(motor, load=Load(1.0))
    before, after = run(healthy, 2), run(healthy.with_fault("bearing"), 2)
    for side in (-1, 1):
        hz = 50 + side * per_turn * 50 * (1 - 0.045) / 2
        # Half the swing of the magnetising current, less what the stator's resistance turns back.
        z = impedance(motor, 1 - 50 * (1 - 0.045) / hz, resistance(motor), hz / 50)
        amps = peak_amps(motor) * 0.002 * 0.5 / 2 * abs(1 - motor.stator_resistance_pu / z)
        assert abs(line(before, hz)) == pytest.approx(amps, rel=0.1)
        assert abs(line(after, hz) / line(before, hz)) == pytest.approx(10 ** (6 / 20), rel=0.01)


@pytest.mark.parametrize("hz", [10, 35, 120])
def test_an_inverter_shows_its_frequency_switching_and_control_loop(hz, line):
    inverter = Inverter(carrier_hz=2500, loop_hz=6, loop_swing_rad=0.001)
    scenario = Scenario(supply=Supply(hz, inverter=inverter), load=Load(0.5))
    recording = run(scenario, 3)
    assert abs(line(recording, hz)) == pytest.approx(np.sqrt(2) * scenario.amps, rel=1e-3)
    assert abs(line(recording, hz + 6)) > 30 * abs(line(recording, hz + 9))
    volts = min(hz / 50, 1) + 0.06 * max(1 - hz / 50, 0) * 0.45
    ripple = volts * 4 / np.pi * jv(2, np.pi * 0.95 * volts / 2) / (0.95 * volts)
    switching_hz = 2500 - 2 * hz
    amps = peak_amps(SMALL) * ripple / abs(impedance(SMALL, 1, 0, switching_hz / 50))
    assert abs(line(recording, switching_hz)) == pytest.approx(amps, rel=0.02)


@pytest.mark.parametrize("seed", range(12))
def test_random_motors_keep_to_the_measured_ranges(seed, level_db):
    drawn = random_scenario(seed, max_kw=100)
    hz = drawn.motor.rated_hz
    scenario = replace(drawn, supply=Supply(hz, unbalance=0.01), load=Load(1.0))
    seconds = max(2, 3 / (scenario.slip * hz))
    recording = run(scenario, seconds)
    assert rotor_db(level_db, scenario, seconds) < -44
    assert 0.05 < 10 ** (level_db(recording, hz, -hz) / 20) < 0.10
    shaft_db = level_db(recording, hz, hz + scenario.shaft_hz)
    misaligned = run(scenario.with_fault("misalignment"), seconds)
    misaligned_db = level_db(misaligned, hz, hz + scenario.shaft_hz)
    if scenario.motor.eccentricity:
        assert -70 < shaft_db < -39
        assert misaligned_db - shaft_db == pytest.approx(6, abs=0.1)
    else:
        assert shaft_db < -80
        assert misaligned_db == pytest.approx(-60, abs=5)
