"""Diagnose the measured data sets, with no training, and count what is right.

python tools/diagnose_measured.py [DATA_FOLDER]
"""

import sys
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from sideband.analysis import Status
from sideband.diagnosis import baseline_record, diagnose
from sideband.diagnosis.baseline import compared
from sideband.diagnosis.rules import RULES, decide
from sideband.nameplate import Nameplate
from sideband.recordings import Recording, open_dataset

Counts = dict[str, tuple[int, int]]  # what is counted -> (how many, of how many)


def _counts(outcomes: dict[str, list[bool]]) -> Counts:
    return {name: (sum(each), len(each)) for name, each in outcomes.items()}


def broken_bars(data: Path) -> Counts:
    outcomes: dict[str, list[bool]] = defaultdict(list)
    bars_by_load: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for entry in open_dataset(data / "broken-bars").entries:
        found = diagnose(entry.load(), entry.nameplate)
        rotor, stator, load = (
            found.findings["rotor"],
            found.findings["stator"],
            entry.columns["load"],
        )
        if entry.label == "healthy":
            outcomes["healthy flagged"].append(rotor.flagged or stator.flagged)
        else:
            outcomes["faulty flagged for rotor"].append(rotor.flagged)
        excused = float(load) == 0.5
        outcomes["unknown, but for the rotor at 0.5 Nm"].append(
            stator.state == "unknown" or (rotor.state == "unknown" and not excused)
        )
        worst = bars_by_load[load]
        worst[entry.label] = max(worst[entry.label], found.record.broken_bars)
    for worst in bars_by_load.values():
        if len(worst) > 1:
            rising = [worst[label] for label in ("healthy", "bars1", "bars2", "bars3", "bars4")]
            outcomes["loads at which severity rises with the bars"].append(rising == sorted(rising))
    return _counts(outcomes)


def other_loads(data: Path) -> Counts:
    """Each recording against each healthy one."""
    entries = open_dataset(data / "broken-bars").entries
    recordings = [entry.load() for entry in entries]
    plate, outcomes = entries[0].nameplate, defaultdict(list)
    healthy = [entry.label == "healthy" for entry in entries]
    baselines = [baseline_record(r, plate) for r, ok in zip(recordings, healthy, strict=True) if ok]
    for recording, sound in zip(recordings, healthy, strict=True):
        record = baseline_record(recording, plate)
        for baseline in baselines:
            states = [RULES[at].state for at in decide(compared(record, baseline))]
            if sound:
                outcomes["healthy pairs flagged"].append(max(states) > Status.OK)
            else:
                outcomes["faulty pairs with a rotor alarm"].append(states[0] == Status.ALARM)
    return _counts(outcomes)


def stator_shorts(data: Path) -> Counts:
    outcomes = defaultdict(list)
    for entry in open_dataset(data / "stator-shorts").entries:
        stator = diagnose(entry.load(), Nameplate(rated_rpm=1725)).findings["stator"]
        outcomes["healthy flagged" if entry.label == "healthy" else "faulty flagged"].append(
            stator.flagged
        )
        if stator.flagged:
            outcomes["phase named"].append(stator.evidence["likely_phase"] == entry.label[0])
    return _counts(outcomes)


def switching_times(recording: Recording) -> tuple[float, float]:
    """The data set gives none. A short draws more current: this is the span that fits that best."""
    step = round(0.05 * recording.rate_hz)  # three cycles
    power = (recording.samples**2).sum(axis=0).reshape(-1, step).mean(axis=1)
    excess = np.r_[0, np.cumsum(power - np.percentile(power, [10, 90]).mean())]
    gain = np.triu(excess[None, :] - excess[:, None])
    start, end = np.unravel_index(gain.argmax(), gain.shape)
    return start * step / recording.rate_hz, end * step / recording.rate_hz


def switched_shorts(data: Path) -> Counts:
    outcomes = defaultdict(list)
    for entry in open_dataset(data / "stator-shorts-switched").entries:
        recording = entry.load()
        found = diagnose(recording, Nameplate(rated_rpm=1725))
        if entry.label == "healthy":
            outcomes["healthy flagged"].append(any(f.flagged for f in found.findings.values()))
            continue
        outcomes["faulty flagged"].append(found.findings["stator"].flagged)
        outcomes["timed within 0.25 s"].append(
            len(found.episodes) == 1
            and np.allclose(found.episodes[0], switching_times(recording), atol=0.25)
        )
    return _counts(outcomes)


def misalignment(data: Path, poles: int | None = None, give_rpm: bool = False) -> Counts:
    entries = open_dataset(data / "misalignment").entries
    plate, outcomes = Nameplate(poles=poles), defaultdict(list)
    for aligned in (entry for entry in entries if entry.label == "aligned"):
        baseline = [baseline_record(aligned.load(), plate)]
        rpm = float(aligned.columns["rpm"]) if give_rpm else None
        for entry in entries:
            if entry.columns["rpm"] != aligned.columns["rpm"] or entry is aligned:
                continue
            if float(entry.columns["offset_mm"]) <= -0.3:
                findings = diagnose(entry.load(), plate, rpm, baseline).findings
                outcomes["misaligned flagged mechanical"].append(findings["mechanical"].flagged)
                outcomes["misaligned flagged rotor"].append(findings["rotor"].flagged)
            for scale in (1, 0.7, 1.3) if entry.label == "aligned" else ():
                recording = entry.load()
                recording = replace(recording, samples=scale * recording.samples)
                findings = diagnose(recording, plate, rpm, baseline).findings
                outcomes["aligned flagged"].append(any(f.flagged for f in findings.values()))
    return _counts(outcomes)


def main() -> None:
    data = Path(sys.argv[1] if len(sys.argv) > 1 else "../shared/data")
    for run in (broken_bars, other_loads, stator_shorts, switched_shorts, misalignment):
        print(run.__name__.replace("_", " "))
        for name, (count, total) in run(data).items():
            print(f"  {name}: {count} of {total}")


if __name__ == "__main__":
    main()
