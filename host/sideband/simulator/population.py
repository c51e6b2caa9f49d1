"""Motors, supplies, loads and faults as a plant might have them, drawn from a seed."""

from dataclasses import replace
from math import exp, log, sqrt, tau

import numpy as np

from sideband.simulator.checks import check_choice, check_range
from sideband.simulator.fault import ASYMMETRY_PER_BAR, LABELS, PHASES, Fault, gap_swing, rise_db
from sideband.simulator.motor import Bearing, Motor
from sideband.simulator.scenario import MAX_SEED, Load, Scenario
from sideband.simulator.sensor import Sensor
from sideband.simulator.supply import Inverter, Supply

MIN_KW = 0.37
SENSOR_KW = 3.0  # up to here, even a faulty motor's current fits the sensor
MAX_KW = 1000.0
_SENSOR_AMPS = 7.0  # rated; above it, current transformers bring it down to 5 A
_MIN_DECAY_PER_S = 1.5
_BARS = {2: (18, 22, 28, 34, 40), 4: (26, 28, 34, 40, 44), 6: (28, 33, 42, 44), 8: (44, 52, 58)}


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return exp(rng.uniform(log(low), log(high)))


def _motor(rng: np.random.Generator, max_kw: float) -> Motor:
    """Slip, magnetising current and resistance fall with size, and inertia rises."""
    kw = _log_uniform(rng, MIN_KW, max_kw)
    rated_hz, volts = ((50.0, 400), (60.0, 460))[rng.integers(2)]
    poles = int(rng.choice(list(_BARS), p=(0.25, 0.5, 0.17, 0.08)))
    bars = int(rng.choice(_BARS[poles]))
    slip = min(max(0.04 * kw**-0.36 * _log_uniform(rng, 0.55, 1.4), 0.003), 0.06)
    magnetising = min((0.22 + 0.3 * kw**-0.35) * (poles / 4) ** 0.25 * rng.uniform(0.9, 1.1), 0.75)
    shaft_line, slot_line = rng.random(2) < (0.85, 0.8)
    return Motor(
        rated_amps=1000 * kw / (sqrt(3) * volts * (0.87 - 0.28 * kw**-0.35)),
        rated_hz=rated_hz,
        poles=poles,
        rated_slip=slip,
        rotor_bars=bars,
        magnetising_pu=magnetising,
        leakage_pu=rng.uniform(0.11, 0.155),
        stator_resistance_pu=0.055 * kw**-0.3 * rng.uniform(0.8, 1.2),
        inertia_s=0.03 * kw**0.3 * _log_uniform(rng, 1.5, 10),
        friction=rng.uniform(0.01, 0.03),
        rotor_asymmetry=_log_uniform(rng, 0.04, 0.4) * ASYMMETRY_PER_BAR / max(bars, 34),
        stator_asymmetry=_log_uniform(rng, 0.001, 0.01),
        eccentricity=float(shaft_line) * gap_swing(magnetising, rng.uniform(-64, -45)),
        slotting=float(slot_line) * _log_uniform(rng, 0.003, 0.03),
        bearing=Bearing(
            balls=int(rng.integers(7, 13)),
            ball_to_pitch=rng.uniform(0.17, 0.24),
            worn=str(rng.choice(["outer", "inner"], p=(0.6, 0.4))),
            skid=rng.uniform(0, 0.005),
            roughness=gap_swing(magnetising, rng.uniform(-76, -66)),
        ),
        rotor_angle_rad=rng.uniform(0, tau),
        stator_angle_rad=rng.uniform(0, tau),
        coupling_angle_rad=rng.uniform(0, tau),
        nameplate_slip_error=rng.uniform(-0.05, 0.05),
    )


def _harmonics(rng: np.random.Generator, fifth: float) -> tuple[tuple[int, float], ...]:
    return tuple((n, fifth * (5 / n) ** 1.5 * rng.uniform(0.4, 1)) for n in (5, 7, 11, 13))


def random_mains(rng: np.random.Generator, nominal_hz: float, max_unbalance: float) -> Supply:
    return Supply(
        hz=nominal_hz + rng.uniform(-0.08, 0.08),
        drift_hz=rng.uniform(0.005, 0.03),
        volts=rng.uniform(0.97, 1.03),
        volts_drift=rng.uniform(0.0003, 0.002),
        unbalance=rng.uniform(0, max_unbalance),
        unbalance_angle_rad=rng.uniform(0, tau),
        harmonics=(
            (2, _log_uniform(rng, 5e-5, 5e-4)),
            (3, _log_uniform(rng, 5e-4, 6e-3)),
            *_harmonics(rng, rng.uniform(0.005, 0.03)),
        ),
    )


def random_inverter(rng: np.random.Generator, motor: Motor, hz: float) -> Supply:
    """A crystal sets its frequency, and it makes its own, nearly balanced, three phases."""
    inverter = Inverter(
        carrier_hz=float(rng.choice([2000, 2500, 3000, 4000, 8000])),
        mains_hz=motor.rated_hz + rng.uniform(-0.08, 0.08),
        link_ripple=rng.uniform(0.001, 0.01),
        loop_hz=_log_uniform(rng, 3, 30),
        loop_swing_rad=_log_uniform(rng, 5e-5, 1e-3),
        ramp_s=max(3.0, 10 * motor.inertia_s) * max(1.0, hz / motor.rated_hz) ** 2,
    )
    return Supply(
        hz=hz,
        volts_drift=rng.uniform(0.0001, 0.0005),
        unbalance=rng.uniform(0, 0.002) * min(1.0, hz / motor.rated_hz),
        unbalance_angle_rad=rng.uniform(0, tau),
        harmonics=_harmonics(rng, rng.uniform(0.003, 0.015)),  # of the dead time
        inverter=inverter,
    )


