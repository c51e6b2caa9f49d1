"""A PC's USB stack: it enumerates a CDC serial port, and carries the wire's bytes over it.

It is written as generators, which yield the virtual seconds until their next move.
"""

import math
import struct
from collections import deque
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING, Any, TypeVar

from sideband.device.virtual.emulator.peripherals.base import EPSILON_S, Peripheral
from sideband.device.virtual.emulator.peripherals.otg import Handshake
from sideband.device.virtual.usb import UsbRequest

if TYPE_CHECKING:
    from sideband.device.virtual.emulator.chip import Chip
    from sideband.device.virtual.emulator.wire import Wire

_T = TypeVar("_T")
Steps = Generator[float, None, _T]

_PACKET_BYTES = 64
_PACKET_S = 1e-3 / 19  # the most bulk packets that fit in a frame
_DEBOUNCE_S, _RESET_S, _RECOVERY_S, _ADDRESS_S = 0.1, 0.01, 0.01, 0.002
_STAGE_S = 0.05  # the specification's tightest limit on a stage of a request
_CLOCK_TOLERANCE = 0.0025
_READ_BYTES = 4096  # a read ends when it has this many, or with a short packet
_DEVICE, _CONFIGURATION, _STRING, _INTERFACE, _ENDPOINT, _QUALIFIER = range(1, 7)
_SET_ADDRESS, _SET_CONFIGURATION, _CLEAR_HALT = (0, 5), (0, 9), (2, 1)
_IN, _BULK = 0x80, 2
_LINE_CODING = struct.pack("<IBBB", 921_600, 0, 0, 8)


def _descriptor(kind: int, length: int, index: int = 0) -> UsbRequest:
    return UsbRequest(
        0x80, 6, kind << 8 | index, 0x0409 if kind == _STRING and index else 0, length
    )


