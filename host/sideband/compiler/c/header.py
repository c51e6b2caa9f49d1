"""A whole header: what it says of itself, its tables and steps, and its two entry points."""

import hashlib
import re

import numpy as np

from sideband import ctext
from sideband.compiler.accuracy import Plan
from sideband.compiler.c.chains import Body, steps
from sideband.compiler.c.columns import select
from sideband.compiler.c.source import (
    Input,
    Layout,
    Source,
    Step,
    block,
    comment_block,
    function,
    lines,
    listed,
    loop,
    unless,
)
from sideband.compiler.graph import Graph
from sideband.compiler.layers import Chain, Dense, Guarded, Recode, Select, Splits
from sideband.compiler.layers.base import spoiled, walk, width

# Name -> its parameters, its meaning for GCC and Clang, and its meaning elsewhere.
_MACROS = {
    "@_OPTIONAL": ("", "__attribute__((unused))", ""),
    "@_ALIGNED": ("", "__attribute__((aligned(16)))", ""),
    "@_MOSTLY": ("(test)", "__builtin_expect(test, 1)", "(test)"),
    "@_RARELY": ("(test)", "__builtin_expect(test, 0)", "(test)"),
}
_SCRATCH = """\
/* Working arrays lie on the stack. Define this as `static` to move them off it, if no two calls
 * can overlap. */
#ifndef @_SCRATCH
#define @_SCRATCH
#endif"""
_APART = """\
/* For functions that are too long to exist twice. */
#if defined(__clang__)
#define @_APART __attribute__((noinline))
#elif defined(__GNUC__)
#define @_APART __attribute__((noinline, noclone))
#else
#define @_APART
#endif"""
_ASSEMBLY = """\
/* The inner loops come twice, with the same results. Define @_PORTABLE to use the C. */
#if defined(__GNUC__) && defined(__thumb2__) && defined(__ARMEL__) && defined(__ARM_FP) \\
    && defined(__ARM_FEATURE_DSP) && defined(__OPTIMIZE__) && !defined(@_PORTABLE)
#define @_CORTEX_M4F
#endif"""
_LONG_STRINGS = """\
#ifdef __clang__
#pragma clang diagnostic push
#pragma clang diagnostic ignored "-Woverlength-strings" /* the assembly */
#endif

{}

#ifdef __clang__
#pragma clang diagnostic pop
#endif"""
_DOUBLE = """\
/* This model needs 64-bit doubles: in float32 it would not be exact. */
typedef char $_needs_double[sizeof(double) == 8 ? 1 : -1];"""
_FALLBACK = """\
/* The model in double precision, for the rows that float32 is too coarse for. Where a double has
 * only 32 bits, those rows get no label. */
#if !defined(__SIZEOF_DOUBLE__) || __SIZEOF_DOUBLE__ == 8
#define @_IN_DOUBLE(call, otherwise) $_in_double_##call

{}
#else
#define @_IN_DOUBLE(call, otherwise) otherwise
#endif"""


def header(plan: Plan, layout: Layout, name: str, about: str) -> str:
    """`name` is a C identifier, and `about` is plain ASCII that can end no comment."""
    graph = plan.graph
    if plan.narrow:
        rare = _code(Source(layout, wide=True), graph, "@_APART")
        usual = _code(Source(layout, wide=False), plan.narrow, falls_back=True)
        code = f"{_FALLBACK.format(rare.replace('$_', '$_in_double_'))}\n\n{usual}"
    else:
        code = _code(Source(layout, plan.wide), graph)
    if "__asm__" in code:
        code = _LONG_STRINGS.format(code)
    macros = {key: value for key, value in _MACROS.items() if key in code + "@_OPTIONAL"}
    for_gcc, elsewhere = (
        lines(*(f"#define {key}{value[0]} {value[i]}".rstrip() for key, value in macros.items()))
        for i in (1, 2)
    )
    settings = [
        lines("#ifdef __GNUC__", for_gcc, "#else", elsewhere, "#endif"),
        *[_APART] * ("@_APART" in code),
        _SCRATCH,
        *[_ASSEMBLY] * ("@_CORTEX_M4F" in code),
        *[_DOUBLE] * (plan.wide and not plan.narrow),
    ]
    sizes = ctext.defines({"@_FEATURES": graph.n_features, "@_CLASSES": len(graph.classes)})

    def named(text: str) -> str:
        return text.replace("$", name).replace("@", name.upper())

    body = "\n\n".join([named("\n\n".join([sizes, *settings])), _names(graph, name), named(code)])
    # Two different models under one name must collide, not hide one another.
    guard = f"{name.upper()}_H_{hashlib.sha256(body.encode()).hexdigest()[:8].upper()}"
    top = f"{_introduction(graph, name, about)}\n#ifndef {guard}\n#define {guard}"
    return f"{top}\n\n#include <stdint.h>\n\n{body}\n\n#endif\n"


def _code(source: Source, graph: Graph, kind: str = "inline", falls_back: bool = False) -> str:
    """Both entry points, after all that they use. With `falls_back`, refused rows go to double."""
    start, declared = _start(source, graph), f"static {kind} @_OPTIONAL"
    refuse = "return @_IN_DOUBLE(predict(x), -1);" if falls_back else "return -1;"
    source.add(_predict(source, graph, start, declared, refuse))
    if graph.proba is not None:
        refused = lines(
            loop("i", len(graph.classes), "p[i] = 0;"),
            falls_back and "@_IN_DOUBLE(predict_proba(x, p), (void)0);",
        )
        source.add(_predict_proba(source, graph, graph.proba, start, declared, refused))
    return re.sub(r"\bREAL\b", source.real, "\n\n".join(source.blocks))


