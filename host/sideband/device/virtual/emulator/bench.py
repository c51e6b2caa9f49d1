"""The emulator's side of `Bench`."""

import itertools
import mmap
import queue
import struct
import threading
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from unicorn import arm_const as arm

from sideband.device.virtual.bench import Rows, Run
from sideband.device.virtual.emulator import requests
from sideband.device.virtual.emulator.core import Core
from sideband.device.virtual.emulator.program import FLASH, RAM, Program
from sideband.device.virtual.emulator.violations import Violation
from sideband.errors import DeviceError

RAM_BYTES = 256 << 20
STACK_BYTES = 1 << 20
MAX_CALL_CYCLES = 2_000_000_000
MAX_UNCOUNTED_S = 300
_STACK_TOP = RAM + RAM_BYTES - 1024  # arguments past the fourth lie above it
_GUARD = b"\xc3" * 64
_RESULTS = {
    "int": (arm.UC_ARM_REG_R0, "u4", "i4"),
    "unsigned": (arm.UC_ARM_REG_R0, "u4", "u4"),
    "float": (arm.UC_ARM_REG_S0, "u4", "f4"),
    "double": (arm.UC_ARM_REG_D0, "u8", "f8"),
}


class Loaded:
    def __init__(self, elf: bytes) -> None:
        self.program = program = Program(elf)
        spans = program.sections.values()
        flash_end = max((span.stop for span in spans if span.start < RAM), default=FLASH)
        self.flash = mmap.mmap(-1, (flash_end - FLASH + 8192) & ~4095)
        self.ram = mmap.mmap(-1, RAM_BYTES)
        for address, content in program.contents.items():
            memory, at = self._find(address)
            memory[at : at + len(content)] = content
        self.flash_bytes = sum(map(len, program.contents.values()))
        self.ram_bytes = sum(len(span) for span in spans if span.start >= RAM)
        self._return = FLASH + len(self.flash) - 4
        self._free = (self.ram_bytes + STACK_BYTES) & ~15  # the gap is newlib's heap
        self._guards: dict[int, str] = {}

    @cached_property
    def _metered(self) -> Core:
        return Core(self.program, self.flash, self.ram)

    @cached_property
    def _unmetered(self) -> Core:
        return Core(self.program, self.flash, self.ram, metered=False)

    def _find(self, address: int | str) -> tuple[mmap.mmap, int]:
        address = self.program.address_of(address) if isinstance(address, str) else address
        return (self.ram, address - RAM) if address >= RAM else (self.flash, address - FLASH)

    def read(self, address: int | str, length: int) -> bytes:
        memory, at = self._find(address)
        return memory[at : at + length]

    def buffer(self, content: bytes, name: str = "a buffer") -> int:
        at, block = self._free, _GUARD + content + _GUARD
        if at + len(block) > RAM_BYTES - STACK_BYTES:
            raise DeviceError(f"the arguments pass {RAM_BYTES >> 20} MB: use fewer rows at a time")
        self.ram[at : at + len(block)] = block
        self._guards[at] = f"before the start of {name}"
        self._guards[at + len(block) - len(_GUARD)] = f"past the end of {name}"
        self._free = (at + len(block) + 15) & ~15
        return RAM + at + len(_GUARD)

    def run(
        self, function: str, arguments: Sequence[Any], returns: str, calls: int, count: bool
    ) -> tuple[Run, dict[int, np.ndarray]]:
        core = self._metered if count else self._unmetered
        entry = self.program.address_of(function)
        lasting = self._free, dict(self._guards)
        timer = threading.Timer(MAX_UNCOUNTED_S, core.uc.emu_stop)
        try:
            words, floats, arrays = self._place(arguments)
            core.set_stack(_STACK_TOP, STACK_BYTES // 2)
            core.add_exit(self._return)
            core.clear_counters()
            if not count:
                timer.start()
            register, bits, dtype = _RESULTS[returns]
            values = np.empty(calls, bits)
            for row in range(calls):
                self._call(core, entry, [word + row * step for word, step in words], floats)
                values[row] = core.uc.reg_read(register)
            for at, place in self._guards.items():
                if self.ram[at : at + len(_GUARD)] != _GUARD:
                    raise DeviceError(f"{function} wrote {place}")
        except Violation as error:
            raise DeviceError(f"{function} stopped at {core.where()}: {error}") from None
        finally:
            timer.cancel()
            self._free, self._guards = lasting
        changed = {
            index: np.frombuffer(after, array.dtype).reshape(array.shape)
            for index, (address, array) in arrays.items()
            if (after := self.read(address, array.nbytes)) != array.tobytes()
        }
        return Run(**vars(core.counters()), value=values.view(dtype)), changed

    def _place(
        self, arguments: Sequence[Any]
    ) -> tuple[list[tuple[int, int]], list[int], dict[int, tuple[int, np.ndarray]]]:
        """Integer arguments with their step from row to row, floats as bits, and the arrays."""
        words, floats, arrays = [], [], {}
        for index, item in enumerate(arguments):
            if isinstance(item, Rows | np.ndarray):
                array = item.array if isinstance(item, Rows) else item
                address = self.buffer(array.tobytes(), f"argument {index + 1}")
                arrays[index] = address, array
                words.append((address, array[:1].nbytes if isinstance(item, Rows) else 0))
            elif isinstance(item, float | np.floating):
                floats.append(int(np.float32(item).view("u4")))
            else:
                words.append((int(item) & 0xFFFF_FFFF, 0))
        return words, floats, arrays

    def _call(self, core: Core, entry: int, words: list[int], floats: list[int]) -> None:
        write, state = core.uc.reg_write, core.state
        for number, word in enumerate(words[:4]):
            write(arm.UC_ARM_REG_R0 + number, word)
        for number, bits in enumerate(floats):
            write(arm.UC_ARM_REG_S0 + number, bits)
        struct.pack_into(f"<{len(words[4:])}I", self.ram, _STACK_TOP - RAM, *words[4:])
        write(arm.UC_ARM_REG_SP, _STACK_TOP)
        write(arm.UC_ARM_REG_LR, self._return | 1)
        state.flash_line, state.deadline = 0, state.cycles + MAX_CALL_CYCLES
        core.jump(entry)
        core.run()
        if core.uc.reg_read(arm.UC_ARM_REG_PC) != self._return + 2:
            raise Violation("it does not return")


class Service:
    def __init__(self) -> None:
        self._loaded: dict[int, Loaded] = {}
        self._keys = itertools.count()

    def dispatch(self, method: str, *arguments: Any) -> Any:
        return getattr(self, method)(*arguments)

    def load(self, elf: bytes) -> tuple[int, int, int]:
        key = next(self._keys)
        loaded = self._loaded[key] = Loaded(elf)
        return key, loaded.flash_bytes, loaded.ram_bytes

    def unload(self, key: int) -> None:
        del self._loaded[key]

    def buffer(self, key: int, content: bytes) -> int:
        return self._loaded[key].buffer(content)

    def read(self, key: int, address: int | str, length: int) -> bytes:
        return self._loaded[key].read(address, length)

    def run(self, key: int, *request: Any) -> tuple[Run, dict[int, np.ndarray]]:
        return self._loaded[key].run(*request)


if __name__ == "__main__":
    service, inbox = Service(), queue.SimpleQueue[requests.Request]()
    requests.listen(inbox.put)
    while True:
        requests.answer(service.dispatch, inbox.get())
