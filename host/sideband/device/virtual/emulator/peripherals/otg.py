"""The USB controller, OTG_FS, as a device: its registers, its FIFOs and its side of the bus."""

import math
from collections import deque
from dataclasses import dataclass, field
from enum import Enum
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from sideband.device.virtual.emulator.peripherals.base import Peripheral, Register

if TYPE_CHECKING:
    from sideband.device.virtual.emulator.chip import Chip

IRQ = 67
ENDPOINTS = 4
_FIFO_STRIDE = 0x1000
FIFOS = range(0x5000_1000, 0x5000_1000 + ENDPOINTS * _FIFO_STRIDE)
_FIFO_WORDS = 320
_SETUP_WORDS = 10  # that the receive FIFO keeps free
_OUT_PACKET, _OUT_DONE, _SETUP_DONE, _SETUP_PACKET = 2, 3, 4, 6
_FORCED_MODE_S = 25e-3
_PINS, _FUNCTION = (11, 12), 10
_COMMANDS = 0x5C00_0000  # CNAK, SNAK, SD0PID and EPDIS, which read as 0
_PARTS = ("CTL", "INT", "TSIZ")
_CONTROL = """
    USBAEP:15 NAKSTS:17! EPTYP:18+2 STALL:21 CNAK:26 SNAK:27 EPDIS:30 EPENA:31"""
_TABLE = """
    GAHBCFG 0x008 GINT:0
    GUSBCFG 0x00C=0xA00 PHYSEL:6 HNPCAP:9 TRDT:10+4 FDMOD:30
    GRSTCTL 0x010=0x80000000 CSRST:0 RXFFLSH:4 TXFFLSH:5 TXFNUM:6+5 AHBIDL:31!
    GINTSTS 0x014 RXFLVL:4! USBSUSP:11 USBRST:12 ENUMDNE:13 IEPINT:18! OEPINT:19!
    GINTMSK 0x018 RXFLVLM:4 USBSUSPM:11 USBRST:12 ENUMDNEM:13 IEPINT:18 OEPINT:19
    GRXSTSP 0x020 EPNUM:0+4! BCNT:4+11! PKTSTS:17+4!
    GRXFSIZ 0x024=0x200 RXFD:0+16
    GNPTXFSIZ 0x028=0x200 TX0FSA:0+16 TX0FD:16+16
    GCCFG 0x038 PWRDWN:16 NOVBUSSENS:21
    DCFG 0x800=0x2200000 DSPD:0+2 DAD:4+7
    DCTL 0x804 SDIS:1
    DIEPMSK 0x810 XFRCM:0
    DOEPMSK 0x814 XFRCM:0 STUPM:3
    DAINT 0x818 IEPINT:0+16! OEPINT:16+16!
    DAINTMSK 0x81C IEPM:0+16 OEPINT:16+16
    DIEPTSIZ0 0x910 XFRSIZ:0+7 PKTCNT:19+2
    DOEPTSIZ0 0xB10 XFRSIZ:0+7 PKTCNT:19 STUPCNT:29+2
    """ + "".join(
    f"""
    DIEPINT{n} {0x908 + 32 * n:#x} XFRC:0 EPDISD:1 INEPNE:6!
    DOEPINT{n} {0xB08 + 32 * n:#x} XFRC:0 STUP:3"""
    + (
        f"""
    DIEPTXF{n} {0x100 + 4 * n:#x}=0x2000400 INEPTXSA:0+16 INEPTXFD:16+16
    DIEPCTL{n} {0x900 + 32 * n:#x} MPSIZ:0+11 TXFNUM:22+4 SD0PID_SEVNFRM:28 {_CONTROL}
    DOEPCTL{n} {0xB00 + 32 * n:#x} MPSIZ:0+11 SD0PID_SEVNFRM:28 {_CONTROL}
    DIEPTSIZ{n} {0x910 + 32 * n:#x} XFRSIZ:0+19 PKTCNT:19+10
    DOEPTSIZ{n} {0xB10 + 32 * n:#x} XFRSIZ:0+19 PKTCNT:19+10"""
        if n
        else f"""
    DIEPCTL0 0x900=0x8000 MPSIZ:0+2 TXFNUM:22+4 {_CONTROL}
    DOEPCTL0 0xB00=0x8000 MPSIZ:0+2! {_CONTROL}"""
    )
    for n in range(ENDPOINTS)
)


