"""Chains of layers as C statements that pass their values between two buffers."""

from collections.abc import Callable
from dataclasses import dataclass, field

from sideband.compiler import layers
from sideband.compiler.c import columns, dense, distances, outputs, trees
from sideband.compiler.c.source import Input, Source, Step, function, loop, unless
from sideband.compiler.layers import Branches, Chain, Dense, DotKernel, Radial, Splits, UnitLength
from sideband.compiler.layers.base import width

# A kernel adds its values straight into the dense layer behind it, unless that is the slower way.
_FEW_OUTPUTS, _MANY_VECTORS = 10, 256


def steps(source: Source, chain: Chain, x: Input, own: bool = False) -> list[Step]:
    """The last step leaves the result in a buffer. Only an `own` x may be changed in place."""
    result: list[Step] = []
    rest = list(chain)
    while rest:
        layer, sums = rest.pop(0), []
        kind, count = type(layer), layer.width(x.count)
        if kind in _WRITERS:
            store = not (x.plain and (own or result))
        else:  # A copy pays for those that read a column many times.
            many = kind in _READERS or kind is layers.Products
            store = (
                many
                and not x.plain
                and not isinstance(layer, Splits | UnitLength)
                and source.copies(x)
            )
        if store:
            result.append(columns.stored(source, x))
            x = Input(x.count)
        if kind in _COLUMNS:
            x = _COLUMNS[kind](source, layer, x)
            continue
        if isinstance(layer, Radial | DotKernel) and rest and isinstance(after := rest[0], Dense):
            worthwhile = len(after.bias) <= _FEW_OUTPUTS or count > _MANY_VECTORS
            if worthwhile and not after.centre.any():
                sums, count = [rest.pop(0)], len(after.bias)
        if kind in _READERS:
            result.append(_READERS[kind](source, layer, x, *sums))
        else:
            result.append(_WRITERS[kind](source, layer, x.count))
        x = Input(count)
    return result if x.plain and (own or result) else [*result, columns.stored(source, x)]


@dataclass
class Body:
    """The statements of one function, which starts from x."""

    refuse: str
    statements: list[str] = field(default_factory=list)
    current: str = "x"
    sizes: dict[str, int] = field(default_factory=dict)

    def add(self, step: Step, label_only: bool = False) -> None:
        target = "b" if self.current == "a" else "a"
        self.statements.append(
            step.call.format(
                x=self.current, y=target, refuse=self.refuse, label_only=int(label_only)
            )
        )
        if step.room:
            self.current, self.sizes[target] = target, max(step.room, self.sizes.get(target, 0))

    def function(self, head: str, *ending: str) -> str:
        buffers = ", ".join(f"{name}[{size}]" for name, size in self.sizes.items())
        return function(head, f"@_SCRATCH REAL {buffers};", *self.statements, *ending)


def _branches(source: Source, layer: Branches, x: Input) -> Step:
    total, calls, at = layer.width(x.count), [], 0
    for chain in layer.chains:
        body, count = Body("return 0;"), width(chain, x.count)
        for step in steps(source, chain, x):
            body.add(step)
        share = f" / {len(layer.chains)}" * layer.average
        definition = body.function(
            f"static @_APART int NAME({x.parameter}, REAL *y)",
            loop("i", count, f"y[i] += {body.current}[i]{share};"),
            "return 1;",
        )
        name = source.function("branch", "Adds one member's outputs to y.", definition)
        calls.append(f"{name}(x, y + {at})" if at else f"{name}(x, y)")
        at += 0 if layer.average else count
    name = source.function(
        "members",
        "The mean of the members." if layer.average else "The members' outputs, side by side.",
        function(
            f"static int NAME({x.parameter}, REAL *y)",
            loop("i", total, "y[i] = 0;"),
            "return " + "\n    && ".join(calls) + ";",
        ),
    )
    return unless(name + "({x}, {y})", total)


# From one expression to another.
_COLUMNS: dict[type, Callable[..., Input]] = {
    layers.Clip: columns.clip,
    layers.Products: columns.products,
    layers.Recode: columns.recode,
    layers.Scale: columns.scale,
    layers.Select: columns.select,
}
# From an expression to an array.
_READERS: dict[type, Callable[..., Step]] = {
    layers.BoxedNeighbours: distances.neighbours,
    layers.Branches: _branches,
    layers.Dense: dense.dense,
    layers.DotKernel: distances.dot_kernel,
    layers.Gaussians: distances.gaussians,
    layers.Guarded: dense.guarded,
    layers.IntegerDense: dense.dense,
    layers.Neighbours: distances.neighbours,
    layers.Oblivious: trees.oblivious,
    layers.Radial: distances.radial,
    layers.Trees: trees.trees,
    layers.UnitLength: columns.unit_length,
}
# From an array to an array.
_WRITERS: dict[type, Callable[..., Step]] = {
    layers.Activation: outputs.activation,
    layers.Complement: outputs.complement,
    layers.Coupling: outputs.coupling,
    layers.Curves: outputs.curves,
    layers.Lift: outputs.by_helper,
    layers.LogisticMean: outputs.logistic_mean,
    layers.Normalise: outputs.by_helper,
    layers.Posterior: outputs.by_helper,
    layers.Softmax: outputs.by_helper,
    layers.Votes: outputs.votes,
}
