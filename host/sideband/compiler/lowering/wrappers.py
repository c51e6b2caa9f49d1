"""Finds the estimators inside pipelines, searches and column transformers."""

from collections.abc import Iterator, Mapping
from typing import Any, TypeVar

import numpy as np
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import check_is_fitted

from sideband.errors import InputError

T = TypeVar("T")
_OUTPUTS = ("transform", "predict", "predict_proba", "decision_function")


def steps_of(model: Any) -> Iterator[Any]:
    """The steps that take part in a prediction, with every wrapper opened."""
    if isinstance(model, Pipeline):
        for _, step in model.steps:
            if step not in (None, "passthrough") and not hasattr(step, "fit_resample"):
                yield from steps_of(step)
    elif isinstance(model, FrozenEstimator):
        yield from steps_of(model.estimator)
    elif hasattr(model, "best_estimator_"):
        yield from steps_of(model.best_estimator_)
    elif type(model) is FunctionTransformer and model.func is None:
        return
    elif hasattr(model, "refit") and hasattr(model, "error_score"):
        raise InputError(f"{type(model).__name__} holds no best model: fit it, with refit=True")
    else:
        yield model


def entry_for(model: Any, table: Mapping[str, T]) -> T | None:
    """The table's entry for a model's class, or for a parent whose outputs it leaves alone."""
    for kind in type(model).__mro__:
        if kind.__module__.partition(".")[0] in ("sklearn", "catboost") and kind.__name__ in table:
            return table[kind.__name__]
        if any(method in vars(kind) for method in _OUTPUTS):
            break
    return None


def check_fitted(model: Any) -> None:
    try:
        check_is_fitted(model)
    except NotFittedError as error:
        raise InputError(f"{type(model).__name__} is not fitted: call fit first") from error


def members_of(step: ColumnTransformer) -> Iterator[tuple[np.ndarray, list[Any]]]:
    """The columns and the steps of each transformer that has outputs."""
    for name, member, _ in step.transformers_:
        if (outputs := step.output_indices_[name]).stop > outputs.start:
            yield np.array(step._transformer_to_input_indices[name]), list(steps_of(member))
