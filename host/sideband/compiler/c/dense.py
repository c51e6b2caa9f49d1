"""Dense layers in C: the sums of a block of outputs at a time, over one stream of weights."""

from dataclasses import dataclass

import numpy as np

from sideband.compiler.c import assembly
from sideband.compiler.c.outputs import lead
from sideband.compiler.c.source import Input, Source, Step, block, function, lines, loop, unless
from sideband.compiler.layers import Dense, Guarded, IntegerDense

_MOST_SUMS = 12  # with their weights and eight inputs, they fill the 32 registers
_LONGEST_COPY = 256


@dataclass(frozen=True)
class Blocks:
    """Statements that compute a layer's outputs `size` at a time, from x."""

    size: int
    count: int
    table: str
    stride: int  # weights in a block
    prepare: str
    call: str  # with {block} for the block's number and {out} for where its outputs go

    def compute(self, number: str, out: str) -> str:
        return self.call.format(block=number, out=out)


def blocks(source: Source, layer: Dense | IntegerDense, x: Input) -> Blocks:
    if isinstance(layer, IntegerDense):
        return _integer_blocks(source, layer, x)
    inputs, outputs = layer.weights.shape
    fast = source.layout.unrolled and not source.wide and x.plain
    sizes = range(1, _MOST_SUMS + 1 if fast or not x.plain else 2)
    # In cycles for each input: four a sum, padding included, and three more a block.
    size = min(sizes, key=lambda n: -(-outputs // n) * (4 * n + 3))
    count = -(-outputs // size)
    rows = padded(np.vstack([layer.bias, layer.weights]), inputs + 1, count * size)
    table = source.reals("weights", rows.reshape(inputs + 1, count, size).swapaxes(0, 1))
    centre = source.reals("centre", layer.centre) if layer.centre.any() else ""
    prepare, row = "", "x"
    if centre and fast and count > 1 and inputs <= _LONGEST_COPY and source.copies(x):
        subtract = loop("i", inputs, f"centred[i] = x[i] - {centre}[i];")
        prepare, row, centre = f"@_SCRATCH REAL centred[{inputs}];\n{subtract}", "centred", ""
    value = f"({x.at('i')} - centre[i])" if centre else x.at("i")
    if size == 1:
        body = lines(
            "REAL total = *w++;", loop("i", inputs, f"total += {value} * w[i];"), "*sum = total;"
        )
    else:
        each = loop("j", size, "sum[j] += input * *w++;")
        body = lines(
            loop("j", size, "sum[j] = *w++;"),
            loop("i", inputs, f"const REAL input = {value};", each),
        )
    if fast:
        body = _either(assembly.float_block(inputs, size, bool(centre)), body)
    parameters = (
        f"{x.parameter}, " + "const REAL *centre, " * bool(centre) + "const REAL *w, REAL *sum"
    )
    name = source.function(
        "sums",
        f"{size} weighted sums of {inputs} inputs. At w: their biases, then each input's weights."
        if size > 1
        else f"A weighted sum of {inputs} inputs. At w: its bias, then the weights.",
        function(f"static inline void NAME({parameters})", body),
    )
    stride = (inputs + 1) * size
    weights = table + f" + {{block}} * {stride}" * (count > 1)
    arguments = ", ".join(filter(None, [row, centre, weights, "{out}"]))
    return Blocks(size, count, table, stride, prepare, f"{name}({arguments});")


def padded(matrix: np.ndarray, rows: int, columns: int) -> np.ndarray:
    return np.pad(matrix, [(0, rows - matrix.shape[0]), (0, columns - matrix.shape[1])])


def _either(fast: str, portable: str) -> str:
    return lines("#ifdef @_CORTEX_M4F", fast, "#else", portable, "#endif")


def _integer_blocks(source: Source, layer: IntegerDense, x: Input) -> Blocks:
    inputs, outputs = layer.weights.shape
    fours, count, narrow = -(-inputs // 4), -(-outputs // 4), layer.weights.itemsize == 1
    # SXTB16 unpacks bytes 0 and 2, then 1 and 3.
    order = [0, 2, 1, 3] if narrow else [0, 1, 2, 3]
    weights = padded(layer.weights, 4 * fours, 4 * count).reshape(fours, 4, count, 4)[:, order]
    table = source.table("weights", weights.transpose(2, 0, 3, 1))
    units = source.reals("units", padded(np.stack([layer.unit, layer.bias], axis=1), 4 * count, 2))
    ranges = source.reals("ranges", np.stack([layer.centre, layer.gain], axis=1))
    limit = 2 ** (layer.bits - 1)
    prepare = lines(
        f"@_SCRATCH @_ALIGNED int16_t steps[{4 * fours}];",
        loop(
            "i",
            inputs,
            f"const float *range = {ranges} + 2 * i; /* centre, gain */",
            f"const int32_t n = $_whole(({x.at('i')} - range[0]) * range[1]);",
            f"steps[i] = (int16_t)(n > {limit - 1} ? {limit - 1} : n < {-limit} ? {-limit} : n);",
        ),
        *(f"steps[{i}] = 0;" for i in range(inputs, 4 * fours)),
    )
    terms = [
        f"{name} += "
        + " + ".join(f"(int32_t)x[{i}] * w[{4 * j + n}]" for n, i in enumerate(order))
        + ";"
        for j, name in enumerate("abcd")
    ]
    sums = block(f"for (int i = 0; i < {fours}; i++, x += 4, w += 16)", *terms)
    if source.layout.unrolled:
        at_once = max(n for n in range(1, 4 if narrow else 17) if fours % n == 0)
        fast = assembly.integer_fours(at_once, layer.weights.itemsize)
        sums = _either(loop("i", fours // at_once, fast) if at_once < fours else fast, sums)
    body = lines(
        "int32_t a = 0, b = 0, c = 0, d = 0;",
        sums,
        *(
            f"y[{j}] = (float){n} * unit[{2 * j}] + unit[{2 * j + 1}];"
            for j, n in enumerate("abcd")
        ),
    )
    parameters = f"const int16_t *x, const {layer.weights.dtype}_t *w, const float *unit, float *y"
    name = source.function(
        "sums",
        f"4 weighted sums of {4 * fours} whole numbers, each then times its unit, plus its bias.",
        function(f"static inline void NAME({parameters})", body),
    )
    call = f"{name}(steps, {table} + {{block}} * {16 * fours}, {units} + {{block}} * 8, {{out}});"
    return Blocks(4, count, table, 16 * fours, prepare, call)


def dense(source: Source, layer: Dense | IntegerDense, x: Input) -> Step:
    plan = blocks(source, layer, x)
    body = plan.compute("0", "y")
    if plan.count > 1:
        body = loop(
            "n", plan.count, plan.compute("n", "y + n" + f" * {plan.size}" * (plan.size > 1))
        )
    comment = f"A dense layer: {x.count} in, {len(layer.bias)} out."
    return source.step("dense", comment, lines(plan.prepare, body), plan.size * plan.count, x)


def guarded(source: Source, layer: Guarded, x: Input) -> Step:
    sums, centre, count = dense(source, layer.inner, x), layer.inner.centre, len(layer.inner.bias)
    value = x.at("i") + (f" - {source.reals('centre', centre)}[i]" if centre.any() else "")
    term = f"terms += $_abs({value}) * {source.reals('sizes', layer.sizes[1:])}[i];"
    test = f"terms < {source.number(layer.limit)}"
    if layer.lead is not None:
        enough = f"{source.number(layer.lead)} + terms * {source.number(layer.slack)}"
        test += f" || {lead(source, 'REAL', count)}(y) > {enough}"
    definition = function(
        f"static int NAME({x.parameter}, REAL *y)",
        sums.call.format(x="x", y="y"),
        f"REAL terms = {source.number(layer.sizes[0])};",
        loop("i", x.count, term),
        f"return {test};",
    )
    comment = "That layer, and whether its terms are too small for their rounding to show."
    return unless(source.function("guarded", comment, definition) + "({x}, {y})", sums.room)
