"""Plain SMOTE, and what its variants share."""

from typing import Any

import numpy as np
from imblearn import over_sampling
from imblearn.over_sampling.base import BaseOverSampler
from numpy.random import RandomState
from scipy import sparse
from sklearn.neighbors import NearestNeighbors
from sklearn.utils import check_random_state

from sideband.training.estimators import check_count


class SMOTE(BaseOverSampler):
    """New rows at random between a row and one of its nearest neighbours in the same class.

    This is imbalanced-learn's, but a small class uses the neighbours that it has, and a class of
    one row is copied. A variant overrides `_new_rows`.
    """

    def __init__(
        self, *, sampling_strategy: Any = "auto", random_state: Any = None, k_neighbors: int = 5
    ) -> None:
        super().__init__(sampling_strategy=sampling_strategy)
        self.random_state = random_state
        self.k_neighbors = k_neighbors

    def _fit_resample(self, X: Any, y: np.ndarray) -> tuple[Any, np.ndarray]:
        check_count("k_neighbors", self.k_neighbors)
        rng = check_random_state(self.random_state)
        rows = np.asarray(X.toarray() if sparse.issparse(X) else X, float)
        parts, labels = [rows], [y]
        for label, count in self.sampling_strategy_.items():
            inside = y == label
            if count == 0 or inside.sum() == 1:
                new = rows[inside][:1].repeat(count, axis=0)
            elif (new := self._new_rows(rows, inside, count, rng)) is None:
                new = SMOTE._new_rows(self, rows, inside, count, rng)
            parts.append(new)
            labels.append(np.full(count, label, y.dtype))
        resampled = np.vstack(parts).astype(X.dtype)
        return type(X)(resampled) if sparse.issparse(X) else resampled, np.concatenate(labels)

    def _new_rows(self, rows: np.ndarray, inside: np.ndarray, count: int, rng: RandomState) -> Any:
        """`count` new rows for the class of two or more that `inside` marks.

        A variant that finds no row to start from gives None, and plain SMOTE takes over.
        """
        return self._by_library(over_sampling.SMOTE, rows, inside, count, random_state=rng)

    def _by_library(
        self, kind: type, rows: np.ndarray, inside: np.ndarray, count: int, **settings: Any
    ) -> np.ndarray:
        size = int(inside.sum())
        neighbours = min(self.k_neighbors, size - 1)
        sampler = kind(sampling_strategy={1: size + count}, k_neighbors=neighbours, **settings)
        return sampler.fit_resample(rows, inside.astype(int))[0][len(rows) :]


def nearest(rows: np.ndarray, of: np.ndarray, among: np.ndarray, count: int) -> np.ndarray:
    """For each position in `of`, the positions of up to `count` nearest others `among` those."""
    overlap = int(np.isin(of, among).any())
    count = min(count, len(among) - overlap)
    search = NearestNeighbors(n_neighbors=count + overlap).fit(rows[among])
    found = among[search.kneighbors(rows[of], return_distance=False)]
    # Among equal rows, a row need not be the first of its own neighbours.
    others_first = np.argsort(found == of[:, None], axis=1, kind="stable")
    return np.take_along_axis(found, others_first[:, :count], axis=1)


def safe_levels(rows: np.ndarray, inside: np.ndarray, count: int) -> np.ndarray:
    """For each row of the class, how many of its `count` nearest rows are of the class too."""
    return inside[nearest(rows, np.flatnonzero(inside), np.arange(len(rows)), count)].sum(axis=1)


def between(start: np.ndarray, end: np.ndarray, shares: np.ndarray) -> np.ndarray:
    return start + shares[:, None] * (end - start)
