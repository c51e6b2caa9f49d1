"""A Cortex-M4F with flash and RAM, and a meter on every instruction."""

import ctypes
import mmap
from collections import Counter
from collections.abc import Callable

import numpy as np
import unicorn
from unicorn import arm_const as arm
from unicorn.unicorn_py3.unicorn import MMIO_READ_CFUNC, MMIO_WRITE_CFUNC, Uc, uclib

from sideband.device.virtual.counters import Cost, Counters
from sideband.device.virtual.emulator import decode, layout, native
from sideband.device.virtual.emulator.layout import Row, State
from sideband.device.virtual.emulator.program import FLASH, RAM, Program
from sideband.device.virtual.emulator.violations import Fault, Violation

CORE_HZ = 96_000_000
_LONGEST_PUSH = 128
_EXCEPTION_RETURN = 0xFFFF_FFE0


def _address_of(memory: mmap.mmap) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


class Core:
    def __init__(
        self, program: Program, flash: mmap.mmap, ram: mmap.mmap, metered: bool = True
    ) -> None:
        self.program, self.flash, self.ram = program, flash, ram
        # UC_MODE_MCLASS would give a Cortex-M33.
        self.uc = Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB, arm.UC_CPU_ARM_CORTEX_M4)
        self.uc.ctl_set_tcg_buffer_size(256 << 20)
        readable = unicorn.UC_PROT_READ
        self.uc.mem_map_ptr(FLASH, len(flash), readable | unicorn.UC_PROT_EXEC, _address_of(flash))
        self.uc.mem_map_ptr(RAM, len(ram), readable | unicorn.UC_PROT_WRITE, _address_of(ram))
        self.uc.hook_add(unicorn.UC_HOOK_MEM_INVALID, self._bad_access)
        self.uc.hook_add(unicorn.UC_HOOK_INTR, self._trap)
        self.on_denied: Callable[[int, int, int, int], bool] = lambda *_: False
        # Without this, every start flushes the code that was translated at its `until` address.
        self.uc.ctl_exits_enabled(True)

        count = layout.FIRST_ROW + len(flash) // 2
        self._shared = mmap.mmap(-1, count * ctypes.sizeof(Row))
        self.state = State.from_buffer(self._shared)
        self.state.flash_end, self.state.deadline = FLASH + len(flash), layout.NEVER
        self._rows = (Row * count).from_buffer(self._shared)
        self._decoded: list[int] = []
        self._error: Exception | None = None
        self._stack_top = 0
        self._word = ctypes.c_uint32()
        self._callbacks: list[object] = []  # kept from the garbage collector
        if metered:
            native.add_hook(self.uc._uch, _address_of(self._shared))

    def map_registers(
        self,
        base: int,
        size: int,
        read: Callable[[int, int], int],
        write: Callable[[int, int, int], None],
    ) -> None:
        """Like Unicorn's `mmio_map`, less two layers of wrappers. The callbacks may raise."""

        def on_read(_: int, offset: int, width: int, __: int) -> int:
            try:
                return read(base + offset, width)
            except Exception as error:
                self.abort(error)
                return 0

        def on_write(_: int, offset: int, width: int, value: int, __: int) -> None:
            try:
                write(base + offset, width, value)
            except Exception as error:
                self.abort(error)

        reader, writer = MMIO_READ_CFUNC(on_read), MMIO_WRITE_CFUNC(on_write)
        self._callbacks += reader, writer
        status = uclib.uc_mmio_map(self.uc._uch, base, size, reader, 0, writer, 0)
        assert status == 0

    def _bad_access(
        self, _: object, access: int, address: int, size: int, value: int, __: object
    ) -> bool:
        try:
            if self.on_denied(access, address, size, value):
                return True
        except Exception as error:
            self.abort(error)
        if access in (unicorn.UC_MEM_FETCH_UNMAPPED, unicorn.UC_MEM_FETCH_PROT):
            self.abort(Fault(f"a jump to {address:#010x}, which is not in flash"))
        writes = access in (unicorn.UC_MEM_WRITE_UNMAPPED, unicorn.UC_MEM_WRITE_PROT)
        if writes and abs(address - self.register(arm.UC_ARM_REG_SP)) <= _LONGEST_PUSH:
            self.abort(Fault(f"the stack overflowed, to {address:#010x}"))
        verb = "write to" if writes else "read of"
        self.abort(Fault(f"a {verb} {address:#010x}, where the chip allows none"))
        return False

    def _trap(self, _: object, number: int, __: object) -> None:
        if self.register(arm.UC_ARM_REG_PC) >= _EXCEPTION_RETURN:
            self.state.stop = layout.RETURNED
        else:
            self.abort(Fault("a breakpoint, a supervisor call or a jump out of flash"))
        self.uc.emu_stop()

    def abort(self, error: Exception) -> None:
        """Have `run` raise this. For callbacks, whose own exceptions Unicorn may swallow."""
        self._error = self._error or error
        self.state.stop = layout.DEADLINE

    def register(self, number: int) -> int:
        """Like Unicorn's `reg_read`, in a third of the time."""
        uclib.uc_reg_read(self.uc._uch, number, ctypes.byref(self._word))
        return self._word.value

    def where(self) -> str:
        return self.program.locate(self.state.address or self.register(arm.UC_ARM_REG_PC))

    def jump(self, address: int) -> None:
        """Go on from elsewhere, at no cost."""
        state = self.state
        state.next_address, state.flags, state.float_results = address, layout.MOVES_STACK, 0

    def in_it_block(self) -> bool:
        row = self._rows[layout.FIRST_ROW + (self.state.next_address - FLASH) // 2]
        return bool(row.flags & layout.CONDITIONAL)

    def set_stack(self, top: int, size: int | None = None) -> None:
        """Start afresh on this stack. With no size, it reaches down to the variables below it."""
        state = self.state
        ends = (span.stop for span in self.program.sections.values() if RAM < span.stop < top)
        state.stack_limit = top - size if size else max(ends, default=RAM)
        state.lowest_sp, self._stack_top = top - self._stack_top + state.lowest_sp, top
        self._table()["open_calls"][self._decoded] = state.depth = 0

    def run(self) -> int:
        """Run until the deadline, a WFI or the end of a handler, and say which."""
        state = self.state
        while True:
            state.stop = layout.RUNNING
            if status := uclib.uc_emu_start(self.uc._uch, state.next_address | 1, 0, 0, 0):
                self.abort(Fault(f"an instruction that cannot run: {unicorn.UcError(status)}"))
            if self._error:
                failure, self._error = self._error, None
                raise failure
            if state.stop < layout.UNDECODED:
                return state.stop
            if state.stop == layout.UNDECODED:
                self._decode_from(state.next_address)
            elif state.stop == layout.UNALIGNED:
                raise Fault(f"an unaligned multi-word or float access to {state.register:#x}")
            elif state.stop == layout.FORBIDDEN:
                raise Fault("a floating-point instruction before CPACR has enabled the FPU")
            else:
                raise Violation(f"the stack overflowed, to {state.lowest_sp:#010x}")

    def _decode_from(self, address: int) -> None:
        """Decode up to the next branch: what follows it may be data."""
        conditional = 0
        while address < self.state.flash_end:
            index, at = layout.FIRST_ROW + (address - FLASH) // 2, address - FLASH
            if self._rows[index].flags:
                return
            halfword = int.from_bytes(self.flash[at : at + 2], "little")
            row = decode.decode(self.flash[at : at + decode.size_of(halfword)], address)
            row.flags |= layout.CONDITIONAL * (conditional > 0)
            row.flags |= layout.ENTRY * (address in self.program.functions)
            self._rows[index] = row
            self._decoded.append(index)
            if row.flags & (layout.JUMPS | layout.MAY_JUMP):
                return
            conditional = decode.it_length(halfword) or conditional - 1
            address += row.size

    def add_exit(self, address: int) -> None:
        """Put a WFI there that costs nothing, for functions to return to."""
        self.flash[address - FLASH : address - FLASH + 2] = b"\x30\xbf"
        row = Row(flags=layout.DECODED | layout.SLEEPS, size=2)
        self._rows[layout.FIRST_ROW + (address - FLASH) // 2] = row

    def _table(self) -> np.ndarray:
        return np.frombuffer(self._shared, np.dtype(Row))

    def clear_counters(self) -> None:
        table, state = self._table(), self.state
        for name in ("runs", "spent_cycles", "calls", "inclusive_instructions", "inclusive_cycles"):
            table[name][self._decoded] = 0
        for depth in range(state.depth):
            state.call_instructions[depth] = state.own_instructions
            state.call_cycles[depth] = state.own_cycles
        state.lowest_sp = self._stack_top

    def counters(self, seconds: float | None = None) -> Counters:
        rows = self._table()[self._decoded]
        addresses = FLASH + 2 * (np.array(self._decoded, int) - layout.FIRST_ROW)
        owners = np.searchsorted(self.program.starts, addresses, "right")
        names = ["(no symbol)", *map(self.program.functions.get, self.program.starts)]

        def by_function(*columns: str) -> dict[str, Cost]:
            sums: list[Counter] = [Counter() for _ in columns]
            for total, column in zip(sums, columns, strict=True):
                values = np.bincount(owners, rows[column])
                for owner in np.flatnonzero(values):
                    total[names[owner]] += int(values[owner])
            return {name: Cost(*(each[name] for each in sums)) for name, _ in sums[2].most_common()}

        cycles = int(rows["spent_cycles"].sum())
        return Counters(
            instructions=int(rows["runs"].sum()),
            cycles=cycles,
            stack_bytes=self._stack_top - self.state.lowest_sp,
            seconds=cycles / CORE_HZ if seconds is None else seconds,
            profile=by_function("calls", "runs", "spent_cycles"),
            inclusive=by_function("calls", "inclusive_instructions", "inclusive_cycles"),
        )
