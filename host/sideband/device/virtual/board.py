"""The image that would be flashed, running on an emulated board behind a serial port URL."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from sideband.device.boards import DEFAULT_BOARD, board_type
from sideband.device.virtual import feeds
from sideband.device.virtual.counters import Counters
from sideband.device.virtual.feeds import Feed
from sideband.device.virtual.process import EmulatorProcess
from sideband.device.virtual.usb import UsbCable
from sideband.errors import InputError
from sideband.sampling import Calibration

if TYPE_CHECKING:
    from sideband.simulator import Sensor

Mode = Literal["running", "off", "bootloader"]


@dataclass(frozen=True)
class Options:
    elf: bytes
    board_id: str
    flash_file: Path | None
    unique_id: bytes
    seed: int
    crystal: bool
    realtime: bool
    usb: bool
    take_faults: bool


@dataclass(frozen=True)
class Snapshot:
    """The counts are since the virtual board was made."""

    mode: Mode
    seconds: float
    asleep_seconds: float
    boots: int
    flash_operations: int  # words programmed and sectors erased
    erases: tuple[int, ...]  # of each sector


class VirtualBoard:
    """Open `url` as a serial port. docs/virtual-board.md says how its time passes.

    If the firmware does what silicon would not forgive, the port closes, and every method raises
    the reason, as does leaving the `with` block. `seed` decides the noise and the serial number.
    The link is USB on a board that has it. With `take_faults`, a crash of the core goes to the
    firmware's HardFault handler instead. A `process` that was started early loads meanwhile.
    """

    def __init__(
        self,
        elf: str | Path,
        board_id: str = DEFAULT_BOARD,
        feed: Feed = None,
        sensor: "Sensor | None" = None,
        flash_file: str | Path | None = None,
        *,
        seed: int = 0,
        crystal: bool = True,
        realtime: bool = False,
        link: Literal["uart", "usb"] | None = None,
        take_faults: bool = False,
        process: EmulatorProcess | None = None,
    ) -> None:
        board = board_type(board_id)
        if link == "usb" and not board.native_usb:
            raise InputError(f"the {board_id} has no USB port of its own: use the UART")
        usb = board.native_usb and link != "uart"
        self._rail_volts = board.rail_volts
        self._sensor = sensor
        # Clients know a virtual board, and so mark its data, by how its unique ID begins.
        unique_id = b"VIRTUAL" + hashlib.sha256(f"{board_id} {seed}".encode()).digest()[:5]
        flash = Path(flash_file) if flash_file else None
        content = Path(elf).read_bytes()
        options = Options(
            content, board_id, flash, unique_id, seed, crystal, realtime, usb, take_faults
        )
        self._process = process or EmulatorProcess("board")
        self.usb = UsbCable(self._process.ask)
        try:
            self.url: str = self._ask("start", options, self._prepare(feed))
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if self._process.alive and (kind is None or issubclass(kind, Exception)):
                self.check()
        finally:
            self.close()

    def close(self) -> None:
        self._process.close()

    def _ask(self, method: str, *arguments: Any) -> Any:
        return self._process.ask(method, *arguments)

    def _prepare(self, feed: Feed) -> list[feeds.Part]:
        from sideband.simulator import Sensor

        preset = Sensor(calibration=Calibration.preset(rail_volts=self._rail_volts))
        return feeds.prepare(feed, self._sensor or preset)

    def check(self) -> None:
        """Raise the reason why the board has stopped, if it has."""
        self._ask("snapshot")

    def set_feed(self, feed: Feed, sensor: "Sensor | None" = None, align: bool = False) -> None:
        """A capture or stream that is asked for next begins with the feed's first sample.

        With `align`, time first runs to the end of the live window, so that the next reading is
        of the feed's first window instead.
        """
        self._sensor = sensor or self._sensor
        self._ask("set_feed", self._prepare(feed), align)

    def advance(self, seconds: float) -> None:
        """Let virtual time pass, as if the PC had been busy for so long."""
        self._ask("advance", seconds)

    def counters(self, clear: bool = False) -> Counters:
        """Since the start, or since they were last cleared."""
        return self._ask("counters", clear)

    def snapshot(self) -> Snapshot:
        return self._ask("snapshot")

    def pins(self) -> dict[str, bool]:
        """The level of each pin that is driven, by names such as "PB5"."""
        return self._ask("pins")

    def pin_history(self, pin: str) -> list[tuple[float, bool | None]]:
        """Its latest changes, as (seconds, level). None is not driven, as in a reset."""
        return self._ask("pin_history", pin)

    def read(self, address: int | str, length: int) -> bytes:
        """Flash or RAM, at an address or a symbol."""
        return self._ask("read", address, length)

    def press_button(self, seconds: float = 0.2) -> None:
        """Hold it for so long, and let go."""
        self._ask("press_button", seconds)

    def reset(self) -> None:
        """Pull the reset pin."""
        self._ask("reset")

    def power_off(self) -> None:
        """The port closes, and nothing answers until `power_on`."""
        self._ask("power_off")

    def power_on(self) -> None:
        """Start from cold, with the flash as it was left. This also ends a stop."""
        self._ask("power_on")

    def cut_power_at(self, flash_operation: int | None, seed: int = 0) -> None:
        """Lose power part of the way through that operation, counted from 1. None calls it off."""
        self._ask("cut_power_at", flash_operation, seed)

    def set_crystal(self, working: bool) -> None:
        """It stops at once, or will start again when the firmware next tries it."""
        self._ask("set_crystal", working)

    def inject_overrun(self, after_conversions: int = 1) -> None:
        """The ADC loses a conversion, this many into its next scan."""
        self._ask("inject_overrun", after_conversions)

    def inject_fault(self) -> None:
        """A HardFault at the next instruction."""
        self._ask("inject_fault")

    def inject_hang(self) -> None:
        """The main loop stops until the next reset, while interrupts go on."""
        self._ask("inject_hang")

    def inject_bytes(self, to_board: bytes = b"", to_host: bytes = b"") -> None:
        self._ask("inject_bytes", to_board, to_host)

    def damage_line(self, to_board: float = 0, to_host: float = 0, seed: int = 0) -> None:
        """From now on these shares of the bytes are changed or dropped."""
        self._ask("damage_line", to_board, to_host, seed)
