"""Support vector machines, Gaussian processes and nearest neighbours."""

from collections.abc import Callable
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
from scipy.linalg import solve_triangular

from sideband.compiler.layers import (
    Activation,
    BoxedNeighbours,
    Branches,
    Chain,
    Complement,
    Coupling,
    Dense,
    DotKernel,
    Gaussians,
    LogisticMean,
    Neighbours,
    Normalise,
    Radial,
    Scale,
    Votes,
)
from sideband.compiler.lowering.parts import Parts, choice, dense, times
from sideband.errors import InputError


def kernel(kind: str, vectors: np.ndarray, gamma: float, coef0: float, degree: float) -> Chain:
    """One of scikit-learn's pairwise kernels, against each of the vectors."""
    if kind in ("rbf", "laplacian"):
        return (Radial(kind, vectors, float(gamma)),)
    centre = vectors.mean(axis=0)
    if kind == "linear":
        return (Dense.of(vectors.T).centred_on(centre),)
    inner = Dense.of(gamma * vectors.T, coef0).centred_on(centre)
    if kind == "sigmoid":
        return (DotKernel("tanh", inner, gamma=float(gamma)),)
    if degree != int(degree):
        raise InputError(f"a kernel of degree {degree} cannot be compiled: use a whole number")
    return (DotKernel("power", inner, int(degree), float(gamma)),)


def _svc(model: Any) -> Parts:
    choice(model, "kernel", model.kernel, ("linear", "poly", "rbf", "sigmoid"))
    count, vectors = len(model.classes_), dense(model.support_vectors_)
    # The private arrays keep libsvm's sign, which the public ones flip for two classes.
    dual, bias = dense(model._dual_coef_), dense(model._intercept_)
    owner = np.repeat(np.arange(count), model.n_support_)
    weights = [
        (owner == i) * dual[j - 1] + (owner == j) * dual[i]
        for i, j in combinations(range(count), 2)
    ]
    if model.kernel == "linear":  # One weight a feature and pair stands for all the vectors.
        folded = Dense.of(vectors.T @ np.transpose(weights), bias)
        scores: Chain = (folded.centred_on(vectors.mean(axis=0)),)
    else:
        layers = kernel(model.kernel, vectors, model._gamma, model.coef0, model.degree)
        scores = (*layers, Dense.of(np.transpose(weights), bias))
    proba: Chain | None = None
    if hasattr(model, "predict_proba"):
        odds = Dense.of(np.diag(-model._probA), -model._probB)
        proba = (odds, Activation("logistic"), Coupling(count))
    decision: Chain = (Votes(count, graded=True),)
    if count == 2:
        decision = (times(-1, 1),)
    elif model.decision_function_shape == "ovo":
        decision = ()
    label = (Votes(count, graded=bool(model.break_ties) and count > 2),)
    return Parts(scores, label, proba, decision)


def _neighbours(model: Any) -> Parts:
    metric = model.effective_metric_
    if metric == "minkowski":
        metric = f"minkowski with {model.effective_metric_params_}"
    metric = {"manhattan": "cityblock", "l1": "cityblock", "l2": "euclidean"}.get(metric, metric)
    choice(model, "metric", metric, ("euclidean", "cityblock", "chebyshev"))
    choice(model, "weights", model.weights or "uniform", ("uniform", "distance"))
    votes = Neighbours(
        dense(model._fit_X),
        np.array(model._y, np.int32),
        len(model.classes_),
        int(model.n_neighbors),
        metric,
        by_distance=model.weights == "distance",
    )
    if model._fit_method == "kd_tree" and _needs_tree(votes):
        _, order, nodes, _ = model._tree.get_arrays()
        ordered = replace(votes, vectors=votes.vectors[order], labels=votes.labels[order])
        votes = BoxedNeighbours(**ordered.parts(), depth=len(nodes).bit_length() - 1)
    return Parts((votes,), proba=(Normalise(),), decision=None)


