"""Trees in C, for speed: the most visited splits as branches, and the rest in a table."""

import numpy as np

from sideband import ctext
from sideband.compiler.c.leaves import Leaves
from sideband.compiler.c.packed import packed_trees
from sideband.compiler.c.source import Source, Step, block, indented, lines, listed, loop
from sideband.compiler.layers import Oblivious, Trees

_DEEPEST = 24  # nested blocks; C99 promises 127
_SPLITS_A_FUNCTION = 256  # compilers slow down on longer ones


def trees(source: Source, layer: Trees, inputs: int) -> Step:
    leaves = Leaves(source, layer, inputs)
    comment = f"The sum of {len(layer.roots)} trees, with {len(layer.columns)} splits in all."
    if source.layout.packed and len(layer.columns):
        return leaves.step(comment, packed_trees(leaves, layer))
    writer = _Writer(leaves, layer)
    if not writer.coded.any() and len(layer.columns):
        roots = source.integers("roots", writer.renumbered(layer.roots))
        each = loop("tree", len(layer.roots), f"{writer.walk()}(in, {roots}[tree], sum);")
        return leaves.step(comment, each)
    # After each group of trees: the most that the later ones could change a lead.
    ranges = layer.leaf_ranges() / leaves.unit
    ranges = ranges if source.wide else np.ceil(ranges) + (leaves.outputs > 1 and leaves.unit < 1)
    done = ranges.cumsum() + np.ptp(np.append(leaves.bias, 0))
    left = np.append(ranges[::-1].cumsum()[-2::-1], 0)
    body, checks = [], 0
    for group in writer.groups():
        body.append(writer.call(group))
        if 0 < left[group[-1]] < done[group[-1]]:
            margin = repr(float(left[group[-1]])) if source.wide else int(left[group[-1]])
            body.append(block(f"if (label_only && {_lead(leaves)}(sum) > {margin})", "break;"))
            checks += 1
    if not checks:
        return leaves.step(comment, *body)
    comment += " With label_only it stops once the other trees cannot change the label."
    return leaves.step(comment, block("do", *body) + " while (0);", may_stop=True)


def _lead(leaves: Leaves) -> str:
    kind = leaves.type
    body = "return sum[0] < 0 ? -sum[0] : sum[0];"
    if leaves.outputs > 1:
        body = lines(
            f"{kind} first = sum[sum[1] > sum[0]], second = sum[sum[1] <= sum[0]];",
            block(
                f"for (int k = 2; k < {leaves.outputs}; k++)",
                "second = sum[k] > first ? first : sum[k] > second ? sum[k] : second;",
                "first = sum[k] > first ? sum[k] : first;",
            ),
            "return first - second;",
        )
    definition = f"static inline {kind} NAME(const {kind} *sum)\n{{\n{indented(body)}\n}}"
    return leaves.source.function("lead", "How far the winning class is ahead.", definition)


class _Writer:
    def __init__(self, leaves: Leaves, layer: Trees) -> None:
        self.leaves, self.layer, self.source = leaves, layer, leaves.source
        self.tree_of, depth = np.zeros((2, len(layer.columns)), int)
        for level, (nodes, owners) in enumerate(layer.levels()):
            self.tree_of[nodes[nodes >= 0]], depth[nodes[nodes >= 0]] = owners[nodes >= 0], level
        # A parent is visited more than its children, so the coded splits hang together.
        order = np.lexsort((depth, -layer.visits.sum(axis=1)))
        self.coded = np.zeros(len(order), bool)
        self.coded[order[depth[order] < _DEEPEST][: self.source.layout.coded_splits]] = True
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
            f"    float threshold;\n    {kind} child[2];\n}} {table}[{len(items)}] = {{\n{listed(items)}\n}};"
        )
        body = lines(
            block(
                "while (at >= 0)",
                f"const int right = in[{columns}[at]].real > {table}[at].threshold;",
                f"at = {table}[at].child[right];",
            ),
            "const int32_t leaf = ~at;",
            self.leaves.adder(self.table_rows),
        )
        parameters = f"const $_word_t *in, int32_t at, {self.leaves.type} *sum"
        self._walk = source.function(
            "walk",
            "Follows the table from a split to its leaf, and adds that to the sums.",
            f"static @_APART void NAME({parameters})\n{{\n{indented(body)}\n}}",
        )
        return self._walk

    def groups(self) -> list[list[int]]:
        """Runs of trees that share a function: short enough to compile, and to stop after."""
        count = len(self.layer.roots)
        sizes = np.bincount(self.tree_of[self.coded], minlength=count)
        groups: list[list[int]] = [[]]
        for tree in range(count):
            full = sizes[[*groups[-1], tree]].sum() > _SPLITS_A_FUNCTION
            if groups[-1] and (full or len(groups[-1]) >= max(2, count // 32)):
                groups.append([])
            groups[-1].append(tree)
        return groups

    def call(self, group: list[int]) -> str:
        kind, lone = self.leaves.type, self.leaves.outputs == 1
        body = lines(*(self._node(int(self.layer.roots[tree])) for tree in group))
        if lone and "total" in body:
            body = lines(f"{kind} total = 0;", body, "sum[0] += total;")
        unused = [
            f"(void){name};" for name in ("in", "sum") if not any(name + c in body for c in "[,)")
        ]
        name = self.source.function(
            "grove",
            f"Trees {group[0]} to {group[-1]}." if len(group) > 1 else f"Tree {group[0]}.",
            f"static @_APART void NAME(const $_word_t *in, {kind} *sum)\n"
            f"{{\n{indented(lines(*unused, body))}\n}}",
        )
        return f"{name}(in, sum);"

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


def oblivious(source: Source, layer: Oblivious, inputs: int) -> Step:
    leaves = Leaves(source, layer, inputs)
    depths = source.integers("depths", layer.depths)
    # One spare entry, since C has no empty arrays.
    columns = source.integers("columns", np.append(leaves.columns, 0))
    thresholds = source.table("thresholds", np.append(layer.thresholds, np.float32(0)))
    each = loop(
        "tree",
        len(layer.depths),
        f"const int depth = {depths}[tree];",
        "int32_t leaf = first;",
        block(
            "for (int level = 0; level < depth; level++, split++)",
            f"leaf += (int32_t)(in[{columns}[split]].real > {thresholds}[split]) << level;",
        ),
        leaves.adder(np.arange(len(layer.values))),
        "first += (int32_t)1 << depth;",
    )
    comment = f"The sum of {len(layer.depths)} oblivious trees: the answers are a leaf's bits."
    return leaves.step(comment, "int32_t split = 0, first = 0;", each)
