"""A built firmware image."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from elftools.elf.elffile import ELFFile

# As in firmware/board/stm32f411.ld. The settings lie between the boot vectors and the code.
BOOT_ADDRESS = 0x0800_0000
CODE_ADDRESS = 0x0801_0000
CODE_BYTES = 448 * 1024
RAM_ADDRESS = 0x2000_0000
RAM_BYTES = 128 * 1024


@dataclass(frozen=True)
class Image:
    elf: Path
    board: str

    @cached_property
    def parts(self) -> dict[int, bytes]:
        """What to write at each address, in order. One file would wipe the settings."""
        parts = {CODE_ADDRESS: bytearray(), BOOT_ADDRESS: bytearray()}
        with self.elf.open("rb") as file:
            loaded = [s for s in ELFFile(file).iter_segments("PT_LOAD") if s["p_filesz"]]
            for segment in sorted(loaded, key=lambda s: s["p_paddr"]):
                start = CODE_ADDRESS if segment["p_paddr"] >= CODE_ADDRESS else BOOT_ADDRESS
                parts[start] = parts[start].ljust(segment["p_paddr"] - start, b"\xff")
                parts[start] += segment.data()
        return {address: bytes(data) for address, data in parts.items()}

    @property
    def flash_bytes(self) -> int:
        return sum(map(len, self.parts.values()))

    @cached_property
    def ram_bytes(self) -> int:
        """With the sample arena and the stack."""
        with self.elf.open("rb") as file:
            sections = ELFFile(file).iter_sections()
            return sum(s["sh_size"] for s in sections if s["sh_addr"] >= RAM_ADDRESS)

    def usage(self) -> str:
        return (
            f"Flash: {self.flash_bytes:,} of {CODE_BYTES:,} bytes. "
            f"RAM: {self.ram_bytes:,} of {RAM_BYTES:,} bytes."
        )
