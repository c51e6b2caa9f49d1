"""Activations, votes and probabilities in C."""

import numpy as np

from sideband.compiler.c.source import Source, Step, block, function, lines, loop
from sideband.compiler.layers import (
    Activation,
    Complement,
    Coupling,
    Curves,
    Layer,
    LogisticMean,
    Votes,
)


def activation(source: Source, layer: Activation, inputs: int) -> Step:
    if inputs == 1:
        return Step(f"{{x}}[0] = $_{layer.kind}({{x}}[0]);")
    definition = function(
        "static void NAME(REAL *x)", loop("i", inputs, f"x[i] = $_{layer.kind}(x[i]);")
    )
    return Step(
        source.function("activate", f"The {layer.kind} of each value.", definition) + "({x});"
    )


def by_helper(source: Source, layer: Layer, inputs: int) -> Step:
    """For a layer that has a helper of its own name."""
    return Step(f"$_{type(layer).__name__.lower()}({{x}}, {inputs});")


def complement(source: Source, layer: Complement, inputs: int) -> Step:
    return Step("{y}[0] = 1 - {x}[0];\n{y}[1] = {x}[0];", 2)


def lead(source: Source, kind: str, count: int) -> str:
    """The name of a function of `count` scores of this C type."""
    body = "return sum[0] < 0 ? -sum[0] : sum[0];"
    if count > 1:
        body = lines(
            f"{kind} first = sum[sum[1] > sum[0]], second = sum[sum[1] <= sum[0]];",
            block(
                f"for (int k = 2; k < {count}; k++)",
                "second = sum[k] > first ? first : sum[k] > second ? sum[k] : second;",
                "first = sum[k] > first ? sum[k] : first;",
            ),
            "return first - second;",
        )
    definition = function(f"static inline {kind} NAME(const {kind} *sum)", body)
    return source.function("lead", "How far the winning class is ahead.", definition)


def curves(source: Source, layer: Curves, inputs: int) -> Step:
    starts = source.integers("starts", layer.starts)
    knots, heights = source.reals("knots", layer.knots), source.reals("heights", layer.heights)
    body = loop(
        "i",
        inputs,
        f"int at = {starts}[i];",
        f"const int last = {starts}[i + 1] - 1;",
        block(f"while (at < last && x[i] >= {knots}[at + 1])", "at++;"),
        f"y[i] = $_finite(x[i]) ? {heights}[at] : x[i];",
        block(
            f"if (at < last && x[i] > {knots}[at])",
            f"const REAL part = (x[i] - {knots}[at]) / ({knots}[at + 1] - {knots}[at]);",
            f"y[i] += part * ({heights}[at + 1] - {heights}[at]);",
        ),
    )
    return source.step(
        "curves", "Isotonic calibration: straight lines between knots.", body, inputs
    )


def _each_pair(classes: int, *body: str) -> str:
    return loop("i", classes, block(f"for (int j = i + 1; j < {classes}; j++, x++)", *body))


def votes(source: Source, layer: Votes, inputs: int) -> Step:
    count = layer.classes
    grade = (
        "sum[i] / (3 * ($_abs(sum[i]) + 1))" if layer.graded else "$_finite(sum[i]) ? 0 : sum[i]"
    )
    body = lines(
        f"REAL sum[{count}];",
        loop("i", count, "y[i] = sum[i] = 0;"),
        _each_pair(count, "y[*x > 0 ? i : j] += 1;", "sum[i] += *x;", "sum[j] -= *x;"),
        loop("i", count, f"y[i] += {grade};"),
    )
    return source.step("votes", "Each pair of classes votes for one of the two.", body, count)


def coupling(source: Source, layer: Coupling, inputs: int) -> Step:
    count, least, most = layer.classes, source.number(1e-7), source.number(1 - 1e-7)
    body = lines(
        f"@_SCRATCH REAL q[{count}][{count}], qp[{count}];",
        loop("i", count, "q[i][i] = 0;", f"y[i] = {source.number(1 / count)};"),
        _each_pair(
            count,
            f"const REAL wins = *x < {least} ? {least} : *x > {most} ? {most} : *x;",
            "q[i][i] += (1 - wins) * (1 - wins);",
            "q[j][j] += wins * wins;",
            "q[i][j] = q[j][i] = -wins * (1 - wins);",
        ),
        loop(
            "pass",
            max(100, count),
            "REAL pqp = 0;",
            "int settled = 1;",
            loop(
                "i",
                count,
                "qp[i] = 0;",
                loop("j", count, "qp[i] += q[i][j] * y[j];"),
                "pqp += y[i] * qp[i];",
            ),
            loop("i", count, f"settled &= $_abs(qp[i] - pqp) < {source.number(0.005 / count)};"),
            block("if (settled)", "break;"),
            loop(
                "i",
                count,
                "const REAL step = (pqp - qp[i]) / q[i][i], shrink = 1 / (1 + step);",
                "y[i] += step;",
                "pqp = (pqp + step * (step * q[i][i] + 2 * qp[i])) * shrink * shrink;",
                loop("j", count, "qp[j] = (qp[j] + step * q[i][j]) * shrink;", "y[j] *= shrink;"),
            ),
        ),
    )
    comment = (
        "Class probabilities from those of each pair (Wu, Lin and Weng), stopped as libsvm does."
    )
    return source.step("couple", comment, body, count)


def logistic_mean(source: Source, layer: LogisticMean, inputs: int) -> Step:
    slopes = source.reals("slopes", layer.slopes)
    weights = source.reals("shares", layer.weights * 2 / np.pi**0.5)
    body = lines(
        "const REAL mean = x[0], variance = x[1] < 0 ? 0 : x[1];",
        "y[0] = 0;",
        loop(
            "i",
            len(layer.slopes),
            f"const REAL shrink = 1 / $_sqrt(1 + 2 * variance * {slopes}[i] * {slopes}[i]);",
            f"const REAL u = {slopes}[i] * mean * shrink;",
            f"y[0] += {weights}[i] * $_decay(u * u) * mean * shrink * shrink * shrink;",
            block("if (i == 0)", f"y[0] += {source.number(layer.level / 2)} * (1 + $_erf(u));"),
        ),
    )
    comment = "The mean of the logistic function over the latent normal distribution."
    return source.step("probability", comment, body, 1)
