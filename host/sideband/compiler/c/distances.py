"""Kernels, Gaussians and nearest neighbours in C."""

from collections.abc import Callable

import numpy as np

from sideband.compiler.c.dense import blocks, padded
from sideband.compiler.c.source import Input, Source, Step, block, lines, loop
from sideband.compiler.layers import (
    BoxedNeighbours,
    Dense,
    DotKernel,
    Gaussians,
    Neighbours,
    Radial,
)

_TERMS = {
    "euclidean": "d += gap * gap;",
    "cityblock": "d += $_abs(gap);",
    "chebyshev": "d = $_abs(gap) > d ? $_abs(gap) : d;",
}
_PROFILES = {
    "matern12": "$_decay(r)",
    "matern32": "(1 + r) * $_decay(r)",
    "matern52": "(1 + r + d / 3) * $_decay(r)",
}


def _distance(metric: str, x: Input, element: str, *more: str) -> str:
    """Sets d; a Euclidean distance stays squared."""
    return "REAL d = 0;\n" + loop(
        "i", x.count, f"const REAL gap = {x.at('i')} - {element};", _TERMS[metric], *more
    )


def _norm(x: Input) -> str:
    return "REAL norm = 0;\n" + loop("i", x.count, f"norm += {x.at('i')} * {x.at('i')};")


def _consumer(
    source: Source, sums: Dense | None, rows: int
) -> tuple[str, Callable[[str, str], str], str]:
    """What is done with a kernel's values: before them, with (number, value), and after them."""
    if sums is None:
        return "", lambda number, value: f"y[{number}] = {value};", ""
    outputs, weights = len(sums.bias), padded(sums.weights, rows, len(sums.bias))
    if outputs == 1:
        table = source.reals("shares", weights)
        return (
            f"REAL total = {source.number(sums.bias[0])};",
            lambda number, value: f"total += {table}[{number}] * {value};",
            "y[0] = total;",
        )
    # A support vector counts only in the pairs of its own class.
    across = max(1, np.count_nonzero(weights, axis=1).max())
    columns = np.argsort(weights == 0, axis=1, kind="stable")[:, :across]
    target = "j"
    if 2 * across <= outputs:
        weights = np.take_along_axis(weights, columns, axis=1)
        target = f"{source.integers('pairs', columns)}[({{}}) * {across} + j]"
    table, count = source.reals("shares", weights), weights.shape[1]

    def add(number: str, value: str) -> str:
        term = f"y[{target.format(number)}] += {table}[({number}) * {count} + j] * kernel;"
        return lines(f"const REAL kernel = {value};", loop("j", count, term))

    return loop("j", outputs, f"y[j] = {source.reals('bias', sums.bias)}[j];"), add, ""


def _kernel_step(
    source: Source, x: Input, kind: str, count: int, sums: Dense | None, *body: str
) -> Step:
    comment = f"The {kind} kernel against {count} vectors" + (", weighted." if sums else ".")
    return source.step("kernel", comment, lines(*body), len(sums.bias) if sums else count, x)


def radial(source: Source, layer: Radial, x: Input, sums: Dense | None = None) -> Step:
    count = len(layer.vectors)
    before, use, after = _consumer(source, sums, count)
    each = block(
        f"for (int n = 0; n < {count}; n++, vector += {x.count})",
        _distance("cityblock" if layer.kind == "laplacian" else "euclidean", x, "vector[i]"),
        f"d *= {source.number(layer.gamma)};",
        layer.kind in _PROFILES and "const REAL r = $_sqrt(d);",
        use("n", _PROFILES.get(layer.kind, "$_decay(d)")),
    )
    start = f"const REAL *vector = {source.reals('vectors', layer.vectors)};"
    return _kernel_step(source, x, layer.kind, count, sums, start, before, each, after)


def dot_kernel(source: Source, layer: DotKernel, x: Input, sums: Dense | None = None) -> Step:
    plan, count = blocks(source, layer.inner, x), len(layer.inner.bias)
    rows = plan.size * plan.count
    before, use, after = _consumer(source, sums, rows)
    value = {
        "rbf": "$_exp2(z[{0}] - norm)",
        "tanh": "$_tanh(z[{0}])",
        "power": "(" + (" * ".join(["z[{0}]"] * layer.degree) or "1") + ")",
    }[layer.kind]
    if source.layout.unrolled and sums and len(sums.bias) == 1:
        uses = lines(*(use(f"n * {plan.size} + {k}", value.format(k)) for k in range(plan.size)))
    else:
        uses = loop("k", plan.size, use(f"n * {plan.size} + k", value.format("k")))
    each = loop("n", plan.count, f"REAL z[{plan.size}];", plan.compute("n", "z"), uses)
    norm = lines(_norm(x), f"norm *= {source.number(layer.gamma)};") * (layer.kind == "rbf")
    step = _kernel_step(source, x, layer.kind, count, sums, plan.prepare, norm, before, each, after)
    return step if sums else Step(step.call, rows)


def gaussians(source: Source, layer: Gaussians, x: Input) -> Step:
    count, bias = len(layer.bias), source.reals("bias", layer.bias)
    if layer.whiten.ndim == 2:
        table = source.reals("normals", np.stack([layer.means, layer.whiten], axis=2))
        start = f"const REAL *w = {table}; /* a mean, then its gain */"
        term = lines(f"const REAL z = ({x.at('i')} - w[0]) * w[1];", "w += 2;")
        gaps = ""
    else:
        rows, columns = np.tril_indices(x.count)
        table = source.reals("triangles", layer.whiten[:, rows, columns])
        start = lines(f"const REAL *w = {table};", f"@_SCRATCH REAL gap[{x.count}];")
        gaps = loop(
            "i",
            x.count,
            f"gap[i] = {x.at('i')} - {source.reals('means', layer.means)}[k * {x.count} + i];",
        )
        term = lines("REAL z = 0;", block("for (int j = 0; j <= i; j++)", "z += gap[j] * *w++;"))
    distance = loop("i", x.count, term, "norm += z * z;")
    each = loop("k", count, gaps, "REAL norm = 0;", distance, f"y[k] = {bias}[k] - norm;")
    comment = "Each bias, less the squared length of the whitened distance from its mean."
    return source.step("gaussians", comment, lines(start, each), count, x)


