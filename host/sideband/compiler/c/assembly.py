"""The inner loops for the Cortex-M4F. Compilers load one register at a time, and fuse multiply with
add at a cost of one cycle in three; these load blocks, and keep the order of the C beside them."""

from sideband.compiler.c.source import lines

_AT_ONCE = 8  # inputs in one pass of the loop


def _span(first: int, count: int) -> str:
    return f"{{s{first}-s{first + count - 1}}}" if count > 1 else f"{{s{first}}}"


def _statement(code: list[str], outputs: str, inputs: str, clobbers: list[str]) -> str:
    names = [f'"{name}"' for name in (*clobbers, "cc", "memory")]
    rows = [", ".join(names[at : at + 12]) for at in range(0, len(names), 12)]
    text = ['"' + line.replace("\\", "\\\\") + '\\n"' for line in code]
    operands = [f": {outputs}", f": {inputs}".rstrip(), ": " + ",\n      ".join(rows) + ");"]
    return "__asm__ volatile(\n" + lines(*("    " + line for line in text + operands))


def float_block(inputs: int, sums: int, centred: bool) -> str:
    """sum[j] = the bias at w, plus (x[i] - centre[i]) * w[i][j] for each i in turn."""
    # A small layer gets a short loop: its code would outweigh its weights.
    at_once = min(inputs, _AT_ONCE if sums < 4 or inputs * sums > 256 else _AT_ONCE // 2)
    xs, ws = sums, sums + at_once
    rows_at_once = min(at_once, max(1, 8 // sums)) if sums < 4 else 1

    def products(factors: list[str]) -> list[str]:
        terms = [(ws + n, factors[n // sums], n % sums) for n in range(len(factors) * sums)]
        multiplies = [f"vmul.f32 s{w}, s{w}, {x}" for w, x, _ in terms]
        adds = [f"vadd.f32 s{j}, s{j}, s{w}" for w, _, j in terms]
        if sums == 1:  # A result that the next instruction reads costs a cycle.
            pairs = zip(multiplies[2:] + ["", ""], adds, strict=False)
            multiplies, adds = multiplies[:2], [line for m, a in pairs for line in (a, m) if line]
        return [f"vldmia %[w]!, {_span(ws, len(terms))}", *multiplies, *adds]

    def one_pass(count: int) -> list[str]:
        code = [f"vldmia %[x]!, {_span(xs, count)}"]
        if centred:
            code.append(f"vldmia %[centre]!, {_span(ws, count)}")
            code += [f"vsub.f32 s{xs + i}, s{xs + i}, s{ws + i}" for i in range(count)]
        names = [f"s{xs + i}" for i in range(count)]
        if sums >= 4:
            return [*code, f".irp input, {', '.join(names)}", *products(["\\input"]), ".endr"]
        for at in range(0, count, rows_at_once):
            code += products(names[at : at + rows_at_once])
        return code

    passes, rest = divmod(inputs, at_once)
    code = one_pass(at_once)
    if passes > 1:
        code = ["1:", *code, "subs %[passes], %[passes], #1", "bne 1b"]
    code = [f"vldmia %[w]!, {_span(0, sums)}", *code, *(one_pass(rest) if rest else [])]
    changed = ["x", "w", *["centre"] * centred, *["passes"] * (passes > 1)]
    return lines(
        passes > 1 and f"int passes = {passes};",
        _statement(
            [*code, f"vstmia %[sum], {_span(0, sums)}"],
            ", ".join(f'[{name}] "+&r"({name})' for name in changed),
            '[sum] "r"(sum)',
            [f"s{n}" for n in range(ws + max(at_once * centred, rows_at_once * sums))],
        ),
    )


def integer_fours(fours: int, weight_bytes: int) -> str:
    """Adds `fours` times four inputs to the sums a, b, c and d: two products an instruction."""
    code = ["ldrd r2, r3, [%[x]], #8"]
    for first, second in ("ab", "cd"):
        if weight_bytes == 2:
            code.append("ldmia %[w]!, {r4, r5, r6, r8}")
            terms = ((first, 2, 4), (first, 3, 5), (second, 2, 6), (second, 3, 8))
            code += [f"smlad %[{s}], r{x}, r{w}, %[{s}]" for s, x, w in terms]
        else:
            code.append("ldrd r4, r5, [%[w]], #8")
            for s, w in ((first, 4), (second, 5)):
                code += [f"sxtb16 r6, r{w}", f"smlad %[{s}], r2, r6, %[{s}]"]
                code += [f"sxtb16 r6, r{w}, ror #8", f"smlad %[{s}], r3, r6, %[{s}]"]
    return _statement(
        [f".rept {fours}", *code, ".endr"],
        ", ".join(f'[{name}] "+r"({name})' for name in "abcdxw"),
        "",
        ["r2", "r3", "r4", "r5", "r6", *["r8"] * (weight_bytes == 2)],
    )
