"""What `train` scores with no recipe, on measured motors and against the low-load paper's forest.

python tools/default_training.py [--data ../shared/data] [--seeds 5]
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np

import sideband

BALANCED_ACCURACY = 0.90
MEASURED = ("broken-bars", "stator-shorts")
PAPERS_FOREST = """
features = "peaks_acf"
classifiers = { kind = "forest", n_estimators = %d }
search.balance = false
validation.outer_folds = 10
"""


def mean_score(dataset: Path, seeds: int, jobs: int | None = None) -> float:
    cards = [sideband.train(dataset, seed=seed, jobs=jobs).card for seed in range(seeds)]
    scores = [card["balanced_accuracy"] for card in cards]
    each = ", ".join(f"{score:.3f}" for score in scores)
    about = f"{len(cards[0]['classes'])} classes by {cards[0]['held_out']}"
    print(f"{dataset.name}, {about}: {np.mean(scores):.3f} ({each})\n  {cards[0]['pipeline']}")
    return float(np.mean(scores))


def low_load_errors(
    folder: Path, motors: int, seed: int, jobs: int | None = None, trees: int = 120
) -> list[int]:
    """Wrong verdicts on held-out simulated motors: by default, and by the forest of the paper."""
    dataset = sideband.simulate(folder / "low-load", rig="low-load", motors=motors, seed=seed)
    forest = folder / "forest.toml"
    forest.write_text(PAPERS_FOREST % trees)
    cards = [sideband.train(dataset, recipe=each, jobs=jobs).card for each in (None, forest)]
    return [round(motors * (1 - card["accuracy"])) for card in cards]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--rigs", type=int, default=3, help="simulated low-load data sets")
    parser.add_argument("--motors", type=int, default=200)
    options = parser.parse_args()
    scores = [mean_score(options.data / name, options.seeds) for name in MEASURED]
    errors = []
    for seed in range(options.rigs):
        with tempfile.TemporaryDirectory() as folder:
            errors.append(low_load_errors(Path(folder), options.motors, seed))
        print("low-load rig, simulated, seed {}: {} wrong, the forest {}".format(seed, *errors[-1]))
    ours, forest = np.sum(errors, axis=0)
    return 0 if min(scores) >= BALANCED_ACCURACY and 2 * ours <= forest else 1


if __name__ == "__main__":
    sys.exit(main())
