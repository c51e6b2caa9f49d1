"""MWMOTE: Barua, Islam, Yao and Murase, 2014. The constants are theirs."""

from typing import Any

import numpy as np
from numpy.random import RandomState
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import cdist
from sklearn.utils import gen_batches

from sideband.training.samplers.base import SMOTE, between, nearest, safe_levels

_BORDER_NEIGHBOURS = 3
_MOST_CLOSENESS = 5
_CLUSTER_SPACINGS = 3

_BATCH_ROWS = 256


class MWMOTE(SMOTE):
    """New rows between a row that is hard to learn and any row of its cluster.

    A row is picked more often the nearer it lies to the other classes' border, and the sparser its
    surroundings. One with none of its class among its `k_neighbors` is noise, and is never picked.
    """

    def _new_rows(self, rows: np.ndarray, inside: np.ndarray, count: int, rng: RandomState) -> Any:
        members = np.flatnonzero(inside)
        sound = members[safe_levels(rows, inside, self.k_neighbors) > 0]
        if len(sound) < 2:
            return None
        weights = selection_weights(rows, inside, sound)
        first = rng.choice(len(sound), count, p=weights / weights.sum())

        spacing = np.linalg.norm(rows[sound] - rows[nearest(rows, sound, sound, 1)[:, 0]], axis=1)
        tree = linkage(rows[members], "average")
        clusters = fcluster(tree, _CLUSTER_SPACINGS * spacing.mean(), "distance")
        by_cluster, sizes = members[np.argsort(clusters, kind="stable")], np.bincount(clusters)
        its = clusters[np.searchsorted(members, sound[first])]
        second = by_cluster[sizes.cumsum()[its] - 1 - rng.randint(sizes[its])]
        return between(rows[sound[first]], rows[second], rng.uniform(size=count))


def selection_weights(rows: np.ndarray, inside: np.ndarray, sound: np.ndarray) -> np.ndarray:
    """What the foreign rows on the border give to each of the `sound` rows of the class."""
    border = np.unique(nearest(rows, sound, np.flatnonzero(~inside), _BORDER_NEIGHBOURS))
    weights = np.zeros(len(sound))
    for batch in gen_batches(len(border), _BATCH_ROWS):
        distances = cdist(rows[border[batch]], rows[sound]) / rows.shape[1]
        closeness = 1 / distances.clip(1 / _MOST_CLOSENESS)
        far_half = np.argsort(distances, axis=1, kind="stable")[:, inside.sum() // 2 :]
        np.put_along_axis(closeness, far_half, 0, axis=1)
        weights += (closeness**2 / closeness.sum(axis=1, keepdims=True)).sum(axis=0)
    return weights
