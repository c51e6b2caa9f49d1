"""A graph as a MicroPython module: its tables as bytes, and the few functions that read them."""

import inspect
import re

import numpy as np

from sideband.compiler.accuracy import Plan
from sideband.compiler.layers import (
    BoxedNeighbours,
    Dense,
    Gaussians,
    Guarded,
    IntegerDense,
    Layer,
    Products,
    Splits,
)
from sideband.compiler.micropython import runtime

_BYTES_A_LINE = 24

_PREDICT = '''\
def predict(x):
    """An index into CLASSES, or -1 if {unjudged}."""
    scores = _judge(x, _SHARED + _LABEL, *_INPUTS)
    if scores is None:
        return -1
    return int(scores[0] > 0) if len(scores) == 1 else scores.index(max(scores))'''
_PREDICT_PROBA = '''\
def predict_proba(x):
    """A probability for each of CLASSES; all zero where predict gives -1."""
    shares = _judge(x, _SHARED + _PROBA, *_INPUTS)
    return shares or [0.0] * len(CLASSES)'''
_DOUBLE = """\
if 1.0 + 1e-12 == 1.0:
    raise ImportError("this model needs a MicroPython built with double precision")"""


def module(plan: Plan, name: str, about: str) -> str:
    graph, writer = plan.narrow or plan.graph, _Writer(plan.wide)
    chains = {"_SHARED": graph.shared, "_LABEL": graph.label, "_PROBA": graph.proba}
    steps = [f"{key} = {writer.text(chain)}" for key, chain in chains.items() if chain is not None]
    entries = [_PREDICT.format(unjudged=graph.unjudged), *[_PREDICT_PROBA] * graph.has_proba]

    def columns(some: tuple[int, ...]) -> str:
        return "range(FEATURES)" if len(some) == graph.n_features else repr(some)

    top = [
        f'"""{name}: {about}"""',
        "import math\nfrom array import array",
        f"CLASSES = {graph.classes!a}\nFEATURES = {graph.n_features}\n"
        + f"FEATURE_NAMES = {graph.feature_names!a}\n" * bool(graph.feature_names)
        + f"USED_FEATURES = {columns(graph.used_features)}\n"
        f"OPTIONAL_FEATURES = {columns(graph.optional_features)}  # may be NaN\n"
        f"_INPUTS = FEATURES, USED_FEATURES, OPTIONAL_FEATURES, {graph.categories!r}",
        *[_DOUBLE] * (plan.wide and not plan.narrow),
        *writer.tables,
    ]
    functions = _functions("\n".join(steps + entries))
    return "\n\n\n".join(["\n\n".join(top), *functions, "\n".join(steps), *entries]) + "\n"


def _functions(text: str) -> list[str]:
    """The source of the runtime's functions that the text needs, without annotations."""
    found: dict[str, str] = {}
    wanted = re.findall(r"\b_[a-z_]+", text)
    while wanted:
        name = wanted.pop(0)
        if name not in found and inspect.isfunction(function := getattr(runtime, name, None)):
            parameters = [
                item.replace(annotation=item.empty)
                for item in inspect.signature(function).parameters.values()
            ]
            body = re.split(r"-> .*:\n", inspect.getsource(function), maxsplit=1)[1]
            found[name] = f"def {name}{inspect.Signature(parameters)}:\n{body.rstrip()}"
            wanted += re.findall(r"\b_[a-z_]+", body)
    return list(found.values())


class _Writer:
    def __init__(self, wide: bool) -> None:
        self.real = np.dtype("<f8" if wide else "<f4")
        self.tables: list[str] = []

    def text(self, part: object) -> str:
        if isinstance(part, Layer):
            function = re.sub("[A-Z]", lambda letter: "_" + letter[0].lower(), type(part).__name__)
            return f"({', '.join([function, *map(self.text, _arguments(part))])},)"
        if isinstance(part, tuple):
            return "(" + "".join(self.text(item) + ", " for item in part).rstrip() + ")"
        return self._table(part) if isinstance(part, np.ndarray) else repr(part)

    def _table(self, values: np.ndarray) -> str:
        kind = self.real
        if values.dtype.kind == "i":
            kind = np.min_scalar_type(-np.abs(values.astype(int)).max(initial=0) - 1)
        data = values.astype(kind).tobytes()
        rows = [data[at : at + _BYTES_A_LINE] for at in range(0, len(data) or 1, _BYTES_A_LINE)]
        body = "".join('\n    b"' + "".join(f"\\x{byte:02x}" for byte in row) + '"' for row in rows)
        name = f"_TABLE{len(self.tables) + 1}"
        self.tables.append(f'{name} = array(\n    "{kind.char}",{body},\n)')
        return name


def _arguments(layer: Layer) -> tuple[object, ...]:
    """A layer's fields, as its function in the runtime takes them."""
    parts = layer.parts()
    match layer:
        case Dense() | IntegerDense():
            parts["weights"] = layer.weights.T
        case Guarded():
            parts |= {"sizes": layer.sizes, "slack": layer.slack}
        case BoxedNeighbours():
            del parts["depth"]
            parts |= {"starts": layer.starts, "boxes": layer.boxes}
        case Products():
            parts["degree"] = layer.factors.shape[1]
        case Gaussians() if layer.whiten.ndim == 3:
            parts["whiten"] = layer.whiten[:, *np.tril_indices(layer.means.shape[1])]
        case Splits():
            splits = tuple(parts.pop(name) for name in ("columns", "thresholds", "missing"))
            parts.pop("visits", None)
            return (splits, *parts.values())
    return tuple(parts.values())
