"""What every layout of trees shares: the inputs as words, and leaves as whole numbers to add."""

from dataclasses import dataclass

import numpy as np

from sideband.compiler.c.source import Input, Source, Step, block, function, lines, loop, unless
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
    x: Input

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
            self.columns += self.x.count * layer.missing.astype(np.int64)
        self.words = self.x.count * (1 if layer.missing is None else 2)
        self.copied = 4 * self.words <= max(self.source.layout.copy_bytes, 8)
        self.coded_splits = self.source.layout.coded_splits * self.copied
        self.argument = "in" if self.copied else "x"
        self.parameter = "const $_word_t *in" if self.copied else self.x.parameter
        self.source.add_once(WORD)

    def input(self, column: str) -> str:
        """An expression for the float that a split compares."""
        if self.copied:
            return f"in[{column}].real"
        count, body = self.x.count, [f"return {self._float('i')};"]
        if self.layer.missing is not None:
            body = [
                f"$_word_t word = {{{self._float(f'i % {count}')}}};",
                block(
                    "if (word.bits << 1 > 0xff000000u)",
                    f"word.bits = i < {count} ? 0xff800000u : 0x7f800000u;",
                ),
                "return word.real;",
            ]
        definition = function(f"static float NAME({self.x.parameter}, int32_t i)", *body)
        name = self.source.function("input", "An input, as a split sees it.", definition)
        return f"{name}(x, (int32_t){column})"

    def _float(self, column: str) -> str:
        return "(float)" * self.source.wide + self.x.at(column)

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
        """The layer's function. `body` reads the inputs and adds to sum[]."""
        source = self.source
        unit = f" * {source.number(self.unit)}" * (self.unit != 1)
        start = ", ".join(map(repr, self.bias.tolist()))
        definition = function(
            f"static int NAME({self.x.parameter}, REAL *y{', int label_only' * may_stop})",
            self.copied and f"@_SCRATCH $_word_t in[{self.words}];",
            f"{self.type} sum[{self.outputs}] = {{{start}}};",
            self._read(),
            *body,
            loop("k", self.outputs, f"y[k] = (REAL)sum[k]{unit};"),
            "return 1;",
        )
        call = source.function("trees", comment, definition)
        return unless(call + "({x}, {y}" + ", {label_only}" * may_stop + ")", self.outputs)

    def _read(self) -> str:
        """Checks the inputs, and copies them if there is room."""
        count, keep, odd = self.x.count, "in[i] = word;", "return 0;"
        if self.layer.missing is not None:
            keep = f"in[i] = in[{count} + i] = word;"
            odd = lines(
                block("if (word.bits << 1 == 0xff000000u)", "return 0;"),
                self.copied
                and lines(
                    "/* NaN: each split reads the infinity that sends it the way it learned. */",
                    "in[i].bits = 0xff800000u;",
                    f"in[{count} + i].bits = 0x7f800000u;",
                ),
            )
        return loop(
            "i",
            count,
            f"const $_word_t word = {{{self._float('i')}}};",
            self.copied and keep,
            block("if (@_RARELY(word.bits << 1 >= 0xff000000u))", odd),
        )
