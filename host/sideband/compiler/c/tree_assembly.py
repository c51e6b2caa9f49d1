"""Trees as Thumb-2 branches. Thresholds are immediates, so no split waits for data from flash, and
an assembler takes in a moment a forest that costs a compiler a minute."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from sideband.compiler.c.assembly import statement
from sideband.compiler.c.leaves import Leaves
from sideband.compiler.c.source import lines
from sideband.compiler.layers import Trees

# A load reaches 4 KiB from its pointer, and a conditional branch 1 MiB.
_MOST_WORDS, _MOST_TREE_BYTES = 1024, 2**20
# The inputs that are read most wait in registers. Of each kind: the letter in its macros, those
# that no ABI reserves, the visits that repay filling one, and the words that its load reaches.
_REGISTERS = (
    ("R", ("r4", "r5", "r6", "r8", "r10", "r11", "r12"), 4, _MOST_WORDS),
    ("S", tuple(f"s{number}" for number in range(16)), 2, 256),
)

MACROS = r"""
/* Floats of one sign sort as their bits do, so a split compares whole numbers.
 * An input is above a positive threshold if "gt" (signed), and a negative one if "lo". */
#define @_CONSTANT(bits) "movw r3, #" #bits " & 0xffff\n" "movt r3, #" #bits " >> 16\n"
#define @_JUMP(input, test, bits, label) \
    @_CONSTANT(bits) "cmp " input ", r3\n" "b" #test " " #label "f\n"
/* The input lies in memory, in a core register, or in one of the FPU's. */
#define @_IF(column, ...) "ldr r2, [%[in], #4 * " #column "]\n" @_JUMP("r2", __VA_ARGS__)
#define @_IF_R(held, ...) @_JUMP(#held, __VA_ARGS__)
#define @_IF_S(held, ...) "vmov r2, " #held "\n" @_JUMP("r2", __VA_ARGS__)
#define @_HOLD_R(held, column) "ldr " #held ", [%[in], #4 * " #column "]\n"
#define @_HOLD_S(held, column) "vldr " #held ", [%[in], #4 * " #column "]\n"
#define @_AT(label) #label ":\n"
#define @_GO(label) "b " #label "f\n"
/* A leaf adds to a lone total, or to one of several sums. */
#define @_COUNT(value) "adds %[total], #" #value "\n"
#define @_ADD(bits) @_CONSTANT(bits) "add %[total], r3\n"
#define @_IN_SUM(k, add) \
    "ldr %[total], [%[sum], #4 * " #k "]\n" add "str %[total], [%[sum], #4 * " #k "]\n"
""".strip()


class Assembler:
    def __init__(self, leaves: Leaves, layer: Trees) -> None:
        self.leaves, self.layer = leaves, layer
        self.children, self.likely = layer.children.tolist(), layer.visits.argmax(axis=1).tolist()
        self.bits = (layer.thresholds + np.float32(0)).view(np.uint32).tolist()  # -0 becomes 0
        self.tree_of = np.zeros(len(layer.columns), int)
        for nodes, trees in layer.levels():
            self.tree_of[nodes[nodes >= 0]] = trees[nodes >= 0]

    @property
    def in_reach(self) -> bool:
        words = max(self.leaves.columns.max(initial=0), self.leaves.outputs)
        bytes_a_split = 22 + 18 * np.count_nonzero(self.leaves.values, axis=1).max()
        largest = np.bincount(self.tree_of, minlength=1).max()
        return words < _MOST_WORDS and largest * bytes_a_split < _MOST_TREE_BYTES

    def grove(self, group: list[int]) -> str:
        """The body of a function that adds these trees' leaves to sum[]."""
        lone, own = self.leaves.outputs == 1, np.isin(self.tree_of, group)
        visits = np.bincount(self.leaves.columns[own], self.layer.visits[own].sum(axis=1))
        busiest = np.argsort(-visits, kind="stable").tolist()
        tests: dict[int, str] = {}
        code, clobbers = [], ["r2", "r3"]
        for kind, registers, least, reach in _REGISTERS:
            worthy = [c for c in busiest if visits[c] > least and c < reach and c not in tests]
            for register, column in zip(registers, worthy, strict=False):
                tests[column] = f"@_IF_{kind}({register}"
                code.append(f"@_HOLD_{kind}({register}, {column})")
                clobbers.append(register)
        labels = count(1)
        code += [line for tree in group for line in self._tree(tree, tests, labels)]
        inputs = '[in] "l"(in)' + ', [sum] "r"(sum)' * (not lone)
        return lines(
            f"int32_t total = {'sum[0]' if lone else 0};",
            statement(code, ['[total] "+&l"(total)'], inputs, clobbers),
            lone and "sum[0] = total;",
        )

    def _tree(self, tree: int, tests: dict[int, str], labels: Iterator[int]) -> Iterator[str]:
        end, waiting = next(labels), [(0, int(self.layer.roots[tree]))]
        yield f"/* tree {tree} */"
        while waiting:
            label, at = waiting.pop()
            start = f"@_AT({label}) " * bool(label)
            # The likelier way falls through, and the other jumps.
            while at >= 0:
                other, column, bits = 1 - self.likely[at], self.leaves.columns[at], self.bits[at]
                waiting.append((label := next(labels), self.children[at][other]))
                test = (("le", "gt"), ("hs", "lo"))[bits >> 31][other]
                head = tests.get(column, f"@_IF({column}")
                yield f"{start}{head}, {test}, {bits:#010x}, {label})"
                start, at = "", self.children[at][1 - other]
            yield start + " ".join(
                [*self._leaf(~at), f"@_GO({end})" if waiting else f"@_AT({end})"]
            )

    def _leaf(self, row: int) -> Iterator[str]:
        for k, value in enumerate(self.leaves.values[row].tolist()):
            if value:
                add = f"@_COUNT({value})" if abs(value) < 256 else f"@_ADD({value % 2**32:#010x})"
                yield add if self.leaves.outputs == 1 else f"@_IN_SUM({k}, {add})"