def _introduction(graph: Graph, name: str, about: str) -> str:
    unread = graph.n_features - len(graph.used_features)
    usage = (
        f"x holds {graph.n_features} features, as they were before any scaler"
        + f", in the order of {name}_feature_names" * bool(graph.feature_names)
        + f"; {unread} of them {'is' if unread == 1 else 'are'} never read" * bool(unread)
        + f". The label is an index into {name}_class_names, or -1 if {graph.unjudged}"
        + f"; p gets {len(graph.classes)} probabilities, which are then all zero" * graph.has_proba
        + "."
        + " NaN is a missing value, and is treated as it was in training." * graph.accepts_nan
    )
    return lines(
        comment_block(f"{name}: {about}")[:-3],
        " *",
        f" *     int label = {name}_predict(x);",
        graph.has_proba and f" *     {name}_predict_proba(x, p);",
        " *",
        " " + comment_block(usage)[1:],
    )


def _names(graph: Graph, name: str) -> str:
    start = f"static const {name.upper()}_OPTIONAL"

    def texts(kind: str, count: int, body: str) -> str:
        return f"{start} char *const {name}_{kind}_names[{count}] = {{\n{body}\n}};"

    labels = [ctext.string(str(label)) for label in graph.classes]
    tables = [texts("class", len(labels), listed(labels))]
    if graph.feature_names:
        notes = dict.fromkeys(graph.used_features, "")
        notes |= dict.fromkeys(graph.optional_features, ", may be NaN")
        rows = (
            f"    {ctext.string(text)}, /* x[{i}]{notes.get(i, ', never read')} */"
            for i, text in enumerate(graph.feature_names)
        )
        tables.insert(0, texts("feature", graph.n_features, lines(*rows)))
    if all(isinstance(c, int | float) and c % 1 == 0 and abs(c) < 2**31 for c in graph.classes):
        tables.append(ctext.array(f"{name}_class_values", np.array(graph.classes, np.int32), start))
    return "\n".join(tables)


def _start(source: Source, graph: Graph) -> list[Step]:
    """The shared chain, with its inputs checked."""
    chain, x = graph.shared, Input(graph.n_features, "float", "(double)" * source.wide + "x[{}]")
    if chain and isinstance(first := chain[0], Select):
        chain, x = chain[1:], select(source, first, x)
    own = [*_known(source, graph), *steps(source, chain, x)]
    recodes = any(isinstance(layer, Recode) for layer in walk(chain))
    if (graph.accepts_nan and not recodes) or (chain and isinstance(chain[0], Splits)):
        return own  # Trees check their own inputs.
    # An input that is not finite makes every sum so, and ReLU hands that on to the last check.
    if all(isinstance(one, Dense | Guarded) or getattr(one, "kind", "") == "relu" for one in chain):
        return own
    bad, comment = f"!$_finite({x.at('i')})", "Whether every feature that is read is finite"
    if graph.accepts_nan:
        needed = source.integers("needed", spoiled(chain, x.count) * 1)
        bad += f" && ({needed}[i] || !$_missing({x.at('i')}))"
        comment += ", or missing where it may be"
    each = loop("i", x.count, block(f"if ({bad})", "return 0;"))
    definition = function("static int NAME(const float *x)", each, "return 1;")
    return [unless(source.function("usable", comment + ".", definition) + "({x})"), *own]


def _known(source: Source, graph: Graph) -> list[Step]:
    if not graph.categories:
        return []
    tests = (
        block(
            f"if (!$_missing({'(double)' * source.wide}x[{column}])"
            + "".join(f"\n    && x[{column}] != {ctext.number(float(value))}" for value in values)
            + ")",
            "return 0;",
        )
        for column, values in graph.categories
    )
    definition = function("static int NAME(const float *x)", *tests, "return 1;")
    comment = "Whether every category is one that it learned."
    return [unless(source.function("known", comment, definition) + "({x})")]


def _finite(count: int) -> Step:
    return unless("$_finite({x}[0])" if count == 1 else f"$_all_finite({{x}}, {count})")


def _predict(source: Source, graph: Graph, start: list[Step], declared: str, refuse: str) -> str:
    middle, body = width(graph.shared, graph.n_features), Body(refuse)
    every, scores = (
        start + steps(source, graph.label, Input(middle), own=True),
        width(graph.label, middle),
    )
    for number, step in enumerate(every, 1):
        body.add(step, label_only=number == len(every))
    body.add(_finite(scores))
    best = f"{body.current}[0] > 0" if scores == 1 else f"$_largest({body.current}, {scores})"
    return body.function(f"{declared} int $_predict(const float *x)", f"return {best};")


def _predict_proba(
    source: Source, graph: Graph, head: Chain, start: list[Step], declared: str, refused: str
) -> str:
    middle, count = width(graph.shared, graph.n_features), len(graph.classes)
    body = Body("break;")
    for step in [
        *start,
        _finite(middle),
        *steps(source, head, Input(middle), own=True),
        _finite(count),
    ]:
        body.add(step)
    result = "(float)" * source.wide + f"{body.current}[i]"
    body.statements = [
        block("do", *body.statements, loop("i", count, f"p[i] = {result};"), "return;")
        + " while (0);"
    ]
    return body.function(f"{declared} void $_predict_proba(const float *x, float *p)", refused)
