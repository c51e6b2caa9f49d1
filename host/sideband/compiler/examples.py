"""Rows like those that a graph was fitted on, made up from what its layers remember."""

from functools import reduce

import numpy as np

from sideband.compiler.layers import (
    Branches,
    Chain,
    Clip,
    Dense,
    Layer,
    Products,
    Recode,
    Scale,
    Select,
    UnitLength,
)
from sideband.compiler.layers.base import walk, width

_TRACEABLE = Select | Recode | Scale | Clip | UnitLength | Products | Dense | Branches


def examples(
    chain: Chain, inputs: int, rng: np.random.Generator, sized: bool = False
) -> list[np.ndarray]:
    """Input rows, from each layer that knows its own and that can be traced back.

    A dense layer only guesses, and a weight of next to nothing makes it guess a huge input. In a
    `sized` chain, its rows are held within those of the other layers.
    """
    found: list[np.ndarray] = []
    guessed: list[np.ndarray] = []
    for at, layer in enumerate(chain):
        if isinstance(layer, Branches):
            own = _of_branches(layer, width(chain[:at], inputs), rng, sized)
        else:
            own = [rows for rows in [layer.examples(rng)] if rows is not None]
        own = [_traced(chain[:at], rows, inputs) for rows in own]
        (guessed if isinstance(layer, Dense) else found).extend(own)
        if not all(isinstance(inner, _TRACEABLE) for inner in walk((layer,))):
            break
    if sized and found:
        known = np.vstack(found)
        guessed = [rows.clip(known.min(axis=0), known.max(axis=0)) for rows in guessed]
    return found + guessed


def _of_branches(
    layer: Branches, inputs: int, rng: np.random.Generator, sized: bool
) -> list[np.ndarray]:
    each = [found for chain in layer.chains if (found := examples(chain, inputs, rng, sized))]
    return [
        _overlaid([found[i % len(found)] for found in each])
        for i in range(max(map(len, each), default=0))
    ]


def _overlaid(tables: list[np.ndarray]) -> np.ndarray:
    """Each column from the first table that sets it."""
    return reduce(lambda a, b: np.where(a != 0, a, np.resize(b, a.shape)), tables)


def _traced(chain: Chain, outputs: np.ndarray, inputs: int) -> np.ndarray:
    """Inputs that give these outputs, or come near. Those that nothing tells of are 0."""
    for at in range(len(chain))[::-1]:
        outputs = _undone(chain[at], outputs, width(chain[:at], inputs))
    return outputs


def _undone(layer: Layer, outputs: np.ndarray, inputs: int) -> np.ndarray:
    rows = np.zeros((len(outputs), inputs))
    match layer:
        case Scale():
            return layer.root + outputs / layer.slope
        case Dense():
            return layer.centre + (outputs - layer.bias) @ np.linalg.pinv(layer.weights)
        case Recode():
            return outputs * np.isnan(layer.categories)
        case Branches():
            ends = np.cumsum([width(chain, inputs) for chain in layer.chains])
            parts = zip(layer.chains, np.hsplit(outputs, ends[:-1]), strict=True)
            return _overlaid([_traced(chain, part, inputs) for chain, part in parts])
        case Select():
            told = outputs.any(axis=0)
            rows[:, layer.columns[told]] = outputs[:, told]
        case Products():
            # A column's own value where it is kept; else a root of the shortest product with it.
            degrees = (layer.factors >= 0).sum(axis=1)
            for at in np.argsort(-degrees)[: np.count_nonzero(degrees)]:
                root = np.sign(outputs[:, at]) * np.abs(outputs[:, at]) ** (1 / degrees[at])
                rows[:, layer.factors[at, : degrees[at]]] = root[:, None]
        case _:
            return outputs
    return rows
