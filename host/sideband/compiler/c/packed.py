"""Trees in C, for size: no child pointers, and thresholds that share their leading bits.

Nodes are numbered level by level within each tree, and one bit says which are splits. If r splits
come before a split of tree t, its children are nodes 2r + t + 1 and 2r + t + 2.
"""

import numpy as np

from sideband.compiler.c.leaves import Leaves
from sideband.compiler.c.source import Source, block, lines, loop
from sideband.compiler.layers import Trees

_WIDEST = 25  # a field and its offset within a byte fit one 32-bit word


def _width(values: np.ndarray) -> int:
    return int(values.max()).bit_length()


def _field(source: Source, hint: str, values: np.ndarray, index: str) -> str:
    """An expression for values[index], from a table with no bit to spare."""
    width = _width(values)
    if width == 0:
        return "0u"
    if width > _WIDEST:
        return f"{source.integers(hint, values)}[{index}]"
    bits = values.astype(np.int64)[:, None] >> np.arange(width) & 1
    packed = np.pad(np.packbits(bits.astype(np.uint8), bitorder="little"), (0, 3))
    return f"$_field({source.table(hint, packed)}, {index}, {width})"


def _shared_heads(keys: np.ndarray) -> int:
    """How many low bits each split keeps for itself, so that the whole takes the fewest."""

    def total_bits(low: int) -> int:
        heads = np.unique(keys >> low)
        return len(keys) * (low + (len(heads) - 1).bit_length()) + len(heads) * _width(heads)

    return min(range(_WIDEST + 1), key=total_bits)


def packed_trees(leaves: Leaves, layer: Trees) -> str:
    source = leaves.source
    nodes, owners = map(np.concatenate, zip(*layer.levels(), strict=True))
    order = np.argsort(owners, kind="stable")
    nodes, owners = nodes[order], owners[order]
    splits, rows = nodes[nodes >= 0], ~nodes[nodes < 0]
    shape = np.packbits(np.pad(nodes >= 0, (0, -len(nodes) % 32)), bitorder="little").view("<u4")
    shapes = source.table("shape", shape)
    roots = _field(
        source, "roots", owners.searchsorted(np.arange(len(layer.roots))), "(uint32_t)tree"
    )

    keys = leaves.columns[splits] << 32 | layer.thresholds[splits].view(np.uint32).astype(np.int64)
    low = _shared_heads(keys)
    heads, head_of = np.unique(keys >> low, return_inverse=True)
    column = _field(source, "columns", heads >> 32 - low, "head")
    top = _field(source, "tops", heads & (1 << 32 - low) - 1, "head")
    tail = _field(source, "tails", keys & (1 << low) - 1, "split")

    if len(rows) * _width(rows) < (len(rows) - len(layer.values)) * 32:
        leaf = _field(source, "rows", rows, "node - split")
        rows = np.arange(len(layer.values))
    else:
        leaf = "node - split"
    return lines(
        "/* Nodes lie level by level, and a bit marks each split: counting the splits before a",
        " * node finds its children. Splits with one column and leading bits share a head. */",
        "uint32_t word = 0, before = 0;",
        loop(
            "tree",
            len(layer.roots),
            f"uint32_t node = {roots}, split;",
            block(
                "for (;;)",
                block("while (word < node / 32)", f"before += $_ones({shapes}[word++]);"),
                "const uint32_t bit = (uint32_t)1 << node % 32;",
                f"split = before + $_ones({shapes}[word] & (bit - 1));",
                block(f"if (!({shapes}[word] & bit))", "break;"),
                len(heads) > 1
                and f"const uint32_t head = {_field(source, 'heads', head_of, 'split')};",
                len(heads) == 1 and "head" in column + top and "const uint32_t head = 0;",
                "$_word_t threshold;",
                f"threshold.bits = {top} << {low} | {tail};" if low else f"threshold.bits = {top};",
                f"const uint32_t right = {leaves.input(column)} > threshold.real;",
                "node = 2 * split + (uint32_t)tree + 1 + right;",
            ),
            f"const int32_t leaf = (int32_t)({leaf});",
            leaves.adder(rows),
        ),
    )
