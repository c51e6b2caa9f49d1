"""Networks, linear models and Gaussian classifiers."""

from collections.abc import Callable
from typing import Any

import numpy as np

from sideband.compiler.layers import (
    Activation,
    Clip,
    Complement,
    Dense,
    Gaussians,
    Layer,
    Normalise,
    Posterior,
    Scale,
    Select,
)
from sideband.compiler.layers.base import at_least_one
from sideband.compiler.lowering.parts import Parts, against_the_rest, dense, link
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
    if model.loss != "modified_huber":
        return Parts((scores,), proba=against_the_rest(count) if model.loss == "log_loss" else None)
    half = np.full(count, 0.5)
    line = Clip(-1.0, 1.0), Scale.of(count, gain=half, shift=half)
    return Parts((scores,), proba=(*line, Complement() if count == 1 else Normalise()))


def _log(priors: np.ndarray) -> np.ndarray:
    return np.log(dense(priors), out=np.full(len(priors), _NEVER), where=priors > 0)


def _likelihoods(model: Any) -> Gaussians:
    # The logarithms are summed in the type that it was fitted in, as they are there.
    bias = _log(model.class_prior_) - np.log(2 * np.pi * model.var_).sum(axis=1) / 2
    return Gaussians(dense(model.theta_), (2 * dense(model.var_)) ** -0.5, bias)


def _naive_bayes(model: Any) -> Parts:
    means, whiten, bias = _likelihoods(model).parts().values()
    # A feature that never varied adds the same to every class, and can be huge enough to hide all.
    kept = at_least_one(np.flatnonzero(np.ptp(means, axis=0) + np.ptp(whiten, axis=0)))
    scores = Gaussians(means[:, kept], whiten[:, kept], bias - bias.max())
    return Parts((Select(kept), scores), proba=link(len(bias)), decision=None)


def _qda(model: Any, whole: bool = False) -> Parts:
    """Unless it is to be `whole`, what a row adds to every class's score alike is left out."""
    means, pairs = dense(model.means_), zip(model.rotations_, model.scalings_, strict=True)
    roots = [(dense(rotation) / np.sqrt(2 * dense(scaling))).T for rotation, scaling in pairs]
    varied = np.eye(means.shape[1]) if whole and len(means) > 2 else _varied(means, roots)
    kept = at_least_one(np.flatnonzero(varied.diagonal() > 1e-14))
    whiten = np.zeros((len(means), len(kept), len(kept)))
    for triangle, root in zip(whiten, roots, strict=True):
        # A triangle with the same norm takes half the flash and half the products.
        upper = np.linalg.qr((root @ varied[:, kept])[:, ::-1], mode="r")
        triangle[len(kept) - len(upper) :] = np.flip(upper)
    bias = _log(model.priors_) - np.array([np.log(dense(s)).sum() for s in model.scalings_]) / 2
    scores = Gaussians(means[:, kept], whiten, bias - bias.max())
    decision = Dense.of([[-1], [1]]) if len(bias) == 2 else Dense.of(np.eye(len(bias)), bias.max())
    return Parts((Select(kept), scores), proba=link(len(bias)), decision=(decision,))


def _varied(means: np.ndarray, roots: list[np.ndarray]) -> np.ndarray:
    """The projection that drops each direction in which no training row moved. There all classes
    have one mean, and only the variance that regularising adds."""
    most, unit = max(np.linalg.norm(root, 2) for root in roots), np.eye(means.shape[1])
    apart = [(means - means[0]) * most, *(unit - root.T @ root / most**2 for root in roots)]
    _, sizes, directions = np.linalg.svd(np.vstack(apart), full_matrices=False)
    still = directions[sizes < 1e-6]
    return unit - still.T @ still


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
# A calibrator learns from more than the probabilities' true values: from QDA's scores as they are,
# and, if it has steps, from the very rounding of naive Bayes.
CALIBRATED = {"QuadraticDiscriminantAnalysis": lambda model: _qda(model, whole=True)}
ISOTONIC = CALIBRATED | {
    "GaussianNB": lambda model: Parts((_likelihoods(model),), proba=(Posterior(),), decision=None)
}
