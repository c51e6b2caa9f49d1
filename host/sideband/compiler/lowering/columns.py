"""Steps that treat columns apart: imputers, one-hot encoders, and ColumnTransformer's join."""

from typing import Any

import numpy as np

from sideband.compiler.layers import Branches, Chain, Recode, Scale, Select
from sideband.compiler.layers.base import require, walk, width
from sideband.compiler.lowering.parts import choice
from sideband.errors import InputError


def _numbers(step: Any, values: np.ndarray) -> np.ndarray:
    if text := [value for value in values.tolist() if not isinstance(value, int | float)]:
        raise InputError(
            f"{type(step).__name__} learned the value {text[0]!r}, and C takes numbers only: "
            "give that column's categories numbers, and fit again"
        )
    return values.astype(float)


def imputer(step: Any) -> Chain:
    if str(step.missing_values) not in ("nan", "<NA>"):
        choice(step, "missing_values", step.missing_values, (np.nan,))
    fills = _numbers(step, step.statistics_.astype(step._fill_dtype))
    kept = np.flatnonzero(~np.isnan(fills))
    flagged = step.indicator_.features_ if step.add_indicator else kept[:0]
    # No input is infinite, so a flag is 0 unless it is filled.
    categories = np.repeat([np.nan, np.inf], [len(kept), len(flagged)])
    fills = np.append(fills[kept], np.ones(len(flagged)))
    return Select(np.append(kept, flagged)), Recode(categories, fills)


def one_hot(step: Any) -> Chain:
    for setting in ("min_frequency", "max_categories"):
        choice(step, setting, getattr(step, setting), (None,))
    columns, categories, fills = [], [], []
    for column, known in enumerate(step.categories_):
        values = _numbers(step, known).astype(np.float32).astype(float)
        require(len(np.unique(values)) == len(values), "float32 cannot tell two categories apart")
        takes_nan = np.isnan(values).any() or step.handle_unknown != "error"
        if step.drop_idx_ is not None and step.drop_idx_[column] is not None:
            values = np.delete(values, step.drop_idx_[column])
        columns.append(np.full(len(values), column))
        categories.append(np.nan_to_num(values, nan=np.inf))
        fills.append(np.isnan(values) + (0.0 if takes_nan else np.nan))
    return Select(np.hstack(columns)), Recode(np.hstack(categories), np.hstack(fills))


def joined(before: Chain, after: Chain) -> Chain:
    """One chain and then another. Recodes become one, so that it sees the caller's own values."""
    encodes = any(
        isinstance(one, Recode) and np.isfinite(one.categories).any() for one in walk(after)
    )
    require(is_verbatim(before) or not encodes, "OneHotEncoder comes after a step that computes")
    for layer in after:
        match before[-1:], layer:
            case (Recode() as last,), Select():
                before = (*before[:-1], layer, *last.pruned(0, layer.columns)[1])
            case (Recode() as last,), Recode():
                twice = ~np.isnan(last.categories + layer.categories)
                require(not twice.any(), "a column is encoded or flagged twice")
                categories = np.fmin(last.categories, layer.categories)
                before = (*before[:-1], Recode(categories, layer(last.fills)))
            case _:
                before += (layer,)
    return before


def is_verbatim(chain: Chain) -> bool:
    """Whether each output is an input or a constant: nothing is computed, so nothing is rounded."""
    return all(isinstance(layer, Select | Recode) for layer in chain)


def selected_first(chain: Chain, columns: np.ndarray) -> tuple[np.ndarray, Chain]:
    """For these outputs of a chain that keeps columns apart: their inputs, and its other layers."""
    rest: Chain = ()
    for layer in chain[::-1]:
        if isinstance(layer, Select):
            columns = layer.columns[columns]
        else:
            rest = layer.pruned(0, columns)[1] + rest
    return columns, rest


def side_by_side(chains: list[Chain], inputs: int) -> Chain:
    """Where each keeps its columns apart they become one chain, which trees and weights absorb."""
    if not all(isinstance(layer, Select | Recode | Scale) for chain in chains for layer in chain):
        return (Branches(tuple(chains), average=False),)
    each = [selected_first(chain, np.arange(width(chain, inputs))) for chain in chains]
    result: Chain = (Select(np.hstack([columns for columns, _ in each])),)
    waiting = [(len(columns), list(rest)) for columns, rest in each]
    while heads := {type(rest[0]) for _, rest in waiting if rest}:
        kind = Recode if Recode in heads else Scale
        pieces = [
            rest.pop(0) if rest and isinstance(rest[0], kind) else kind.of(count)
            for count, rest in waiting
        ]
        fields = zip(*(piece.parts().values() for piece in pieces), strict=True)
        result += (kind(*map(np.hstack, fields)),)
    return result
