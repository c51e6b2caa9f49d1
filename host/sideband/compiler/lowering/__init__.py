"""Fitted estimators and pipelines as graphs. Only this package knows scikit-learn."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils import get_tags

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
from sideband.compiler.layers.base import prune, selecting, spoiled, width
from sideband.compiler.layers.columns import Columnwise
from sideband.compiler.lowering.columns import is_verbatim, joined, selected_first, side_by_side
from sideband.compiler.lowering.kernels import KERNELS
from sideband.compiler.lowering.linear import CALIBRATED, ISOTONIC, LINEAR
from sideband.compiler.lowering.parts import Parts, against_the_rest, choice, times
from sideband.compiler.lowering.steps import SIZING, STEPS
from sideband.compiler.lowering.trees import TREES, with_thresholds_folded
from sideband.compiler.lowering.wrappers import check_fitted, entry_for, members_of, steps_of
from sideband.errors import InputError

_Lowerings = Mapping[str, Callable[[Any], Parts]]
CLASSIFIERS = LINEAR | KERNELS | TREES


def lower(fitted: Any) -> Graph:
    """The graph that answers as a fitted classifier, pipeline or search does."""
    if isinstance(fitted, type):
        raise InputError(f"{fitted.__name__} is a class: give an instance of it, fitted")
    if not hasattr(fitted, "fit"):
        raise InputError(
            f"{type(fitted).__name__} cannot be compiled: give a fitted scikit-learn classifier "
            "or pipeline itself. For a model that Sideband trained, use `export`"
        )
    steps = list(steps_of(fitted))
    origin = " > ".join(type(step).__name__ for step in steps)
    try:
        with np.errstate(all="ignore"):
            parts = _pipeline((), fitted, CLASSIFIERS)
            inputs = int(steps[0].n_features_in_)
            read, shared = prune(parts.shared, inputs)
            known = _categories(steps, np.arange(inputs))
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
                categories=tuple(sorted({item for item in known if item[0] in read})),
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
            f"{origin} leans on a component that has no variance, so its answers are partly "
            "rounding noise, which no other program can repeat. Drop the features that are "
            "constant or follow from others, or keep fewer components: PCA(n_components=0.999999)"
        )
    return graph


def _is_unsized(fitted: Any) -> bool:
    """Rounding grows with the inputs. Weights leave no trace of their size, and nor does lbfgs."""
    *steps, model = steps_of(fitted)
    if any(map(_sizes, steps)):
        return False
    if isinstance(model, CalibratedClassifierCV):
        return _is_unsized(model.calibrated_classifiers_[0].estimator)
    if isinstance(model, SelectorMixin):
        return _is_unsized(model.estimator_)
    return hasattr(model, "coef_") or (isinstance(model, MLPClassifier) and model.solver == "lbfgs")


def _sizes(step: Any) -> bool:
    if isinstance(step, ColumnTransformer):
        return all(any(map(_sizes, steps)) for _, steps in members_of(step))
    sizes = entry_for(step, SIZING)
    return sizes is not None and sizes(step)


def _categories(steps: list[Any], columns: np.ndarray) -> Iterator[tuple[int, tuple[float, ...]]]:
    """Each input in which an encoder refuses new values, and the values that it knows."""
    for step in steps:
        if isinstance(step, CalibratedClassifierCV):
            for member in step.calibrated_classifiers_:
                yield from _categories(list(steps_of(member.estimator)), columns)
        elif isinstance(step, ColumnTransformer):
            for own, inner in members_of(step):
                yield from _categories(inner, columns[own])
        elif isinstance(step, OneHotEncoder) and step.handle_unknown == "error":
            for column, values in zip(columns.tolist(), step.categories_, strict=True):
                values = values.astype(np.float32)
                yield column, tuple(values[~np.isnan(values)].tolist())
        if step is steps[-1] or not is_verbatim(chain := _chain((), [step])):
            return
        columns = columns[selected_first(chain, np.arange(width(chain, len(columns))))[0]]


def _refusal(model: Any) -> InputError:
    return InputError(
        f"{type(model).__name__} cannot be compiled here. A model is one of the classifiers "
        f"{', '.join(CLASSIFIERS)}; alone, in CalibratedClassifierCV, in a fitted search, or "
        f"ending a Pipeline of {', '.join(STEPS)}, ColumnTransformer, feature selectors "
        "(RFE among them) and samplers"
    )


def _chain(before: Chain, steps: list[Any]) -> Chain:
    for step in steps:
        lowering = entry_for(step, _TRANSFORMERS)
        if lowering is None and not isinstance(step, SelectorMixin):
            raise _refusal(step)
        check_fitted(step)
        own = lowering(step) if lowering else (Select(step.get_support(indices=True)),)
        before = joined(before, own)
    return before


def _column_transformer(step: ColumnTransformer) -> Chain:
    choice(step, "transformer_weights", step.transformer_weights, (None,))
    chains = [_chain((Select(columns),), steps) for columns, steps in members_of(step)]
    return side_by_side(chains, step.n_features_in_)


_TRANSFORMERS = STEPS | {"ColumnTransformer": _column_transformer}


def _pipeline(before: Chain, fitted: Any, table: _Lowerings, nan_arrives: bool = True) -> Parts:
    *steps, model = list(steps_of(fitted)) or [fitted]
    before = _chain(before, steps)
    apart = all(isinstance(layer, Select | Columnwise) for layer in before)
    nan_arrives &= apart
    if isinstance(model, CalibratedClassifierCV):
        # Scalers go into each branch, where trees can absorb them.
        inside = _calibrated(before if apart else (), model, nan_arrives)
        return Parts(inside if apart else before + inside, proba=(), decision=None)
    if isinstance(model, SelectorMixin) and hasattr(model, "predict"):
        return _pipeline(_chain(before, [model]), model.estimator_, table, nan_arrives)
    lowering = entry_for(model, table)
    if lowering is None:
        raise _refusal(model)
    check_fitted(model)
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
    check_fitted(model)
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