class UsbHost(Peripheral):
    def __init__(self, chip: "Chip", wire: "Wire") -> None:
        super().__init__(chip, "USB host", 0)
        self._wire = wire
        self.requests: deque[UsbRequest] = deque()
        self.answers: deque[bytes | None] = deque()
        self._last_address = 0
        self.restart()

    @property
    def busy(self) -> bool:
        return self.due < math.inf

    def restart(self) -> None:
        """Forget the device, and look at the bus afresh."""
        self.present = self._waiting = False
        self._wire.vanish()
        self._steps = self._live()
        self.schedule(self.chip.now)

    def plan(self) -> None:
        """Something has changed at either end."""
        if self._waiting and self.due == math.inf:
            self.schedule(self.chip.now + _PACKET_S)

    def catch_up(self) -> None:
        if self.due <= self.chip.now + EPSILON_S:
            self.schedule(self.chip.now + next(self._steps, math.inf))

    def _live(self) -> Steps[None]:
        otg = self.chip.otg
        if otg.attached and not self.chip.usb_plugged:
            yield 0.003
            otg.signal("USBSUSP")
        elif otg.attached:
            yield _DEBOUNCE_S
            error = abs(self.chip.rcc.usb_hz / 48e6 - 1)
            self.require(error < 0.05, "the device's clock is not 48 MHz")
            if error < _CLOCK_TOLERANCE:
                yield from self._enumerate()
                yield from self._carry()

    def _reset(self) -> Steps[None]:
        self._address, self._configured = 0, False
        self.chip.otg.signal("USBRST")
        yield _RESET_S
        self.chip.otg.signal("ENUMDNE")
        yield _RECOVERY_S

    def _enumerate(self) -> Steps[None]:
        """As Windows does, which asks the most: it reads, resets again, and only then goes on."""
        yield from self._reset()
        yield from self._demand(_descriptor(_DEVICE, 64))
        yield from self._reset()
        self._last_address = self._last_address % 127 + 1
        yield from self._demand(UsbRequest(*_SET_ADDRESS, self._last_address))
        device = yield from self._demand(_descriptor(_DEVICE, 18))
        self.require(device[:2] == b"\x12\x01" and len(device) == 18, "a bad device descriptor")
        self.require(device[4] == 2 and device[7] == _PACKET_BYTES, "not a full-speed CDC device")
        qualifier = yield from self._control(_descriptor(_QUALIFIER, 10))
        self.require(qualifier is None, "a full-speed device must refuse the device qualifier")
        head = yield from self._demand(_descriptor(_CONFIGURATION, 9))
        whole = yield from self._demand(_descriptor(_CONFIGURATION, 255))
        self.require(len(whole) == head[2] | head[3] << 8, "wTotalLength is wrong")
        for index in (0, *filter(None, device[14:17])):
            text = yield from self._demand(_descriptor(_STRING, 255, index))
            self.require(text[:2] == bytes([len(text), _STRING]), f"string {index} is malformed")
        yield from self._demand(UsbRequest(*_SET_CONFIGURATION, head[5]))
        self._bind(whole)
        self.present = True

    def _bind(self, configuration: bytes) -> None:
        """Find the serial port, and hold the controller's endpoints against their descriptors."""
        parts, rest, otg = [], configuration, self.chip.otg
        while rest:
            self.require(2 <= rest[0] <= len(rest), "a descriptor's length is wrong")
            parts.append(rest[: rest[0]])
            rest = rest[rest[0] :]
        interfaces = [part for part in parts if part[1] == _INTERFACE]
        endpoints = [part for part in parts if part[1] == _ENDPOINT]
        self.require(len(interfaces) == configuration[4], "bNumInterfaces is wrong")
        self.require(
            len(endpoints) == sum(part[4] for part in interfaces), "bNumEndpoints is wrong"
        )
        self.require([part[5] for part in interfaces] == [2, 10], "it lacks the CDC interfaces")
        self.require(b"\x05\x24\x06\x00\x01" in parts, "no union joins the two interfaces")
        for _, _, address, kind, size, *_ in endpoints:
            control = (otg.ins if address & _IN else otg.outs)[address % _IN].control
            matches = (1, kind, size) == (control.USBAEP, control.EPTYP, control.MPSIZ)
            self.require(matches, f"endpoint {address:#x} is not set up as it is described")
        bulk = sorted(part[2] for part in endpoints if part[3] == _BULK)
        self.require([address & _IN for address in bulk] == [0, _IN], "it lacks a bulk pair")
        self._out, self._in = bulk
        otg.check_fifos()

    def _demand(self, request: UsbRequest) -> Steps[bytes]:
        answer = yield from self._control(request)
        self.require(answer is not None, f"the device refused {request}")
        return answer or b""

    def _stage(self, attempt: Callable[..., Any], *arguments: Any) -> Steps[Any]:
        for _ in range(round(_STAGE_S / _PACKET_S)):
            yield _PACKET_S
            if (result := attempt(0, *arguments)) is not Handshake.NAK:
                return result
        self.require(False, "the device left a request unanswered for 50 ms")

    def _control(self, request: UsbRequest) -> Steps[bytes | None]:
        """None if the device stalls it."""
        otg, data, toggle = self.chip.otg, b"", 1
        self.require(self._address == otg.DCFG.DAD, f"no device has address {self._address}")
        otg.take_setup(request.packet())
        if request.abandon:
            yield 4 * _PACKET_S
            return b""
        if request.type & _IN and request.length:
            while len(data) < request.length and len(data) % _PACKET_BYTES == 0:
                if (packet := (yield from self._stage(otg.give_in, toggle))) is Handshake.STALL:
                    return None
                data, toggle = data + packet, toggle ^ 1
                if not packet:
                    break
            self.require(len(data) <= request.length, "the device sent more than was asked for")
            status = yield from self._stage(otg.take_out, b"", 1)
        else:
            for at in range(0, len(request.data), _PACKET_BYTES):
                packet = request.data[at : at + _PACKET_BYTES]
                if (yield from self._stage(otg.take_out, packet, toggle)) is Handshake.STALL:
                    return None
                toggle ^= 1
            status = yield from self._stage(otg.give_in, 1)
            self.require(status in (b"", Handshake.STALL), "the status stage carried data")
        if status is Handshake.STALL:
            return None
        yield from self._follow(request)
        return data

    def _follow(self, request: UsbRequest) -> Steps[None]:
        """Change the host's own state as the request has changed the device's."""
        kind = (request.type, request.request)
        if kind == _SET_ADDRESS:
            self._address = request.value
            self.require(self._address == self.chip.otg.DCFG.DAD, "DAD was set after the status")
            yield _ADDRESS_S
        elif kind == _SET_CONFIGURATION:
            self._configured = bool(request.value)
            self._toggles = dict.fromkeys((*range(16), *range(_IN, _IN + 16)), 0)
            self._held = bytearray()
        elif kind == _CLEAR_HALT:
            self._toggles[request.index] = 0

    def _carry(self) -> Steps[None]:
        wire, is_open = self._wire, False
        while True:
            if self.requests:
                self.answers.append((yield from self._control(self.requests.popleft())))
            elif self._configured and wire.is_open != is_open:
                is_open = wire.is_open
                if is_open:
                    yield from self._demand(UsbRequest(0x21, 0x20, data=_LINE_CODING))
                yield from self._demand(UsbRequest(0x21, 0x22, 3 * is_open))
            elif self._configured and (packets := self._read(is_open) + self._write()):
                yield packets * _PACKET_S
            else:
                self._waiting = True
                yield math.inf
                self._waiting = False

    def _read(self, is_open: bool) -> int:
        packets = 0
        while is_open and self.chip.usb_reading:
            packet = self.chip.otg.give_in(self._in - _IN, self._toggles[self._in])
            if isinstance(packet, Handshake):
                break
            packets += 1
            self._toggles[self._in] ^= 1
            self._held += packet
            if len(packet) < _PACKET_BYTES or len(self._held) >= _READ_BYTES:
                self._wire.give(bytes(self._held))
                self._held.clear()
        return packets

    def _write(self) -> int:
        packets, wire = 0, self._wire
        while packet := bytes(wire.to_board[:_PACKET_BYTES]):
            toggle = self._toggles[self._out]
            if self.chip.otg.take_out(self._out, packet, toggle) is not Handshake.ACK:
                break
            packets += 1
            self._toggles[self._out] ^= 1
            wire.take(len(packet))
        return packets
