"""Call C functions on a bare emulated Cortex-M4F, and count what they cost."""

import os
import shutil
import subprocess
import tempfile
import weakref
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from sideband import toolchain
from sideband.device.virtual.counters import Counters
from sideband.device.virtual.process import EmulatorProcess
from sideband.errors import DeviceError

Returns = Literal["int", "unsigned", "float", "double"]

_GCC_FLAGS = [
    *("-mcpu=cortex-m4", "-mthumb", "-mfpu=fpv4-sp-d16", "-mfloat-abi=hard", "-O2"),
    *("-ffunction-sections", "-fdata-sections", "-nostartfiles", "--specs=nosys.specs"),
]
# Far more room than the chip has, so that code that does not fit can still be measured.
_LINKER_SCRIPT = """
MEMORY {
    FLASH (rx) : ORIGIN = 0x08000000, LENGTH = 63M
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = 32M
}
SECTIONS {
    .text : { *(.text*) } > FLASH
    .rodata : ALIGN(16) { *(.rodata*) } > FLASH
    .data : { *(.data*) } > RAM
    .bss : { *(.bss*) *(COMMON) . = ALIGN(8); end = .; } > RAM
    /DISCARD/ : { *(.ARM.exidx*) *(.ARM.extab*) }
}
"""


@dataclass(frozen=True)
class Rows:
    """An argument of `Bench.map`: each call gets a pointer to the next row of this array."""

    array: np.ndarray


@dataclass(frozen=True)
class Run(Counters):
    """What the function returned (an array, from `map`), and the cost of all the calls."""

    value: Any


@cache
def _shared_process(owner: int) -> EmulatorProcess:
    """By process id, since a fork must not share its parent's pipes."""
    return EmulatorProcess("bench")


class Bench:
    """C sources, linked and loaded.

    `generated` maps file names to text: the .c and .cpp among them are compiled, and all can be
    included. Only `entries` and what they need are kept, so the sizes are theirs. "zig" builds as
    the firmware is built; "gcc" is `arm-none-eabi-gcc -O2`, with newlib. `flags` come last.

    An array argument is passed as a pointer, and what the function writes to it comes back.
    An int is 32 bits wide, and a float is a C `float`.
    """

    def __init__(
        self,
        entries: Sequence[str],
        sources: Iterable[str | Path] = (),
        generated: Mapping[str, str] | None = None,
        compiler: Literal["zig", "gcc"] = "zig",
        flags: Sequence[str] = (),
    ) -> None:
        if not _shared_process(os.getpid()).alive:
            _shared_process.cache_clear()
        self._process = _shared_process(os.getpid())
        elf = _link(entries, sources, generated or {}, compiler, flags)
        self.flash_bytes: int
        self.ram_bytes: int  # static data, without the stack
        self._key, self.flash_bytes, self.ram_bytes = self._process.ask("load", elf)
        self._unload = weakref.finalize(self, _UNUSED.append, (self._process, self._key))
        while _UNUSED:
            process, key = _UNUSED.pop()
            if process.alive:
                process.ask("unload", key)

    def call(self, function: str, *arguments: Any, returns: Returns = "int") -> Run:
        run = self._run(function, arguments, returns, calls=1, count=True)
        return Run(**vars(run) | {"value": run.value[0].item()})

    def map(
        self, function: str, *arguments: Any, returns: Returns = "int", count: bool = True
    ) -> Run:
        """One call for each row of the `Rows` arguments. Uncounted, it checks no alignment."""
        (calls,) = {len(item.array) for item in arguments if isinstance(item, Rows)}
        return self._run(function, arguments, returns, calls, count)

    def buffer(self, content: np.ndarray | int) -> int:
        """The address of memory that lasts from call to call: an array, or so many dirty bytes."""
        data = b"\xa5" * content if isinstance(content, int) else content.tobytes()
        return self._process.ask("buffer", self._key, data)

    def read(self, address: int | str, dtype: Any, count: int = 1) -> np.ndarray:
        """Memory at an address, or at a global variable."""
        data = self._process.ask("read", self._key, address, np.dtype(dtype).itemsize * count)
        return np.frombuffer(data, dtype)

    def _run(
        self, function: str, arguments: Sequence[Any], returns: Returns, calls: int, count: bool
    ) -> Run:
        request = (self._key, function, arguments, returns, calls, count)
        run, changed = self._process.ask("run", *request)
        for index, content in changed.items():
            item = arguments[index]
            (item.array if isinstance(item, Rows) else item)[...] = content
        return run

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._unload()


# A finalizer may run in the middle of a request, so it only leaves a note for the next Bench.
_UNUSED: list[tuple[EmulatorProcess, int]] = []


def _link(
    entries: Sequence[str],
    sources: Iterable[str | Path],
    generated: Mapping[str, str],
    compiler: str,
    flags: Sequence[str],
) -> bytes:
    script = f"EXTERN({' '.join(entries)}){_LINKER_SCRIPT}"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, text in {**generated, "bench.ld": script}.items():
            (folder / file).write_text(text, encoding="utf-8")
        files = [*sources, *(folder / file for file in generated if file.endswith((".c", ".cpp")))]
        arguments = [
            *(f"-I{folder}", f"-T{folder / 'bench.ld'}", "-Wl,--gc-sections"),
            f"-Wl,-e,{entries[0]}",
            *(*map(str, files), "-o", str(folder / "bench.elf"), *flags),
        ]
        if compiler == "zig":
            toolchain.zig_cc([*toolchain.CHIP_FLAGS, *toolchain.COMMON_FLAGS, *arguments])
        else:
            _gcc([*_GCC_FLAGS, *arguments, "-lm"])
        return (folder / "bench.elf").read_bytes()


def _gcc(arguments: list[str]) -> None:
    gcc = shutil.which("arm-none-eabi-gcc")
    if gcc is None:
        raise DeviceError("arm-none-eabi-gcc is not on PATH: install it, or build with zig")
    run = subprocess.run([gcc, *arguments], capture_output=True, text=True, errors="replace")
    if run.returncode:
        raise DeviceError(f"arm-none-eabi-gcc failed:\n{run.stderr.strip()}")
