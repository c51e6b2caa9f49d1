"""The opposite of a sampler's usual job: make the training rows as lopsided as asked."""

import math
from functools import partial
from typing import Any

import numpy as np
from imblearn.under_sampling import RandomUnderSampler

from sideband.errors import InputError


def imbalance(ratio: float = 1, healthy: Any = None, random_state: int = 0) -> RandomUnderSampler:
    """Drop as few rows as leave `ratio` healthy ones for each row of any one fault.

    With no `healthy` label, the largest class stands in. No class loses its last row.
    """
    if not isinstance(ratio, int | float) or not 1 <= ratio < math.inf:
        raise InputError(f"the ratio of imbalance must be a number from 1 up, not {ratio!r}")
    strategy = partial(_counts, ratio, healthy)
    return RandomUnderSampler(sampling_strategy=strategy, random_state=random_state)


def _counts(ratio: float, healthy: Any, labels: np.ndarray) -> dict[Any, int]:
    sizes = dict(zip(*np.unique(labels, return_counts=True), strict=True))
    majority = healthy if healthy in sizes else max(sizes, key=sizes.__getitem__)
    many = sizes.pop(majority)
    few = max(1, min(max(sizes.values()), int(many / ratio)))
    kept = {label: min(size, few) for label, size in sizes.items()}
    return kept | {majority: min(many, round(ratio * few))}
