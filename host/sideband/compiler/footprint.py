"""What a header takes on the Cortex-M4F, read from a build made as the firmware is."""

import tempfile
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path

from elftools.common.construct_utils import ULEB128
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile
from elftools.elf.relocation import RelocationSection
from elftools.elf.sections import SymbolTableSection

from sideband import toolchain

# The deepest routine of the compiler's own library (software doubles, memcpy) stays below this.
_LIBRARY_STACK_BYTES = 96


@dataclass(frozen=True)
class Footprint:
    flash_bytes: int  # code and tables of both entry points, with the library routines they call
    ram_bytes: int  # the deepest stack; there is no static RAM


def entry_points(name: str, has_proba: bool) -> str:
    """C for entry(x, p), which keeps both of a header's functions, each with a frame of its own."""
    proba = f"{name}_predict_proba(x, p);" if has_proba else ""
    return f"""
__attribute__((noinline)) int label(const float *x) {{ return {name}_predict(x); }}
__attribute__((noinline)) void shares(const float *x, float *p) {{ {proba} }}
int entry(const float *x, float *p) {{ shares(x, p); return label(x); }}
"""


@lru_cache(maxsize=8)
def measure(header: str, name: str, has_proba: bool) -> Footprint:
    entry = entry_points(name, has_proba)
    flags = [*toolchain.COMMON_FLAGS, *toolchain.CHIP_FLAGS, "-g0"]
    with tempfile.TemporaryDirectory() as folder:
        source, built, linked = (Path(folder, "model" + end) for end in (".c", ".o", ".elf"))
        source.write_text(header + entry, encoding="ascii")
        toolchain.zig_cc([*flags, "-fstack-size-section", "-c", source, "-o", built])
        toolchain.zig_cc([*flags, "-Wl,--gc-sections", "-Wl,-e,entry", built, "-o", linked])
        with linked.open("rb") as image, built.open("rb") as parts:
            sections = ELFFile(image).iter_sections()
            flash = sum(
                section["sh_size"]
                for section in sections
                if section["sh_flags"] & SH_FLAGS.SHF_ALLOC and not section.name.startswith(".ARM")
            )
            return Footprint(flash, _deepest_stack(ELFFile(parts)))


def _deepest_stack(built: ELFFile) -> int:
    """Each function has a section, with its frame on record and its calls as relocations."""
    (table,) = (item for item in built.iter_sections() if isinstance(item, SymbolTableSection))
    symbols = list(table.iter_symbols())
    frames, callees = {}, {}
    for section in built.iter_sections():
        if section.name == ".stack_sizes":
            frames[section["sh_link"]] = ULEB128("size").parse(section.data()[4:])
        elif isinstance(section, RelocationSection) and section.name.startswith(".rel.text"):
            targets = (symbols[entry["r_info_sym"]] for entry in section.iter_relocations())
            callees[section["sh_info"]] = {target["st_shndx"] for target in targets}

    @cache
    def depth(function: int | str) -> int:
        if function == "SHN_UNDEF":
            return _LIBRARY_STACK_BYTES
        below = callees.get(function, set()) - {function}
        return frames.get(function, 0) + max(map(depth, below), default=0)

    return max(map(depth, frames))
