"""Borderline-SMOTE: Han, Wang and Mao, 2005."""

from typing import Any

import numpy as np
from imblearn import over_sampling
from numpy.random import RandomState

from sideband.training.estimators import check_count
from sideband.training.samplers.base import SMOTE


class BorderlineSMOTE(SMOTE):
    """SMOTE from the rows in danger: half or more of their `m_neighbors`, but not all, are foreign.

    This is imbalanced-learn's, for a class of any size.
    """

    def __init__(
        self,
        *,
        sampling_strategy: Any = "auto",
        random_state: Any = None,
        k_neighbors: int = 5,
        m_neighbors: int = 10,
    ) -> None:
        super().__init__(
            sampling_strategy=sampling_strategy, random_state=random_state, k_neighbors=k_neighbors
        )
        self.m_neighbors = m_neighbors

    def _new_rows(self, rows: np.ndarray, inside: np.ndarray, count: int, rng: RandomState) -> Any:
        check_count("m_neighbors", self.m_neighbors)
        settings = {"random_state": rng, "m_neighbors": min(self.m_neighbors, len(rows) - 1)}
        new = self._by_library(over_sampling.BorderlineSMOTE, rows, inside, count, **settings)
        return new if len(new) else None
