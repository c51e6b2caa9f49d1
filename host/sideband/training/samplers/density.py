"""Density-based SMOTE: Bunkhumpornpat, Sinapiromsaran and Lursinsap, 2012."""

from typing import Any

import numpy as np
from numpy.random import RandomState
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from sklearn.cluster import DBSCAN
from sklearn.neighbors import radius_neighbors_graph

from sideband.training.samplers.base import SMOTE, between, nearest

# The method leaves its radius open. Ours makes this share of a class's rows core rows.
_CORE_SHARE = 0.75


class DensitySMOTE(SMOTE):
    """New rows on the shortest path from a row to the middle of its DBSCAN cluster.

    A core row has `k_neighbors` others within the radius. Rows in no cluster are left alone.
    """

    def _new_rows(self, rows: np.ndarray, inside: np.ndarray, count: int, rng: RandomState) -> Any:
        own = rows[inside] - (middle := rows[inside].mean(axis=0))
        members = np.arange(len(own))
        neighbours = nearest(own, members, members, self.k_neighbors)
        reach = np.linalg.norm(own - own[neighbours[:, -1]], axis=1)
        # A little wider, so that rounding cannot drop the neighbour that set it.
        radius = np.quantile(reach, _CORE_SHARE) * (1 + 1e-6)
        if radius == 0:
            return None
        onward = _next_toward_middle(own, radius, neighbours.shape[1])
        paths = [members]
        while (onward[paths[-1]] != paths[-1]).any():
            paths.append(onward[paths[-1]])
        edges = np.count_nonzero(np.diff(paths, axis=0), axis=0)
        if not edges.any():
            return None
        origins = rng.choice(np.flatnonzero(edges), count)
        starts = np.array(paths)[rng.randint(edges[origins]), origins]
        return middle + between(own[starts], own[onward[starts]], rng.uniform(size=count))


def _next_toward_middle(own: np.ndarray, radius: float, neighbours: int) -> np.ndarray:
    """Each row's next on its way to its cluster's middle row; its own position if it has none."""
    found = DBSCAN(eps=radius, min_samples=neighbours + 1).fit(own)
    clusters, members = found.labels_, np.arange(len(own))
    middles = []
    for cluster in range(clusters.max() + 1):
        its = members[clusters == cluster]
        middles.append(its[np.linalg.norm(own[its] - own[its].mean(axis=0), axis=1).argmin()])
    near = radius_neighbors_graph(own, radius, mode="distance").tocoo()
    kept = np.isin(near.row, found.core_sample_indices_) & (
        clusters[near.row] == clusters[near.col]
    )
    # To SciPy an edge of no length is no edge.
    lengths = near.data[kept] + 1e-9 * radius
    graph = csr_array((lengths, (near.row[kept], near.col[kept])), near.shape)
    _, onward, _ = dijkstra(graph, False, middles, return_predecessors=True, min_only=True)
    return np.where(onward < 0, members, onward)
