"""The steps of a pipeline that come before its classifier."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sideband.compiler.layers import Chain, Clip, Dense, Products, Scale, UnitLength
from sideband.compiler.lowering.columns import imputer, one_hot
from sideband.compiler.lowering.kernels import kernel
from sideband.compiler.lowering.parts import choice, dense


def _standard(step: Any) -> Chain:
    centre = step.mean_ if step.with_mean else None
    return (Scale.of(step.n_features_in_, centre=centre, spread=step.scale_),)


def _robust(step: Any) -> Chain:
    return (Scale.of(step.n_features_in_, centre=step.center_, spread=step.scale_),)


def _min_max(step: Any) -> Chain:
    scale = Scale.of(step.n_features_in_, gain=step.scale_, shift=step.min_)
    return (scale, Clip(*map(float, step.feature_range))) if step.clip else (scale,)


def _max_abs(step: Any) -> Chain:
    scale = Scale.of(step.n_features_in_, spread=step.scale_)
    return (scale, Clip(-1.0, 1.0)) if getattr(step, "clip", False) else (scale,)


def _polynomial(step: Any) -> Chain:
    ends = step.powers_.cumsum(axis=1)
    degree = max(1, ends.max())
    factors = [np.where(ends[:, -1] > i, (ends > i).argmax(axis=1), -1) for i in range(degree)]
    return (Products(np.stack(factors, axis=1)),)


def _pca(step: Any) -> Chain:
    rotation = Dense.of(dense(step.components_).T, centre=np.ravel(step.mean_))
    if not step.whiten:
        return (rotation,)
    spread = np.sqrt(step.explained_variance_)
    return rotation, Scale.of(len(spread), spread=np.maximum(spread, np.finfo(spread.dtype).eps))


def _nystroem(step: Any) -> Chain:
    kinds = ("rbf", "laplacian", "linear", "poly", "polynomial", "sigmoid")
    choice(step, "kernel", step.kernel, kinds)
    settings = {"gamma": 1 / step.n_features_in_, "coef0": 1, "degree": 3}
    for given in (step.kernel_params or {}, step.get_params()):
        settings |= {name: given[name] for name in settings if given.get(name) is not None}
    layers = kernel(step.kernel, dense(step.components_), **settings)
    return (*layers, Dense.of(step.normalization_.T))


STEPS: dict[str, Callable[[Any], Chain]] = {
    "StandardScaler": _standard,
    "MinMaxScaler": _min_max,
    "MaxAbsScaler": _max_abs,
    "RobustScaler": _robust,
    "Normalizer": lambda step: (UnitLength(step.norm),),
    "OneHotEncoder": one_hot,
    "SimpleImputer": imputer,
    "PolynomialFeatures": _polynomial,
    "PCA": _pca,
    "Nystroem": _nystroem,
}
# Whether a step's layers tell where its outputs lie, and how far they spread.
SIZING: dict[str, Callable[[Any], bool]] = {
    "StandardScaler": lambda step: step.with_mean and step.with_std,
    "RobustScaler": lambda step: step.with_centering and step.with_scaling,
    "Nystroem": lambda step: step.kernel != "linear",
    **dict.fromkeys(("MinMaxScaler", "MaxAbsScaler", "OneHotEncoder"), lambda step: True),
}
