"""The layers in plain Python. A MicroPython module gets the source of those that it uses.

Tables are flat sequences. Annotations cost nothing there: MicroPython skips them.
"""

import math
from array import array
from collections.abc import Sequence as Table
from typing import Any


def _rows(x: Table, table: Table) -> range:
    return range(0, len(table), len(x))


def _dot(x: Table, table: Table, at: int, total: float = 0.0) -> float:
    for value in x:
        total += value * table[at]
        at += 1
    return total


def _distance(x: Table, table: Table, at: int, metric: str) -> float:
    total = 0.0
    for value in x:
        gap = abs(value - table[at])
        at += 1
        if metric == "euclidean":
            total += gap * gap
        else:
            total = total + gap if metric == "cityblock" else max(total, gap)
    return total


def _run(x: Table, chain: Table) -> Table:
    for step in chain:
        x = step[0](x, *step[1:])
    return x


def _branches(x: Table, chains: Table, average: bool) -> list:
    outputs = [_run(x, chain) for chain in chains]
    if average:
        return [sum(row[i] for row in outputs) / len(outputs) for i in range(len(outputs[0]))]
    return [value for row in outputs for value in row]


def _select(x: Table, columns: Table) -> list:
    return [x[i] for i in columns]


def _recode(x: Table, categories: Table, fills: Table) -> list:
    y, single = list(x), array("f", x)
    for i, category in enumerate(categories):
        if math.isnan(x[i]):
            y[i] = fills[i]
        elif not math.isnan(category):
            y[i] = float(single[i] == category)
    return y


def _scale(x: Table, centre: Table, spread: Table, gain: Table, shift: Table) -> list:
    return [(x[i] - centre[i]) / spread[i] * gain[i] + shift[i] for i in range(len(x))]


def _clip(x: Table, low: float, high: float) -> list:
    return [min(max(value, low), high) for value in x]


def _unit_length(x: Table, norm: str) -> list:
    sizes = [abs(value) for value in x]
    length = {"l1": sum(sizes), "l2": math.sqrt(_dot(x, x, 0)), "max": max(sizes)}[norm]
    return [value / (length if length > 2.2e-15 else 1) for value in x]


