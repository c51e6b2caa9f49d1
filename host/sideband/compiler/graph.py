"""A fitted classifier as data: a few chains of layers, which NumPy evaluates."""

import hashlib
import json
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from sideband.compiler.layers import Chain, Layer, Select
from sideband.compiler.layers.base import reals, require, run, single, spoiled, width
from sideband.errors import InputError

FORMAT_VERSION = 1
PRECISIONS = ("exact", "int16", "int8")
_ROWS_AT_ONCE = 512
_ONLY_IF_SET = ("feature_names", "unsized", "categories")  # in the files, and so in the digest

Label = str | int | float | bool


@dataclass(frozen=True, eq=False)
class Graph:
    """`shared` runs first. `label` goes on from there to scores, of which the largest wins (a lone
    score picks the second class if it is positive); `proba` goes on to the probabilities.

    A row that it cannot judge has the label -1 and probabilities of zero.
    """

    classes: tuple[Label, ...]
    n_features: int
    shared: Chain
    label: Chain
    proba: Chain | None
    origin: str = "a graph"
    accepts_nan: bool = False
    precision: str = "exact"
    feature_names: tuple[str, ...] = ()
    unsized: bool = False  # large inputs would cost it digits, and no layer knows their size
    categories: tuple[tuple[int, tuple[float, ...]], ...] = ()  # a feature, and all it may hold

    def __post_init__(self) -> None:
        count = len(self.classes)
        require(count >= 2, "it has fewer than two classes")
        require(all(isinstance(label, Label) for label in self.classes), "a class is not a value")
        require(isinstance(self.n_features, int) and self.n_features > 0, "it has no features")
        require(self.precision in PRECISIONS and isinstance(self.origin, str), "a field is wrong")
        names = [name for name in self.feature_names if isinstance(name, str)]
        require(not self.feature_names or len(names) == self.n_features, "a feature has no name")
        middle = width(self.shared, self.n_features)
        for column, values in self.categories:
            require(column in self.used_features, "a feature with categories is not read")
            reals(np.array(values, float), None)
        scores = width(self.label, middle)
        require(scores == count or (scores, count) == (1, 2), "the scores do not fit the classes")
        fits = self.proba is None or width(self.proba, middle) == count
        require(fits, "the probabilities do not fit the classes")

    @property
    def has_proba(self) -> bool:
        return self.proba is not None

    @cached_property
    def used_features(self) -> tuple[int, ...]:
        """The columns that it reads, in rising order. The others may hold anything."""
        if self.shared and isinstance(self.shared[0], Select):
            return tuple(np.unique(self.shared[0].columns).tolist())
        return tuple(range(self.n_features))

    @cached_property
    def optional_features(self) -> tuple[int, ...]:
        """The used features in which NaN is a missing value: imputed, or known to trees."""
        if not self.accepts_nan:
            return ()
        needed = spoiled(self.shared, self.n_features)
        return tuple(column for column in self.used_features if not needed[column])

    @property
    def unjudged(self) -> str:
        """When a row x gets no label, in words."""
        held = ["infinity", *["an unknown category"] * bool(self.categories)]
        if self.optional_features != self.used_features:
            held.append("NaN where it may not" if self.accepts_nan else "NaN")
        return f"x holds {' or '.join(held)}, or overflows the model"

    def mapped(self, change: Callable[[Chain], Chain]) -> "Graph":
        proba = None if self.proba is None else change(self.proba)
        return replace(self, shared=change(self.shared), label=change(self.label), proba=proba)

    def predict(self, X: object) -> np.ndarray:
        """An index into `classes` for each row."""
        scores, judged = self._evaluate(self.label, X)
        best = scores[:, 0] > 0 if scores.shape[1] == 1 else scores.argmax(axis=1)
        return np.where(judged, best, -1)

    def predict_proba(self, X: object) -> np.ndarray:
        if self.proba is None:
            raise InputError(f"{self.origin} gives no probabilities: use predict")
        probabilities, judged = self._evaluate(self.proba, X)
        return np.where(judged[:, None], probabilities, 0).astype(float)

    def rows(self, X: object) -> np.ndarray:
        """A table of features, rounded to float32 as the device has them."""
        X = X.toarray() if hasattr(X, "toarray") else X  # a sparse matrix
        try:
            with np.errstate(over="ignore"):
                named = self.feature_names and hasattr(X, "columns")
                rows = self._by_name(X) if named else np.asarray(X, np.float32)
        except (TypeError, ValueError) as error:
            raise InputError(f"the features are not a table of numbers: {error}") from error
        if rows.ndim != 2 or rows.shape[1] != self.n_features:
            raise InputError(
                f"the features have the shape {rows.shape}: give rows of {self.n_features}"
            )
        return rows

    def _by_name(self, frame: Any) -> np.ndarray:
        rows = np.zeros((len(frame), self.n_features), np.float32)
        for column in self.used_features:
            name = self.feature_names[column]
            require(name in frame.columns, f"there is no column {name!r}")
            rows[:, column] = np.asarray(frame[name], np.float32)
        return rows

    def can_judge(self, rows: np.ndarray) -> np.ndarray:
        """A mask of the rows in which each feature that is read is fit, or rightly missing."""
        fit = np.isfinite(rows)
        for column, values in self.categories:
            fit[:, column] &= np.isin(rows[:, column], values)
        optional = list(self.optional_features)
        fit[:, optional] |= np.isnan(rows[:, optional])
        return fit[:, self.used_features].all(axis=1)

    def _evaluate(self, head: Chain, X: object) -> tuple[np.ndarray, np.ndarray]:
        rows, chain = self.rows(X), self.shared + head
        judged = self.can_judge(rows)
        rows = np.where(judged[:, None], rows, 0)
        if self.precision == "exact":
            rows = rows.astype(float)
        else:
            chain = single(chain)
        with np.errstate(all="ignore"):
            blocks = np.split(rows, range(_ROWS_AT_ONCE, len(rows), _ROWS_AT_ONCE))
            outputs = np.vstack([run(chain, block) for block in blocks])
        return outputs, judged & np.isfinite(outputs).all(axis=1)

    def _packed(self) -> tuple[str, dict[str, np.ndarray]]:
        arrays: dict[str, np.ndarray] = {}
        parts = {item.name: _pack(getattr(self, item.name), arrays) for item in fields(self)}
        parts = {name: part for name, part in parts.items() if part or name not in _ONLY_IF_SET}
        return json.dumps({"version": FORMAT_VERSION} | parts, indent=1), arrays

    def digest(self) -> bytes:
        """SHA-256 of everything in it."""
        text, arrays = self._packed()
        total = hashlib.sha256(text.encode())
        for array in arrays.values():
            total.update(f"{array.dtype.str}{array.shape}".encode() + array.tobytes())
        return total.digest()

    def save(self, folder: str | Path) -> None:
        """Write graph.json and graph.npz."""
        text, arrays = self._packed()
        Path(folder).mkdir(parents=True, exist_ok=True)
        np.savez_compressed(Path(folder, "graph.npz"), allow_pickle=False, **arrays)
        Path(folder, "graph.json").write_text(text + "\n", encoding="utf-8")

    @classmethod
    def load(cls, folder: str | Path) -> "Graph":
        path = Path(folder, "graph.json")
        try:
            parts = json.loads(path.read_bytes())
            version = parts.pop("version")
            require(version == FORMAT_VERSION, f"its format is {version}, not {FORMAT_VERSION}")
            with path.with_suffix(".npz").open("rb") as file, np.load(file) as arrays:
                return cls(**{name: _unpack(part, arrays) for name, part in parts.items()})
        except (
            *(OSError, EOFError, ValueError, LookupError, TypeError, AttributeError),
            *(RecursionError, NotImplementedError, zipfile.BadZipFile, zlib.error),
        ) as error:
            raise InputError(
                f"{path} and graph.npz do not hold a graph that this version can read ({error}): "
                "restore both files, or train the model again"
            ) from error


def _pack(part: Any, arrays: dict[str, np.ndarray]) -> Any:
    if isinstance(part, np.ndarray):
        name = f"a{len(arrays)}"
        arrays[name] = part
        return {"array": name}
    if isinstance(part, Layer):
        inside = {name: _pack(value, arrays) for name, value in part.parts().items()}
        return {"layer": type(part).__name__} | inside
    return [_pack(item, arrays) for item in part] if isinstance(part, tuple) else part


def _unpack(part: Any, arrays: Any) -> Any:
    if isinstance(part, dict):
        if "array" in part:
            return arrays[part["array"]]
        kind = Layer.KINDS[part.pop("layer")]
        return kind(**{name: _unpack(value, arrays) for name, value in part.items()})
    return tuple(_unpack(item, arrays) for item in part) if isinstance(part, list) else part