class Handshake(Enum):
    ACK = "ACK"
    NAK = "NAK"
    STALL = "STALL"


@dataclass(eq=False)
class Endpoint:
    number: int
    is_in: bool
    control: Any
    flags: Any
    size: Any
    toggle: int = 0
    fifo: bytearray = field(default_factory=bytearray)
    unwritten: int = 0  # bytes of the transfer that the firmware has yet to put in the FIFO

    @property
    def packet_bytes(self) -> int:
        return self.control.MPSIZ if self.number else 64 >> self.control.MPSIZ

    def __str__(self) -> str:
        return f"endpoint {self.number} {'IN' if self.is_in else 'OUT'}"


class Otg(Peripheral):
    TABLE = _TABLE

    def __init__(self, chip: "Chip") -> None:
        super().__init__(chip, "OTG", 0x5000_0000, "AHB2ENR.OTGFSEN")
        self.ins = [self._endpoint("DIEP", number) for number in range(ENDPOINTS)]
        self.outs = [self._endpoint("DOEP", number) for number in range(ENDPOINTS)]
        self._owners = {
            register: endpoint
            for endpoint in self.ins + self.outs
            for register in (endpoint.control, endpoint.flags, endpoint.size)
        }
        self._arrivals: deque[tuple[Endpoint, int, bytes]] = deque()
        self._unread = b""  # of the packet whose status was popped
        self._filling: Endpoint | None = None  # in the middle of a packet
        self._device_from = math.inf
        self.attached = False

    def _endpoint(self, way: str, number: int) -> Endpoint:
        control, flags, size = (self.registers[f"{way}{part}{number}"] for part in _PARTS)
        return Endpoint(number, way == "DIEP", control, flags, size)

    # The firmware's side.

    def _access(self, register: Register) -> None:
        super()._access(register)
        if self._filling:
            self.require(False, "a register was accessed between the words of a packet (errata)")
        if register.layout.offset >= 0x800 and self.chip.now < self._device_from:
            self.require(False, "a device register was accessed within 25 ms of FDMOD, or before")

    def write(self, register: Any, value: int) -> None:
        old = register.holding(register.value)
        super().write(register, value)
        endpoint = self._owners.get(register)
        if register is self.GINTSTS or (endpoint and register is endpoint.flags):
            register.value = old.value & ~(value & ~register.layout.read_only)
        elif endpoint and register is endpoint.control:
            self._control(endpoint, old)
        elif endpoint and endpoint is not self.outs[0]:
            self.require(not endpoint.control.EPENA, f"{endpoint} was resized during a transfer")
        self._update()

    def wrote_GUSBCFG(self, old: Any) -> None:
        if self.GUSBCFG.FDMOD and not old.FDMOD:
            self._device_from = self.chip.now + _FORCED_MODE_S

    def wrote_GRSTCTL(self, old: Any) -> None:
        reset = self.GRSTCTL
        self.require(self.chip.rcc.usb_hz, "a reset or flush never ends without the 48 MHz clock")
        for endpoint in self.ins:
            if reset.TXFFLSH and reset.TXFNUM in (endpoint.control.TXFNUM, 16):
                self.require(not endpoint.control.EPENA, f"{endpoint} was flushed while enabled")
                endpoint.fifo.clear()
        if reset.RXFFLSH:
            self._arrivals.clear()
        reset.value = reset.layout.reset

    def _wrote_connection(self, old: Any) -> None:
        was_attached = self.attached
        self.attached = bool(self.GCCFG.PWRDWN and self.GCCFG.NOVBUSSENS and not self.DCTL.SDIS)
        if self.attached != was_attached:
            self.chip.usb_host.restart()

    wrote_GCCFG = wrote_DCTL = _wrote_connection

    def _control(self, endpoint: Endpoint, old: Any) -> None:
        control, flags = endpoint.control, endpoint.flags
        starts, control.EPENA = control.EPENA and not old.EPENA, control.EPENA | old.EPENA
        if not endpoint.number:
            control.STALL |= old.STALL
        elif control.SD0PID_SEVNFRM:
            endpoint.toggle = 0
        if control.EPDIS:
            self.require(endpoint.is_in, "disabling OUT needs a global NAK, which is not modelled")
            self.require(old.EPENA and old.NAKSTS, f"{endpoint} must be enabled and NAK for EPDIS")
            control.EPENA, flags.EPDISD, endpoint.unwritten = 0, 1, 0
        if control.CNAK or control.SNAK:
            control.NAKSTS = control.SNAK
            if endpoint.is_in:
                flags.INEPNE = control.SNAK
        control.value &= ~_COMMANDS
        if starts:
            self._start(endpoint)
        self.chip.usb_host.plan()

    def _start(self, endpoint: Endpoint) -> None:
        size, packet = endpoint.size, endpoint.packet_bytes
        self.require(endpoint.control.USBAEP and packet, f"{endpoint} was enabled, but is inactive")
        if endpoint.is_in:
            self.require(not endpoint.fifo, f"{endpoint} starts with old data in its FIFO")
            self.require(endpoint.number == endpoint.control.TXFNUM, f"{endpoint} has no FIFO")
            fits = max(1, math.ceil(size.XFRSIZ / packet)) == size.PKTCNT
            endpoint.unwritten = size.XFRSIZ
        else:
            fits = size.PKTCNT and size.PKTCNT * packet == size.XFRSIZ
        self.require(fits, f"{endpoint} has {size.PKTCNT} packets for {size.XFRSIZ} bytes")

    def _fifo_span(self, number: int) -> range:
        value = self.registers[f"DIEPTXF{number}" if number else "GNPTXFSIZ"].value
        return range(value & 0xFFFF, (value & 0xFFFF) + (value >> 16))

    def write_fifo(self, address: int, size: int, word: int) -> None:
        number = (address - FIFOS.start) // _FIFO_STRIDE
        endpoint = self.ins[number]
        if endpoint.unwritten <= 0 or self._filling not in (None, endpoint) or size != 4:
            self.require(False, f"{endpoint} was given something other than its next word")
        endpoint.fifo += word.to_bytes(4, "little")[: endpoint.unwritten]
        endpoint.unwritten -= 4
        self._filling = endpoint
        if endpoint.unwritten <= 0 or len(endpoint.fifo) % 64 == 0:
            self._filling = None
            fits = len(endpoint.fifo) <= 4 * len(self._fifo_span(number))
            self.require(fits, f"{endpoint} was given more than its FIFO holds")
            self.chip.usb_host.plan()

    def read_fifo(self, size: int) -> int:
        if not self._unread or size != 4:
            self.require(False, "the receive FIFO was read past a packet's end, or not by words")
        word, self._unread = self._unread[:4], self._unread[4:]
        return int.from_bytes(word, "little")

    def read_GRXSTSP(self) -> None:
        self.require(self._arrivals, "the receive FIFO was popped while empty")
        self.require(not self._unread, "the receive FIFO was popped before its packet was read")
        endpoint, status, self._unread = self._arrivals.popleft()
        self.GRXSTSP.value = status << 17 | len(self._unread) << 4 | endpoint.number
        if status == _OUT_DONE:
            endpoint.flags.XFRC, endpoint.control.EPENA = 1, 0
        elif status == _SETUP_DONE:
            endpoint.flags.STUP, endpoint.control.EPENA = 1, 0
        self._update()

    def _update(self) -> None:
        waiting, in_mask, out_mask = 0, self.DIEPMSK.value, self.DOEPMSK.value
        for number in range(ENDPOINTS):
            if self.ins[number].flags.value & in_mask:
                waiting |= 1 << number
            if self.outs[number].flags.value & out_mask:
                waiting |= 1 << 16 + number
        self.DAINT.value, status = waiting, self.GINTSTS
        waiting &= self.DAINTMSK.value
        status.IEPINT, status.OEPINT = waiting & 0xFFFF != 0, waiting >> 16 != 0
        status.RXFLVL = bool(self._arrivals)
        self.chip.nvic.set_line(IRQ, self.GAHBCFG.value and status.value & self.GINTMSK.value)

    # The bus's side.

    def signal(self, event: str) -> None:
        """USBRST, ENUMDNE or USBSUSP."""
        if event == "USBRST":
            port = self.chip.ports["A"]
            routed = all(port.function(pin) == _FUNCTION for pin in _PINS)
            self.require(routed, f"PA11 and PA12 are not set to alternate function {_FUNCTION}")
            self.require(self.DCFG.DSPD == 3, "DSPD is not full speed")
            self.require(self.GUSBCFG.TRDT == 6, "TRDT must be 6 with the core above 32 MHz")
            for endpoint in self.ins[1:] + self.outs[1:]:
                endpoint.control.USBAEP = 0
        setattr(self.GINTSTS, event, 1)
        self._update()

    def check_fifos(self) -> None:
        spans = [self._fifo_span(each.number) for each in self.ins if each.control.USBAEP]
        self.require(all(len(span) >= 16 for span in spans), "a transmit FIFO is under 16 words")
        spans = sorted([range(self.GRXFSIZ.value), *spans], key=lambda span: span.start)
        self.require(all(a.stop <= b.start for a, b in pairwise(spans)), "its FIFOs overlap")
        self.require(spans[-1].stop <= _FIFO_WORDS, f"its FIFOs pass {_FIFO_WORDS} words")

    def _arrive(self, endpoint: Endpoint, status: int, data: bytes = b"") -> None:
        self._arrivals.append((endpoint, status, data))
        self._update()

    def take_setup(self, packet: bytes) -> None:
        self.check_fifos()
        size = self.DOEPTSIZ0
        self.require(size.STUPCNT, "a SETUP packet came with STUPCNT at 0")
        size.STUPCNT -= 1
        for endpoint in (self.ins[0], self.outs[0]):
            endpoint.control.STALL, endpoint.control.NAKSTS, endpoint.toggle = 0, 1, 1
        self._arrive(self.outs[0], _SETUP_PACKET, packet)
        self._arrive(self.outs[0], _SETUP_DONE)

    def _refusal(self, endpoint: Endpoint) -> Handshake | None:
        control = endpoint.control
        self.require(control.USBAEP, f"the host used {endpoint}, which is not active")
        if control.STALL:
            return Handshake.STALL
        return Handshake.NAK if control.NAKSTS or not control.EPENA else None

    def take_out(self, number: int, data: bytes, toggle: int) -> Handshake:
        endpoint = self.outs[number]
        if refusal := self._refusal(endpoint):
            return refusal
        used = sum(1 + math.ceil(len(each) / 4) for _, _, each in self._arrivals)
        if used + _SETUP_WORDS + 2 + endpoint.packet_bytes // 4 > self.GRXFSIZ.value:
            return Handshake.NAK
        self.require(len(data) <= endpoint.packet_bytes, f"{endpoint} got too long a packet")
        self.require(toggle == endpoint.toggle, f"{endpoint} lost a packet to its data toggle")
        endpoint.toggle ^= 1
        endpoint.size.XFRSIZ -= len(data)
        endpoint.size.PKTCNT -= 1
        self._arrive(endpoint, _OUT_PACKET, data)
        if len(data) < endpoint.packet_bytes or not endpoint.size.PKTCNT:
            endpoint.control.NAKSTS = 1
            self._arrive(endpoint, _OUT_DONE)
        return Handshake.ACK

    def give_in(self, number: int, toggle: int) -> bytes | Handshake:
        endpoint = self.ins[number]
        if refusal := self._refusal(endpoint):
            return refusal
        count = min(endpoint.size.XFRSIZ, endpoint.packet_bytes)
        if len(endpoint.fifo) < count:
            return Handshake.NAK
        self.require(toggle == endpoint.toggle, f"{endpoint} lost a packet to its data toggle")
        endpoint.toggle ^= 1
        data = bytes(endpoint.fifo[:count])
        del endpoint.fifo[:count]
        endpoint.size.XFRSIZ -= count
        endpoint.size.PKTCNT -= 1
        if not endpoint.size.PKTCNT:
            endpoint.flags.XFRC, endpoint.control.EPENA = 1, 0
            self._update()
        return data
