"""The DMA controllers, in direct mode. Data moves in blocks, when a peripheral catches up."""

from functools import partial
from typing import TYPE_CHECKING, Any

from sideband.device.virtual.emulator.peripherals.base import Peripheral
from sideband.device.virtual.emulator.program import FLASH, RAM

if TYPE_CHECKING:
    from sideband.device.virtual.emulator.chip import Chip

_IRQS = {1: (11, 12, 13, 14, 15, 16, 17, 47), 2: (56, 57, 58, 59, 60, 68, 69, 70)}
_FLAG_SHIFTS = (0, 6, 16, 22)
_FLAGS = {"FEIF": 0, "DMEIF": 2, "TEIF": 3, "HTIF": 4, "TCIF": 5}
_HALF, _COMPLETE = 1 << _FLAGS["HTIF"], 1 << _FLAGS["TCIF"]
_ENABLE_BITS = 0x1F  # EN and the interrupt enables: all that may change while a stream runs
TO_MEMORY, FROM_MEMORY = 0, 1
# (controller, stream, channel): the peripheral, the direction and the bytes in an item.
_REQUESTS = {
    (2, 0, 0): ("adc", TO_MEMORY, 2),
    (2, 4, 0): ("adc", TO_MEMORY, 2),
    (1, 5, 4): ("usart", TO_MEMORY, 1),
    (1, 6, 4): ("usart", FROM_MEMORY, 1),
}


def _table() -> str:
    lines = []
    for name, offset, first in (("LISR", 0, 0), ("HISR", 4, 4), ("LIFCR", 8, 0), ("HIFCR", 12, 4)):
        prefix, suffix = ("", "!") if "S" in name else ("C", "")
        lines += [name, hex(offset)] + [
            f"{prefix}{flag}{first + index}:{shift + bit}{suffix}"
            for index, shift in enumerate(_FLAG_SHIFTS)
            for flag, bit in _FLAGS.items()
        ]
    for n in range(8):
        at = 0x10 + 0x18 * n
        lines.append(f"""
        S{n}CR {at:#x} EN:0 DMEIE:1 TEIE:2 HTIE:3 TCIE:4 DIR:6+2 CIRC:8 MINC:10 PSIZE:11+2
            MSIZE:13+2 PL:16+2 DBM:18 CT:19 CHSEL:25+3
        S{n}NDTR {at + 4:#x} NDT:0+16
        S{n}PAR {at + 8:#x} PA:0+32
        S{n}M0AR {at + 12:#x} M0A:0+32
        S{n}M1AR {at + 16:#x} M1A:0+32""")
    return " ".join(lines)


