"""An ELF file, as far as the emulator needs it."""

import io
import struct
from bisect import bisect_right

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.enums import ENUM_ST_INFO_BIND, ENUM_ST_INFO_TYPE
from elftools.elf.sections import SymbolTableSection

from sideband.errors import DeviceError

FLASH = 0x0800_0000
RAM = 0x2000_0000
_SYMBOL = "<3I2BH"  # Elf32_Sym


class Program:
    def __init__(self, content: bytes) -> None:
        elf = ELFFile(io.BytesIO(content))
        loads = list(elf.iter_segments("PT_LOAD"))
        self.sections: dict[str, range] = {}
        self.contents: dict[int, bytes] = {}  # by the address that an uploader writes to
        self.symbols: dict[str, int] = {}
        self.functions: dict[int, str] = {}
        for section in elf.iter_sections():
            if isinstance(section, SymbolTableSection):
                self._read_symbols(section)
            elif section["sh_flags"] & SH_FLAGS.SHF_ALLOC and section["sh_size"]:
                start = section["sh_addr"]
                self.sections[section.name] = range(start, start + section["sh_size"])
                if section["sh_type"] != "SHT_NOBITS":
                    load = next(item for item in loads if item.section_in_segment(section))
                    self.contents[start - load["p_vaddr"] + load["p_paddr"]] = section.data()
        self.starts = sorted(self.functions)

    def _read_symbols(self, table: SymbolTableSection) -> None:
        # pyelftools' own iterator would take a tenth of the emulator's start.
        for name_at, address, _, info, _, section in struct.iter_unpack(_SYMBOL, table.data()):
            name, (bind, kind) = table.stringtable.get_string(name_at), divmod(info, 16)
            if kind == ENUM_ST_INFO_TYPE["STT_FUNC"] and address >= FLASH:
                address &= ~1
                if bind != ENUM_ST_INFO_BIND["STB_WEAK"] or address not in self.functions:
                    self.functions[address] = name
            if section:  # else it is undefined
                self.symbols[name] = address

    def address_of(self, name: str) -> int:
        if name not in self.symbols:
            raise DeviceError(f"{name} was not linked: it is misspelt, inlined or never used")
        return self.symbols[name]

    def locate(self, address: int) -> str:
        index = bisect_right(self.starts, address) - 1
        if index < 0 or address >= RAM:
            return f"{address:#010x}"
        start = self.starts[index]
        return f"{self.functions[start]}+{address - start:#x}"
