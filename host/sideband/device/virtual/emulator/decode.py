"""What one Thumb instruction costs on a Cortex-M4F, and which memory it touches."""

import re
from functools import cache

from capstone import CS_ARCH_ARM, CS_MODE_MCLASS, CS_MODE_THUMB, Cs
from unicorn import arm_const

from sideband.device.virtual.emulator import layout
from sideband.device.virtual.emulator.layout import Row

_DISASSEMBLER = Cs(CS_ARCH_ARM, CS_MODE_THUMB | CS_MODE_MCLASS)
_ACCUMULATING = ("vfma", "vfms", "vfnma", "vfnms", "vmla", "vmls", "vnmla", "vnmls")
_CYCLES = {"sdiv": 7, "udiv": 7, "vdiv": 14, "vsqrt": 14} | dict.fromkeys(_ACCUMULATING, 3)
_LATE_RESULT = ("vadd", "vsub", "vmul", "vnmul", "vdiv", "vsqrt", "vcvt", "vldr", *_ACCUMULATING)
_BRANCH_IF = re.compile("b(eq|ne|hs|lo|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)|cbn?z")
_ADDRESS = re.compile(r"\[(\w+)(?:, #(-?\w+)|, (\w+)(?:, lsl #(\d))?)?\]")
_LOADS = ("ldr", "ldm", "pop", "vldr", "vldm", "vpop", "tbb", "tbh")
_STORES = ("str", "stm", "push", "vstr", "vstm", "vpush")


def size_of(first_halfword: int) -> int:
    return 4 if first_halfword >= 0xE800 else 2


def it_length(first_halfword: int) -> int:
    """How many instructions this one makes conditional."""
    mask = first_halfword & 0xF
    return 5 - (mask & -mask).bit_length() if first_halfword >> 8 == 0xBF and mask else 0


def decode(code: bytes, address: int) -> Row:
    row = Row.from_buffer_copy(_decode(code))
    if row.base == arm_const.UC_ARM_REG_PC:
        row.base = 0
        row.offset += address + 4 if row.index else (address + 4) & ~3
    return row


def _register(name: str | None) -> int:
    return getattr(arm_const, f"UC_ARM_REG_{name.upper()}") if name else 0


def _float_mask(operands: str) -> int:
    mask = 0
    for kind, number in re.findall(r"\b([sd])(\d+)", operands):
        mask |= 1 << int(number) if kind == "s" else 3 << 2 * int(number)
    return mask


@cache
def _decode(code: bytes) -> Row:
    # Taken alone, an instruction of an IT block has no condition in its name.
    _, _, mnemonic, operands = next(_DISASSEMBLER.disasm_lite(code, 0, 1), (0, 0, "udf", ""))
    name = mnemonic.partition(".")[0]
    first, _, others = operands.partition(", ")
    row = Row(flags=layout.DECODED, size=len(code), cycles=_CYCLES.get(name, 1))
    loads = name.startswith(_LOADS)
    if loads or name.startswith(_STORES):
        _decode_access(row, name, operands, loads)
    if name.startswith("v"):
        row.flags |= layout.FLOAT
        if name.startswith(("vst", "vpush", "vcmp", *_ACCUMULATING)):
            row.float_inputs = _float_mask(operands)
        elif not loads:
            row.float_inputs = _float_mask(others)
        if name.startswith(_LATE_RESULT):
            row.float_results = _float_mask(first)
    if name in ("b", "bl", "bx", "blx", "tbb", "tbh") or first == "pc" or "pc}" in operands:
        row.flags |= layout.JUMPS
        row.cycles += layout.TAKEN_BRANCH_CYCLES - 1
    elif _BRANCH_IF.fullmatch(name):
        row.flags |= layout.MAY_JUMP
    if name in ("push", "vpush", "msr") or first in ("sp", "sp!") or re.search(r"\[sp.*!", others):
        row.flags |= layout.MOVES_STACK
    if name in ("msr", "cpsie"):
        row.flags |= layout.UNMASKS
    if name == "wfi":
        row.flags |= layout.SLEEPS
    return row


def _decode_access(row: Row, name: str, operands: str, loads: bool) -> None:
    if "{" in operands:
        head, _, listed = operands.partition("{")
        base = head.rstrip("!, ") or "sp"
        words = _float_mask(listed).bit_count() or listed.count(",") + 1
        row.length, row.cycles = 4 * words, 1 + words
        row.offset = -row.length if name.endswith("db") else 0
        aligned = True
    else:
        address = _ADDRESS.search(operands)
        assert address, operands
        base, offset, index, shift = address.groups()
        row.offset, row.index, row.shift = int(offset or "0", 0), _register(index), int(shift or 0)
        double = name.endswith("rd") or operands.startswith("d")
        row.length = 8 if double else {"b": 1, "h": 2}.get(name[-1], 4)
        row.cycles = 3 if double else 2
        aligned = double or name in ("vldr", "vstr", "ldrex", "strex")
    if base != "sp":  # the stack is aligned, and is not in flash
        row.base = _register(base)
        row.flags |= layout.LOADS * loads | layout.ALIGNED * aligned
