"""The edge-device paper's method on the measured broken-bars recordings.

python tools/paper_method.py [--data ../shared/data] [--seeds 5]
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

import sideband
from sideband.model import UNKNOWN, Model
from sideband.recordings import Entry, Recording, open_dataset

BALANCED_ACCURACY = 0.90
ROW_WISE_ACCURACY = 0.988
SECONDS = 30


def _noise(recording: Recording) -> Recording:
    rng = np.random.default_rng(0)
    return replace(
        recording, samples=rng.normal(0, recording.samples.std(), recording.samples.shape)
    )


STRANGE: dict[str, Callable[[Recording], Recording]] = {
    "noise": _noise,
    "three times the current": lambda r: replace(r, samples=r.samples * 3),
    "a third of the current": lambda r: replace(r, samples=r.samples / 3),
    "shifted to 50 Hz": lambda r: replace(r, rate_hz=r.rate_hz * 50 / 60),
}


def train(data: Path, out: Path, seed: int, jobs: int | None = None) -> Model:
    options = {"recipe": "peaks", "target": "health", "group_by": "load"}
    return sideband.train(data / "broken-bars", out, seed=seed, jobs=jobs, **options)


def judged_anyway(model: Model, entries: list[Entry]) -> dict[str, int]:
    """For each change that takes a recording outside the training data, how many got a label."""
    recordings = [entry.load() for entry in entries]
    return {
        name: sum(model.predict(change(each)).label != UNKNOWN for each in recordings)
        for name, change in STRANGE.items()
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    passed = True
    for seed in range(options.seeds):
        with tempfile.TemporaryDirectory() as out:
            started = time.perf_counter()
            model = train(options.data, Path(out), seed)
            seconds = time.perf_counter() - started
        nested, by_row = model.card["balanced_accuracy"], model.card["row_wise"]["accuracy"]
        others = model.card["contenders"].items()
        rivals = ", ".join(f"{name} {each['balanced_accuracy']:.3f}" for name, each in others)
        print(f"seed {seed}: {rivals}; row-wise {by_row:.1%}; {seconds:.1f} s")
        passed &= nested >= BALANCED_ACCURACY and by_row >= ROW_WISE_ACCURACY and seconds < SECONDS
    entries = open_dataset(options.data / "broken-bars").entries
    for name, count in judged_anyway(model, entries).items():
        print(f"{name}: {len(entries) - count} of {len(entries)} unknown")
        passed &= count == 0
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