def _products(x: Table, factors: Table, degree: int) -> list:
    y = [1.0] * (len(factors) // degree)
    for i, column in enumerate(factors):
        if column >= 0:
            y[i // degree] *= x[column]
    return y


def _dense(x: Table, centre: Table, weights: Table, bias: Table) -> list:
    x = [x[i] - centre[i] for i in range(len(x))]
    return [_dot(x, weights, j * len(x), bias[j]) for j in range(len(bias))]


def _guarded(
    x: Table, inner: Table, limit: float, lead: float | None, sizes: Table, slack: float
) -> Table:
    y = _run(x, (inner,))
    if 1.0 + 1e-12 == 1.0:  # This port's floats are float32.
        terms = _dot([abs(x[i] - inner[1][i]) for i in range(len(x))], sizes, 1, sizes[0])
        best = sorted(y if len(y) > 1 else [0, y[0]])
        if terms > limit and (lead is None or best[-1] - best[-2] <= lead + terms * slack):
            raise ArithmeticError
    return y


def _integer_dense(
    x: Table, centre: Table, gain: Table, bits: int, weights: Table, unit: Table, bias: Table
) -> list:
    limit = 1 << (bits - 1)
    x = _clip([(x[i] - centre[i]) * gain[i] for i in range(len(x))], -limit, limit - 1)
    x = [int(value) for value in x]
    return [_dot(x, weights, j * len(x), 0) * unit[j] + bias[j] for j in range(len(bias))]


def _activation(x: Table, kind: str) -> list:
    if kind == "relu":
        return [(value + abs(value)) / 2 for value in x]
    if kind == "single":
        return list(array("f", x))
    if kind == "log":
        return [math.log(abs(value) + 1e-12) for value in x]
    if kind == "logistic":
        return [math.exp(min(value, 0)) / (1 + math.exp(-abs(value))) for value in x]
    return [2 * value - 1 for value in _activation([2 * value for value in x], "logistic")]


def _radial(x: Table, kind: str, vectors: Table, gamma: float) -> list:
    metric, y = "cityblock" if kind == "laplacian" else "euclidean", []
    for at in _rows(x, vectors):
        d = gamma * _distance(x, vectors, at, metric)
        r = math.sqrt(d) if kind.startswith("matern") else d
        y.append({"matern32": 1 + r, "matern52": 1 + r + d / 3}.get(kind, 1) * math.exp(-r))
    return y


def _dot_kernel(x: Table, kind: str, inner: Table, degree: int, gamma: float) -> list:
    z = _run(x, (inner,))
    if kind == "rbf":
        norm = gamma * _dot(x, x, 0)
        return [2.0 ** (value - norm) for value in z]
    return _activation(z, "tanh") if kind == "tanh" else [value**degree for value in z]


def _gaussians(x: Table, means: Table, whiten: Table, bias: Table) -> list:
    count, y = len(x), []
    for k in range(len(bias)):
        z = [x[i] - means[k * count + i] for i in range(count)]
        if len(whiten) == len(means):
            z = [z[i] * whiten[k * count + i] for i in range(count)]
        else:
            start = k * count * (count + 1) // 2
            z = [_dot(z[: i + 1], whiten, start + i * (i + 1) // 2) for i in range(count)]
        y.append(bias[k] - _dot(z, z, 0))
    return y


def _neighbours(x: Table, vectors: Table, *settings: Any) -> list:
    one_leaf = (0, len(vectors) // len(x)), ()
    return _boxed_neighbours(x, vectors, *(settings + one_leaf))


def _boxed_neighbours(
    x: Table,
    vectors: Table,
    labels: Table,
    classes: int,
    count: int,
    metric: str,
    weighted: bool,
    starts: Table,
    boxes: Table,
) -> list:
    def box(node: int) -> tuple:
        at = 2 * node * len(x)
        closest = [min(max(v, boxes[at + 2 * i]), boxes[at + 2 * i + 1]) for i, v in enumerate(x)]
        return _distance(x, closest, 0, metric), node

    nearest, inner = [(float("inf"), 0)] * count, len(starts) - 2  # a heap, the farthest first
    waiting = [(0.0, 0)]
    while waiting:
        bound, node = waiting.pop()
        if bound >= nearest[0][0]:
            continue
        if node < inner:
            waiting += sorted((box(2 * node + 1), box(2 * node + 2)), reverse=True)
            continue
        for row in range(starts[node - inner], starts[node - inner + 1]):
            d, at = _distance(x, vectors, row * len(x), metric), 0
            if d >= nearest[0][0]:
                continue
            while 2 * at + 1 < count:
                child = 2 * at + 1
                child += child + 1 < count and nearest[child + 1][0] > nearest[child][0]
                if nearest[child][0] <= d:
                    break
                nearest[at], at = nearest[child], child
            nearest[at] = d, row
    if math.isinf(nearest[0][0]):
        raise OverflowError
    y = [0.0] * classes
    for d, row in nearest:
        if weighted and min(nearest)[0] == 0:
            y[labels[row]] += d == 0
        else:
            y[labels[row]] += d ** (-0.5 if metric == "euclidean" else -1) if weighted else 1
    return y


def _goes_right(x: Table, splits: Table, at: int) -> int:
    value = x[splits[0][at]]
    return splits[2][at] if value != value else value > splits[1][at]


def _trees(
    x: Table, splits: Table, values: Table, bias: Table, roots: Table, children: Table
) -> list:
    x, y = array("f", x), list(bias)
    for at in roots:
        while at >= 0:
            at = children[2 * at + _goes_right(x, splits, at)]
        for k in range(len(y)):
            y[k] += values[~at * len(y) + k]
    return y


def _oblivious(x: Table, splits: Table, values: Table, bias: Table, depths: Table) -> list:
    x, y, at, first = array("f", x), list(bias), 0, 0
    for depth in depths:
        leaf = first + sum(int(_goes_right(x, splits, at + i)) << i for i in range(depth))
        for k in range(len(y)):
            y[k] += values[leaf * len(y) + k]
        at, first = at + depth, first + (1 << depth)
    return y


def _normalise(x: Table) -> list:
    total = sum(x)
    return [value / total if total else 1 / len(x) for value in x]


def _softmax(x: Table) -> list:
    top = max(x)
    return _normalise([math.exp(value - top) for value in x])


def _lift(x: Table) -> list:
    deficit = min(max(x) + 30, 0)
    return [-1e4 if value < -709.78 else value - deficit for value in x]


def _posterior(x: Table) -> list:
    ordered = sorted(x)
    top = ordered.pop()
    others = sum(math.exp(value - top) for value in ordered)
    one = 1 + others  # There is no log1p here; the quotient undoes the rounding of this sum.
    total = (math.log(one) * others / (one - 1) if one > 1 else others) + top
    return [math.exp(value - total) for value in x]


def _complement(x: Table) -> list:
    return [1 - x[0], x[0]]


def _curves(x: Table, starts: Table, knots: Table, heights: Table) -> list:
    y = []
    for i, value in enumerate(x):
        at, last = starts[i], starts[i + 1] - 1
        while at < last and value >= knots[at + 1]:
            at += 1
        y.append(heights[at] + 0 * value)
        if at < last and value > knots[at]:
            y[i] += (value - knots[at]) / (knots[at + 1] - knots[at]) * (heights[at + 1] - y[i])
    return y


def _pairs(classes: int) -> list:
    return [(i, j) for i in range(classes) for j in range(i + 1, classes)]


def _votes(x: Table, classes: int, graded: bool) -> list:
    y, sums = [0] * classes, [0.0] * classes
    for n, (i, j) in enumerate(_pairs(classes)):
        y[i if x[n] > 0 else j] += 1
        sums[i] += x[n]
        sums[j] -= x[n]
    return [y[i] + graded * sums[i] / (3 * (abs(sums[i]) + 1)) for i in range(classes)]


def _coupling(x: Table, classes: int) -> list:
    x, q = _clip(x, 1e-7, 1 - 1e-7), [0.0] * classes**2
    for n, (i, j) in enumerate(_pairs(classes)):
        q[i * classes + i] += (1 - x[n]) ** 2
        q[j * classes + j] += x[n] ** 2
        q[i * classes + j] = q[j * classes + i] = -x[n] * (1 - x[n])
    p = [1 / classes] * classes
    for turn in range(max(100, classes) * classes):
        i, qp = turn % classes, [_dot(p, q, at) for at in _rows(p, q)]
        pqp = _dot(p, qp, 0)
        if i == 0 and max(abs(value - pqp) for value in qp) < 0.005 / classes:
            break
        p[i] += (pqp - qp[i]) / q[i * classes + i]
        p = _normalise(p)
    return p


def _logistic_mean(x: Table, level: float, slopes: Table, weights: Table) -> list:
    shrink = [1 / math.sqrt(1 + 2 * max(x[1], 0) * slope**2) for slope in slopes]
    u = [slopes[i] * x[0] * shrink[i] for i in range(len(slopes))]
    change = [math.exp(-u[i] * u[i]) * x[0] * shrink[i] ** 3 for i in range(len(u))]
    return [level * (1 + math.erf(u[0])) / 2 + 2 / math.sqrt(math.pi) * _dot(change, weights, 0)]


def _judge(
    x: Table, chain: Table, features: int, used: Table, optional: Table, categories: Table
) -> Table | None:
    x = array("f", list(x))
    if len(x) != features:
        raise ValueError(f"the model takes {features} features, not {len(x)}")
    for i in used:
        if math.isinf(x[i]) or (math.isnan(x[i]) and i not in optional):
            return None
    for i, known in categories:
        if x[i] not in known and not math.isnan(x[i]):
            return None
    try:
        y = _run(x, chain)
    except (ArithmeticError, ValueError):
        return None
    return y if all(math.isfinite(value) for value in y) else None
