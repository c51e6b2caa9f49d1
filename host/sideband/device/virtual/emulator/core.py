"""A Cortex-M4F with flash and RAM, and a meter on every instruction."""

import ctypes
import mmap
from collections import Counter

import numpy as np
import unicorn
from unicorn import arm_const as arm
from unicorn.unicorn_py3.unicorn import Uc

from sideband.device.virtual.counters import Cost, Counters
from sideband.device.virtual.emulator import decode, layout, native
from sideband.device.virtual.emulator.layout import Row, State
from sideband.device.virtual.emulator.program import FLASH, RAM, Program
from sideband.errors import DeviceError

CORE_HZ = 96_000_000
NEVER = 1 << 62


class Violation(DeviceError):
    """The code did what silicon would not forgive."""


class Fault(Violation):
    """A violation that silicon answers with a fault exception. `status` is its bit in CFSR."""

    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


BUS_ERROR, FETCH_ERROR, UNDEFINED, NO_FPU, UNALIGNED = 1 << 9, 1 << 8, 1 << 16, 1 << 19, 1 << 24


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
        # Without this, every start flushes the code that was translated at its `until` address.
        self.uc.ctl_exits_enabled(True)

        count = layout.FIRST_ROW + len(flash) // 2
        self._shared = mmap.mmap(-1, count * ctypes.sizeof(Row))
        self.state = State.from_buffer(self._shared)
        self.state.flash_end, self.state.deadline = FLASH + len(flash), NEVER
        self._rows = (Row * count).from_buffer(self._shared)
        self._decoded: list[int] = []
        self._error: Exception | None = None
        self.stack_top = RAM + len(ram)
        self.clear_counters()
        if metered:
            native.add_hook(self.uc._uch, _address_of(self._shared))

    def _bad_access(self, _: object, access: int, address: int, *__: object) -> bool:
        if access in (unicorn.UC_MEM_FETCH_UNMAPPED, unicorn.UC_MEM_FETCH_PROT):
            self.abort(Fault(f"a jump to {address:#010x}, which is not in flash", FETCH_ERROR))
        writes = access in (unicorn.UC_MEM_WRITE_UNMAPPED, unicorn.UC_MEM_WRITE_PROT)
        verb = "write to" if writes else "read of"
        self.abort(Fault(f"a {verb} {address:#010x}, where the chip allows none", BUS_ERROR))
        return False

    def abort(self, error: Exception) -> None:
        """Have `run` raise this. For callbacks, whose own exceptions Unicorn may swallow."""
        self._error = self._error or error
        self.state.stop = layout.DEADLINE

    def where(self) -> str:
        return self.program.locate(self.state.address or self.uc.reg_read(arm.UC_ARM_REG_PC))

    def jump(self, address: int) -> None:
        """Go on from elsewhere, at no cost."""
        state = self.state
        state.next_address, state.flags, state.float_results = address, layout.MOVES_STACK, 0

    def run(self) -> int:
        """Run until the deadline or a WFI, and say which. Anything else that stops it is 0."""
        state = self.state
        while True:
            state.stop = layout.RUNNING
            try:
                self.uc.emu_start(state.next_address | 1, 0)
            except unicorn.UcError as error:
                self.abort(Fault(f"an instruction that cannot run: {error}", UNDEFINED))
            if self._error:
                failure, self._error = self._error, None
                raise failure
            if state.stop in (layout.DEADLINE, layout.ASLEEP, layout.RUNNING):
                return state.stop
            if state.stop == layout.UNDECODED:
                self._decode_from(state.next_address)
            elif state.stop == layout.UNALIGNED:
                what = f"an unaligned multi-word or floating-point access to {state.register:#010x}"
                raise Fault(what, UNALIGNED)
            elif state.stop == layout.STACK_OVERFLOW:
                raise Violation(f"the stack overflowed, to {state.lowest_sp:#010x}")
            else:
                raise Fault("a jump out of flash", FETCH_ERROR)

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
        table["open_calls"][self._decoded] = state.depth = 0
        state.lowest_sp = self.stack_top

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
            stack_bytes=self.stack_top - self.state.lowest_sp,
            seconds=cycles / CORE_HZ if seconds is None else seconds,
            profile=by_function("calls", "runs", "spent_cycles"),
            inclusive=by_function("calls", "inclusive_instructions", "inclusive_cycles"),
        )
