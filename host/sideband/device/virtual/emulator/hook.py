"""The hook that Unicorn calls before each instruction, compiled by Numba.

Unicorn's memory hooks corrupt IT blocks, so addresses are worked out here from the registers.
It is not called for an instruction that an IT block skips: that shows as a gap in the addresses.
"""

from typing import Any

import numpy as np
from numba import carray, cfunc, njit, types
from unicorn.arm_const import UC_ARM_REG_LR, UC_ARM_REG_SP

from sideband.device.virtual.emulator import layout
from sideband.device.virtual.emulator.program import FLASH

_STATE, _ROW = np.dtype(layout.State), np.dtype(layout.Row)
_read: Any = types.ExternalFunction(
    "uc_reg_read", types.intc(types.voidptr, types.intc, types.voidptr)
)
_stop: Any = types.ExternalFunction("uc_emu_stop", types.intc(types.voidptr))
_inline = njit(inline="always")


@_inline
def _register(uc: Any, data: Any, state: Any, number: int) -> Any:
    _read(uc, np.intc(number), data)
    return np.int64(state.register)


@_inline
def _row_of(address: Any) -> Any:
    return layout.FIRST_ROW + ((address - FLASH) >> 1)


@_inline
def _spend(state: Any, row: Any, instructions: int, cycles: Any) -> None:
    row.runs += instructions
    row.spent_cycles += cycles
    state.own_instructions += instructions
    state.own_cycles += cycles
    state.cycles += cycles


@_inline
def _settle(uc: Any, data: Any, state: Any, rows: Any, address: Any) -> None:
    """Account for what the last instruction turned out to do."""
    if address != state.next_address:
        if state.flags & layout.MAY_JUMP:
            _spend(state, rows[_row_of(state.address)], 0, layout.TAKEN_BRANCH_CYCLES - 1)
        elif not state.flags & layout.JUMPS:
            at = state.next_address
            while at < address and rows[_row_of(at)].flags & layout.CONDITIONAL:
                _spend(state, rows[_row_of(at)], 1, 1)
                at += rows[_row_of(at)].size
            state.float_results = 0
        state.next_address = address
    if state.flags & (layout.JUMPS | layout.MOVES_STACK | layout.UNMASKS):
        if state.flags & layout.UNMASKS and state.interrupt_waits:
            state.deadline = state.interrupt_waits = 0
        sp = _register(uc, data, state, UC_ARM_REG_SP)
        state.lowest_sp = min(state.lowest_sp, sp)
        while state.depth:
            top = state.depth - 1
            if state.call_return[top] != address or state.call_sp[top] > sp:
                break
            state.depth = top
            entry = rows[state.call_row[top]]
            entry.open_calls -= 1
            if not entry.open_calls:  # recursion counts once
                entry.inclusive_instructions += (
                    state.own_instructions - state.call_instructions[top]
                )
                entry.inclusive_cycles += state.own_cycles - state.call_cycles[top]


@_inline
def _enter(uc: Any, data: Any, state: Any, rows: Any, index: Any) -> None:
    back = _register(uc, data, state, UC_ARM_REG_LR) & ~1
    sp = _register(uc, data, state, UC_ARM_REG_SP)
    top = state.depth
    # A loop may begin at a function's first instruction.
    if not (top and state.call_row[top - 1] == index and state.call_sp[top - 1] == sp):
        rows[index].calls += 1
        if top < layout.MAX_DEPTH and back < state.flash_end:
            rows[index].open_calls += 1
            state.call_row[top], state.call_return[top], state.call_sp[top] = index, back, sp
            state.call_instructions[top] = state.own_instructions
            state.call_cycles[top] = state.own_cycles
            state.depth = top + 1


@_inline
def _step(uc: Any, data: Any, state: Any, address: Any) -> int:
    rows = carray(data, _row_of(state.flash_end), _ROW)  # nothing but flash is executable
    _settle(uc, data, state, rows, address)
    row = rows[_row_of(address)]
    flags = np.int64(row.flags)
    if not flags & layout.DECODED:
        return layout.UNDECODED
    if not flags & layout.CONDITIONAL:
        if state.lowest_sp < state.stack_limit:
            return layout.STACK_OVERFLOW
        if state.cycles >= state.deadline:
            return layout.DEADLINE
    if flags & layout.ENTRY:
        _enter(uc, data, state, rows, _row_of(address))
    state.address, state.flags, state.next_address = address, flags, address + row.size
    if flags & state.forbidden:
        return layout.FORBIDDEN
    cycles = np.int64(row.cycles) + (state.float_results & row.float_inputs != 0)
    state.float_results = row.float_results
    if flags & (layout.LOADS | layout.ALIGNED):
        target = np.int64(row.offset)
        if row.base:
            target += _register(uc, data, state, row.base)
        if row.index:
            target += _register(uc, data, state, row.index) << row.shift
        target &= 0xFFFF_FFFF
        if flags & layout.ALIGNED and target & 3:
            state.register = target
            return layout.UNALIGNED
        if flags & layout.LOADS and FLASH <= target < state.flash_end:
            first, last = target >> 4, (target + row.length - 1) >> 4
            cycles += layout.FLASH_LINE_CYCLES * (last - first + (first != state.flash_line))
            state.flash_line = last
    _spend(state, row, 1, cycles)
    return layout.ASLEEP if flags & layout.SLEEPS else layout.RUNNING


@cfunc(types.void(types.voidptr, types.int64, types.uint32, types.voidptr), error_model="numpy")
def before_instruction(uc: Any, address: Any, size: Any, data: Any) -> None:
    state = carray(data, 1, _STATE)[0]
    if not state.stop:
        state.stop = _step(uc, data, state, address)
    if state.stop and state.stop != layout.ASLEEP:  # WFI itself ends the run
        _stop(uc)
