"""Exception entry and return, which Unicorn leaves to us."""

import ctypes
import struct

from unicorn import arm_const as arm
from unicorn.unicorn_py3.unicorn import uclib

from sideband.device.virtual.emulator.core import Core
from sideband.device.virtual.emulator.peripherals.system import Nvic
from sideband.device.virtual.emulator.program import FLASH, RAM
from sideband.device.virtual.emulator.violations import Fault, Violation

_ENTRY_CYCLES, _RETURN_CYCLES = 12, 10
UNMASKABLE = 0b1100  # NMI and HardFault
_STORM = 1000
_LR, _PC, _XPSR, _SP = 5, 6, 7, 25
_BASIC_BYTES, _FLOAT_BYTES = 32, 104
_PADDED = 1 << 9  # in the stacked xPSR
_FRAME = [
    *(getattr(arm, f"UC_ARM_REG_{name}") for name in ("R0", "R1", "R2", "R3", "R12", "LR")),
    *(arm.UC_ARM_REG_PC, arm.UC_ARM_REG_XPSR),
    *(arm.UC_ARM_REG_S0 + number for number in range(16)),
    *(arm.UC_ARM_REG_FPSCR, arm.UC_ARM_REG_SP),
]


class _Frame:
    """The stacked registers, moved in one call: Unicorn's own batch calls are 20 times slower."""

    def __init__(self, core: Core) -> None:
        self.words = (ctypes.c_uint32 * len(_FRAME))()
        self.bytes = memoryview(self.words).cast("B")
        places = (ctypes.addressof(self.words) + 4 * index for index in range(len(_FRAME)))
        names = [arm.UC_ARM_REG_XPSR_NZCVQG if at == _XPSR else n for at, n in enumerate(_FRAME)]
        pointers = (ctypes.c_void_p * len(_FRAME))(*places)
        self._read = (core.uc._uch, (ctypes.c_int * len(_FRAME))(*_FRAME), pointers, len(_FRAME))
        self._write = (core.uc._uch, (ctypes.c_int * len(_FRAME))(*names), pointers, len(_FRAME))

    def save(self) -> None:
        uclib.uc_reg_read_batch(*self._read)

    def restore(self) -> None:
        uclib.uc_reg_write_batch(*self._write)


class Exceptions:
    def __init__(self, core: Core, nvic: Nvic) -> None:
        self._core, self._nvic, self._frame = core, nvic, _Frame(core)
        self.open: list[tuple[int, int, int, int, int]] = []
        self._repeats = 0

    def take(self, vectors: int) -> None:
        """Enter the most urgent exception that may be entered now."""
        nvic, core, state = self._nvic, self._core, self._core.state
        waiting = nvic.pending & nvic.enabled
        if nvic.active:
            waiting &= UNMASKABLE & (nvic.active & -nvic.active) - 1
        # Should it be masked, the meter stops the core again when that may have changed.
        state.interrupt_waits = bool(waiting)
        if waiting & UNMASKABLE or (waiting and not core.register(arm.UC_ARM_REG_PRIMASK)):
            if core.in_it_block():
                state.deadline = 0
            else:
                state.interrupt_waits = False
                self._enter((waiting & -waiting).bit_length() - 1, vectors)

    def _enter(self, number: int, vectors: int) -> None:
        core, state, words = self._core, self._core.state, self._frame.words
        at = (vectors or FLASH) - FLASH + 4 * number
        handler = struct.unpack_from("<I", core.flash, at)[0] if 0 <= at < len(core.flash) else 0
        if not handler & 1 or not FLASH <= handler < state.flash_end:
            raise Violation(f"exception {number} (IRQ {number - 16}) has no handler")
        self._frame.save()
        # Room for the FPU's registers is taken as soon as it is on, which is the worst case.
        size = _BASIC_BYTES if state.forbidden else _FLOAT_BYTES
        sp = (words[_SP] & ~7) - size
        words[_PC] = state.next_address
        words[_XPSR] |= _PADDED * bool(words[_SP] & 4)
        if max(RAM, state.stack_limit) <= sp <= RAM + len(core.ram) - size:
            core.ram[sp - RAM : sp - RAM + size] = self._frame.bytes[:size]
        elif number != 16 + Nvic.HARD_FAULT:  # which is entered even if nothing can be stacked
            raise Fault(f"the stack overflowed, to {sp:#010x}")
        words[_SP] = sp
        words[_LR] = 0xFFFF_FFE1 | (size == _BASIC_BYTES) << 4 | (not self.open) << 3
        self._frame.restore()
        self.open.append((number, sp, words[_LR], state.own_instructions, state.own_cycles))
        self._nvic.pending &= ~(1 << number)
        self._nvic.active |= 1 << number
        state.cycles += _ENTRY_CYCLES
        core.jump(handler & ~1)

    def leave(self, target: int) -> None:
        core, state, words, nvic = self._core, self._core.state, self._frame.words, self._nvic
        self._frame.save()
        if not self.open or self.open[-1][1:3] != (words[_SP], target | 1):
            raise Violation(f"a return to {target:#010x} that matches no exception entry")
        number, sp, code, state.own_instructions, state.own_cycles = self.open.pop()
        size = _BASIC_BYTES if code & 0x10 else _FLOAT_BYTES
        self._frame.bytes[:size] = core.ram[sp - RAM : sp - RAM + size]
        words[_SP] = sp + size + 4 * bool(words[_XPSR] & _PADDED)
        address, words[_PC] = words[_PC], words[_PC] | 1
        self._frame.restore()
        nvic.active &= ~(1 << number)
        nvic.pending |= nvic.lines & 1 << number
        self._repeats = self._repeats + 1 if nvic.lines & 1 << number else 0
        if self._repeats > _STORM:
            raise Violation(f"the handler of IRQ {number - 16} never clears its cause")
        state.cycles += _RETURN_CYCLES
        core.jump(address)
