"""Time our ReliefF against skrebate's on one core, and compare their rankings."""

import argparse
import sys
import time
from typing import Any

import numpy as np
from sklearn.datasets import make_classification

from sideband.training.relieff import ReliefF

SPEED_UP = 10
NEIGHBOURS = 10
# Rows, features and class shares: the imbalance paper's size, the low-load paper's, and more.
# skrebate weighs other classes equally, not by their priors: so more than two must be of one size.
SHAPES = [(210, 21, [13 / 14, 1 / 14]), (400, 180, [1 / 4] * 4), (4000, 21, [0.9, 0.1])]


def _timed(selector: Any, rows: np.ndarray, labels: np.ndarray, runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.process_time()
        selector.fit(rows, labels)
        times.append(time.process_time() - start)
    return min(times)


def compare(count: int, features: int, shares: list[float], runs: int = 3) -> dict[str, float]:
    """The least of some runs' seconds, and how the two sets of weights agree."""
    import skrebate

    rows, labels = make_classification(
        count,
        features,
        n_informative=5,
        n_classes=len(shares),
        weights=shares,
        flip_y=0,
        random_state=0,
    )
    ours, peer = ReliefF(n_neighbors=NEIGHBOURS), skrebate.ReliefF(n_neighbors=NEIGHBOURS)
    ours_s, peer_s = (_timed(each, rows, labels, runs) for each in (ours, peer))
    weights = ours.feature_importances_
    return {
        "ours_s": ours_s,
        "skrebate_s": peer_s,
        "same_ranking": np.array_equal(np.argsort(-weights), peer.top_features_),
        "largest_difference": np.abs(weights - peer.feature_importances_).max(),
    }


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=2)
    runs, passed = parser.parse_args().runs, True
    for count, features, shares in SHAPES:
        found = compare(count, features, shares, runs)
        speed_up = found["skrebate_s"] / found["ours_s"]
        figures = ", ".join(f"{name} {value:.3g}" for name, value in found.items())
        print(f"{count} x {features}, {len(shares)} classes: {figures}: {speed_up:.0f}x faster")
        passed &= speed_up >= SPEED_UP and bool(found["same_ranking"])
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