def _hunts(scenario: Scenario) -> bool:
    loads = (0.0, 0.3, 0.6, 1.0)
    return any(scenario.again(0, load).decay_per_s < _MIN_DECAY_PER_S for load in loads)


def _severity(rng: np.random.Generator, motor: Motor, label: str) -> float:
    """From moderate to severe. A mechanical fault stands above what healthy motors show."""
    if label == "broken_bars":
        return float(rng.integers(1, 4))
    if label == "inter_turn_short":
        return round(rng.uniform(0.05, 0.10), 3)
    level_db = rng.uniform(-38, -30) if label == "misalignment" else rng.uniform(-56, -46)
    return 0.0 if label == "healthy" else round(max(6.0, rise_db(motor, label, level_db)), 1)


def random_scenario(
    seed: int,
    label: str = "healthy",
    severity: float | str | None = None,
    *,
    load: float | None = None,
    max_kw: float = SENSOR_KW,
    max_unbalance: float = 0.005,
    inverter_share: float = 0.0,
    swinging_share: float = 0.0,
) -> Scenario:
    """The seed and `max_kw` alone decide the motor: any label or load is of that same motor.

    `severity` is a number (bars, share of turns, or dB of rise), "moderate", or None to draw one.
    The two shares are the chances of an inverter in place of the mains, and of a swinging load.
    """
    check_choice("the class", label, LABELS)
    check_range("the seed", seed, 0, MAX_SEED)
    check_range("the largest motor in kW", max_kw, MIN_KW, MAX_KW)
    check_range("the largest unbalance, as a fraction,", max_unbalance, 0, 0.05)
    check_range("the share of inverters", inverter_share, 0, 1)
    check_range("the share of swinging loads", swinging_share, 0, 1)
    for_motor, for_supply, for_load, for_fault, for_sensor = np.random.default_rng(seed).spawn(5)

    motor = _motor(for_motor, max_kw)
    sensor = Sensor.random(for_sensor)
    if motor.rated_amps > _SENSOR_AMPS:
        sensor = sensor.behind_transformer(motor.rated_amps / 5)
    drawn_load = for_load.uniform(0.25, 1.0)
    scenario = Scenario(
        motor=motor,
        supply=random_mains(for_supply, motor.rated_hz, max_unbalance),
        load=Load(
            share=drawn_load if load is None else load,
            noise=_log_uniform(for_load, 0.0005, 0.003),
            swing=_log_uniform(for_load, 0.01, 0.1) * (for_load.random() < swinging_share),
            swing_hz=for_load.uniform(1, 5),
        ),
        fault=Fault(
            shorted_phase=PHASES[for_fault.integers(3)],
            contact_pu=_log_uniform(for_fault, 0.004, 0.012),
        ),
        sensor=sensor,
        seed=seed,
    )
    if for_supply.random() < inverter_share:
        # As a commissioning engineer would, skip the frequencies at which this motor hunts.
        for hz in for_supply.uniform(10, 120, 20).round(1).tolist():
            driven = replace(scenario, supply=random_inverter(for_supply, motor, hz))
            if not _hunts(driven):
                scenario = driven
                break
    if severity is None:
        severity = _severity(for_fault, motor, label)
    return scenario.with_fault(label, severity)


def plant_scenario(
    seed: int, label: str = "healthy", severity: float | str | None = "moderate"
) -> Scenario:
    """The hard population: any size, up to 2 % unbalance, inverters and swinging loads."""
    return random_scenario(
        seed,
        label,
        severity,
        max_kw=MAX_KW,
        max_unbalance=0.02,
        inverter_share=0.25,
        swinging_share=0.25,
    )


def with_shift(scenario: Scenario, seconds: float, loads: tuple[float, ...] = ()) -> Scenario:
    """A working shift: the load moves every 1 to 4 minutes, and the motor stops now and then.

    Each new load is one of `loads`, or with none given anything from 30 to 100 %.
    """
    check_range("the length of a shift in seconds", seconds, 0, 7 * 86_400)
    rng = np.random.default_rng([scenario.seed, 2])
    knots, stops_s = [(0.0, scenario.load.share)], []
    time_s = rng.uniform(60, 240)
    while time_s < seconds:
        share = float(rng.choice(loads)) if loads else rng.uniform(0.3, 1.0)
        knots += [(time_s, knots[-1][1]), (time_s + rng.uniform(0.2, 5), share)]
        if len(knots) % 12 == 7:
            pause_s = rng.uniform(20, 90)
            stops_s.append((time_s, time_s + pause_s))
            time_s += pause_s
        time_s += rng.uniform(60, 240)
    return replace(
        scenario,
        load=replace(scenario.load, schedule=tuple(knots)),
        supply=replace(scenario.supply, stops_s=tuple(stops_s)),
    )
