"""Trees in C, for speed: the most visited splits as branches, and the rest in a table."""

import re
from collections.abc import Callable

import numpy as np

from sideband import ctext
from sideband.compiler.c import tree_assembly
from sideband.compiler.c.leaves import Leaves
from sideband.compiler.c.outputs import lead
from sideband.compiler.c.packed import packed_trees
from sideband.compiler.c.source import (
    Input,
    Source,
    Step,
    block,
    function,
    indented,
    lines,
    listed,
    loop,
)
from sideband.compiler.layers import Oblivious, Trees

_MOST_TREES = 100  # in one function
_DEEPEST = 24  # nested blocks; C99 promises 127


def trees(source: Source, layer: Trees, x: Input) -> Step:
    leaves = Leaves(source, layer, x)
    comment = f"The sum of {len(layer.roots)} trees, with {len(layer.columns)} splits in all."
    if source.layout.packed and len(layer.columns):
        return leaves.step(comment, packed_trees(leaves, layer))
    if not leaves.coded_splits and len(layer.columns):
        writer = _Writer(leaves, layer)
        roots = source.integers("roots", writer.renumbered(layer.roots))
        each = loop(
            "tree", len(layer.roots), f"{writer.walk()}({leaves.argument}, {roots}[tree], sum);"
        )
        return leaves.step(comment, each)
    margins, body = _margins(leaves, layer), []
    groups = _groups(margins)
    for group, name in zip(groups, _groves(leaves, layer, groups), strict=True):
        body.append(f"{name}(in, sum);")
        if margin := margins[group[-1]].item():
            ahead = lead(source, leaves.type, leaves.outputs)
            body.append(block(f"if (label_only && {ahead}(sum) > {margin!r})", "break;"))
    if len(body) == len(groups):
        return leaves.step(comment, *body)
    comment += " With label_only it stops once the other trees cannot change the label."
    return leaves.step(comment, block("do", *body) + " while (0);", may_stop=True)


def _margins(leaves: Leaves, layer: Trees) -> np.ndarray:
    """After each tree, the lead that the later ones cannot undo; 0 where none is that large."""
    ranges = layer.leaf_ranges() / leaves.unit
    if not leaves.source.wide:  # Two leaves of a row may round apart.
        ranges = np.ceil(ranges).astype(np.int64) + (leaves.outputs > 1 and leaves.unit < 1)
    later = ranges.sum() - ranges.cumsum()
    later[-1] = 0
    return np.where(later < ranges.cumsum() + np.ptp(np.append(leaves.bias, 0)), later, 0)


