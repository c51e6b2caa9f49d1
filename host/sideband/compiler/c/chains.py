"""Chains of layers as C statements that pass their values between two buffers."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from sideband.compiler import layers
from sideband.compiler.c import columns, dense, distances, trees
from sideband.compiler.c.source import Source, Step, indented, lines, loop
from sideband.compiler.layers import Branches, Chain, Dense, DotKernel, Radial
from sideband.compiler.layers.base import width

# A kernel adds its values straight into the dense layer behind it, unless that is the slower way.
_FEW_OUTPUTS, _MANY_VECTORS = 10, 256


def steps(source: Source, chain: Chain, inputs: int) -> list[Step]:
    result, rest = [], list(chain)
    while rest:
        layer, sums = rest.pop(0), []
        outputs = layer.width(inputs)
        if isinstance(layer, Radial | DotKernel) and rest and isinstance(after := rest[0], Dense):
            worthwhile = len(after.bias) <= _FEW_OUTPUTS or outputs > _MANY_VECTORS
            if worthwhile and not after.centre.any():
                sums, outputs = [rest.pop(0)], len(after.bias)
        result.append(_WRITERS[type(layer)](source, layer, inputs, *sums))
        inputs = outputs
    return result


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

    def text(self, *ending: str) -> str:
        buffers = ", ".join(f"{name}[{size}]" for name, size in self.sizes.items())
        return indented(
            lines(bool(buffers) and f"@_SCRATCH REAL {buffers};", *self.statements, *ending)
        )


def copy(count: int, value: str = "{x}[i]") -> Step:
    return Step(f"for (int i = 0; i < {count}; i++) {{{{\n    {{y}}[i] = {value};\n}}}}", count)


def unless(condition: str) -> Step:
    """Refuses the row unless the condition holds."""
    return Step(f"if (!{condition}) {{{{\n    {{refuse}}\n}}}}")


def _branches(source: Source, layer: Branches, inputs: int) -> Step:
    outputs, calls, at = layer.width(inputs), [], 0
    for chain in layer.chains:
        body, count, own = Body("return 0;"), width(chain, inputs), steps(source, chain, inputs)
        for step in own if own and own[0].room else [copy(inputs), *own]:
            body.add(step)
        share = f" / {len(layer.chains)}" * layer.average
        text = body.text(loop("i", count, f"y[i] += {body.current}[i]{share};"), "return 1;")
        definition = f"static @_APART int NAME(const REAL *x, REAL *y)\n{{\n{text}\n}}"
        name = source.function("branch", "Adds one member's outputs to y.", definition)
        calls.append(f"{name}(x, y + {at})" if at else f"{name}(x, y)")
        at += 0 if layer.average else count
    text = lines(loop("i", outputs, "y[i] = 0;"), "return " + "\n    && ".join(calls) + ";")
    name = source.function(
        "members",
        "The mean of the members." if layer.average else "The members' outputs, side by side.",
        f"static int NAME(const REAL *x, REAL *y)\n{{\n{indented(text)}\n}}",
    )
    return Step(unless(name + "({x}, {y})").call, outputs)


_WRITERS: dict[type, Callable[..., Any]] = {
    layers.Activation: columns.activation,
    layers.Branches: _branches,
    layers.Clip: columns.clip,
    layers.Complement: columns.complement,
    layers.Coupling: columns.coupling,
    layers.Curves: columns.curves,
    layers.Dense: dense.dense,
    layers.DotKernel: distances.dot_kernel,
    layers.Gaussians: distances.gaussians,
    layers.IntegerDense: dense.dense,
    layers.LogisticMean: columns.logistic_mean,
    layers.Neighbours: distances.neighbours,
    layers.Normalise: columns.normalise,
    layers.Oblivious: trees.oblivious,
    layers.Products: columns.products,
    layers.Radial: distances.radial,
    layers.Scale: columns.scale,
    layers.Select: columns.select,
    layers.Softmax: columns.softmax,
    layers.Trees: trees.trees,
    layers.Votes: columns.votes,
}
