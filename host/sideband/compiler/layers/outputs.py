"""Layers that turn scores into votes and probabilities."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from sideband.compiler.layers.base import Layer, integers, reals, require


@dataclass(frozen=True, eq=False)
class Softmax(Layer):
    def __call__(self, x: np.ndarray) -> np.ndarray:
        return Normalise()(np.exp(x - x.max(axis=1, keepdims=True)))


@dataclass(frozen=True, eq=False)
class Posterior(Layer):
    """A softmax that rounds as naive Bayes does. Near 1 its values lie on a grid as coarse as the
    last bit of the scores, and an isotonic calibration puts steps between that grid's points."""

    def __call__(self, x: np.ndarray) -> np.ndarray:
        ordered = np.sort(x, axis=1)
        top = ordered[:, -1:]
        others = np.exp(ordered[:, :-1] - top).sum(axis=1, keepdims=True)
        return np.exp(x - (np.log1p(others) + top))


# Below the first, the logistic function is an exponential. Below the second it is 0 in float64.
FAINT, VANISHED = -30.0, -709.78


@dataclass(frozen=True, eq=False)
class Lift(Layer):
    """Log odds that are all very low, raised together: their shares stay, and do not underflow."""

    def __call__(self, x: np.ndarray) -> np.ndarray:
        deficit = np.minimum(x.max(axis=1, keepdims=True) - FAINT, 0)
        return np.where(x < VANISHED, x, x - deficit)


@dataclass(frozen=True, eq=False)
class Normalise(Layer):
    """Shares of the row's sum; equal shares if that is zero."""

    def __call__(self, x: np.ndarray) -> np.ndarray:
        total = x.sum(axis=1, keepdims=True)
        return np.where(total == 0, 1 / x.shape[1], x / total)


@dataclass(frozen=True, eq=False)
class Complement(Layer):
    """p becomes (1 - p, p)."""

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.hstack([1 - x, x])

    def width(self, inputs: int) -> int:
        require(inputs == 1, "a complement takes one probability")
        return 2


@dataclass(frozen=True, eq=False)
class Curves(Layer):
    """Column i follows straight lines through the points from starts[i] to starts[i + 1]."""

    starts: np.ndarray
    knots: np.ndarray
    heights: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        columns = [
            np.interp(column, self.knots[start:end], self.heights[start:end])
            for column, (start, end) in zip(x.T, pairwise(self.starts), strict=True)
        ]
        return np.stack(columns, axis=1).astype(x.dtype)

    def width(self, inputs: int) -> int:
        reals(self.knots, None)
        reals(self.heights, len(self.knots))
        integers(self.starts, 0, len(self.knots) + 1, inputs + 1)
        require((np.diff(self.starts) > 0).all(), "a curve has no points")
        return inputs


def _pairs(classes: int, inputs: int) -> int:
    require(inputs == classes * (classes - 1) // 2, "there is not one score for each pair")
    return classes


@dataclass(frozen=True, eq=False)
class Votes(Layer):
    """Each pair of classes (0 1, 0 2, ... 1 2, ...) votes for its first if its score is positive.
    With `graded`, the scores' sums add less than a third of a vote, which breaks ties."""

    classes: int
    graded: bool

    def __call__(self, x: np.ndarray) -> np.ndarray:
        first, second = np.eye(self.classes, dtype=x.dtype)[
            np.array(np.triu_indices(self.classes, 1))
        ]
        sums = x @ (first - second)
        grades = sums / (3 * (np.abs(sums) + 1))
        # Zero times a grade carries a score that is not finite on to the output.
        return (x > 0) @ first + (x <= 0) @ second + grades * self.graded

    def width(self, inputs: int) -> int:
        return _pairs(self.classes, inputs)


@dataclass(frozen=True, eq=False)
class Coupling(Layer):
    """Class probabilities from those of each pair: Wu, Lin and Weng's second method. It stops where
    libsvm does, well short of convergence, since the stopping point shows in the third digit."""

    classes: int

    def __call__(self, x: np.ndarray) -> np.ndarray:
        count = self.classes
        first, second = np.triu_indices(count, 1)
        wins = np.zeros((len(x), count, count), x.dtype)
        wins[:, first, second] = np.clip(x, 1e-7, 1 - 1e-7)
        wins[:, second, first] = 1 - wins[:, first, second]
        q = -wins * wins.swapaxes(1, 2)
        q[:, range(count), range(count)] = np.square(wins).sum(axis=1)
        p = np.full((len(x), count), 1 / count, x.dtype)

        def residual() -> np.ndarray:
            qp = np.einsum("nij,nj->ni", q, p)
            return (p * qp).sum(axis=1, keepdims=True) - qp

        for _ in range(max(100, count)):
            moving = np.abs(residual()).max(axis=1) >= 0.005 / count
            if not moving.any():
                break
            for i in range(count):
                step = moving * residual()[:, i] / q[:, i, i]
                p[:, i] += step
                p /= 1 + step[:, None]
        return p

    def width(self, inputs: int) -> int:
        return _pairs(self.classes, inputs)


@dataclass(frozen=True, eq=False)
class LogisticMean(Layer):
    """The mean of a logistic function of a normal variable, from its mean and variance.

    With u(s) = s * mean / sqrt(1 + 2 * variance * s²), it is level * (1 + erf u(slopes[0])) / 2
    plus the sum of weights * d/ds erf u(s) over the slopes.
    """

    level: float
    slopes: np.ndarray
    weights: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        from scipy.special import erf

        mean, variance = x[:, :1], np.maximum(x[:, 1:], 0)
        shrink = 1 / np.sqrt(1 + 2 * variance * self.slopes**2)
        u = self.slopes * mean * shrink
        change = 2 / np.pi**0.5 * np.exp(-u * u) * mean * shrink**3
        return self.level * (1 + erf(u[:, :1])) / 2 + change @ self.weights[:, None]

    def width(self, inputs: int) -> int:
        reals(self.slopes, None)
        reals(self.weights, len(self.slopes))
        require(inputs == 2 and len(self.slopes) and 0 < self.level < 2, "a mean is out of range")
        return 1
