"""What every operation of a graph can do."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from typing import Any, ClassVar, Self

import numpy as np

EXAMPLES = 512  # rows that a layer makes up


@dataclass(frozen=True, eq=False)
class Layer:
    """Rows of numbers in, rows of numbers out, in the precision of its arrays and its input."""

    KINDS: ClassVar[dict[str, type["Layer"]]] = {}

    def __init_subclass__(cls) -> None:
        Layer.KINDS[cls.__name__] = cls

    def __call__(self, x: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def width(self, inputs: int) -> int:
        """The number of outputs. Raises ValueError if the fields do not fit together."""
        return inputs

    def pruned(self, inputs: int, wanted: np.ndarray) -> tuple[np.ndarray, "Chain"]:
        """The columns that the wanted outputs depend on, and layers from those to these."""
        return np.arange(inputs), (self, *selecting(wanted, self.width(inputs)))

    def spoiled(self, inputs: int, outputs: np.ndarray) -> np.ndarray:
        """A mask of the inputs in which NaN spoils the answer, from that of the outputs."""
        return np.ones(inputs, bool)

    def examples(self, rng: np.random.Generator) -> np.ndarray | None:
        """Inputs like those it was fitted on, if its fields tell."""
        return None

    def parts(self) -> dict[str, Any]:
        return {item.name: getattr(self, item.name) for item in fields(self)}

    def mapped(self, change: Callable[["Chain"], "Chain"]) -> Self:
        """With each chain inside it changed."""
        return self

    def single(self) -> Self:
        """With its arrays rounded to float32."""
        rounded = {
            name: part.astype(np.float32)
            for name, part in self.parts().items()
            if isinstance(part, np.ndarray) and part.dtype == np.float64
        }
        return replace(self, **rounded).mapped(single)


Chain = tuple[Layer, ...]


def run(chain: Chain, x: np.ndarray) -> np.ndarray:
    for layer in chain:
        x = layer(x)
    return x


def width(chain: Chain, inputs: int) -> int:
    for layer in chain:
        inputs = layer.width(inputs)
    return inputs


def spoiled(chain: Chain, inputs: int) -> np.ndarray:
    """A mask of the inputs that may not be NaN."""
    mask = np.ones(width(chain, inputs), bool)
    for at in range(len(chain))[::-1]:
        mask = chain[at].spoiled(width(chain[:at], inputs), mask)
    return mask


def single(chain: Chain) -> Chain:
    return tuple(layer.single() for layer in chain)


def walk(chain: Chain) -> Iterator[Layer]:
    """Every layer, those inside branches included."""
    for layer in chain:
        yield layer
        if isinstance(layer, Branches):
            for branch in layer.chains:
                yield from walk(branch)


def require(condition: object, problem: str) -> None:
    if not condition:
        raise ValueError(problem)


def reals(array: np.ndarray, *shape: int | None, finite: bool = True) -> None:
    """Require numbers of this shape. None stands for any length."""
    _shaped(array, "f", shape)
    require(not finite or np.isfinite(array).all(), "an array holds NaN or infinity")


def integers(array: np.ndarray, low: int, high: int, *shape: int | None) -> None:
    """Require whole numbers from `low` up to but not including `high`."""
    _shaped(array, "i", shape)
    require(((array >= low) & (array < high)).all(), "an index is out of range")


def _shaped(array: np.ndarray, kind: str, shape: tuple[int | None, ...]) -> None:
    require(isinstance(array, np.ndarray) and array.dtype.kind == kind, "an array has a wrong type")
    fits = array.ndim == len(shape) and all(
        wanted in (None, length) for wanted, length in zip(shape, array.shape, strict=True)
    )
    require(fits, f"an array of shape {array.shape} stands where {shape} belongs")


@dataclass(frozen=True, eq=False)
class Select(Layer):
    columns: np.ndarray

    def __call__(self, x: np.ndarray) -> np.ndarray:
        return x[:, self.columns]

    def width(self, inputs: int) -> int:
        integers(self.columns, 0, inputs, None)
        return len(self.columns)

    def pruned(self, inputs: int, wanted: np.ndarray) -> tuple[np.ndarray, Chain]:
        read, order = np.unique(self.columns[wanted], return_inverse=True)
        return read, selecting(order, len(read))

    def spoiled(self, inputs: int, outputs: np.ndarray) -> np.ndarray:
        return np.isin(np.arange(inputs), self.columns[outputs])


def selecting(columns: np.ndarray, inputs: int) -> Chain:
    """A Select, or nothing if it would take every column in turn."""
    return () if np.array_equal(columns, np.arange(inputs)) else (Select(columns),)


def at_least_one(columns: np.ndarray) -> np.ndarray:
    """C has no empty arrays, so a model that reads nothing reads its first input."""
    return columns if len(columns) else np.zeros(1, int)


def prune(chain: Chain, inputs: int, wanted: np.ndarray | None = None) -> tuple[np.ndarray, Chain]:
    """The columns that a chain reads, and the chain that takes only those."""
    widths = [width(chain[:end], inputs) for end in range(len(chain) + 1)]
    read = np.arange(widths[-1]) if wanted is None else wanted
    result: Chain = ()
    for layer, before in zip(chain[::-1], widths[-2::-1], strict=True):
        read, layers = layer.pruned(before, read)
        result = layers + result
    return read, result


@dataclass(frozen=True, eq=False)
class Branches(Layer):
    """Several chains on one input: the mean of their outputs, or their outputs side by side."""

    chains: tuple[Chain, ...]
    average: bool

    def __call__(self, x: np.ndarray) -> np.ndarray:
        outputs = [run(chain, x) for chain in self.chains]
        return np.mean(outputs, axis=0) if self.average else np.hstack(outputs)

    def width(self, inputs: int) -> int:
        widths = [width(chain, inputs) for chain in self.chains]
        require(widths and (len(set(widths)) == 1 or not self.average), "branches differ in width")
        return widths[0] if self.average else sum(widths)

    def pruned(self, inputs: int, wanted: np.ndarray) -> tuple[np.ndarray, Chain]:
        each = [prune(chain, inputs) for chain in self.chains]
        read = np.unique(np.concatenate([own for own, _ in each]))
        chains = tuple(selecting(read.searchsorted(own), len(read)) + rest for own, rest in each)
        return read, (replace(self, chains=chains), *selecting(wanted, self.width(inputs)))

    def spoiled(self, inputs: int, outputs: np.ndarray) -> np.ndarray:
        return np.any([spoiled(chain, inputs) for chain in self.chains], axis=0)

    def mapped(self, change: Callable[[Chain], Chain]) -> Self:
        return replace(self, chains=tuple(map(change, self.chains)))
