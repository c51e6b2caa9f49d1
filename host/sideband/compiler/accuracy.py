"""Whether float32 is enough for a graph: tried on rows like those that it was fitted on."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from sideband.compiler.examples import examples
from sideband.compiler.graph import Graph
from sideband.compiler.guards import guarded, is_linear
from sideband.compiler.layers import (
    Activation,
    BoxedNeighbours,
    Branches,
    Chain,
    Coupling,
    Curves,
    Dense,
    Gaussians,
    LogisticMean,
    Neighbours,
    Posterior,
    Radial,
    Recode,
    Scale,
    Select,
    Splits,
    Votes,
)
from sideband.compiler.layers.base import run, single, walk
from sideband.compiler.rewrite import rewritten

# A quarter of the 1e-4 that is promised: the worst row of millions is worse than that of hundreds.
_TOLERANCE = 2.5e-5
_UNSIZED = "the size of its inputs is unknown: give calibration rows"
_COARSE = "float32 proved too coarse"


@dataclass(frozen=True)
class Plan:
    """A graph as it will be computed. If that takes double precision, `why_wide` says why.
    If only some rows take it, `narrow` is the graph in float32, with guards that tell which."""

    graph: Graph
    why_wide: str = ""
    narrow: Graph | None = None

    @property
    def wide(self) -> bool:
        return bool(self.why_wide)


def plan(graph: Graph, rows: np.ndarray | None) -> Plan:
    """The fastest arithmetic that stays exact, on its own examples and on any rows given."""
    if graph.precision != "exact":
        return Plan(graph)
    for holds, cause in _BEYOND_TRIAL:
        if holds(graph):
            return Plan(graph, cause)
    unsized = graph.unsized and (rows is None or not graph.can_judge(rows).any())
    with np.errstate(all="ignore"):
        trial = _trial(replace(graph, categories=()), rows)
        for dot_kernels in (True, False):
            candidate = graph.mapped(partial(rewritten, dot_kernels=dot_kernels))
            error = _error(candidate, trial)
            passed = error <= _TOLERANCE
            if passed and not unsized:
                return Plan(candidate)
            if passed or (np.isfinite(error) and is_linear(candidate)):
                narrow = guarded(candidate, partial(_gain, candidate, trial))
                return Plan(candidate, _UNSIZED if passed else _COARSE, narrow)
    return Plan(candidate, _COARSE)


def is_noise(graph: Graph) -> bool:
    """Whether it magnifies even the last bit of a float64, as it does if a direction with no
    variance counts. What scikit-learn answers then depends on the order of its sums."""
    pairs = pairwise(walk(graph.shared))
    if not any(isinstance(a, Dense) and not isinstance(b, Activation) for a, b in pairs):
        return False
    chain = _smooth(graph.shared, stop=(Splits, Curves))
    # Trees heed each column on its own scale, however small.
    across = 0 if any(isinstance(layer, Splits) for layer in walk(graph.shared)) else None
    rng = np.random.default_rng(0)
    found = [rows[:64] for rows in examples(graph.shared, graph.n_features, rng)]
    for rows in found:
        if np.abs(rows).max() > 1e6 * min(np.abs(each).max() for each in found):
            continue  # made up from a weight of next to nothing, and like no real row
        nudged = np.nextafter(rows, rows * rng.choice([0, 2], rows.shape))  # Zero has no last bit.
        first, second = run(chain, rows), run(chain, nudged)
        noise = np.median(np.abs(first - second), axis=0)
        if (noise > _TOLERANCE * np.abs(first).mean(axis=across)).any():
            return True
    return False


def _trial(graph: Graph, given: np.ndarray | None) -> np.ndarray:
    rng = np.random.default_rng(0)
    found = examples(graph.shared, graph.n_features, rng, sized=not graph.unsized)
    rows = np.vstack([np.empty((0, graph.n_features)), *found, *([] if given is None else [given])])
    rows = rows.astype(np.float32)
    if any(isinstance(layer, Recode) for layer in walk(graph.shared)):
        optional = np.isin(np.arange(graph.n_features), graph.optional_features)
        rows = np.vstack([rows, np.where(optional & (rng.random(rows.shape) < 0.2), np.nan, rows)])
    rows = rows[graph.can_judge(rows)]
    return np.vstack([rows, _borderline(graph, rows)])


def _borderline(graph: Graph, rows: np.ndarray) -> np.ndarray:
    """Rows where two classes meet: elsewhere a probability of 0 or 1 hides the rounding."""
    # Between narrow Gaussians that lie far apart, no real row falls.
    if any(isinstance(layer, Gaussians | Neighbours | Splits) for layer in walk(graph.shared)):
        return rows[:0]
    labels = graph.predict(rows)
    differ = np.flatnonzero(labels[1:] != labels[:-1])
    differ = differ[:: len(differ) // 128 + 1]
    near, far = rows[differ], rows[differ + 1]
    for _ in range(16):
        middle = (near + far) / 2
        same = (graph.predict(middle) == labels[differ])[:, None]
        near, far = np.where(same, middle, near), np.where(same, far, middle)
    return near


def _computes_for_trees(chain: Chain, computed: bool = False) -> bool:
    """A tree turns the last bit of an input into another leaf, so that bit must be right."""
    for layer in chain:
        if isinstance(layer, Branches) and layer.average:
            return any(_computes_for_trees(branch, computed) for branch in layer.chains)
        if isinstance(layer, Splits):
            return computed
        computed |= not isinstance(layer, Select | Recode)
    return False


def _has_needles(graph: Graph) -> bool:
    """Two classes for which some feature stood still. A row that is off both gives each a huge
    score, and the label lies in their difference."""
    return any(
        (layer.whiten > 1000 * layer.whiten.min(axis=0)).any(axis=1).sum() > 1
        for layer in walk(graph.shared)
        if isinstance(layer, Gaussians) and layer.whiten.ndim == 2
    )


def _follows_rounding(graph: Graph) -> bool:
    return any(isinstance(layer, Posterior) for layer in walk(graph.shared))


def _fades(graph: Graph) -> bool:
    """A Gaussian process has no bias: however faint its kernel is, that still decides the label."""
    layers = list(walk(graph.shared + (graph.proba or ())))
    if not any(isinstance(layer, LogisticMean) for layer in layers):
        return False
    for layer in layers:
        if isinstance(layer, Radial):
            nearest = np.sort(layer(layer.vectors[:200]), axis=1)[:, -2]
            # Two classes part on a sign; more, on probabilities near one half.
            if nearest.min() < 1e-17 if len(graph.classes) == 2 else np.median(nearest) < 1e-3:
                return True
    return False


def _crowded(graph: Graph) -> bool:
    """Votes weighed by 1 / distance, among vectors so close that float32 blurs the distance."""
    for layer in walk(graph.shared):
        if isinstance(layer, Neighbours) and layer.by_distance:
            gaps = layer.distances(layer.vectors[:: len(layer.vectors) // 200 + 1])
            nearest = np.where(gaps > 0, gaps, gaps.max()).min(axis=1)
            if np.quantile(nearest, 0.05) < gaps.mean() / 200:
                return True
    return False


def _ties_by_last_bits(graph: Graph) -> bool:
    """Readings in steps of 0.1, or whole numbers behind a scaler, are often equally far but for
    rounding. A k-d tree rounds as plain C does in double; a brute search leaves that to BLAS."""
    for layer in walk(graph.shared):
        if isinstance(layer, BoxedNeighbours):
            distinct = np.unique(layer.vectors, axis=0)
            gaps = layer.ranks(distinct[:: len(distinct) // 400 + 1], distinct)
            nearest = np.sort(gaps, axis=1)[:, 1 : layer.count + 6]
            if nearest.max(initial=0) < 2**24 and not (layer.vectors * 256 % 1).any():
                continue  # as with small whole numbers, nothing is rounded
            # By chance, about one row in a thousand has such a tie.
            share = 6e-6 if layer.metric == "euclidean" else 3e-6
            if (np.diff(nearest) < share * nearest[:, 1:]).any(axis=1).sum() > 3:
                return True
    return False


# What a trial would miss, since few rows meet it.
_BEYOND_TRIAL: tuple[tuple[Callable[[Graph], bool], str], ...] = (
    (lambda graph: _computes_for_trees(graph.shared), "its trees split on computed values"),
    (_follows_rounding, "its calibration has steps finer than float32"),
    (_has_needles, "a feature stood still in several classes"),
    (_fades, "its kernel fades beyond float32"),
    (_crowded, "its neighbours lie too close for float32"),
    (_ties_by_last_bits, "its neighbours tie within float32's rounding"),
)


def _error(graph: Graph, rows: np.ndarray) -> float:
    return _change(graph, rows, lambda chain: run(single(chain), rows))


def _gain(graph: Graph, rows: np.ndarray, layer: Dense) -> float:
    """The change of the answer, as a multiple of a small change in this layer's sums."""
    nudge = np.random.default_rng(0).choice([-1e-7, 1e-7], (len(rows), len(layer.bias)))
    moved = replace(layer, bias=layer.bias + nudge)  # a bias for each row

    def nudged(chain: Chain) -> Chain:
        return tuple(moved if other is layer else other.mapped(nudged) for other in chain)

    return _change(graph, rows, lambda chain: run(nudged(chain), rows.astype(float))) / 1e-7