class Stream:
    def __init__(self, dma: "Dma", number: int) -> None:
        self._dma, self._number = dma, number
        self.cr, self.ndtr, self.par, *self.addresses = (
            getattr(dma, f"S{number}{name}") for name in ("CR", "NDTR", "PAR", "M0AR", "M1AR")
        )
        for register in (self.cr, self.ndtr, self.par, *self.addresses):
            register.on_write = partial(self._wrote, register)
        self._status = dma.HISR if number >= 4 else dma.LISR
        self._shift = _FLAG_SHIFTS[number % 4]
        self._length = self._item_bytes = 0
        self.client: Any = None  # the peripheral that it last served

    def _require(self, condition: object, message: str) -> None:
        self._dma.require(condition, f"stream {self._number} {message}")

    def _wrote(self, register: Any, old: Any) -> None:
        cr = self.cr
        if register is cr:
            if old.EN and not cr.EN:
                cr.value = old.value & ~_ENABLE_BITS | cr.value & _ENABLE_BITS
                self._stop()
            elif old.EN:
                changed = (cr.value ^ old.value) & ~_ENABLE_BITS
                self._require(not changed, "was set up while it was running")
            elif cr.EN:
                self._start()
            self.update_line()
            if self.client:
                self.client.plan()
        elif cr.EN:
            idle = cr.DBM and register is self.addresses[1 - cr.CT]
            self._require(idle, f"is using {register.layout.name}, which was written")
            self._locate(register)
        elif register is self.ndtr:
            self._length = register.value

    def _start(self) -> None:
        cr = self.cr
        self._require(not self._status.value >> self._shift & 0x3D, "was started with flags set")
        self._require(self._length, "was started with NDTR = 0")
        request = _REQUESTS.get((self._dma.number, self._number, cr.CHSEL))
        self._require(request, f"has no modelled request on channel {cr.CHSEL}")
        assert request
        name, direction, self._item_bytes = request
        client = self.client = getattr(self._dma.chip, name)
        data_register = client.base + client.DR.layout.offset
        self._require(self.par.value == data_register, f"must point at {client.name}'s DR")
        self._require(direction == cr.DIR, "runs in the wrong direction")
        sizes = {1 << cr.PSIZE, 1 << cr.MSIZE}
        self._require(sizes == {self._item_bytes}, f"must move {self._item_bytes}-byte items")
        self._require(cr.MINC, "does not step through memory")
        self.ndtr.value = self._length
        for register in self.addresses[: 1 + cr.DBM]:
            self._locate(register)
        client.streams[direction] = self

    def _stop(self) -> None:
        self.cr.EN = 0
        self.client.streams[self.cr.DIR] = None
        self._status.value |= _COMPLETE << self._shift

    def _locate(self, register: Any) -> tuple[Any, int]:
        address, core = register.value, self._dma.chip.core
        in_flash = address < RAM and self.cr.DIR == FROM_MEMORY
        memory, at = (core.flash, address - FLASH) if in_flash else (core.ram, address - RAM)
        if at % self._item_bytes or not 0 <= at <= len(memory) - self._length * self._item_bytes:
            self._require(False, f"has a buffer at {address:#x} that is unaligned or outside RAM")
        return memory, at

    def until_event(self) -> int:
        """Items until it interrupts or ends."""
        left, half = self.ndtr.value, self._length // 2
        return left - half if self.cr.HTIE and left > half else left

    def _advance(self, most_bytes: int) -> tuple[Any, slice]:
        cr, left, size = self.cr, self.ndtr.value, self._item_bytes
        items = min(left, most_bytes // size)
        memory, at = self._locate(self.addresses[cr.CT & cr.DBM])
        at += (self._length - left) * size
        self.ndtr.value = left - items
        if left > self._length // 2 >= left - items:
            self._status.value |= _HALF << self._shift
        if items == left:
            if cr.CIRC or cr.DBM:
                self._status.value |= _COMPLETE << self._shift
                self.ndtr.value = self._length
                cr.CT ^= cr.DBM
            else:
                self._stop()
        self.update_line()
        return memory, slice(at, at + items * size)

    def store(self, data: bytes) -> bytes:
        """Returns what it could not take."""
        while data and self.cr.EN:
            memory, span = self._advance(len(data))
            memory[span], data = data[: span.stop - span.start], data[span.stop - span.start :]
        return data

    def fetch(self, most_bytes: int) -> bytes:
        memory, span = self._advance(most_bytes)
        return memory[span]

    def update_line(self) -> None:
        # Each interrupt enable lies one bit below its flag.
        level = self._status.value >> self._shift & self.cr.value << 1 & 0x3C
        self._dma.chip.nvic.set_line(_IRQS[self._dma.number][self._number], level)


class Dma(Peripheral):
    TABLE = _table()

    def __init__(self, chip: "Chip", number: int) -> None:
        base = 0x4002_6000 + 0x400 * (number - 1)
        super().__init__(chip, f"DMA{number}", base, f"AHB1ENR.DMA{number}EN")
        self.number = number
        self._streams = [Stream(self, index) for index in range(8)]

    def catch_up(self) -> None:
        (self.chip.adc if self.number == 2 else self.chip.usart).catch_up()

    def _clear_flags(self, old: Any) -> None:
        self.registers[old.layout.name[0] + "ISR"].value &= ~(self.LIFCR.value | self.HIFCR.value)
        self.LIFCR.value = self.HIFCR.value = 0
        for stream in self._streams:
            if stream.client:
                stream.update_line()

    wrote_LIFCR = wrote_HIFCR = _clear_flags
