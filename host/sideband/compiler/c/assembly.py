"""The inner loops for the Cortex-M4F. Compilers load one register at a time, and fuse multiply with
add at a cost of one cycle in three; these load blocks, and keep the order of the C beside them.

Repeats are C macros, not the assembler's: a compiler reckons the length of a statement by its
lines, and misplaces its own constants if that is wrong.
"""

from itertools import zip_longest

from sideband.compiler.c.source import indented, lines

_AT_ONCE = 8  # inputs in one pass of the loop


def _quoted(*instructions: str) -> list[str]:
    return [f'"{instruction}\\n"' for instruction in instructions]


def _load(pointer: str, first: int, count: int) -> str:
    return f"vldmia %[{pointer}]!, {_span(first, count)}"


def _span(first: int, count: int) -> str:
    return f"{{s{first}-s{first + count - 1}}}" if count > 1 else f"{{s{first}}}"


def _rows(items: list[str], across: int, between: str) -> list[str]:
    return [between.join(items[at : at + across]) for at in range(0, len(items), across)]


def statement(code: list[str], outputs: list[str], inputs: str, clobbers: list[str]) -> str:
    names = [f'"{name}"' for name in (*clobbers, "cc", "memory")]
    operands = ",\n  ".join(_rows(outputs, 4, ", ")), inputs, ",\n  ".join(_rows(names, 12, ", "))
    text = lines(*code, *(f": {part}".rstrip() for part in operands))
    return f"__asm__ volatile(\n{indented(text)});"


def _with_macro(head: str, macro: list[str], text: str) -> str:
    definition = " \\\n".join([f"#define {head}", *macro])
    return lines(definition, text, f"#undef {head.partition('(')[0]}")


def float_block(inputs: int, sums: int, centred: bool) -> str:
    """sum[j] = the bias at w, plus (x[i] - centre[i]) * w[i][j] for each i in turn."""
    # A small layer gets a short loop: its code would outweigh its weights.
    at_once = min(inputs, _AT_ONCE if sums < 4 or inputs * sums > 256 else _AT_ONCE // 2)
    xs, ws = sums, sums + at_once
    rows_at_once = min(at_once, 8 // sums) if sums < 4 else 1

    def products(factors: list[str]) -> list[str]:
        terms = [(ws + n, factors[n // sums], n % sums) for n in range(len(factors) * sums)]
        multiplies = [f"vmul.f32 s{w}, s{w}, {x}" for w, x, _ in terms]
        adds = [f"vadd.f32 s{j}, s{j}, s{w}" for w, _, j in terms]
        # The adds run one behind, since a result that the next instruction reads costs a cycle.
        pairs = zip_longest(multiplies, ["", *adds])
        return _quoted(_load("w", ws, len(terms))) + [
            " ".join(_quoted(*filter(None, pair))) for pair in pairs
        ]

    def one_pass(count: int) -> list[str]:
        code = _quoted(_load("x", xs, count))
        if centred:
            gaps = _quoted(*(f"vsub.f32 s{xs + i}, s{xs + i}, s{ws + i}" for i in range(count)))
            code += _quoted(_load("centre", ws, count)) + _rows(gaps, 2, " ")
        names = [f"s{xs + i}" for i in range(count)]
        if sums >= 4:
            return code + _rows([f'@_TERMS("{name}")' for name in names], 4, " ")
        for at in range(0, count, rows_at_once):
            code += products(names[at : at + rows_at_once])
        return code

    passes, rest = divmod(inputs, at_once)
    code = one_pass(at_once)
    if passes > 1:
        code = _quoted("1:") + code + _quoted("subs %[passes], %[passes], #1", "bne 1b")
    code = _quoted(_load("w", 0, sums)) + code + (one_pass(rest) if rest else [])
    changed = ["x", "w", *["centre"] * centred, *["passes"] * (passes > 1)]
    text = statement(
        code + _quoted(f"vstmia %[sum], {_span(0, sums)}"),
        [f'[{name}] "+&r"({name})' for name in changed],
        '[sum] "r"(sum)',
        [f"s{n}" for n in range(ws + max(at_once * centred, rows_at_once * sums))],
    )
    if sums >= 4:
        text = _with_macro("@_TERMS(input)", products(['" input "']), text)
    return lines(passes > 1 and f"int passes = {passes};", text)


def integer_fours(fours: int, weight_bytes: int) -> str:
    """Adds `fours` times four inputs to the sums a, b, c and d: two products an instruction."""
    code = _quoted("ldrd r2, r3, [%[x]], #8")
    for first, second in ("ab", "cd"):
        if weight_bytes == 2:
            load = "ldmia %[w]!, {r4, r5, r6, r8}"
            terms = ((first, 2, 4), (first, 3, 5), (second, 2, 6), (second, 3, 8))
            work = [f"smlad %[{s}], r{x}, r{w}, %[{s}]" for s, x, w in terms]
        else:
            load, work = "ldrd r4, r5, [%[w]], #8", []
            for s, w in ((first, 4), (second, 5)):
                work += [f"sxtb16 r6, r{w}", f"smlad %[{s}], r2, r6, %[{s}]"]
                work += [f"sxtb16 r6, r{w}, ror #8", f"smlad %[{s}], r3, r6, %[{s}]"]
        code += _quoted(load) + _rows(_quoted(*work), 2, " ")
    text = statement(
        _rows(["@_FOUR"] * fours, 5, " "),
        [f'[{name}] "+r"({name})' for name in "abcdxw"],
        "",
        ["r2", "r3", "r4", "r5", "r6", *["r8"] * (weight_bytes == 2)],
    )
    return _with_macro("@_FOUR", code, text)