def neighbours(source: Source, layer: Neighbours, x: Input) -> Step:
    count, labels = len(layer.vectors), source.integers("labels", layer.labels)
    insert = lines(
        "int at = 0;",
        block(
            f"for (int child = 1; child < {layer.count}; at = child, child = 2 * at + 1)",
            f"child += child + 1 < {layer.count} && nearest[child + 1] > nearest[child];",
            block("if (nearest[child] <= d)", "break;"),
            "nearest[at] = nearest[child];",
            "label[at] = label[child];",
        )
        * (layer.count > 1),
        "nearest[at] = d;",
    )

    def keep(number: str, *more: str) -> str:
        return block("if (d < nearest[0])", insert, f"label[at] = {labels}[{number}];", *more)

    def scan(start: str, end: str) -> str:
        return block(
            f"for (int n = {start}; n < {end}; n++)",
            f"const REAL *vector = {source.reals('vectors', layer.vectors)} + n * {x.count};",
            _distance(layer.metric, x, "vector[i]"),
            keep("n"),
        )

    if isinstance(layer, BoxedNeighbours) and layer.depth:
        search = _boxed(source, layer, x, scan)
    elif layer.metric == "euclidean" and source.layout.unrolled and not source.wide:
        search = _screened(source, layer, x, keep)
    else:
        search = scan("0", str(count))
    touches, vote = "", "1"
    if layer.by_distance:
        length = "$_sqrt(nearest[i])" if layer.metric == "euclidean" else "nearest[i]"
        touches = "int touches = 0;\n" + loop("i", layer.count, "touches |= nearest[i] == 0;")
        vote = f"touches ? (REAL)(nearest[i] == 0) : 1 / {length}"
    far = source.number(3e38)
    body = lines(
        f"@_SCRATCH REAL nearest[{layer.count}]; /* a heap, with the farthest first */",
        f"@_SCRATCH int label[{layer.count}];",
        loop("i", layer.count, f"nearest[i] = {far};", "label[i] = 0;"),
        search,
        f"const int lost = nearest[0] == {far}; /* the distances overflowed */",
        loop("k", layer.classes, "y[k] = lost ? $_from_bits(~$_bits(0)) : 0;"),
        touches,
        loop("i", layer.count, f"y[label[i]] += {vote};"),
    )
    comment = f"The votes of the {layer.count} nearest of {count} vectors."
    return source.step("neighbours", comment, body, layer.classes, x)


def _boxed(source: Source, layer: BoxedNeighbours, x: Input, scan: Callable[..., str]) -> str:
    """Down a k-d tree, the nearer half first, and past each box that lies too far away."""
    starts, inner = source.integers("starts", layer.starts), 2**layer.depth - 1
    boxes, value = source.reals("boxes", layer.boxes), x.at("i")
    closest = f"({value} < box[0] ? box[0] : {value} > box[1] ? box[1] : {value})"
    halves = lines(
        "REAL gaps[2];",
        f"const REAL *box = {boxes} + (2 * node + 1) * {2 * x.count}; /* least, greatest */",
        loop("k", 2, _distance(layer.metric, x, closest, "box += 2;"), "gaps[k] = d;"),
        "const int second = gaps[1] < gaps[0];",
        "waiting[top] = 2 * node + 2 - second;",
        "bound[top++] = gaps[!second];",
        "waiting[top] = 2 * node + 1 + second;",
        "bound[top++] = gaps[second];",
    )
    leaf = scan(f"(int){starts}[node - {inner}]", f"(int){starts}[node - {inner} + 1]")
    return lines(
        f"int waiting[{layer.depth + 1}] = {{0}}, top = 1;",
        f"REAL bound[{layer.depth + 1}] = {{0}};",
        block(
            "while (top > 0)",
            "const int node = waiting[--top];",
            block("if (bound[top] >= nearest[0])", "continue;"),
            block(f"if (node < {inner})", halves) + block(" else", leaf),
        ),
    )


def _screened(source: Source, layer: Neighbours, x: Input, keep: Callable[..., str]) -> str:
    """Dot products rule most vectors out; the rest get their true distance."""
    vectors = layer.vectors.astype(np.float32).astype(float)
    norms = np.square(vectors).sum(axis=1)
    slack = (2 * x.count + 8) * 2.0**-23  # more than rounding can do to both forms of a distance
    plan = blocks(source, Dense.of(vectors.T, -norms * (1 - slack) / 2), x)
    number, size = f"n * {plan.size} + k", plan.size
    check = block(
        f"if (score[k] > bar && {number} < {len(vectors)})",
        f"const REAL *vector = {plan.table} + n * {plan.stride} + {size} + k;",
        _distance("euclidean", x, f"vector[i * {size}]"),
        keep(number, "bar = (norm - nearest[0]) / 2;"),
    )
    return lines(
        "/* A vector v can only be nearer than d if x.v - |v|^2 / 2 exceeds (|x|^2 - d) / 2. */",
        _norm(x),
        f"norm *= {source.number(1 - slack)}; /* a margin for rounding */",
        f"REAL bar = {source.number(-3e38)};",
        loop(
            "n",
            plan.count,
            f"REAL score[{size}];",
            plan.compute("n", "score"),
            loop("k", size, check),
        ),
    )
