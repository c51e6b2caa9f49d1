"""Finds attached boards by their USB identifiers, without opening any port."""

from dataclasses import dataclass

from serial.tools import list_ports

from sideband.errors import DeviceError

ST_VENDOR_ID = 0x0483
NATIVE_PRODUCT_ID = 0x5740  # ST's virtual COM port, which many other devices use too
NATIVE_PRODUCT = "Sideband"
_STLINK_PRODUCT_IDS = {0x374B, 0x3752, 0x374E, 0x374F, 0x3753, 0x3754}  # those with a serial port


@dataclass(frozen=True)
class FoundBoard:
    port: str
    usb_serial: str | None  # the chip's unique ID on native USB, else the ST-Link's own number
    native: bool = False
    is_stlink: bool = False


def find_boards() -> list[FoundBoard]:
    """Every native Sideband port, and every ST-Link's serial port."""
    found = []
    for info in list_ports.comports():
        # Windows does not report the product's name.
        ours = info.product is None or NATIVE_PRODUCT in info.product
        native = info.pid == NATIVE_PRODUCT_ID and ours
        if info.vid == ST_VENDOR_ID and (native or info.pid in _STLINK_PRODUCT_IDS):
            found.append(FoundBoard(info.device, info.serial_number, native, not native))
    return sorted(found, key=lambda board: board.port)


def only_port() -> str:
    """The port of the one board attached."""
    ports = [board.port for board in find_boards()]
    if not ports:
        raise DeviceError(
            "no board is attached: plug one in, name its port with --port, "
            "or try the emulator with --port virtual"
        )
    if len(ports) > 1:
        raise DeviceError(
            f"{len(ports)} boards are attached ({', '.join(ports)}): choose with --port"
        )
    return ports[0]