def _groups(margins: np.ndarray) -> list[list[int]]:
    """Runs of trees that share a function. They are short where it may stop after them."""
    groups: list[list[int]] = [[]]
    for tree in range(len(margins)):
        longest = max(2, len(margins) // 30) if margins[tree - 1] else _MOST_TREES
        if len(groups[-1]) >= longest:
            groups.append([])
        groups[-1].append(tree)
    return groups


def _groves(leaves: Leaves, layer: Trees, groups: list[list[int]]) -> list[str]:
    """Defines a function for each group, and returns their names."""
    source = leaves.source
    names = [source.name("grove") for _ in groups]

    def define(body: Callable[[list[int]], str]) -> None:
        for name, group in zip(names, groups, strict=True):
            source.blocks.append(
                (
                    f"/* Trees {group[0]} to {group[-1]}. */"
                    if group[1:]
                    else f"/* Tree {group[0]}. */"
                )
                + f"\nstatic @_APART void {name}(const $_word_t *in, {leaves.type} *sum)\n"
                + f"{{\n{indented(body(group))}\n}}"
            )

    assembler = tree_assembly.Assembler(leaves, layer)
    if not source.layout.assembled_trees or source.wide or not assembler.in_reach:
        define(_Writer(leaves, layer).grove)
        return names
    source.add_once(tree_assembly.MACROS)
    source.blocks.append("#ifdef @_CORTEX_M4F")
    define(assembler.grove)
    with source.otherwise():
        define(_Writer(leaves, layer).grove)
    return names


class _Writer:
    def __init__(self, leaves: Leaves, layer: Trees) -> None:
        self.leaves, self.layer, self.source = leaves, layer, leaves.source
        depth = np.zeros(len(layer.columns), int)
        for level, (nodes, _) in enumerate(layer.levels()):
            depth[nodes[nodes >= 0]] = level
        # A parent is visited more than its children, so the coded splits hang together.
        order = np.lexsort((depth, -layer.visits.sum(axis=1)))
        self.coded = np.zeros(len(order), bool)
        self.coded[order[depth[order] < _DEEPEST][: leaves.coded_splits]] = True
        for nodes, _ in layer.levels():
            below = layer.children[nodes[nodes >= 0][~self.coded[nodes[nodes >= 0]]]]
            self.coded[below[below >= 0]] = False
        self.place = (~self.coded).cumsum() - 1
        below = np.append(layer.children[~self.coded], layer.roots)
        self.table_rows = np.unique(~below[below < 0])
        self._walk = ""

    def renumbered(self, nodes: np.ndarray) -> np.ndarray:
        """As the table knows them."""
        rows = self.table_rows.searchsorted(~nodes)
        return np.where(nodes < 0, ~rows, self.place[np.maximum(nodes, 0)])

    def walk(self) -> str:
        if self._walk:
            return self._walk
        source, layer, rest = self.source, self.layer, ~self.coded
        columns = source.integers("columns", self.leaves.columns[rest])
        value = self.leaves.input(f"{columns}[at]")
        children = self.renumbered(layer.children[rest])
        kind = "int16_t" if np.abs(children).max() < 2**15 else "int32_t"
        items = [
            f"{{{ctext.number(threshold)}, {{{left}, {right}}}}}"
            for threshold, (left, right) in zip(
                layer.thresholds[rest], children.tolist(), strict=True
            )
        ]
        table = source.name("splits")
        source.blocks.append(
            f"/* A negative child is the leaf ~child. */\nstatic const @_ALIGNED struct {{\n"
            f"    float threshold;\n    {kind} child[2];\n"
            f"}} {table}[{len(items)}] = {{\n{listed(items)}\n}};"
        )
        body = lines(
            block(
                "while (at >= 0)",
                f"const int right = {value} > {table}[at].threshold;",
                f"at = {table}[at].child[right];",
            ),
            "const int32_t leaf = ~at;",
            self.leaves.adder(self.table_rows),
        )
        parameters = f"{self.leaves.parameter}, int32_t at, {self.leaves.type} *sum"
        self._walk = source.function(
            "walk",
            "Follows the table from a split to its leaf, and adds that to the sums.",
            function(f"static @_APART void NAME({parameters})", body),
        )
        return self._walk

    def grove(self, group: list[int]) -> str:
        """The body of a function that adds these trees' leaves to sum[]."""
        body = lines(*(self._node(int(self.layer.roots[tree])) for tree in group))
        if "total" in body:
            body = lines(f"{self.leaves.type} total = 0;", body, "sum[0] += total;")
        unused = (name for name in ("in", "sum") if not re.search(rf"\b{name}\b", body))
        return lines(*(f"(void){name};" for name in unused), body)

    def _node(self, at: int) -> str:
        if at < 0:
            row = self.leaves.values[~at].tolist()
            names = ["total"] if len(row) == 1 else [f"sum[{k}]" for k in range(len(row))]
            terms = zip(names, row, strict=True)
            return lines(*(f"{n} {'-' if v < 0 else '+'}= {abs(v)!r};" for n, v in terms if v))
        if not self.coded[at]:
            return f"{self.walk()}(in, {self.place[at]}, sum);"
        threshold = self.layer.thresholds[at] + np.float32(0)  # -0 becomes 0
        # The likelier way comes first, where it costs no jump.
        first = int(self.layer.visits[at].argmax())
        word, bits = f"in[{self.leaves.columns[at]}]", int(threshold.view(np.uint32))
        if threshold >= 0:
            test = f"{word}.signed_bits {('<=', '>')[first]} {bits:#010x}"
        else:
            test = f"{word}.bits {('>=', '<')[first]} {bits:#010x}u"
        likely, other = (
            self._node(int(self.layer.children[at, way])) for way in (first, 1 - first)
        )
        head = f"if (@_MOSTLY({test})) {{ /* {('<=', '>')[first]} {threshold!s} */"
        return lines(head, indented(likely), bool(other) and "} else {", indented(other), "}")


def oblivious(source: Source, layer: Oblivious, x: Input) -> Step:
    leaves = Leaves(source, layer, x)
    depths = source.integers("depths", layer.depths)
    # One spare entry, since C has no empty arrays.
    columns = source.integers("columns", np.append(leaves.columns, 0))
    thresholds = source.table("thresholds", np.append(layer.thresholds, np.float32(0)))
    value = leaves.input(f"{columns}[split]")
    each = loop(
        "tree",
        len(layer.depths),
        f"const int depth = {depths}[tree];",
        "int32_t leaf = first;",
        block(
            "for (int level = 0; level < depth; level++, split++)",
            f"leaf += (int32_t)({value} > {thresholds}[split]) << level;",
        ),
        leaves.adder(np.arange(len(layer.values))),
        "first += (int32_t)1 << depth;",
    )
    comment = f"The sum of {len(layer.depths)} oblivious trees: the answers are a leaf's bits."
    return leaves.step(comment, "int32_t split = 0, first = 0;", each)
