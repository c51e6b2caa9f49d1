"""Sums of decision trees. Inputs are rounded to float32, and go right when above the threshold."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from sideband.compiler.layers.base import (
    EXAMPLES,
    Chain,
    Layer,
    at_least_one,
    integers,
    reals,
    require,
    selecting,
)


@dataclass(frozen=True, eq=False)
class Splits(Layer):
    """What both kinds of tree share. `missing` is 1 where NaN goes right; None refuses NaN."""

    columns: np.ndarray
    thresholds: np.ndarray
    missing: np.ndarray | None
    values: np.ndarray
    bias: np.ndarray

    def goes_right(self, values: np.ndarray, splits: np.ndarray | int) -> np.ndarray:
        right = values > self.thresholds[splits]
        if self.missing is not None:
            right |= np.isnan(values) & (self.missing[splits] == 1)
        return right

    def width(self, inputs: int) -> int:
        integers(self.columns, 0, inputs, None)
        reals(self.thresholds, len(self.columns))
        require(self.thresholds.dtype == np.float32, "thresholds are not float32")
        if self.missing is not None:
            integers(self.missing, 0, 2, len(self.columns))
        reals(self.bias, None)
        reals(self.values, None, len(self.bias))
        return len(self.bias)

    def pruned(self, inputs: int, wanted: np.ndarray) -> tuple[np.ndarray, Chain]:
        read = at_least_one(np.unique(self.columns))
        narrow = replace(self, columns=read.searchsorted(self.columns))
        return read, (narrow, *selecting(wanted, len(self.bias)))

    def spoiled(self, inputs: int, outputs: np.ndarray) -> np.ndarray:
        return np.full(inputs, self.missing is None)

    def single(self) -> Self:
        """Leaves are summed as 32-bit whole numbers of one unit, not in float32."""
        unit = self.unit()
        whole = {name: np.round(getattr(self, name) / unit) * unit for name in ("values", "bias")}
        return replace(self, **whole)

    def leaf_ranges(self) -> np.ndarray:
        """For each tree, the most that it moves a lone sum, or the lead of one sum over another."""
        raise NotImplementedError

    def _row_ranges(self) -> np.ndarray:
        return self.values.max(axis=1, initial=0) - self.values.min(axis=1, initial=0)

    def unit(self) -> float:
        """The largest power of two that every leaf is a multiple of, or the least that fits."""
        reach = self.leaf_ranges().sum() + 2 * np.abs(self.bias).max()
        unit = 2.0 ** np.ceil(np.log2(max(reach, 1) / 2**30))
        while unit < 1 and not (np.append(self.values, self.bias) % (2 * unit)).any():
            unit *= 2
        return float(unit)

    def examples(self, rng: np.random.Generator) -> np.ndarray | None:
        if not len(self.columns):
            return None
        rows = np.zeros((EXAMPLES, self.columns.max() + 1))
        for column in np.unique(self.columns):
            rows[:, column] = rng.choice(self.thresholds[self.columns == column], EXAMPLES)
        return rows


del Layer.KINDS["Splits"]


@dataclass(frozen=True, eq=False)
class Trees(Splits):
    """A child or root is a later split, or if negative the row ~child of `values`."""

    roots: np.ndarray
    children: np.ndarray
    visits: np.ndarray  # the share of training rows that took each way out of each split

    def __call__(self, x: np.ndarray) -> np.ndarray:
        rounded = x.astype(np.float32).ravel()
        at = np.tile(self.roots, len(x))
        start = np.repeat(np.arange(len(x)) * x.shape[1], len(self.roots))
        moving = np.flatnonzero(at >= 0)
        while len(moving):
            splits = at[moving]
            right = self.goes_right(rounded[start[moving] + self.columns[splits]], splits)
            at[moving] = reached = self.children[splits, right.view(np.int8)]
            moving = moving[reached >= 0]
        leaves = ~at.reshape(len(x), len(self.roots))
        sums = np.stack([column[leaves].sum(axis=1) for column in self.values.T], axis=1)
        return (sums + self.bias).astype(x.dtype)

    def levels(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The splits and leaves at each depth, from left to right, and the tree of each."""
        nodes, trees = self.roots, np.arange(len(self.roots))
        while len(nodes):
            yield nodes, trees
            nodes, trees = self.children[nodes[nodes >= 0]].ravel(), trees[nodes >= 0].repeat(2)

    def leaf_ranges(self) -> np.ndarray:
        ranges, rows = np.zeros(len(self.roots)), self._row_ranges()
        for nodes, trees in self.levels():
            np.maximum.at(ranges, trees[nodes < 0], rows[~nodes[nodes < 0]])
        return ranges

    def width(self, inputs: int) -> int:
        outputs, count = super().width(inputs), len(self.columns)
        integers(self.roots, -len(self.values), count, None)
        integers(self.children, -len(self.values), count, count, 2)
        reals(self.visits, count, 2)
        onward = (self.children < 0) | (self.children > np.arange(count)[:, None])
        reached = np.append(self.roots, self.children)
        once = np.array_equal(np.sort(reached[reached >= 0]), np.arange(count))
        require(len(self.roots) and onward.all() and once, "the splits do not form trees")
        return outputs


@dataclass(frozen=True, eq=False)
class Oblivious(Splits):
    """Each tree asks its splits in turn; the answers are the bits of its leaf, lowest first."""

    depths: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        right = self.goes_right(x.astype(np.float32)[:, self.columns], np.arange(len(self.columns)))
        total, split, leaf = np.tile(self.bias, (len(x), 1)), 0, 0
        for depth in self.depths.tolist():
            total += self.values[leaf + right[:, split : split + depth] @ (1 << np.arange(depth))]
            split, leaf = split + depth, leaf + 2**depth
        return total.astype(x.dtype)

    def leaf_ranges(self) -> np.ndarray:
        sizes = 1 << self.depths
        return np.maximum.reduceat(self._row_ranges(), sizes.cumsum() - sizes)

    def width(self, inputs: int) -> int:
        outputs = super().width(inputs)
        integers(self.depths, 0, 17, None)
        sizes = self.depths.sum(), (1 << self.depths.astype(int)).sum()
        require(sizes == (len(self.columns), len(self.values)), "the depths do not fit the leaves")
        return outputs
