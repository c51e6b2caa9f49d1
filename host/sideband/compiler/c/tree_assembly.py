"""Trees as Thumb-2 branches. Thresholds are immediates, so no split waits for data from flash, and
an assembler takes in a moment a forest that costs a compiler a minute."""

from itertools import count

import numpy as np

from sideband.compiler.c.leaves import Leaves
from sideband.compiler.c.source import indented, lines
from sideband.compiler.layers import Trees

# A load reaches 4,095 bytes from its pointer.
MOST_WORDS = 1024

MACROS = (
    r"""/* Floats of one sign sort as their bits do, so a split compares whole numbers.
 * An input is above a positive threshold if "gt" (signed), and a negative one if "lo". */
#define @_CONSTANT(bits) "movw r3, #" #bits " & 0xffff\n" "movt r3, #" #bits " >> 16\n"
#define @_IF(column, test, bits, label) \
    "ldr r2, [%[in], #4 * " #column "]\n" @_CONSTANT(bits) "cmp r2, r3\n" "b" #test " " #label "f\n"
#define @_AT(label) #label ":\n"
#define @_GO(label) "b " #label "f\n"
/* A leaf adds to a lone total, or to one of several sums. */
#define @_COUNT(value) "adds %[total], #" #value "\n"
#define @_ADD(bits) @_CONSTANT(bits) "add %[total], r3\n"
#define @_IN_SUM(k, add) \
    "ldr %[total], [%[sum], #4 * " #k "]\n" add "str %[total], [%[sum], #4 * " #k "]\n"""
    + '"'
)


def grove(leaves: Leaves, layer: Trees, group: list[int]) -> str:
    """The body of a function that adds these trees' leaves to sum[]."""
    labels, code, lone = count(1), [], leaves.outputs == 1
    children, thresholds = layer.children.tolist(), layer.thresholds + np.float32(0)
    likely, bits = layer.visits.argmax(axis=1).tolist(), thresholds.view(np.uint32).tolist()
    for tree in group:
        end, waiting = next(labels), [(0, int(layer.roots[tree]))]
        code.append(f"/* tree {tree} */")
        while waiting:
            label, at = waiting.pop()
            line = [f"@_AT({label})"] * bool(label)
            # The likelier way falls through, and the other jumps.
            while at >= 0:
                other = 1 - likely[at]
                waiting.append((next(labels), children[at][other]))
                test = (("le", "gt"), ("hs", "lo"))[bits[at] >> 31][other]
                line.append(
                    f"@_IF({leaves.columns[at]}, {test}, {bits[at]:#010x}, {waiting[-1][0]})"
                )
                code.append(" ".join(line))
                line, at = [], children[at][likely[at]]
            for k, value in enumerate(leaves.values[~at].tolist()):
                add = f"@_COUNT({value})" if abs(value) < 256 else f"@_ADD({value % 2**32:#010x})"
                line += [add if lone else f"@_IN_SUM({k}, {add})"] * bool(value)
            code.append(" ".join([*line, f"@_GO({end})" if waiting else f"@_AT({end})"]))
    operands = (
        ': [total] "+&l"(total)',
        ': [in] "l"(in), [sum] "r"(sum)',
        ': "r2", "r3", "cc", "memory");',
    )
    return lines(
        f"int32_t total = {'sum[0]' if lone else 0};",
        "__asm__ volatile(",
        indented(lines(*code, *operands)),
        lone and "sum[0] = total;",
    )
