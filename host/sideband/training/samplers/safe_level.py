"""Safe-level SMOTE (Bunkhumpornpat and others, 2009), and its relocating form (Siriseriwan and
Sinapiromsaran, 2016). A row's safe level is how many of its nearest rows share its class.
"""

from typing import Any

import numpy as np
from numpy.random import RandomState
from sklearn.neighbors import NearestNeighbors

from sideband.training.samplers.base import SMOTE, between, nearest, safe_levels

# Each move leaves a random share of the way, so after these a row is all but on its parent.
_MOST_MOVES = 30


class SafeLevelSMOTE(SMOTE):
    """SMOTE that keeps a new row near the safer of its parents, and never joins two unsafe ones."""

    def _new_rows(self, rows: np.ndarray, inside: np.ndarray, count: int, rng: RandomState) -> Any:
        own, levels = rows[inside], safe_levels(rows, inside, self.k_neighbors)
        members = np.arange(len(own))
        neighbours = nearest(own, members, members, self.k_neighbors)
        pairs = np.argwhere(levels[:, None] + levels[neighbours] > 0)
        if not len(pairs):
            return None
        first, rank = pairs[rng.randint(len(pairs), size=count)].T
        second = neighbours[first, rank]
        swap = levels[second] > levels[first]
        safer, other = np.where(swap, [second, first], [first, second])
        shares = rng.uniform(size=count) * levels[other] / levels[safer]
        return self._placed(own[safer], own[other], shares, rows[~inside], rng)

    def _placed(
        self,
        start: np.ndarray,
        end: np.ndarray,
        shares: np.ndarray,
        foreign: np.ndarray,
        rng: RandomState,
    ) -> np.ndarray:
        return between(start, end, shares)


class RelocatingSMOTE(SafeLevelSMOTE):
    """Safe-level SMOTE that moves a new row to its nearer parent until no foreign row is nearer."""

    def _placed(
        self,
        start: np.ndarray,
        end: np.ndarray,
        shares: np.ndarray,
        foreign: np.ndarray,
        rng: RandomState,
    ) -> np.ndarray:
        new = between(start, end, shares)
        parents = np.where(shares[:, None] <= 0.5, start, end)
        search = NearestNeighbors(n_neighbors=1).fit(foreign)
        moving = np.arange(len(new))
        for _ in range(_MOST_MOVES):
            to_foreign = search.kneighbors(new[moving])[0][:, 0]
            moving = moving[to_foreign < np.linalg.norm(new[moving] - parents[moving], axis=1)]
            if not len(moving):
                break
            new[moving] = between(parents[moving], new[moving], rng.uniform(size=len(moving)))
        return new
