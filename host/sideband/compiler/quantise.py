"""Lossy forms: dense layers and kernels on 16-bit or 8-bit weights, scaled to fit real rows."""

from dataclasses import replace

import numpy as np

from sideband.compiler.graph import Graph
from sideband.compiler.layers import (
    Activation,
    Branches,
    Chain,
    Clip,
    Dense,
    DotKernel,
    Gaussians,
    IntegerDense,
    Neighbours,
    Products,
    Recode,
    Scale,
    Select,
    Splits,
)
from sideband.compiler.layers.base import walk
from sideband.compiler.rewrite import rewritten
from sideband.errors import InputError

# An input may lie this much further from its centre than any calibration row before it saturates.
_HEADROOM = 2.0
# Below this many weights, integers save neither time nor flash.
_WORTHWHILE = 16


def has_lossy_form(graph: Graph) -> bool:
    layers = list(walk(graph.shared + (graph.proba or ())))
    return not any(isinstance(layer, Splits | Gaussians | Neighbours) for layer in layers)


def quantised(graph: Graph, precision: str, rows: np.ndarray) -> Graph:
    if graph.precision != "exact":
        raise InputError(f"{graph.origin} is already {graph.precision}: start from the exact model")
    if has_lossy_form(graph):
        fast = graph.mapped(lambda chain: rewritten(chain, dot_kernels=True))
        with np.errstate(all="ignore"):
            shared = _chain(fast.shared, rows.astype(float), np.dtype(precision))
        if any(isinstance(getattr(layer, "inner", layer), IntegerDense) for layer in walk(shared)):
            return replace(fast, shared=shared, precision=precision)
    raise InputError(
        f"{graph.origin} has no {precision} form: those are for networks, linear models and "
        f"support vector machines of {_WORTHWHILE} weights or more. Export it exact"
    )


def _chain(chain: Chain, rows: np.ndarray, kind: np.dtype) -> Chain:
    """Integers only as far as NumPy and C round alike: a last bit could move a whole step."""
    layers = list(_with_rational_curves(chain))
    for at, layer in enumerate(layers):
        match layer:
            case DotKernel(kind="rbf" | "power", inner=Dense() as inner):
                layers[at] = replace(layer, inner=_integer(inner, rows, kind))
                break
            case Branches():
                layers[at] = replace(
                    layer, chains=tuple(_chain(c, rows, kind) for c in layer.chains)
                )
                break
            case Dense() if layer.weights.size >= _WORTHWHILE:
                layers[at] = _integer(layer, rows, kind)
            case Dense() | Select() | Recode() | Scale() | Clip() | Products():
                pass
            case Activation(kind="relu" | "rational_tanh"):
                pass
            case _:
                break
        rows = layer(rows)
    return tuple(layers)


def _with_rational_curves(chain: Chain) -> Chain:
    """Hidden tanh and logistic units, in a form that NumPy and C round alike."""
    layers = list(chain)
    for at in range(1, len(layers) - 1):
        match layers[at - 1 : at + 2]:
            case Dense(), Activation(kind="tanh"), Dense():
                layers[at] = Activation("rational_tanh")
            case Dense() as before, Activation(kind="logistic"), Dense() as after:
                layers[at - 1 : at + 2] = (
                    Dense(before.centre, before.weights / 2, before.bias / 2),
                    Activation("rational_tanh"),
                    Dense(2 * after.centre - 1, after.weights / 2, after.bias),
                )
    return tuple(layers)


def _integer(layer: Dense, rows: np.ndarray, kind: np.dtype) -> IntegerDense:
    layer = layer.centred_on(rows.mean(axis=0).astype(np.float32).astype(float))
    count, largest = len(layer.centre), np.iinfo(kind).max
    # Inputs and weights share the 32 bits of a sum.
    spare = 31 - np.log2(count)
    bits = int(min(16, max(spare / 2 + 2, spare - np.log2(largest))))
    reach = _HEADROOM * np.abs(rows - layer.centre).max(axis=0)
    # An input that hardly moved in the calibration rows gets the range that costs no precision.
    size = np.maximum(np.abs(layer.weights).max(axis=1), 1e-20)
    reach = np.maximum(reach, max(np.median(reach * size), 1e-3) / size * (reach * size < 1e-6))
    gain = (2 ** (bits - 1) / reach).astype(np.float32)
    weights = layer.weights / gain[:, None]
    unit = np.maximum(
        np.abs(weights).max(axis=0) / largest,
        np.abs(weights).sum(axis=0) / (2 ** (32 - bits) - count),
    )
    unit[unit == 0] = 1
    return IntegerDense(
        layer.centre, gain, bits, np.round(weights / unit).astype(kind), unit, layer.bias
    )
