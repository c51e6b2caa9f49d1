"""Simulated stand-ins for three papers' rigs. What a paper leaves unsaid has a typical value."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from sideband.simulator.fault import gap_swing
from sideband.simulator.motor import Motor
from sideband.simulator.population import random_inverter, random_mains, random_scenario
from sideband.simulator.scenario import Load, Scenario
from sideband.simulator.supply import Supply


@dataclass(frozen=True)
class Trial:
    """One recording to make."""

    motor: str
    scenario: Scenario
    columns: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Rig:
    """`trials` takes the first of a run of unused seeds, and the value of the rig's `option`."""

    trials: Callable[[int, int], list[Trial]]
    seconds: float
    rate_hz: float
    phases: int = 3
    option: str | None = None


_LOW_LOAD_FAULTS = {"healthy": 0, "misalignment": 9, "broken_bars": 1, "inter_turn_short": 0.15}


def _low_load(first_seed: int, motors: int) -> list[Trial]:
    """Specimens of one 0.25 hp type, near 1780 rpm, each with one fault or none."""
    trials = []
    for seed in range(first_seed, first_seed + motors):
        rng = np.random.default_rng([seed, 3])
        drawn = random_scenario(seed, load=rng.uniform(0.18, 0.24))
        magnetising = rng.uniform(0.68, 0.72)
        motor = replace(
            drawn.motor,
            rated_amps=1.0,
            rated_hz=60.0,
            poles=4,
            rated_slip=rng.uniform(0.05, 0.055),
            rotor_bars=34,
            magnetising_pu=magnetising,
            leakage_pu=rng.uniform(0.15, 0.16),
            stator_resistance_pu=rng.uniform(0.085, 0.095),
            inertia_s=0.06,
            eccentricity=gap_swing(magnetising, rng.uniform(-60, -54)),  # aligned by laser
        )
        specimen = replace(
            drawn,
            motor=motor,
            supply=random_mains(rng, 60.0, 0.005),
            fault=replace(drawn.fault, shorted_phase="b"),
        )
        label, severity = list(_LOW_LOAD_FAULTS.items())[(seed - first_seed) % 4]
        trials.append(Trial(f"low-load-{seed}", specimen.with_fault(label, severity)))
    return trials


# Case -> supply, broken bars, healthy recordings. Each case has 15 faulty ones.
IMBALANCED_CASES = dict(
    enumerate(
        (
            (supply, bars, healthy)
            for supply in ("mains", "inverter")
            for bars in (0.5, 1.0)
            for healthy in (195, 105, 45)
        ),
        start=1,
    )
)
_FAULTY_RECORDINGS = 15
_BENCH_MOTOR = Motor(
    rated_amps=1.9,
    rated_slip=0.05,
    magnetising_pu=0.58,
    rotor_asymmetry=0.003,
    rotor_angle_rad=0.8,
    stator_asymmetry=0.004,
    eccentricity=0.006,
    slotting=0.01,
)


def _imbalanced(first_seed: int, case: int) -> list[Trial]:
    """One motor at 3 to 5 % slip. With no case, all the recordings that the twelve draw on."""
    plan = [
        (supply, bars, number)
        for supply in ("mains", "inverter")
        for bars, recordings in ((0.0, 195), (0.5, _FAULTY_RECORDINGS), (1.0, _FAULTY_RECORDINGS))
        for number in range(recordings)
    ]
    inverter = random_inverter(np.random.default_rng(0), _BENCH_MOTOR, 50.0)
    trials = []
    for seed, (supply, bars, number) in enumerate(plan, first_seed):
        cases = [
            each
            for each, (its_supply, its_bars, healthy) in IMBALANCED_CASES.items()
            if supply == its_supply and (bars == its_bars if bars else number < healthy)
        ]
        if case and case not in cases:
            continue
        rng = np.random.default_rng([seed, 3])
        scenario = Scenario(
            _BENCH_MOTOR,
            inverter if supply == "inverter" else random_mains(rng, 50.0, 0.005),
            Load(rng.uniform(0.66, 0.96), noise=0.002),
            seed=seed,
        ).with_fault("broken_bars" if bars else "healthy", bars)
        trials.append(Trial("imbalanced", scenario, {"cases": " ".join(map(str, cases))}))
    return trials


def _nested_cv(first_seed: int, _: int) -> list[Trial]:
    """The paper's own simulated currents: 40 loads, with no, one and two broken bars."""
    motor = Motor(rated_amps=4.7, rated_slip=0.03, rotor_bars=40, slotting=0.01)
    plan = [(bars, load) for load in np.linspace(0, 1, 40).tolist() for bars in (0, 1, 2)]
    trials = []
    for seed, (bars, load) in enumerate(plan, first_seed):
        scenario = Scenario(motor, Supply(50.0), Load(load), seed=seed)
        label = "broken_bars" if bars else "healthy"
        trials.append(Trial("nested-cv", scenario.with_fault(label, bars)))
    return trials


RIGS = {
    "low-load": Rig(_low_load, seconds=2, rate_hz=10_000, option="motors"),
    "imbalanced": Rig(_imbalanced, seconds=10, rate_hz=5000, phases=1, option="case"),
    "nested-cv": Rig(_nested_cv, seconds=8, rate_hz=1000),
}
