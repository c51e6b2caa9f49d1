"""Whether float32 is enough for a graph: tried on rows like those that it was fitted on."""

from dataclasses import dataclass

import numpy as np

from sideband.compiler.graph import Graph
from sideband.compiler.layers import (
    Branches,
    Chain,
    Clip,
    Coupling,
    Curves,
    Dense,
    Gaussians,
    Layer,
    LogisticMean,
    Neighbours,
    Products,
    Radial,
    Scale,
    Select,
    Splits,
    UnitLength,
    Votes,
)
from sideband.compiler.layers.base import run, single, walk, width
from sideband.compiler.rewrite import rewritten

# A quarter of the 1e-4 that is promised: the worst row of millions is worse than that of hundreds.
_TOLERANCE = 2.5e-5


@dataclass(frozen=True)
class Plan:
    """A graph as it will be computed, and whether that takes double precision."""

    graph: Graph
    wide: bool


def rewritten_graph(graph: Graph, dot_kernels: bool) -> Graph:
    return graph.mapped(lambda chain: rewritten(chain, dot_kernels))


def plan(graph: Graph, rows: np.ndarray | None) -> Plan:
    """The fastest arithmetic that stays exact, on its own examples and on any rows given."""
    if graph.precision != "exact":
        return Plan(graph, wide=False)
    if _computes_for_trees(graph.shared) or _has_needles(graph) or _fades(graph) or _crowded(graph):
        return Plan(graph, wide=True)
    with np.errstate(all="ignore"):
        found = _examples(graph.shared, graph.n_features, np.random.default_rng(0))
        trial = np.vstack(
            [np.empty((0, graph.n_features)), *found, *([] if rows is None else [rows])]
        )
        trial = trial.astype(np.float32)
        trial = trial[np.isfinite(trial[:, graph.used_features]).all(axis=1)]
        trial = np.vstack([trial, _borderline(graph, trial)])
        for dot_kernels in (True, False):
            candidate = rewritten_graph(graph, dot_kernels)
            if _error(candidate, trial) <= _TOLERANCE:
                return Plan(candidate, wide=False)
    return Plan(candidate, wide=True)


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
        if isinstance(layer, Branches):
            return any(_computes_for_trees(branch, computed) for branch in layer.chains)
        if isinstance(layer, Splits):
            return computed
        computed |= not isinstance(layer, Select)
    return False


def _has_needles(graph: Graph) -> bool:
    """Two classes for which some feature stood still. A row that is off both gives each a huge
    score, and the label lies in their difference."""
    return any(
        (layer.whiten > 1000 * layer.whiten.min(axis=0)).any(axis=1).sum() > 1
        for layer in walk(graph.shared)
        if isinstance(layer, Gaussians) and layer.whiten.ndim == 2
    )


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


def _error(graph: Graph, rows: np.ndarray) -> float:
    """Of probabilities; without them, of scores as a share of their usual size."""
    if not len(rows):
        return 0.0
    chain = _smooth(graph.shared + (graph.label if graph.proba is None else graph.proba))
    exact = run(chain, rows.astype(float))
    error = np.abs(run(single(chain), rows) - exact).max()
    ends_early = any(isinstance(layer, Neighbours) for layer in walk(graph.shared))
    return error if graph.has_proba and not ends_early else error / np.abs(exact).mean()


def _smooth(chain: Chain) -> Chain:
    """Up to the first layer with steps in it, which few rows would meet."""
    for end, layer in enumerate(chain):
        if isinstance(layer, Votes | Coupling | Neighbours):
            return chain[:end]
        if isinstance(layer, Curves):
            slopes = np.diff(layer.heights) / np.diff(layer.knots)
            slopes[layer.starts[1:-1] - 1] = 0
            steepest = np.full(len(layer.starts) - 1, slopes.max(initial=1e-9))
            return (*chain[:end], Scale.of(len(steepest), gain=steepest))
        if isinstance(layer, Branches) and layer.average:  # Cut short, they may differ in width.
            return (*chain[:end], Branches(tuple(map(_smooth, layer.chains)), average=False))
    return chain


def _examples(chain: Chain, inputs: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Input rows, from each layer that knows its own and that can be traced back."""
    found: list[np.ndarray] = []
    for at, layer in enumerate(chain):
        if isinstance(layer, Branches):
            own = _examples(layer.chains[0], width(chain[:at], inputs), rng)
        else:
            own = [rows for rows in [layer.examples(rng)] if rows is not None]
        for rows in own:
            for before in range(at)[::-1]:
                rows = _undone(chain[before], rows, width(chain[:before], inputs))
            found.append(rows)
        if not isinstance(layer, Select | Scale | Clip | UnitLength | Products | Dense):
            break
    return found


def _undone(layer: Layer, outputs: np.ndarray, inputs: int) -> np.ndarray:
    """Inputs that give these outputs, or come near."""
    rows = np.zeros((len(outputs), inputs))
    match layer:
        case Scale():
            return layer.root + outputs / layer.slope
        case Dense():
            return layer.centre + (outputs - layer.bias) @ np.linalg.pinv(layer.weights)
        case Select():
            rows[:, layer.columns] = outputs
        case Products():
            # A column's own value where it is kept; else a root of the shortest product with it.
            degrees = (layer.factors >= 0).sum(axis=1)
            for at in np.argsort(-degrees)[: np.count_nonzero(degrees)]:
                root = np.sign(outputs[:, at]) * np.abs(outputs[:, at]) ** (1 / degrees[at])
                rows[:, layer.factors[at, : degrees[at]]] = root[:, None]
        case _:
            return outputs
    return rows
