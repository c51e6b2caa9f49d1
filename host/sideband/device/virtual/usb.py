"""A test's hand on the virtual board's USB cable, and on the PC at its other end."""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class UsbRequest:
    """A control transfer. With `abandon`, the host gives it up after the SETUP packet."""

    type: int
    request: int
    value: int = 0
    index: int = 0
    length: int = 0  # to read
    data: bytes = b""  # to write
    abandon: bool = False

    def packet(self) -> bytes:
        length = self.length or len(self.data)
        return struct.pack("<BBHHH", self.type, self.request, self.value, self.index, length)


class UsbCable:
    def __init__(self, ask: Callable[..., Any]) -> None:
        self._ask = ask

    def request(self, *fields: int, **named: Any) -> bytes | None:
        """Takes the fields of a UsbRequest. Returns its data, or None if the device stalls it."""
        return self._ask("usb_request", UsbRequest(*fields, **named))  # type: ignore[arg-type]

    def unplug(self) -> None:
        """The port closes. The board stays powered."""
        self._ask("usb_plug", False)

    def plug(self) -> None:
        """The PC resets the bus and enumerates the board, even if it was plugged in already."""
        self._ask("usb_plug", True)

    def set_reading(self, reading: bool) -> None:
        """Whether the PC asks for the board's bytes, as it does while its port is open."""
        self._ask("usb_set_reading", reading)
