"""Layers that mix columns: norms, products and dense layers."""

from dataclasses import dataclass

import numpy as np

from sideband.compiler.layers.base import (
    EXAMPLES,
    Chain,
    Layer,
    at_least_one,
    integers,
    reals,
    require,
)

# A shorter row is left as it is.
SHORTEST = 10 * 2.0**-52
ROUNDING = 2.0**-24  # the most that float32 takes from a number, as a share of it


@dataclass(frozen=True, eq=False)
class UnitLength(Layer):
    """Each row divided by its length, in the norm l1, l2 or max."""

    norm: str

    def __call__(self, x: np.ndarray) -> np.ndarray:
        order = {"l1": 1, "l2": 2, "max": np.inf}[self.norm]
        length = np.linalg.norm(x, order, axis=1, keepdims=True)
        return x / np.where(length < SHORTEST, 1, length)

    def width(self, inputs: int) -> int:
        require(self.norm in ("l1", "l2", "max"), f"there is no norm {self.norm!r}")
        return inputs


@dataclass(frozen=True, eq=False)
class Products(Layer):
    """Each output is the product of the columns in its row of `factors`, where -1 stands for 1."""

    factors: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        padded = np.hstack([x, np.ones((len(x), 1), x.dtype)])
        result = padded[:, self.factors[:, 0]]
        for columns in self.factors.T[1:]:
            result = result * padded[:, columns]
        return result

    def width(self, inputs: int) -> int:
        integers(self.factors, -1, inputs, None, None)
        require(self.factors.size, "there are no products")
        return len(self.factors)

    def pruned(self, inputs: int, wanted: np.ndarray) -> tuple[np.ndarray, Chain]:
        factors = self.factors[wanted]
        read = at_least_one(np.unique(factors[factors >= 0]))
        return read, (Products(np.where(factors < 0, -1, read.searchsorted(factors))),)


@dataclass(frozen=True, eq=False)
class Dense(Layer):
    """(x - centre) @ weights + bias. The centre stays apart: in the bias it would cost digits."""

    centre: np.ndarray
    weights: np.ndarray
    bias: np.ndarray

    @classmethod
    def of(
        cls, weights: object, bias: np.ndarray | float = 0.0, centre: np.ndarray | float = 0.0
    ) -> "Dense":
        matrix = np.array(weights, float)
        inputs, outputs = matrix.shape
        return cls(np.full(inputs, centre, float), matrix, np.full(outputs, bias, float))

    def centred_on(self, centre: np.ndarray) -> "Dense":
        """The same function about another centre."""
        return Dense(centre, self.weights, self(centre))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        if x.dtype == np.float64:
            return (x - self.centre) @ self.weights + self.bias
        # Term by term, so that it rounds as the C does.
        total = np.tile(self.bias, (len(x), 1))
        for column, row in zip((x - self.centre).T, self.weights, strict=True):
            total += column[:, None] * row
        return total

    def width(self, inputs: int) -> int:
        reals(self.centre, inputs)
        reals(self.bias, None)
        reals(self.weights, inputs, len(self.bias))
        return len(self.bias)

    def pruned(self, inputs: int, wanted: np.ndarray) -> tuple[np.ndarray, Chain]:
        weights = self.weights[:, wanted]
        read = at_least_one(np.flatnonzero(weights.any(axis=1)))
        return read, (Dense(self.centre[read], weights[read], self.bias[wanted]),)

    def examples(self, rng: np.random.Generator) -> np.ndarray:
        """Rows about the nearest point where the outputs vanish: classes meet there."""
        size = np.abs(self.weights).max(axis=1)
        size[size == 0] = 1
        nearest = np.linalg.lstsq(self.weights.T / size, -self.bias, rcond=1e-3)[0]
        noise = rng.standard_normal((EXAMPLES, len(size))) * 2 / np.sqrt(len(size))
        return self.centre + (nearest + noise) / size


@dataclass(frozen=True, eq=False)
class Guarded(Layer):
    """A dense layer whose written code refuses a row if the sizes of its terms add up to more than
    `limit`; unless one output is ahead by `lead` however they were rounded. It is never stored."""

    inner: Dense
    limit: float
    lead: float | None

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return self.inner(x)

    def width(self, inputs: int) -> int:
        return self.inner.width(inputs)

    @property
    def sizes(self) -> np.ndarray:
        """The largest bias, then each input's largest weight."""
        return np.abs(np.vstack([self.inner.bias, self.inner.weights])).max(axis=1)

    @property
    def slack(self) -> float:
        """More than rounding can take from a lead, as a share of the terms."""
        return 2 * (len(self.inner.weights) + 16) * ROUNDING


del Layer.KINDS["Guarded"]


@dataclass(frozen=True, eq=False)
class IntegerDense(Layer):
    """A dense layer on whole numbers. Inputs become (x - centre) * gain, cut toward zero and held
    within `bits`; each output is its sum times `unit`, plus `bias`. No sum can pass 32 bits."""

    centre: np.ndarray
    gain: np.ndarray
    bits: int
    weights: np.ndarray
    unit: np.ndarray
    bias: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        limit = 2 ** (self.bits - 1)
        steps = np.trunc(np.clip((x - self.centre) * self.gain, -limit, limit - 1))
        return (steps.astype(float) @ self.weights).astype(x.dtype) * self.unit + self.bias

    def width(self, inputs: int) -> int:
        reals(self.centre, inputs)
        reals(self.gain, inputs)
        reals(self.bias, None)
        reals(self.unit, len(self.bias))
        integers(self.weights, -(2**15), 2**15, inputs, len(self.bias))
        require(self.weights.itemsize <= 2 and self.bits in range(2, 17), "integers are too wide")
        largest = np.abs(self.weights.astype(float)).sum(axis=0).max() * 2 ** (self.bits - 1)
        require(largest < 2**31, "a sum can pass 32 bits")
        return len(self.bias)
