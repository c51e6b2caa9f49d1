"""Fitted estimators and pipelines as graphs. Only this package knows scikit-learn."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted

from sideband.compiler.accuracy import is_noise
from sideband.compiler.graph import Graph
from sideband.compiler.layers import (
    Activation,
    Branches,
    Chain,
    Complement,
    Curves,
    Dense,
    Normalise,
    Select,
    Softmax,
    Splits,
)
from sideband.compiler.layers.base import prune, selecting, spoiled
from sideband.compiler.layers.columns import Columnwise
from sideband.compiler.lowering.columns import joined, side_by_side
from sideband.compiler.lowering.kernels import KERNELS
from sideband.compiler.lowering.linear import CALIBRATED, ISOTONIC, LINEAR
from sideband.compiler.lowering.parts import Parts, against_the_rest, choice, times
from sideband.compiler.lowering.steps import SIZING, STEPS
from sideband.compiler.lowering.trees import TREES, with_thresholds_folded
from sideband.errors import InputError

T = TypeVar("T")
_Lowerings = Mapping[str, Callable[[Any], Parts]]
CLASSIFIERS = LINEAR | KERNELS | TREES
_OUTPUTS = ("transform", "predict", "predict_proba", "decision_function")


def lower(fitted: Any) -> Graph:
    """The graph that answers as a fitted classifier, pipeline or search does."""
    steps = list(_steps(fitted))
    origin = " > ".join(type(step).__name__ for step in steps)
    try:
        with np.errstate(all="ignore"):
            parts = _pipeline((), fitted, CLASSIFIERS)
            inputs = int(steps[0].n_features_in_)
            read, shared = prune(parts.shared, inputs)
            graph = Graph(
                tuple(np.asarray(steps[-1].classes_).tolist()),
                inputs,
                selecting(read, inputs) + shared,
                parts.label,
                parts.proba,
                origin,
                accepts_nan=not spoiled(shared, len(read)).all(),
                feature_names=tuple(map(str, getattr(steps[0], "feature_names_in_", ()))),
                unsized=_is_unsized(fitted),
            )
            noise = is_noise(graph)
    except InputError:
        raise
    except ValueError as error:
        raise InputError(
            f"{origin} cannot be compiled: {error}. Check how it was fitted"
        ) from error
    if noise:
        raise InputError(
            f"{origin} scales up a component that has no variance, so its answers are partly "
            "rounding noise, which no other program can repeat. Drop the features that are "
            "constant or follow from others, or keep fewer components: PCA(n_components=0.999999)"
        )
    return graph


def _is_unsized(fitted: Any) -> bool:
    """A network's errors grow with its inputs, and lbfgs leaves no trace of how large they were."""
    *steps, model = _steps(fitted)
    if any(map(_sizes, steps)):
        return False
    if isinstance(model, CalibratedClassifierCV):
        return _is_unsized(model.calibrated_classifiers_[0].estimator)
    return isinstance(model, MLPClassifier) and model.solver == "lbfgs"


def _sizes(step: Any) -> bool:
    if isinstance(step, ColumnTransformer):
        return all(any(map(_sizes, steps)) for _, steps in _members(step))
    return _known(step, SIZING) is not None


def _steps(model: Any) -> Iterator[Any]:
    """The steps that take part in a prediction, with every wrapper opened."""
    if isinstance(model, Pipeline):
        for _, step in model.steps:
            if step not in (None, "passthrough") and not hasattr(step, "fit_resample"):
                yield from _steps(step)
    elif isinstance(model, FrozenEstimator):
        yield from _steps(model.estimator)
    elif hasattr(model, "best_estimator_"):
        yield from _steps(model.best_estimator_)
    elif type(model) is FunctionTransformer and model.func is None:
        return
    elif hasattr(model, "refit") and hasattr(model, "error_score"):
        raise InputError(f"{type(model).__name__} holds no best model: fit it, with refit=True")
    else:
        yield model


def _known(model: Any, table: Mapping[str, T]) -> T | None:
    """The table's entry for a model's class, or for a parent whose outputs it leaves alone."""
    for kind in type(model).__mro__:
        if kind.__module__.partition(".")[0] in ("sklearn", "catboost") and kind.__name__ in table:
            return table[kind.__name__]
        if any(method in vars(kind) for method in _OUTPUTS):
            break
    return None


def _refusal(model: Any) -> InputError:
    return InputError(
        f"{type(model).__name__} cannot be compiled here. A model is one of the classifiers "
        f"{', '.join(CLASSIFIERS)}; alone, in CalibratedClassifierCV, in a fitted search, or "
        f"ending a Pipeline of {', '.join(STEPS)}, ColumnTransformer, feature selectors "
        "(RFE among them) and samplers"
    )


def _check_fitted(model: Any) -> None:
    try:
        check_is_fitted(model)
    except NotFittedError as error:
        raise InputError(f"{type(model).__name__} is not fitted: call fit first") from error


