"""The Cortex-M4's own: NVIC, system control block and cycle counter. All priorities are equal."""

from typing import TYPE_CHECKING, Any

from sideband.device.virtual.emulator import layout
from sideband.device.virtual.emulator.peripherals.base import Peripheral
from sideband.device.virtual.emulator.violations import Reset

if TYPE_CHECKING:
    from sideband.device.virtual.emulator.chip import Chip

_WORD = 0xFFFF_FFFF


class Nvic(Peripheral):
    """Sets of exceptions are bit masks. Lines are numbered as IRQs, so the core's are negative."""

    TABLE = " ".join(
        f"{name}{index} {offset + 4 * index:#x} {field}:0+32"
        for name, offset, field in (
            ("ISER", 0x100, "SETENA"),
            ("ICER", 0x180, "CLRENA"),
            ("ICPR", 0x280, "CLRPEND"),
        )
        for index in range(3)
    )
    NMI, HARD_FAULT, SYSTICK = -14, -13, -1
    ALWAYS_ENABLED = 0xFFFF

    def __init__(self, chip: "Chip") -> None:
        super().__init__(chip, "NVIC", 0xE000_E000)
        self.enabled, self.pending, self.lines, self.active = self.ALWAYS_ENABLED, 0, 0, 0

    def set_line(self, irq: int, level: object) -> None:
        bit = 1 << irq + 16
        if not level:
            self.lines &= ~bit
        elif not self.lines & bit:
            self.lines |= bit
            self.pend(irq)

    def pend(self, irq: int) -> None:
        self.pending |= 1 << irq + 16
        self.chip.interrupt_core()

    def read(self, register: Any) -> int:
        name = register.layout.name
        return (self.pending if "P" in name else self.enabled) >> 16 + 32 * int(name[-1]) & _WORD

    def write(self, register: Any, value: int) -> None:
        name = register.layout.name
        bits = value << 16 + 32 * int(name[-1])
        if name.startswith("ISER"):
            self.enabled |= bits
            self.chip.interrupt_core()
        elif name.startswith("ICER"):
            self.enabled &= ~bits
        else:
            self.pending &= ~bits | self.lines & ~self.active


class Scb(Peripheral):
    TABLE = """
    VTOR 0x08 TBLOFF:9+21
    AIRCR 0x0C SYSRESETREQ:2 VECTKEY:16+16
    CPACR 0x88 CP10:20+2 CP11:22+2
    DEMCR 0xFC TRCENA:24
    """

    def __init__(self, chip: "Chip") -> None:
        super().__init__(chip, "SCB", 0xE000_ED00)
        self.wrote_CPACR(None)

    def wrote_CPACR(self, old: Any) -> None:
        self.chip.state.forbidden = 0 if self.CPACR.CP10 & self.CPACR.CP11 & 1 else layout.FLOAT

    def read_AIRCR(self) -> int:
        return 0xFA05_0000

    def wrote_AIRCR(self, old: Any) -> None:
        self.require(self.AIRCR.VECTKEY == 0x05FA, "AIRCR was written without its key")
        if self.AIRCR.SYSRESETREQ:
            raise Reset("SFTRSTF")


class Dwt(Peripheral):
    """CYCCNT counts the meter's estimate, and stands while the core sleeps."""

    TABLE = """
    CTRL 0x0=0x40000000 CYCCNTENA:0
    CYCCNT 0x4 CYCCNT:0+32
    """

    def __init__(self, chip: "Chip") -> None:
        super().__init__(chip, "DWT", 0xE000_1000)
        self._counted_to = 0

    def catch_up(self) -> None:
        self.require(self.chip.scb.DEMCR.TRCENA, "accessed with DEMCR.TRCENA clear")
        cycles = self.chip.state.cycles
        self.CYCCNT.value += (cycles - self._counted_to) * self.CTRL.CYCCNTENA
        self.CYCCNT.value &= _WORD
        self._counted_to = cycles
