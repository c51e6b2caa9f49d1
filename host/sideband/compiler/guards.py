"""Dense layers that refuse a row which float32 is too coarse for, so that double can take it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from sideband.compiler.graph import Graph
from sideband.compiler.layers import (
    Activation,
    Branches,
    Chain,
    Complement,
    Dense,
    Guarded,
    Layer,
    Products,
    Recode,
    Scale,
    Select,
    Softmax,
    UnitLength,
)
from sideband.compiler.layers.base import walk
from sideband.compiler.layers.linear import ROUNDING

# Of the 1e-4 that is promised. The rest is for the layers that have no guard.
_BUDGET = 7.5e-5


def is_linear(graph: Graph) -> bool:
    """One sum for each class, of terms that keep their digits: a guard sees all that is lost."""
    keeping = Select | Recode | Scale | Products | UnitLength
    return _ends_in_scores(graph) and all(isinstance(layer, keeping) for layer in graph.shared[:-1])


def _ends_in_scores(graph: Graph) -> bool:
    """Whether a class that leads by far in the last dense layer has the label and all the odds."""
    match graph.proba:
        case None | (Softmax(),) | (Activation(kind="logistic"), Complement()):
            return not graph.label and any(isinstance(last, Dense) for last in graph.shared[-1:])
    return False


def guarded(graph: Graph, gain: Callable[[Dense], float]) -> Graph:
    """`gain` tells how much of an error in a layer's sums reaches the answer."""
    share = _BUDGET / np.sqrt(sum(isinstance(layer, Dense) for layer in walk(graph.shared)) or 1)

    def guard(layer: Dense, computed: bool) -> Guarded:
        # The roundings of n additions add up as a random walk does, and this is about five of its
        # deviations with the terms in their worst order. Three more are in each term.
        rounding = (np.sqrt(len(layer.weights)) + 3) * ROUNDING
        limit = share / (rounding * np.fmax(gain(layer), 0.5))
        lead = None
        if layer is graph.shared[-1] and _ends_in_scores(graph):
            lead = float(np.log(len(graph.classes) / 1e-5)) if graph.has_proba else 0.0
        if computed:  # An input's own rounding goes by its size, not by its distance from a centre.
            layer = layer.centred_on(0 * layer.centre)
        return Guarded(layer, float(limit), lead)

    def guard_all(chain: Chain, computed: bool) -> Chain:
        result: list[Layer] = []
        for layer in chain:
            if isinstance(layer, Branches):
                layer = replace(layer, chains=tuple(guard_all(c, computed) for c in layer.chains))
            result.append(guard(layer, computed) if isinstance(layer, Dense) else layer)
            computed |= not isinstance(layer, Select | Recode)
        return tuple(result)

    return replace(graph, shared=guard_all(graph.shared, False))
