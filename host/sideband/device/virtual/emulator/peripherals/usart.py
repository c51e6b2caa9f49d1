"""USART2 by DMA, with the PC at the other end of its wires."""

import math
from typing import TYPE_CHECKING, Any

from sideband.device.virtual.emulator.peripherals.base import EPSILON_S, Peripheral
from sideband.device.virtual.emulator.peripherals.dma import FROM_MEMORY, TO_MEMORY, Stream

if TYPE_CHECKING:
    from sideband.device.virtual.emulator.chip import Chip
    from sideband.device.virtual.emulator.wire import Wire

IRQ = 38
BAUD = 921_600
_BYTE_S = 10 / BAUD
_TX_PIN, _RX_PIN, _FUNCTION = 2, 3, 7


class Usart(Peripheral):
    TABLE = """
    SR 0x00=0xC0 ORE:3! IDLE:4! RXNE:5! TC:6! TXE:7!
    DR 0x04 DR:0+9
    BRR 0x08 DIV_Fraction:0+4 DIV_Mantissa:4+12
    CR1 0x0C RE:2 TE:3 IDLEIE:4 UE:13
    CR3 0x14 DMAR:6 DMAT:7
    """
    present = True  # the PC has its port, whatever the firmware does

    def __init__(self, chip: "Chip", wire: "Wire") -> None:
        super().__init__(chip, "USART2", 0x4000_4400, "APB1ENR.USART2EN")
        self.streams: list[Stream | None] = [None, None]
        self._wire = wire
        # When the byte on each wire will be complete, and when the line counts as idle.
        self._received_at = self._sent_at = self._idle_at = math.inf
        self._status_read = 0

    @property
    def ready(self) -> bool:
        return bool(self.CR1.UE and self.CR1.RE)

    @property
    def busy(self) -> bool:
        return self.due < math.inf

    def _check_line(self, pin: int) -> None:
        baud = self.chip.rcc.apb1_hz / max(self.BRR.value, 1)
        self.require(abs(baud / BAUD - 1) < 0.025, f"it runs at {baud:.0f} baud, not {BAUD}")
        routed = self.chip.ports["A"].function(pin) == _FUNCTION
        self.require(routed, f"PA{pin} is not set to alternate function {_FUNCTION}")

    def catch_up(self) -> None:
        now = self.chip.now + EPSILON_S
        if now < min(self._received_at, self._sent_at, self._idle_at):
            return
        if self._received_at <= now:
            data = self._wire.take(int((now - self._received_at) / _BYTE_S) + 1)
            self._received_at += len(data) * _BYTE_S
            if not self._wire.to_board:
                self._idle_at, self._received_at = self._received_at, math.inf
            if self.ready:
                self._receive(data)
        if self._idle_at <= now:
            self.SR.IDLE |= self.ready
            self._idle_at = math.inf
            self._update_line()
        stream = self.streams[FROM_MEMORY]
        if stream and self._sent_at <= now:
            self._check_line(_TX_PIN)
            data = stream.fetch(int((now - self._sent_at) / _BYTE_S) + 1)
            self._wire.give(data)
            self._sent_at += len(data) * _BYTE_S
        self.plan()

    def _receive(self, data: bytes) -> None:
        self._check_line(_RX_PIN)
        stream = self.streams[TO_MEMORY]
        if left := stream.store(data) if stream and self.CR3.DMAR else data:
            self.SR.ORE |= self.SR.RXNE or len(left) > 1
            self.DR.value, self.SR.RXNE = self.DR.value if self.SR.RXNE else left[0], 1

    def plan(self, old: Any = None) -> None:
        start_s, (receiver, sender) = self.chip.now + _BYTE_S, self.streams
        due = math.inf
        if waiting := len(self._wire.to_board):
            self._received_at, self._idle_at = min(self._received_at, start_s), math.inf
            count = min(waiting, receiver.until_event()) if receiver else waiting
            due = self._received_at + (count - 1) * _BYTE_S
        if sender and self.CR1.UE and self.CR1.TE and self.CR3.DMAT:
            self._sent_at = min(self._sent_at, start_s)
            due = min(due, self._sent_at + (sender.until_event() - 1) * _BYTE_S)
        else:
            self._sent_at = math.inf
        self.SR.TC = self._sent_at == math.inf
        self.schedule(min(due, self._idle_at))

    wrote_CR3 = plan

    def wrote_CR1(self, old: Any) -> None:
        self._update_line()
        self.plan()

    def wrote_DR(self, old: Any) -> None:
        self.require(False, "sending without DMA is not modelled")

    def read_SR(self) -> None:
        self._status_read = self.SR.value

    def read_DR(self) -> None:
        # IDLE and ORE are cleared by reading SR, then DR.
        self.SR.value &= ~(self._status_read & 0x18)
        self.SR.RXNE = self._status_read = 0
        self._update_line()

    def _update_line(self) -> None:
        self.chip.nvic.set_line(IRQ, self.SR.IDLE and self.CR1.IDLEIE)
