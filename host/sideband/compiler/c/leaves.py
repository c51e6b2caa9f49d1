"""What every layout of trees shares: the inputs as words, and leaves as whole numbers to add."""

from dataclasses import dataclass

import numpy as np

from sideband.compiler.c.source import Source, Step, block, indented, lines, loop
from sideband.compiler.layers import Splits

WORD = """\
/* A float that can be compared by its bits. */
typedef union {
    float real;
    int32_t signed_bits;
    uint32_t bits;
} $_word_t;"""


@dataclass
class Leaves:
    """A layer's leaves as they are added into sum[]."""

    source: Source
    layer: Splits
    inputs: int

    def __post_init__(self) -> None:
        layer, wide = self.layer, self.source.wide
        self.unit = 1.0 if wide else layer.unit()
        self.type = "double" if wide else "int32_t"
        self.values, self.bias = (
            part if wide else np.round(part / self.unit).astype(np.int64)
            for part in (layer.values, layer.bias)
        )
        self.outputs = len(layer.bias)
        # Splits that send NaN to the right read a second copy of the inputs.
        self.columns = layer.columns.astype(np.int64)
        if layer.missing is not None:
            self.columns += self.inputs * layer.missing.astype(np.int64)
        self.source.add_once(WORD)

    def table(self, hint: str, values: np.ndarray) -> str:
        if self.source.wide:
            return self.source.reals(hint, values)
        kind = np.min_scalar_type(-np.abs(values).max() - 1)  # signed, as the sums are
        return self.source.table(hint, values.astype(kind))

    def adder(self, rows: np.ndarray) -> str:
        """Statements that add rows[leaf] of the values to sum[]."""
        values = self.values[rows]
        if self.outputs == 1:
            return f"sum[0] += {self.table('leaves', values)}[leaf];"
        if np.count_nonzero(values, axis=1).max() <= 1:
            outputs = self.source.integers("outputs", np.abs(values).argmax(axis=1))
            return f"sum[{outputs}[leaf]] += {self.table('leaves', values.sum(axis=1))}[leaf];"
        table = self.table("leaves", values)
        return loop("k", self.outputs, f"sum[k] += {table}[leaf * {self.outputs} + k];")

    def step(self, comment: str, *body: str, may_stop: bool = False) -> Step:
        """The layer's function. `body` reads in[] and adds to sum[]."""
        source, count = self.source, self.inputs
        copies = 1 if self.layer.missing is None else 2
        unit = f" * {source.number(self.unit)}" * (self.unit != 1)
        start = ", ".join(map(repr, self.bias.tolist()))
        text = lines(
            f"@_SCRATCH $_word_t in[{copies * count}];",
            f"{self.type} sum[{self.outputs}] = {{{start}}};",
            block(f"if (!{self._reader()}(x, in))", "return 0;"),
            *body,
            loop("k", self.outputs, f"y[k] = (REAL)sum[k]{unit};"),
            "return 1;",
        )
        parameters = "const REAL *x, REAL *y" + ", int label_only" * may_stop
        name = source.function(
            "trees", comment, f"static int NAME({parameters})\n{{\n{indented(text)}\n}}"
        )
        arguments = "{x}, {y}" + ", {label_only}" * may_stop
        return Step(f"if (!{name}({arguments})) {{{{\n    {{refuse}}\n}}}}", self.outputs)

    def _reader(self) -> str:
        count, takes_nan = self.inputs, self.layer.missing is not None
        odd: tuple[str, ...] = ("return 0;",)
        if takes_nan:
            odd = (
                block("if (word.bits << 1 == 0xff000000u)", "return 0;"),
                "in[i].bits = 0xff800000u;",
                f"in[{count} + i].bits = 0x7f800000u;",
            )
        body = loop(
            "i",
            count,
            "const $_word_t word = {(float)x[i]};"
            if self.source.wide
            else "const $_word_t word = {x[i]};",
            f"in[i] = in[{count} + i] = word;" if takes_nan else "in[i] = word;",
            block("if (@_RARELY(word.bits << 1 >= 0xff000000u))", *odd),
        )
        return self.source.function(
            "read",
            "Copies the inputs twice, with NaN as -infinity and then as +infinity, so that each "
            "split can send it the way it learned. Returns 0 for an infinite input."
            if takes_nan
            else "Copies the inputs. Returns 0 if one is not finite.",
            f"static int NAME(const REAL *x, $_word_t *in)\n{{\n{indented(body)}\n    return 1;\n}}",
        )
