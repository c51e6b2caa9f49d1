"""Layers that compare a row with stored vectors: kernels, Gaussians and neighbours."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.polynomial.polynomial import polyval

from sideband.compiler.layers.base import EXAMPLES, Layer, integers, reals, require
from sideband.compiler.layers.linear import Dense, IntegerDense


def _distances(x: np.ndarray, vectors: np.ndarray, metric: str) -> np.ndarray:
    from scipy.spatial.distance import cdist

    return cdist(x, vectors, metric).astype(x.dtype)


# 2 ** x from -0.5 to 0.5, within 2e-7.
EXP2_TERMS = (1.0, 0.6931469, 0.24022238, 0.05550893, 0.009671698, 0.0013218672)
EXP2_FLOOR = -124.0


def _exp2(x: np.ndarray) -> np.ndarray:
    """In float32, by the steps that the C takes."""
    if x.dtype == np.float64:
        return np.exp2(x)
    x = np.fmax(x, EXP2_FLOOR)
    whole = np.trunc(x - 0.5)
    return np.ldexp(polyval(x - whole, np.array(EXP2_TERMS, x.dtype)), whole.astype(np.int32))


def _near(vectors: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows that lie part of the way from one vector to another."""
    start, end = vectors[rng.integers(len(vectors), size=(2, EXAMPLES))]
    return start + (end - start) * rng.random((EXAMPLES, 1)) ** 3 / 2


_PROFILES = {
    "rbf": lambda d: np.exp(-d),
    "laplacian": lambda d: np.exp(-d),
    "matern12": lambda d: np.exp(-np.sqrt(d)),
    "matern32": lambda d: (1 + np.sqrt(d)) * np.exp(-np.sqrt(d)),
    "matern52": lambda d: (1 + np.sqrt(d) + d / 3) * np.exp(-np.sqrt(d)),
}


@dataclass(frozen=True, eq=False)
class Radial(Layer):
    """A kernel of gamma times the squared distance to each vector (laplacian: Manhattan)."""

    kind: str
    vectors: np.ndarray
    gamma: float

    def __call__(self, x: np.ndarray) -> np.ndarray:
        metric = "cityblock" if self.kind == "laplacian" else "sqeuclidean"
        return _PROFILES[self.kind](self.gamma * _distances(x, self.vectors, metric))

    def width(self, inputs: int) -> int:
        require(self.kind in _PROFILES, f"there is no kernel {self.kind!r}")
        require(0 <= self.gamma < np.inf, "gamma is negative")
        reals(self.vectors, None, inputs)
        return len(self.vectors)

    def examples(self, rng: np.random.Generator) -> np.ndarray:
        return _near(self.vectors, rng)


@dataclass(frozen=True, eq=False)
class DotKernel(Layer):
    """A kernel of z = inner(x), whose weights are the vectors times a multiple of gamma.

    power: z ** degree; tanh: tanh z; rbf: 2 ** (z - gamma |x|²).
    """

    kind: str
    inner: Dense | IntegerDense
    degree: int = 1
    gamma: float = 0.0

    def __call__(self, x: np.ndarray) -> np.ndarray:
        z = self.inner(x)
        if self.kind == "rbf":
            return _exp2(z - self.gamma * (x * x).cumsum(axis=1)[:, -1:])
        return np.tanh(z) if self.kind == "tanh" else math.prod([z] * self.degree, start=0 * z + 1)

    def width(self, inputs: int) -> int:
        require(self.kind in ("power", "tanh", "rbf"), f"there is no kernel {self.kind!r}")
        require(isinstance(self.inner, Dense | IntegerDense), "a kernel holds a wrong layer")
        require(self.degree in range(65) and 0 <= self.gamma < np.inf, "a kernel is out of range")
        return self.inner.width(inputs)

    def examples(self, rng: np.random.Generator) -> np.ndarray | None:
        return _near(self.inner.weights.T / self.gamma, rng) if self.gamma else None

    def single(self) -> Self:
        return replace(self, inner=self.inner.single())


