"""What the lowering of each family of estimators shares."""

from dataclasses import dataclass

import numpy as np

from sideband.compiler.layers import Activation, Chain, Complement, Dense, Lift, Normalise, Softmax
from sideband.errors import InputError


@dataclass(frozen=True)
class Parts:
    """A classifier's chains. The others go on from `shared`; None where it has no such output."""

    shared: Chain
    label: Chain = ()
    proba: Chain | None = None
    decision: Chain | None = ()


def link(scores: int) -> Chain:
    """From log odds, or from a score for each class, to probabilities."""
    return (Activation("logistic"), Complement()) if scores == 1 else (Softmax(),)


def against_the_rest(scores: int) -> Chain:
    """From log odds, each of one class against the others, to probabilities."""
    return link(1) if scores == 1 else (Lift(), Activation("logistic"), Normalise())


def times(factor: float, inputs: int) -> Dense:
    return Dense.of(np.eye(inputs) * factor)


def dense(array: object) -> np.ndarray:
    """An estimator fitted on a sparse matrix keeps sparse arrays."""
    return np.array(array.toarray() if hasattr(array, "toarray") else array, float)


def choice(estimator: object, setting: str, value: object, supported: tuple[object, ...]) -> None:
    """Refuse a setting that has no lowering."""
    if value not in supported:
        raise InputError(
            f"{type(estimator).__name__} with {setting}={value!r} cannot be compiled: "
            f"use {' or '.join(map(repr, supported))}"
        )