def _members(step: ColumnTransformer) -> Iterator[tuple[np.ndarray, list[Any]]]:
    """The columns and the steps of each transformer that has outputs."""
    for name, member, _ in step.transformers_:
        if (outputs := step.output_indices_[name]).stop > outputs.start:
            yield np.array(step._transformer_to_input_indices[name]), list(_steps(member))


def _chain(before: Chain, steps: list[Any]) -> Chain:
    for step in steps:
        lowering = _known(step, _TRANSFORMERS)
        if lowering is None and not isinstance(step, SelectorMixin):
            raise _refusal(step)
        _check_fitted(step)
        own = lowering(step) if lowering else (Select(step.get_support(indices=True)),)
        before = joined(before, own)
    return before


def _column_transformer(step: ColumnTransformer) -> Chain:
    choice(step, "transformer_weights", step.transformer_weights, (None,))
    chains = [_chain((Select(columns),), steps) for columns, steps in _members(step)]
    return side_by_side(chains, step.n_features_in_)


_TRANSFORMERS = STEPS | {"ColumnTransformer": _column_transformer}


def _pipeline(before: Chain, fitted: Any, table: _Lowerings, nan_arrives: bool = True) -> Parts:
    *steps, model = list(_steps(fitted)) or [fitted]
    before = _chain(before, steps)
    apart = all(isinstance(layer, Select | Columnwise) for layer in before)
    nan_arrives &= apart
    if isinstance(model, CalibratedClassifierCV):
        # Scalers go into each branch, where trees can absorb them.
        inside = _calibrated(before if apart else (), model, nan_arrives)
        return Parts(inside if apart else before + inside, proba=(), decision=None)
    if isinstance(model, SelectorMixin) and hasattr(model, "predict"):
        return _pipeline(_chain(before, [model]), model.estimator_, table, nan_arrives)
    lowering = _known(model, table)
    if lowering is None:
        raise _refusal(model)
    _check_fitted(model)
    if isinstance(model.classes_, list):
        raise InputError(f"{type(model).__name__} has several targets: fit it on one")
    if len(model.classes_) < 2:
        raise InputError(f"{type(model).__name__} has seen one class: fit it on two or more")
    parts = lowering(model)
    trees = parts.shared[0]
    if not isinstance(trees, Splits):
        return replace(parts, shared=before + parts.shared)
    if not (nan_arrives and get_tags(model).input_tags.allow_nan):
        trees = replace(trees, missing=None)
    rounds_inputs = not hasattr(model, "_predictors")  # histogram boosting compares in float64
    return replace(parts, shared=with_thresholds_folded(before, trees, rounds_inputs))


def _calibrated(before: Chain, model: Any, nan_arrives: bool) -> Chain:
    _check_fitted(model)
    table = CLASSIFIERS | (ISOTONIC if model.method == "isotonic" else CALIBRATED)
    chains = []
    for member in model.calibrated_classifiers_:
        if len(member.estimator.classes_) != len(model.classes_):
            raise InputError(
                "a fold of CalibratedClassifierCV lacks a class: use stratified folds, or fewer"
            )
        parts = _pipeline(before, member.estimator, table, nan_arrives)
        chains.append(parts.shared + _calibration(parts, member))
    return chains[0] if len(chains) == 1 else (Branches(tuple(chains), average=True),)


def _calibration(parts: Parts, member: Any) -> Chain:
    """From the end of a classifier's shared chain to calibrated probabilities."""
    choice(member, "method", member.method, ("sigmoid", "isotonic", "temperature"))
    count, fits = len(member.classes), member.calibrators
    if member.method == "temperature":
        beta = float(fits[0].beta_)
        if parts.decision is None:
            return (*(parts.proba or ()), Activation("log"), times(beta, count), Softmax())
        logits = Dense.of([[-beta, beta]]) if count == 2 else times(beta, count)
        return (*parts.decision, logits, Softmax())
    scores = parts.decision
    if scores is None:
        scores = (parts.proba or ()) + ((Select(np.array([1])),) if count == 2 else ())
    if member.method == "sigmoid":
        odds = Dense.of(np.diag([-fit.a_ for fit in fits]), np.array([-fit.b_ for fit in fits]))
        return (*scores, odds, *against_the_rest(len(fits)))
    knots, heights = zip(*((fit.X_thresholds_, fit.y_thresholds_) for fit in fits), strict=True)
    starts = np.cumsum([0, *map(len, knots)])
    if knots[0].dtype == np.float32:  # Fitted on float32, it rounds its inputs ever after.
        scores += (Activation("single"),)
    curves = Curves(starts, np.hstack(knots, dtype=float), np.hstack(heights, dtype=float))
    return (*scores, curves, Complement() if count == 2 else Normalise())
