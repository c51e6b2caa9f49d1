"""Write simulated motors into a data set."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from pathlib import Path

from sideband import progress
from sideband.errors import InputError
from sideband.recordings import Dataset, append_recording, open_dataset
from sideband.sampling import RATE_HZ
from sideband.simulator.checks import check_choice, check_range
from sideband.simulator.fault import LABELS
from sideband.simulator.population import plant_scenario, random_scenario
from sideband.simulator.rigs import IMBALANCED_CASES, RIGS, Rig, Trial
from sideband.simulator.running import record

DEFAULT_MOTORS = 200
MAX_MOTORS = 100_000
_SEEDS_PER_SET = 10**9


def _population(classes: Sequence[str], severity: float | str | None, plant: bool) -> Rig:
    """Different motors, one recording each, with the classes in turn."""
    if not classes:
        raise InputError(f"no class is given: choose from {', '.join(LABELS)}")
    for label in classes:
        check_choice("the class", label, LABELS)
    if isinstance(severity, int | float) and len(set(classes) - {"healthy"}) > 1:
        raise InputError(
            "a severity in numbers means something else for each fault: "
            "name one fault among the classes, or give 'moderate'"
        )
    draw = plant_scenario if plant else random_scenario

    def trials(first_seed: int, motors: int) -> list[Trial]:
        seeds = range(first_seed, first_seed + motors)
        return [
            Trial(f"sim-{seed}", draw(seed, label, severity))
            for seed, label in zip(seeds, cycle(classes))
        ]

    return Rig(trials, seconds=2, rate_hz=RATE_HZ, option="motors")


def _first_seed(folder: Path, seed: int) -> int:
    """Past the seeds that the data set has used, so that a second run adds no copies."""
    first = (seed + 1) * _SEEDS_PER_SET
    if not (folder / "manifest.csv").exists():
        return first
    entries = open_dataset(folder).entries
    if any(entry.source not in ("simulated", "virtual") for entry in entries):
        raise InputError(f"{folder} holds measured recordings: simulate into a folder of its own")
    used = [int(run) for entry in entries if (run := entry.columns.get("run", "")).isdecimal()]
    return max([first, *(run + 1 for run in used if run // _SEEDS_PER_SET == seed + 1)])


def _columns(trial: Trial) -> dict[str, object]:
    scenario = trial.scenario
    return {
        "health": "healthy" if scenario.label == "healthy" else "faulty",
        "severity": f"{scenario.severity:.4g}",
        "motor": trial.motor,
        "run": scenario.seed,
        "load": f"{scenario.load.share:.3f}",
        **scenario.nameplate.given,
        "supply": "inverter" if scenario.supply.inverter else "mains",
        "supply_hz": f"{scenario.supply_hz:.3f}",
        "slip": f"{scenario.slip:.5f}",
        **trial.columns,
    }


def simulate(
    folder: str | Path,
    motors: int | None = None,
    seconds: float | None = None,
    classes: Sequence[str] | None = None,
    seed: int = 0,
    *,
    rate_hz: float | None = None,
    severity: float | str | None = None,
    plant: bool = False,
    rig: str | None = None,
    case: int | None = None,
) -> Dataset:
    """Add simulated recordings, as the sensor reports them, to a data set.

    By default, 200 small motors on the mains, 2 s each, with the five classes in turn. `plant`
    draws them from the hard population. `rig` is a stand-in for a paper's test rig instead.
    """
    folder = Path(folder)
    check_range("the seed", seed, 0, _SEEDS_PER_SET)
    given: dict[str, object] = {"motors": motors, "case": case}
    if rig is None:
        classes = [classes] if isinstance(classes, str) else classes
        chosen = _population(LABELS if classes is None else classes, severity, plant)
    else:
        check_choice("the rig", rig, tuple(RIGS))
        chosen = RIGS[rig]
        given |= {"classes": classes, "severity": severity, "plant": plant or None}
    for name, value in given.items():
        if value is not None and name != chosen.option:
            what = f"the rig {rig}" if rig else "random motors"
            raise InputError(f"'{name}' does not apply to {what}: leave it out")
    number = DEFAULT_MOTORS if motors is None else motors
    check_range("the number of motors", number, 1, MAX_MOTORS)
    if case is not None:
        check_choice("the case", case, tuple(IMBALANCED_CASES))

    seconds = chosen.seconds if seconds is None else seconds
    rate_hz = chosen.rate_hz if rate_hz is None else rate_hz
    option = (case or 0) if chosen.option == "case" else number
    for trial in progress.track(chosen.trials(_first_seed(folder, seed), option), "Simulating"):
        recording = record(trial.scenario, seconds, rate_hz)
        recording = replace(
            recording,
            samples=recording.samples[: chosen.phases].astype("float32"),
            channel_names=recording.channel_names[: chosen.phases],
        )
        append_recording(folder, recording, trial.scenario.label, **_columns(trial))
    return open_dataset(folder)
