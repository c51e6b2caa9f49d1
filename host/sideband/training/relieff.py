"""ReliefF (Kononenko, 1994): keep the features that tell near neighbours' classes apart."""

from typing import Any, Self

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from sideband.features.spectral import check_number
from sideband.training.estimators import check_count

# Distances and differences are held this many at a time, so memory grows only with the input.
_BATCH_VALUES = 1 << 18


class ReliefF(SelectorMixin, BaseEstimator):
    """Keep the features whose weight reaches `threshold`, or else the heaviest one.

    A weight, from -1 to 1 in `feature_importances_`, is how much more a feature differs between a
    row and its `n_neighbors` nearest of other classes than of its own, as a share of the feature's
    range. Every row takes part, and a small class gives the neighbours that it has.

    >>> rows = [[0, 5], [1, 1], [8, 4], [9, 2]]
    >>> ReliefF().fit(rows, ["healthy", "healthy", "faulty", "faulty"]).get_support().tolist()
    [True, False]
    """

    def __init__(self, threshold: float = 0.06, n_neighbors: int = 10) -> None:
        self.threshold = threshold
        self.n_neighbors = n_neighbors

    def fit(self, X: Any, y: Any) -> Self:
        check_number("threshold", self.threshold, -1, 1)
        check_count("n_neighbors", self.n_neighbors)
        X, y = validate_data(self, X, y, dtype=float, order="C")
        check_classification_targets(y)
        spans = np.ptp(X, axis=0)
        scaled = (X - X.min(axis=0)) / np.where(spans > 0, spans, 1)
        classes = [scaled[y == label] for label in np.unique(y)]
        if len(classes) < 2:
            raise ValueError("ReliefF needs two classes or more, and y holds one class")
        weights = np.zeros(X.shape[1])
        for own in classes:
            for other in classes:
                share = -1 if other is own else len(other) / (len(X) - len(own))
                weights += share * _differences(own, other, self.n_neighbors)
        self.feature_importances_ = weights / len(X)
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        kept = self.feature_importances_ >= self.threshold
        kept[self.feature_importances_.argmax()] = True
        return kept

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


def _differences(rows: np.ndarray, among: np.ndarray, neighbours: int) -> np.ndarray:
    """Each feature's mean difference from a row to its nearest neighbours, summed over the rows."""
    # Within one class each row finds itself as well, and differs from itself by nothing.
    itself = int(rows is among)
    count = min(neighbours + itself, len(among))
    total = np.zeros(rows.shape[1])
    size = _BATCH_VALUES // max(len(among), count * rows.shape[1])
    for batch in gen_batches(len(rows), max(1, size)):
        distances = cdist(rows[batch], among, "cityblock")
        near = np.argpartition(distances, count - 1, axis=1)[:, :count]
        total += np.abs(among[near] - rows[batch, None]).sum(axis=(0, 1))
    return total / max(1, count - itself)
