"""Chains that compute the same with less work, and with less to lose in float32."""

from dataclasses import replace

import numpy as np

from sideband.compiler.layers import (
    Chain,
    Dense,
    DotKernel,
    Gaussians,
    Layer,
    Neighbours,
    Radial,
    Recode,
    Scale,
    Select,
)

# A centre whose terms stay below this costs no digits in the bias, and there it costs no time.
_HARMLESS = 4.0


def rewritten(chain: Chain, dot_kernels: bool) -> Chain:
    """With `dot_kernels`, RBF kernels use dot products: faster than differences, and coarser."""
    layers = tuple(layer.mapped(lambda c: rewritten(c, dot_kernels)) for layer in chain)
    layers = _merged(tuple(part for layer in layers for part in _about_its_fills(layer)))
    layers = _merged(tuple(part for layer in layers for part in _centred(layer)), into_means=False)
    result: list[Layer] = []
    for layer in layers:
        if result and isinstance(layer, Dense) and isinstance(result[-1], Radial | DotKernel):
            result[-1:] = _shuffled(result[-1], layer.centred_on(0 * layer.centre))
        else:
            result.append(_on_float32_centre(layer))
    return tuple(map(_as_dot_kernel, result)) if dot_kernels else tuple(result)


def _merged(chain: Chain, into_means: bool = True) -> Chain:
    result: list[Layer] = []
    for layer in chain:
        while result and (both := _merge(result[-1], layer, into_means)):
            result.pop()
            layer = both
        result.append(layer)
    return tuple(result)


def _merge(first: Layer, second: Layer, into_means: bool) -> Layer | None:
    match first, second:
        case Select(), Select():
            return Select(first.columns[second.columns])
        case Scale(), Scale():
            centre = first.root + second.root / first.slope
            return Scale.of(len(centre), centre=centre, gain=first.slope * second.slope)
        case Scale(), Dense():
            centre = first.root + second.centre / first.slope
            return Dense(centre, first.slope[:, None] * second.weights, second.bias)
        case Scale(), DotKernel(kind="power" | "tanh"):
            return replace(second, inner=_merge(first, second.inner, into_means))  # type: ignore[arg-type]
        case Scale(), Gaussians() if into_means:
            means = first.root + second.means / first.slope
            return Gaussians(means, second.whiten * first.slope, second.bias)
        case Dense(), Scale():
            return Dense(first.centre, first.weights * second.slope, second(first.bias))
        case Dense(), Dense():
            if len(first.weights) * len(second.bias) <= first.weights.size + second.weights.size:
                return Dense(first.centre, first.weights @ second.weights, second(first.bias))
    return None


def _nearest_float32(values: np.ndarray) -> np.ndarray:
    """Finite, and 0 for NaN."""
    return np.nan_to_num(values.astype(np.float32)).astype(float)


def _about_its_fills(layer: Layer) -> Chain:
    """A mean such as 60.003 loses digits in float32. Its distance from a float32 does not."""
    if not isinstance(layer, Recode):
        return (layer,)
    near = _nearest_float32(layer.fills)
    near[near == layer.fills] = 0
    if not near.any():
        return (layer,)
    there, back = Scale.of(len(near), centre=near), Scale.of(len(near), shift=near)
    return there, replace(layer, fills=layer.fills - near), back


def _centred(layer: Layer) -> Chain:
    """Stored points move to the origin, where float32 has the most digits for them."""
    if not isinstance(layer, Radial | Neighbours | Gaussians):
        return (layer,)
    field = "means" if isinstance(layer, Gaussians) else "vectors"
    points = getattr(layer, field)
    spread = points.std(axis=0)
    # On a coarse grid, so that whole numbers stay whole and equal distances stay equal.
    grid = 2.0 ** np.floor(np.log2(np.maximum(spread, 1e-30) / 8))
    centre = np.round(points.mean(axis=0) / grid) * grid
    if (np.abs(centre) <= spread).all():
        return (layer,)
    return Scale.of(len(centre), centre=centre), replace(layer, **{field: points - centre})


def _on_float32_centre(layer: Layer) -> Layer:
    """x - centre is exact near a float32 centre. What rounding took from it is added later."""
    match layer:
        case Scale():
            centre = _nearest_float32(layer.root)
            return Scale.of(len(centre), centre=centre, gain=layer.slope, shift=layer(centre))
        case Dense():
            harmless = (np.abs(layer.centre) @ np.abs(layer.weights)).max() < _HARMLESS
            return layer.centred_on(_nearest_float32(layer.centre) * (not harmless))
        case DotKernel():
            return replace(layer, inner=_on_float32_centre(layer.inner))  # type: ignore[arg-type]
    return layer


def _shuffled(kernel: Radial | DotKernel, weights: Dense) -> Chain:
    """Support vectors come sorted by class. Mixed, their terms cancel as the sum goes along."""
    order = np.argsort(np.arange(len(weights.weights)) * (5**0.5 - 1) / 2 % 1)
    if isinstance(kernel, Radial):
        kernel = replace(kernel, vectors=kernel.vectors[order])
    else:
        inner = kernel.inner
        kernel = replace(
            kernel, inner=Dense(inner.centre, inner.weights[:, order], inner.bias[order])
        )
    return kernel, replace(weights, weights=weights.weights[order])


def _as_dot_kernel(layer: Layer) -> Layer:
    if not (isinstance(layer, Radial) and layer.kind == "rbf"):
        return layer
    gamma = layer.gamma / np.log(2)
    norms = gamma * np.square(layer.vectors).sum(axis=1)
    if norms.max() > 2**16:  # Rounding could make the exponent positive.
        return layer
    return DotKernel("rbf", Dense.of(2 * gamma * layer.vectors.T, -norms), gamma=float(gamma))