def _change(graph: Graph, rows: np.ndarray, outputs: Callable[[Chain], np.ndarray]) -> float:
    """Of probabilities; without them, of scores as a share of their usual size."""
    if not len(rows):
        return 0.0
    chain = _smooth(graph.shared + (graph.label if graph.proba is None else graph.proba))
    exact = run(chain, rows.astype(float))
    error = np.abs(outputs(chain) - exact).max()
    ends_early = any(isinstance(layer, Neighbours) for layer in walk(graph.shared))
    return error if graph.has_proba and not ends_early else error / np.abs(exact).mean()


def _smooth(chain: Chain, stop: tuple[type, ...] = ()) -> Chain:
    """Up to the first layer with steps in it, which few rows would meet."""
    for end, layer in enumerate(chain):
        if isinstance(layer, (Votes, Coupling, Neighbours, *stop)):
            return chain[:end]
        if isinstance(layer, Curves):
            slopes = np.diff(layer.heights) / np.diff(layer.knots)
            slopes[layer.starts[1:-1] - 1] = 0
            steepest = np.full(len(layer.starts) - 1, slopes.max(initial=1e-9))
            return (*chain[:end], Scale.of(len(steepest), gain=steepest))
        if isinstance(layer, Branches) and layer.average:  # Cut short, they may differ in width.
            return (*chain[:end], Branches(tuple(_smooth(c, stop) for c in layer.chains), False))
    return chain
