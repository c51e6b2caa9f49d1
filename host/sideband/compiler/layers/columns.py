"""Layers that keep columns apart: imputers, encoders, scalers and activations."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from numpy.polynomial.polynomial import polyval

from sideband.compiler.layers.base import EXAMPLES, Chain, Layer, reals, require


@dataclass(frozen=True, eq=False)
class Columnwise(Layer):
    """Each output depends on the input in its place alone. An array has an item for each."""

    def pruned(self, inputs: int, wanted: np.ndarray) -> tuple[np.ndarray, Chain]:
        parts = self.parts().items()
        arrays = {name: part[wanted] for name, part in parts if isinstance(part, np.ndarray)}
        return wanted, (replace(self, **arrays),)

    def spoiled(self, inputs: int, outputs: np.ndarray) -> np.ndarray:
        return outputs


del Layer.KINDS["Columnwise"]


@dataclass(frozen=True, eq=False)
class Recode(Columnwise):
    """NaN becomes its column's fill. In a column with a category, any other value becomes 1 if it
    equals that, and else 0. NaN stands for no fill, and for no category."""

    categories: np.ndarray
    fills: np.ndarray

    @classmethod
    def of(cls, inputs: int) -> "Recode":
        return cls(*np.full((2, inputs), np.nan))

    def __call__(self, x: np.ndarray) -> np.ndarray:
        coded = np.where(np.isnan(self.categories), x, x.astype(np.float32) == self.categories)
        return np.where(np.isnan(x), self.fills, coded)

    def width(self, inputs: int) -> int:
        reals(self.categories, inputs, finite=False)
        reals(self.fills, inputs, finite=False)
        return inputs

    def spoiled(self, inputs: int, outputs: np.ndarray) -> np.ndarray:
        return outputs & np.isnan(self.fills)


@dataclass(frozen=True, eq=False)
class Scale(Columnwise):
    """(x - centre) / spread * gain + shift: each scaler's own arithmetic, to the last bit."""

    centre: np.ndarray
    spread: np.ndarray
    gain: np.ndarray
    shift: np.ndarray

    @classmethod
    def of(cls, inputs: int, **given: np.ndarray | None) -> "Scale":
        plain = {"centre": 0.0, "spread": 1.0, "gain": 1.0, "shift": 0.0}
        values = plain | {name: value for name, value in given.items() if value is not None}
        return cls(**{name: np.full(inputs, value, float) for name, value in values.items()})

    @property
    def slope(self) -> np.ndarray:
        return self.gain / self.spread

    @property
    def root(self) -> np.ndarray:
        """The input that gives zero."""
        return self.centre - self.shift / self.slope

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return (x - self.centre) / self.spread * self.gain + self.shift

    def width(self, inputs: int) -> int:
        for part in self.parts().values():
            reals(part, inputs)
        require((self.spread > 0).all() and (self.gain > 0).all(), "a scale is not positive")
        return inputs

    def examples(self, rng: np.random.Generator) -> np.ndarray | None:
        if (self.slope == 1).all():
            return None
        return self.root + rng.standard_normal((EXAMPLES, len(self.gain))) / self.slope


@dataclass(frozen=True, eq=False)
class Clip(Columnwise):
    low: float
    high: float

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return np.clip(x, self.low, self.high)

    def width(self, inputs: int) -> int:
        require(-np.inf < self.low <= self.high < np.inf, "a clip's limits are out of order")
        return inputs


# Lambert's continued fraction for tanh, as x * P(x²) / Q(x²): within 1e-4 when held at the limit.
TANH_P, TANH_Q, TANH_LIMIT = (
    (135135.0, 17325.0, 378.0, 1.0),
    (135135.0, 62370.0, 3150.0, 28.0),
    4.97,
)


def _rational_tanh(x: np.ndarray) -> np.ndarray:
    x = np.clip(x, -TANH_LIMIT, TANH_LIMIT)
    p, q = (polyval(x * x, np.array(terms, x.dtype)) for terms in (TANH_P, TANH_Q))
    return x * p / q


_ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "logistic": lambda x: 1 / (1 + np.exp(-x)),
    "log": lambda x: np.log(x + 1e-12),
    "single": lambda x: x.astype(np.float32).astype(x.dtype),
    # Needs only + * /, so that a lossy form rounds alike in NumPy and in C.
    "rational_tanh": _rational_tanh,
}


@dataclass(frozen=True, eq=False)
class Activation(Columnwise):
    kind: str

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return _ACTIVATIONS[self.kind](x)

    def width(self, inputs: int) -> int:
        require(self.kind in _ACTIVATIONS, f"there is no activation {self.kind!r}")
        return inputs
