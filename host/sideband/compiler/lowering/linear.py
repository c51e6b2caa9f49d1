"""Networks, linear models and Gaussian classifiers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sideband.compiler.layers import (
    Activation,
    Chain,
    Clip,
    Complement,
    Dense,
    Gaussians,
    Layer,
    Normalise,
    Scale,
    Select,
)
from sideband.compiler.layers.base import at_least_one
from sideband.compiler.lowering.parts import Parts, dense, link
from sideband.errors import InputError

# The log of a prior of zero, as a number that float32 holds.
_NEVER = -1e30


def _network(model: Any) -> Parts:
    if model.out_activation_ == "logistic" and model.n_outputs_ > 1:
        raise InputError(
            "MLPClassifier with several labels a row cannot be compiled: fit it on one"
        )
    layers: list[Layer] = []
    for weights, bias in zip(model.coefs_, model.intercepts_, strict=True):
        if layers and model.activation != "identity":
            layers.append(Activation(model.activation))
        layers.append(Dense.of(weights, bias))
    # A power of two, in and out again, changes no result. It records how large the inputs are.
    sizes = _input_sizes(model)
    layers[:1] = (
        Scale.of(len(sizes), spread=sizes),
        Dense.of(model.coefs_[0] * sizes[:, None], model.intercepts_[0]),
    )
    return Parts(tuple(layers), proba=link(model.n_outputs_), decision=None)


def _input_sizes(model: Any) -> np.ndarray:
    """Weights say nothing of the inputs' size, but a weight's gradient is its bias's times its
    input. Only the solvers adam and sgd keep their gradients."""
    solver = getattr(model, "_optimizer", None)
    moments = getattr(solver, "vs", None) or [v**2 for v in getattr(solver, "velocities", [])]
    if not moments:
        return np.ones(model.n_features_in_)
    ratios = dense(moments[0]).sum(axis=1) / dense(moments[len(model.coefs_)]).sum()
    return 2.0 ** np.round(np.log2(np.where(np.isfinite(ratios) & (ratios > 0), ratios, 1)) / 2)


def _scores(model: Any) -> Dense:
    return Dense.of(np.atleast_2d(dense(model.coef_)).T, model.intercept_)


def _margin(model: Any) -> Parts:
    return Parts((_scores(model),))


def _logistic(model: Any) -> Parts:
    scores = _scores(model)
    return Parts((scores,), proba=link(len(scores.bias)))


def _lda(model: Any) -> Parts:
    scores = _scores(model).centred_on(dense(model.priors_ @ model.means_))
    return Parts((scores,), proba=link(len(scores.bias)))


def _sgd(model: Any) -> Parts:
    scores = _scores(model)
    count = len(scores.bias)
    half = np.full(count, 0.5)
    curves: dict[str, Chain] = {
        "log_loss": (Activation("logistic"),),
        "modified_huber": (Clip(-1.0, 1.0), Scale.of(count, gain=half, shift=half)),
    }
    if model.loss not in curves:
        return Parts((scores,))
    return Parts(
        (scores,), proba=(*curves[model.loss], Complement() if count == 1 else Normalise())
    )


def _log(priors: np.ndarray) -> np.ndarray:
    return np.log(dense(priors), out=np.full(len(priors), _NEVER), where=priors > 0)


def _naive_bayes(model: Any) -> Parts:
    variances = dense(model.var_)
    bias = _log(model.class_prior_) - np.log(variances).sum(axis=1) / 2
    # A feature that never varied adds the same to every class, and can be huge enough to hide all.
    means = dense(model.theta_)
    kept = at_least_one(np.flatnonzero(np.ptp(means, axis=0) + np.ptp(variances, axis=0)))
    scores = Gaussians(means[:, kept], (2 * variances[:, kept]) ** -0.5, bias - bias.max())
    return Parts((Select(kept), scores), proba=link(len(bias)), decision=None)


def _qda(model: Any) -> Parts:
    count = model.n_features_in_
    whiten = np.zeros((len(model.classes_), count, count))
    for triangle, rotation, scaling in zip(whiten, model.rotations_, model.scalings_, strict=True):
        # A triangle with the same norm takes half the flash and half the products.
        upper = np.linalg.qr((dense(rotation) / np.sqrt(2 * scaling)).T[:, ::-1], mode="r")
        triangle[count - len(upper) :] = np.flip(upper)
    bias = _log(model.priors_) - np.array([np.log(dense(s)).sum() for s in model.scalings_]) / 2
    scores = Gaussians(dense(model.means_), whiten, bias - bias.max())
    decision = Dense.of([[-1], [1]]) if len(bias) == 2 else Dense.of(np.eye(len(bias)), bias.max())
    return Parts((scores,), proba=link(len(bias)), decision=(decision,))


LINEAR: dict[str, Callable[[Any], Parts]] = {
    "MLPClassifier": _network,
    "LogisticRegression": _logistic,
    "LogisticRegressionCV": _logistic,
    "LinearDiscriminantAnalysis": _lda,
    "QuadraticDiscriminantAnalysis": _qda,
    "GaussianNB": _naive_bayes,
    "LinearSVC": _margin,
    "RidgeClassifier": _margin,
    "SGDClassifier": _sgd,
}
