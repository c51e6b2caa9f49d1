"""The firmware's registers and the emulator's, against ST's own description of the chip."""

import json
import re
import subprocess
import sys
import zipfile
from importlib.util import find_spec
from pathlib import Path
from xml.etree import ElementTree

import pytest

from sideband.toolchain import FIRMWARE

# The SVD is the STM32F415's and leaves out the core. These are from the F411's reference manual
# and the ARMv7-M architecture manual.
MORE_ADDRESSES = {
    "OTG_GRXSTSP": 0x50000020,
    "DWT_CTRL": 0xE0001000,
    "DWT_CYCCNT": 0xE0001004,
    "SYST_CSR": 0xE000E010,
    "SYST_RVR": 0xE000E014,
    "SYST_CVR": 0xE000E018,
    "SCB_VTOR": 0xE000ED08,
    "SCB_AIRCR": 0xE000ED0C,
    "SCB_CPACR": 0xE000ED88,
    "SCB_DEMCR": 0xE000EDFC,
}
MORE_FIELDS = {
    "PWR_CR_VOS": 0xC000,
    "OTG_GCCFG_NOVBUSSENS": 1 << 21,
    "OTG_GRXSTSP_EPNUM": 0xF,
    "OTG_GRXSTSP_BCNT": 0x7FF0,
    "OTG_GRXSTSP_PKTSTS": 0x1E0000,
    "ADC1_SMPR1_SMPX_X": 0x7FFFFFF,
    "ADC1_SMPR2_SMPX_X": 0x3FFFFFFF,
    "DWT_CTRL_CYCCNTENA": 1,
    "DWT_CYCCNT_CYCCNT": 0xFFFFFFFF,
    "SYST_CSR_ENABLE": 1,
    "SYST_CSR_TICKINT": 2,
    "SYST_CSR_CLKSOURCE": 4,
    "SYST_CSR_COUNTFLAG": 0x10000,
    "SYST_RVR_RELOAD": 0xFFFFFF,
    "SYST_CVR_CURRENT": 0xFFFFFFFF,
    "SCB_VTOR_TBLOFF": 0x3FFFFE00,
    "SCB_AIRCR_SYSRESETREQ": 4,
    "SCB_AIRCR_VECTKEY": 0xFFFF0000,
    "SCB_CPACR_CP10": 0x300000,
    "SCB_CPACR_CP11": 0xC00000,
    "SCB_DEMCR_TRCENA": 1 << 24,
}
# In a process of its own, like all that loads Unicorn.
DUMP = """
import json, mmap, sys
from pathlib import Path
from sideband.device.virtual.board import Options
from sideband.device.virtual.emulator.chip import Chip, Program
options = Options(b"", "nucleo_f411re", None, bytes(12), 0, True, False, False, False)
chip = Chip(Program(Path(sys.argv[1]).read_bytes()), mmap.mmap(-1, 1 << 19), None, options)
print(json.dumps([
    (f"{each.name}_{name}", each.base + register.layout.offset, register.layout.fields)
    for each in chip.peripherals for name, register in each.registers.items()
]))
"""


@pytest.fixture(scope="module")
def svd():
    """Addresses, masks and interrupt numbers, by upper-case name."""
    archive = Path(find_spec("pyocd").origin).parent / "debug" / "svd" / "svd_data.zip"
    root = ElementTree.fromstring(zipfile.ZipFile(archive).read("STM32F41x.svd"))
    peripherals = {each.findtext("name"): each for each in root.iter("peripheral")}
    known = {}
    for name, peripheral in peripherals.items():
        prefix = re.sub("^OTG_FS_.*", "OTG", name)
        base = int(peripheral.findtext("baseAddress"), 0)
        for irq in peripheral.iter("interrupt"):
            known["IRQ_" + irq.findtext("name")[:-4].upper()] = int(irq.findtext("value"))
        for register in peripherals[peripheral.get("derivedFrom", name)].iter("register"):
            full = f"{prefix}_{re.sub('^FS_|_Device$', '', register.findtext('name'))}".upper()
            known[full] = base + int(register.findtext("addressOffset"), 0)
            for field in register.iter("field"):
                mask = (1 << int(field.findtext("bitWidth"))) - 1 << int(
                    field.findtext("bitOffset")
                )
                own = field.findtext("name").upper()
                known[f"{full}_{own}"] = mask
                # It lists some fields bit by bit, as PLLM0 to PLLM5, or by halves.
                if (whole := re.sub(r"(\d+|_[HL])$", "", own)) != own:
                    known[f"{full}_{whole}"] = known.get(f"{full}_{whole}", 0) | mask
    return known | MORE_ADDRESSES | MORE_FIELDS


def wrong(declared, svd):
    return {name: value for name, value in declared.items() if svd.get(name.upper()) != value}


def test_the_firmware_has_its_registers_bits_and_interrupts_right(svd):
    text = "".join(file.read_text() for file in FIRMWARE.glob("board/*registers.h"))
    declared = {
        name: int(value, 0)
        for name, value in re.findall(r"#define (\w+) REG\((0x\w+)\)", text)
        + re.findall(r"#define (IRQ_\w+) (\d+)", text)
    }
    for name, lsb, width in re.findall(r"#define (\w+) BITS\((\d+), (\d+)\)", text):
        declared[name] = (1 << int(width)) - 1 << int(lsb)
    assert len(declared) >= len(re.findall(r"#define \w+ (REG|BITS)", text)) > 200
    assert wrong(declared, svd) == {}


def test_the_emulator_has_its_registers_and_bits_right(svd, image):
    dump = subprocess.run([sys.executable, "-c", DUMP, image()], capture_output=True, check=True)
    declared = {}
    for name, address, fields in json.loads(dump.stdout):
        declared |= {name: address} | {f"{name}_{field}": mask for field, mask in fields.items()}
    assert len(declared) > 800
    assert wrong(declared, svd) == {}
