"""Estimators whose settings, as the papers search them, are not those of their library."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.feature_selection import RFE, SelectorMixin
from sklearn.linear_model import RidgeClassifier
from sklearn.svm import SVC
from sklearn.utils.validation import check_is_fitted, validate_data

from sideband.errors import InputError
from sideband.spelling import hint

_KERNELS: dict[str, dict[str, Any]] = {
    "gaussian": {"kernel": "rbf"},
    "linear": {"kernel": "linear"},
    "quadratic": {"kernel": "poly", "degree": 2, "coef0": 1},
    "cubic": {"kernel": "poly", "degree": 3, "coef0": 1},
}


def check_count(name: str, value: object) -> None:
    if not isinstance(value, int | np.integer) or value < 1:
        raise InputError(f"{name} must be a whole number from 1 up, not {value!r}")


def nothing() -> None:
    """The step that is left out."""


def scaled_svm(
    kernel: str = "gaussian", box: float = 1.0, scale: float = 1.0, max_iter: int = 100_000
) -> SVC:
    """An SVM by its box constraint, and the scale that divides the features in its kernel."""
    if kernel not in _KERNELS:
        raise InputError(f"the kernel {kernel!r} is not known{hint(kernel, _KERNELS)}")
    # Dividing the features of a linear SVM is the same as dividing its box by the square.
    box = box / scale**2 if kernel == "linear" else box
    return SVC(C=box, gamma=scale**-2, max_iter=max_iter, **_KERNELS[kernel])


def rfe(keep: float = 0.5, step: float = 0.2) -> RFE:
    """Recursive elimination by a linear model's weights, down to a share of the features."""
    return RFE(RidgeClassifier(), n_features_to_select=keep, step=step)


class Columns(SelectorMixin, BaseEstimator):
    """Keep the columns at these positions.

    >>> Columns([0, 2]).fit_transform([[1, 2, 3]]).tolist()
    [[1, 3]]
    """

    def __init__(self, positions: Sequence[int] = (0,)) -> None:
        self.positions = positions

    def fit(self, X: Any, y: Any = None) -> Self:
        validate_data(self, X, accept_sparse="csr")
        return self

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.positions)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
