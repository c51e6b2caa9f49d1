"""Diagnose simulated motors of every size, each against its own baseline at another load.

    python tools/diagnose_simulated.py [--motors 500] [--first-seed 200000]

Each motor runs for 30 s three times: as a baseline, healthy, and with one moderate fault.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from sideband.diagnosis import Diagnosis, baseline_record, diagnose
from sideband.recordings import Recording
from sideband.simulator import Scenario, plant_scenario, record

SECONDS = 30.0
FINDING_OF = {
    "broken_bars": "rotor",
    "inter_turn_short": "stator",
    "misalignment": "mechanical",
    "bearing": "bearing",
}
Counts = dict[str, tuple[int, int]]  # what is counted -> (how many, of how many)


def at_another_load(scenario: Scenario) -> Scenario:
    """The same motor, healthy, on another day, at least 15 % of its rating away."""
    loads = np.random.default_rng([scenario.seed, 9]).uniform(0.3, 1, 50)
    load = loads[np.abs(loads - scenario.load.share) >= 0.15][0]
    return scenario.healthy().again(scenario.seed + 10**6, float(load))


def with_decoy(recording: Recording, scenario: Scenario, rng: np.random.Generator) -> Recording:
    """With a line where the shaft's would be at a wrong slip, and stronger than any real one."""
    slip = scenario.slip * rng.choice([rng.uniform(0.5, 0.8), rng.uniform(1.25, 1.5)])
    hz = scenario.supply_hz * (1 - slip) / scenario.motor.pole_pairs
    time_s = np.arange(recording.samples.shape[1]) / recording.rate_hz
    return replace(
        recording, samples=recording.samples * (1 + 0.03 * np.cos(2 * np.pi * hz * time_s))
    )


def _flagged(found: Diagnosis) -> set[str]:
    return {name for name, finding in found.findings.items() if finding.flagged}


def _misled(scenario: Scenario, recording: Recording, outcomes: dict[str, list[bool]]) -> None:
    rng, plate = np.random.default_rng([scenario.seed, 10]), scenario.nameplate
    assert plate.rated_rpm and plate.rated_hz
    # Too fast by 10 rpm, unless that would be the synchronous speed.
    faster = (
        rng.random() < 0.5
        and plate.rated_rpm + 10 < 60 * plate.rated_hz / scenario.motor.pole_pairs
    )
    wrong = replace(plate, rated_rpm=plate.rated_rpm + (10 if faster else -10))
    for name, found in (
        ("a decoy shaft line", diagnose(with_decoy(recording, scenario, rng), plate)),
        ("a nameplate 10 rpm off", diagnose(recording, wrong)),
    ):
        rotor = found.findings["rotor"]
        if scenario.label == "healthy":
            outcomes[f"with {name}: sound rotors flagged"].append(rotor.flagged)
        else:
            outcomes[f"with {name}: broken rotors called ok"].append(rotor.state == "ok")
            outcomes[f"with {name}: broken rotors flagged"].append(rotor.flagged)


def trial(seeds: Iterable[int]) -> Counts:
    outcomes: dict[str, list[bool]] = defaultdict(list)
    for seed in seeds:
        healthy, fault = plant_scenario(seed), list(FINDING_OF)[seed % len(FINDING_OF)]
        plate, faulty = healthy.nameplate, plant_scenario(seed, fault)
        baseline = [baseline_record(record(at_another_load(healthy), SECONDS), plate)]
        recordings = record(healthy, SECONDS), record(faulty, SECONDS)
        sound, broken = (diagnose(each, plate, baseline=baseline) for each in recordings)

        outcomes["false alarms"].append(bool(_flagged(sound)))
        alone = _flagged(diagnose(recordings[0], plate))
        excused = {"stator"} if healthy.supply.unbalance > 0.003 else set()
        outcomes["false alarms, with no baseline"].append(bool(alone - excused))
        if healthy.load.share > 0.3:
            unknown = any(finding.state == "unknown" for finding in sound.findings.values())
            outcomes["healthy with any unknown, above 30 % load"].append(unknown)
        for name in ("faults found", f"faults found: {FINDING_OF[fault]}"):
            outcomes[name].append(FINDING_OF[fault] in _flagged(broken))
        outcomes["faults with a second finding"].append(
            bool(_flagged(broken) - {FINDING_OF[fault]})
        )
        if healthy.motor.eccentricity or healthy.motor.slotting:
            close = sound.slip is not None and abs(sound.slip / healthy.slip - 1) < 0.05
            outcomes["slip within 5 %, with a shaft or slot line"].append(close)
        if fault == "broken_bars":
            for scenario, recording in zip((healthy, faulty), recordings, strict=True):
                _misled(scenario, recording, outcomes)
    return {name: (sum(each), len(each)) for name, each in sorted(outcomes.items())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--motors", type=int, default=500)
    parser.add_argument("--first-seed", type=int, default=200_000)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.motors)
    for name, (count, total) in trial(seeds).items():
        print(f"{name}: {count} of {total} ({count / total:.1%})")


if __name__ == "__main__":
    main()
