"""Time our ROCKET against aeon's, warm and on one core, with the same 2,000 kernels.

aeon holds NumPy and Numba back, so install it apart:
    pip install --no-deps --target DIR aeon deprecated wrapt
and put DIR on PYTHONPATH.
"""

import argparse
import time
from collections.abc import Callable

import numpy as np

from sideband.features.rocket import Kernels


def _best_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def compare(length: int, count: int) -> dict[str, float]:
    """Milliseconds a series, and how far the two sets of features lie apart."""
    from aeon.transformations.collection.convolution_based import Rocket

    series = np.random.default_rng(0).standard_normal((count, 1, length))
    peer = Rocket(n_kernels=2000, random_state=0, n_jobs=1).fit(series)
    flat, lengths, biases, dilations, paddings, *_ = peer.kernels
    weights = np.zeros((len(lengths), 11), np.float32)
    weights[np.arange(11) < lengths[:, None]] = flat
    kernels = Kernels(weights, biases, np.stack([lengths, dilations, paddings], axis=1))

    def ours() -> np.ndarray:
        return np.array([kernels.apply(each[0]) for each in series])

    errors = np.abs(ours() - peer.transform(series))
    return {
        "ours_ms": 1e3 * _best_seconds(ours) / count,
        "aeon_ms": 1e3 * _best_seconds(lambda: peer.transform(series)) / count,
        "mean_share_error": errors[:, ::2].mean(),
        "largest_maximum_error": errors[:, 1::2].max(),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--series", type=int, default=30)
    count = parser.parse_args().series
    for length in (410, 1639):
        found = compare(length, count)
        figures = ", ".join(f"{name} {value:.3g}" for name, value in found.items())
        print(f"{length} bins: {figures}: {found['aeon_ms'] / found['ours_ms']:.1f}x faster")


if __name__ == "__main__":
    main()