def _needs_tree(votes: Neighbours) -> bool:
    """Past six features a scan by dot products is faster, and differs only on ties."""
    rows, features = votes.vectors.shape
    continuous = any(len(np.unique(column)) > 0.99 * rows for column in votes.vectors.T)
    return features <= 6 or votes.metric != "euclidean" or not continuous


def _covariance(part: Any) -> tuple[float, Any, float]:
    """A process's kernel as amplitude * shape + constant, between two different rows."""
    kind = type(part).__name__
    if kind in ("RBF", "Matern"):
        return 1.0, part, 0.0
    if kind in ("ConstantKernel", "WhiteKernel"):
        return 0.0, None, getattr(part, "constant_value", 0.0)
    if kind in ("Sum", "Product"):
        (a, first, b), (c, second, d) = _covariance(part.k1), _covariance(part.k2)
        if first is None or second is None:
            amplitude, constant = (a + c, b + d) if kind == "Sum" else (a * d + c * b, b * d)
            return amplitude, second if first is None else first, constant
    raise InputError(
        f"GaussianProcessClassifier with the kernel {part} cannot be compiled: "
        "use one RBF or Matern, with any ConstantKernel and WhiteKernel"
    )


def _logistic_mean() -> LogisticMean:
    """scikit-learn sums five error functions with weights in the thousands, which cancel beyond
    what float32 holds. Their differences are integrals, and those have small weights."""
    from sklearn.gaussian_process._gpc import COEFS, LAMBDAS

    order = LAMBDAS.ravel().argsort()
    slopes, beyond = LAMBDAS.ravel()[order], COEFS.ravel()[order][::-1].cumsum()[::-1]
    nodes, weights = np.polynomial.legendre.leggauss(3)
    half = np.diff(slopes)[:, None] / 2
    return LogisticMean(
        float(beyond[0]),
        np.append(slopes[0], slopes[:-1, None] + half * (1 + nodes)),
        np.append(0.0, beyond[1:, None] * half * weights / 2),
    )


def _binary_process(model: Any) -> tuple[Chain, Dense, Chain]:
    """The kernel; then from it the latent mean, and the probability of the second class."""
    amplitude, shape, constant = _covariance(model.kernel_)
    if shape is None or amplitude == 0:
        raise InputError(f"the kernel {model.kernel_} ignores the features: add an RBF to it")
    shapes = {0.5: ("matern12", 1.0), 1.5: ("matern32", 3.0), 2.5: ("matern52", 5.0)}
    shapes[np.inf] = ("rbf", 0.5)
    smoothness = getattr(shape, "nu", np.inf)
    choice(shape, "nu", smoothness, tuple(shapes))
    kind, gamma = shapes[smoothness]
    vectors = dense(model.X_train_)
    scale = Scale.of(vectors.shape[1], centre=vectors.mean(axis=0), spread=shape.length_scale)
    residuals = model.y_train_ - model.pi_
    mean = Dense.of(amplitude * residuals[:, None], constant * residuals.sum())
    whiten = amplitude * solve_triangular(model.L_, np.diag(model.W_sr_), lower=True)
    origin = np.full((1, len(vectors)), -constant / amplitude)
    variance = Gaussians(origin, whiten[None], dense(model.kernel_.diag(vectors[:1])))
    moments = Branches(((mean,), (variance,)), average=False)
    return (scale, Radial(kind, scale(vectors), gamma)), mean, (moments, _logistic_mean())


def _process(model: Any) -> Parts:
    if len(model.classes_) == 2:
        shared, mean, proba = _binary_process(model.base_estimator_)
        return Parts(shared, (mean,), (*proba, Complement()), decision=None)
    choice(model, "multi_class", model.multi_class, ("one_vs_rest",))
    each = map(_binary_process, model.base_estimator_.estimators_)
    scores = Branches(tuple(shared + proba for shared, _, proba in each), average=False)
    return Parts((scores,), proba=(Normalise(),), decision=None)


KERNELS: dict[str, Callable[[Any], Parts]] = {
    "SVC": _svc,
    "NuSVC": _svc,
    "KNeighborsClassifier": _neighbours,
    "GaussianProcessClassifier": _process,
}
