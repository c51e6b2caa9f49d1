"""The boards that the firmware runs on, and how they differ."""

from dataclasses import dataclass

from sideband.errors import InputError

RELAY_PIN = "PB5"


@dataclass(frozen=True)
class BoardType:
    id: str  # PlatformIO's name for it
    crystal_hz: int
    crystal_bypass: bool  # a clock signal stands in for the crystal
    led_pin: str
    led_active_low: bool
    button_pin: str
    button_active_low: bool
    rail_volts: float
    native_usb: bool
    uploaders: tuple[str, ...]  # programs that can flash it, the preferred first


_STLINK = ("st-flash", "openocd")
BOARDS = {
    board.id: board
    for board in (
        BoardType(
            "nucleo_f411re",
            crystal_hz=8_000_000,
            crystal_bypass=True,
            led_pin="PA5",
            led_active_low=False,
            button_pin="PC13",
            button_active_low=True,
            rail_volts=3.3,
            native_usb=False,
            uploaders=_STLINK,
        ),
        BoardType(
            "blackpill_f411ce",
            crystal_hz=25_000_000,
            crystal_bypass=False,
            led_pin="PC13",
            led_active_low=True,
            button_pin="PA0",
            button_active_low=True,
            rail_volts=3.3,
            native_usb=True,
            uploaders=("dfu-util", *_STLINK),
        ),
        BoardType(
            "disco_f411ve",
            crystal_hz=8_000_000,
            crystal_bypass=False,
            led_pin="PD12",
            led_active_low=False,
            button_pin="PA0",
            button_active_low=False,
            rail_volts=3.0,
            native_usb=True,
            uploaders=(*_STLINK, "dfu-util"),
        ),
    )
}
DEFAULT_BOARD = "nucleo_f411re"


def board_type(board_id: str) -> BoardType:
    if board_id not in BOARDS:
        raise InputError(f"there is no board {board_id!r}: choose from {', '.join(BOARDS)}")
    return BOARDS[board_id]
