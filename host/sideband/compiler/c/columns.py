"""Layers that make each column from a few others. In C they are expressions, so that a long row
need not be copied."""

from dataclasses import replace

import numpy as np

from sideband.compiler.c.source import Input, Source, Step, block, function, lines, loop
from sideband.compiler.layers import Clip, Products, Recode, Scale, Select, UnitLength
from sideband.compiler.layers.linear import SHORTEST


def _computed(source: Source, x: Input, count: int, hint: str, comment: str, *body: str) -> Input:
    definition = function(f"static inline REAL NAME({x.parameter}, int i)", *body)
    return Input(count, x.kind, source.function(hint, comment, definition) + "(x, {})")


def select(source: Source, layer: Select, x: Input) -> Input:
    table = source.integers("columns", layer.columns)
    return replace(x, count=len(layer.columns), pattern=x.at(table + "[{}]"))


def scale(source: Source, layer: Scale, x: Input) -> Input:
    value = x.at("i")
    used: list[str] = []
    forms = (("centre", 0, "({} - {})"), ("spread", 1, "{} / {}"))
    for name, plain, form in (*forms, ("gain", 1, "{} * {}"), ("shift", 0, "{} + {}")):
        if (getattr(layer, name) != plain).any():
            value = form.format(value, f"w[{len(used)}]")
            used.append(name)
    if not used:
        return x
    table = source.reals("scales", np.stack([getattr(layer, name) for name in used], axis=1))
    start = f"const REAL *w = {table} + {len(used)} * i; /* {', '.join(used)} */"
    comment = "Column i, on its own scale."
    return _computed(source, x, x.count, "scaled", comment, start, f"return {value};")


def recode(source: Source, layer: Recode, x: Input) -> Input:
    fill = source.reals("fills", np.nan_to_num(layer.fills)) + "[i]"
    if (unfilled := np.isnan(layer.fills)).any():
        fill = f"{source.integers('unfilled', unfilled * 1)}[i] ? value : {fill}"
    body = [f"const REAL value = {x.at('i')};", block("if ($_missing(value))", f"return {fill};")]
    if not np.isnan(layer.categories).all():
        kinds = source.integers(
            "kinds", np.isfinite(layer.categories) + 2 * np.isinf(layer.categories)
        )
        values = source.table("categories", np.nan_to_num(layer.categories, posinf=0).astype("f4"))
        equal = f"{kinds}[i] == 1 && (float)value == {values}[i]"
        body.append(
            block(
                f"if ({kinds}[i]) /* 1: a category; 2: a flag for NaN */",
                f"return {equal} ? 1 : 0;",
            )
        )
    comment = "Column i, imputed or one-hot encoded."
    return _computed(source, x, x.count, "recoded", comment, *body, "return value;")


def clip(source: Source, layer: Clip, x: Input) -> Input:
    low, high = source.number(layer.low), source.number(layer.high)
    body = lines(
        f"const REAL value = {x.at('i')};",
        f"return value < {low} ? {low} : value > {high} ? {high} : value;",
    )
    return _computed(source, x, x.count, "clipped", "Column i, within the fitted range.", body)


def products(source: Source, layer: Products, x: Input) -> Input:
    count, degree = layer.factors.shape
    table = source.integers("factors", layer.factors + 1)
    factor = lines(
        f"const int column = {table}[i * {degree} + j]; /* from 1; 0 is no factor */",
        f"product *= column ? {x.at('column - 1')} : 1;",
    )
    body = "REAL product = 1;", loop("j", degree, factor), "return product;"
    return _computed(source, x, count, "product", "Polynomial feature i.", *body)


def unit_length(source: Source, layer: UnitLength, x: Input) -> Step:
    term = {
        "l1": "length += $_abs(y[i]);",
        "l2": "length += y[i] * y[i];",
        "max": "length = $_abs(y[i]) > length ? $_abs(y[i]) : length;",
    }[layer.norm]
    body = lines(
        "REAL length = 0;",
        loop("i", x.count, f"y[i] = {x.at('i')};", term),
        layer.norm == "l2" and "length = $_sqrt(length);",
        f"length = length < {source.number(SHORTEST)} ? 1 : length;",
        "length = $_finite(length) ? length : 0; /* so that an overflow shows */",
        loop("i", x.count, "y[i] /= length;"),
    )
    return source.step("unit", f"The row divided by its {layer.norm} norm.", body, x.count, x)


def stored(source: Source, x: Input) -> Step:
    body = loop("i", x.count, f"y[i] = {x.at('i')};")
    return source.step("store", f"Keeps {x.count} columns for the next step.", body, x.count, x)