@dataclass(frozen=True, eq=False)
class Gaussians(Layer):
    """bias - |whiten (x - mean)|² for each mean. `whiten` is a diagonal, or a lower triangle."""

    means: np.ndarray
    whiten: np.ndarray
    bias: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        product = np.multiply if self.whiten.ndim == 2 else np.matmul
        pairs = zip(self.means, self.whiten, strict=True)
        norms = [np.square(product(x - mean, whiten.T)).sum(axis=1) for mean, whiten in pairs]
        return self.bias - np.stack(norms, axis=1)

    def width(self, inputs: int) -> int:
        reals(self.bias, None)
        count = len(self.bias)
        reals(self.means, count, inputs)
        full = np.ndim(self.whiten) == 3
        reals(self.whiten, count, *[inputs] * (1 + full))
        require(not (full and np.triu(self.whiten, 1).any()), "a matrix is not a lower triangle")
        return count

    def examples(self, rng: np.random.Generator) -> np.ndarray | None:
        if len(self.means) == 1:
            return None
        noise = rng.standard_normal((len(self.means), EXAMPLES // 4, self.means.shape[1])) / 2**0.5
        if self.whiten.ndim == 2:
            return np.vstack(self.means[:, None] + noise / self.whiten[:, None])
        colour = np.linalg.pinv(self.whiten, 1e-13)  # a direction may have been taken out
        rows = np.vstack(self.means[:, None] + noise @ colour.swapaxes(1, 2))
        narrowest = np.linalg.norm(self.whiten, 2, axis=(1, 2))
        if (narrowest > narrowest.max() * (1 - 1e-9)).sum() < 2:
            return rows
        # Classes share the variance that regularising adds where they stood still in training.
        # That says nothing of how far later rows will go.
        ways = np.linalg.svd(np.concatenate(self.whiten), full_matrices=False)[2][:4]
        far = 300 ** rng.random((len(rows), 1)) / narrowest.max()
        return np.vstack([rows, rows + far * rng.choice(ways, len(rows))])


@dataclass(frozen=True, eq=False)
class Neighbours(Layer):
    """The votes of the nearest vectors for each class.

    Which of several equally far vectors count follows from how scikit-learn searches: it meets them
    in turn, and keeps the nearest in a heap. A nearer one takes the place of the heap's top.
    """

    vectors: np.ndarray
    labels: np.ndarray
    classes: int
    count: int
    metric: str
    by_distance: bool

    def distances(self, x: np.ndarray) -> np.ndarray:
        return self._lengths(self.ranks(x, self.vectors))

    def _lengths(self, ranks: np.ndarray) -> np.ndarray:
        return np.sqrt(ranks) if self.metric == "euclidean" else ranks

    def ranks(self, x: np.ndarray, points: np.ndarray) -> np.ndarray:
        """Euclidean distances stay squared: a root would make ties of last bits that differ."""
        return _distances(x, points, self.metric.replace("euclidean", "sqeuclidean"))

    def examples(self, rng: np.random.Generator) -> np.ndarray:
        return _near(self.vectors, rng)

    def __call__(self, x: np.ndarray) -> np.ndarray:
        distances = self.ranks(x, self.vectors)
        last = np.partition(distances, self.count - 1, axis=1)[:, [self.count - 1]]
        votes = (distances <= last).astype(x.dtype)
        for row in np.flatnonzero(votes.sum(axis=1) > self.count):
            kept = self._kept(distances[row], self._order(x[row]))
            votes[row] = np.isin(np.arange(len(self.vectors)), kept)
        if self.by_distance:
            touching, lengths = distances == 0, self._lengths(distances)
            votes *= np.where(touching.any(axis=1, keepdims=True), touching, 1 / lengths)
        return votes @ np.eye(self.classes, dtype=x.dtype)[self.labels]

    def _order(self, row: np.ndarray) -> np.ndarray:
        return np.arange(len(self.vectors))

    def _kept(self, distances: np.ndarray, order: np.ndarray) -> list[int]:
        far, kept = [np.inf] * self.count + [-1.0], [-1] * self.count
        for number, distance in zip(order.tolist(), distances[order].tolist(), strict=True):
            if distance < far[0]:
                at = 0
                while (child := 2 * at + 1) < self.count:
                    child += far[child + 1] > far[child]
                    if far[child] <= distance:
                        break
                    far[at], kept[at], at = far[child], kept[child], child
                far[at], kept[at] = distance, number
        return kept

    def width(self, inputs: int) -> int:
        reals(self.vectors, None, inputs)
        integers(self.labels, 0, self.classes, len(self.vectors))
        require(self.count in range(1, len(self.vectors) + 1), "there are too few neighbours")
        require(self.metric in ("euclidean", "cityblock", "chebyshev"), "the metric is unknown")
        return self.classes


@dataclass(frozen=True, eq=False)
class BoxedNeighbours(Neighbours):
    """A k-d tree: the vectors are halved `depth` times, and a row meets the nearer half first.
    Node i has the halves 2i + 1 and 2i + 2."""

    depth: int

    @cached_property
    def _spans(self) -> list[tuple[int, int]]:
        spans = [(0, len(self.vectors))]
        for node in range(2**self.depth - 1):
            start, end = spans[node]
            spans += pairwise((start, (start + end) // 2, end))
        return spans

    @property
    def starts(self) -> np.ndarray:
        """Of the vectors in each leaf, and then their end."""
        return np.append(0, [end for _, end in self._spans[-(2**self.depth) :]])

    @cached_property
    def boxes(self) -> np.ndarray:
        """For each node and column, the least and the greatest value."""
        parts = (self.vectors[start:end] for start, end in self._spans)
        return np.array([np.stack([part.min(axis=0), part.max(axis=0)], axis=1) for part in parts])

    def _order(self, row: np.ndarray) -> np.ndarray:
        gaps = self.ranks(row[None], row.clip(*self.boxes.transpose(2, 0, 1)))[0]
        nodes = np.zeros(1, int)
        for _ in range(self.depth):
            swapped = gaps[2 * nodes + 2] < gaps[2 * nodes + 1]
            nodes = np.stack([2 * nodes + 1 + swapped, 2 * nodes + 2 - swapped], axis=1).ravel()
        return np.concatenate([np.arange(*self._spans[node]) for node in nodes])

    def width(self, inputs: int) -> int:
        outputs = super().width(inputs)
        require(self.depth in range(len(self.vectors).bit_length()), "a leaf has no vectors")
        return outputs
