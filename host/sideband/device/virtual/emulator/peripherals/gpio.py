"""The pins, and what the board connects to them."""

from typing import TYPE_CHECKING, Any

from sideband.device.virtual.emulator.peripherals.base import Peripheral

if TYPE_CHECKING:
    from sideband.device.virtual.emulator.chip import Chip

INPUT, OUTPUT, ALTERNATE, ANALOG = range(4)
_PULL_UP = 1
# The debug pins are set up from reset.
_RESETS = {
    "A": {"MODER": 0xA800_0000, "PUPDR": 0x6400_0000},
    "B": {"MODER": 0x280, "OSPEEDR": 0xC0, "PUPDR": 0x100},
}
_BUTTONS_WITHOUT_RESISTOR = ("blackpill_f411ce",)


class Gpio(Peripheral):
    TABLE = """
    MODER 0x00 MODER:0+32
    OSPEEDR 0x08 OSPEEDR:0+32
    PUPDR 0x0C PUPDR:0+32
    IDR 0x10 IDR:0+16!
    ODR 0x14 ODR:0+16
    BSRR 0x18 BS:0+16 BR:16+16
    AFRL 0x20 AFRL:0+32
    AFRH 0x24 AFRH:0+32
    """

    def __init__(self, chip: "Chip", port: str) -> None:
        base = 0x4002_0000 + 0x400 * "ABCD".index(port)
        super().__init__(chip, f"GPIO{port}", base, f"AHB1ENR.GPIO{port}EN")
        self._port = port
        self._outputs: list[int] = []
        for name, value in _RESETS.get(port, {}).items():
            self.registers[name].value = value

    def mode(self, number: int) -> int:
        return self.MODER.value >> 2 * number & 3

    def function(self, number: int) -> int | None:
        """The alternate function that has the pin."""
        functions = self.AFRH.value << 32 | self.AFRL.value
        return functions >> 4 * number & 15 if self.mode(number) == ALTERNATE else None

    def wrote_MODER(self, old: Any) -> None:
        before, self._outputs = self._outputs, [n for n in range(16) if self.mode(n) == OUTPUT]
        for number in set(before) - set(self._outputs):
            self.chip.drive(f"P{self._port}{number}", None)
        self.wrote_ODR(old)

    def wrote_BSRR(self, old: Any) -> None:
        self.ODR.value = self.ODR.value & ~self.BSRR.BR | self.BSRR.BS
        self.BSRR.value = 0
        self.wrote_ODR(old)

    def wrote_ODR(self, old: Any) -> None:
        for number in self._outputs:
            self.chip.drive(f"P{self._port}{number}", bool(self.ODR.value >> number & 1))

    def read_IDR(self) -> int:
        board = self.chip.board
        levels = sum(self.ODR.value & 1 << number for number in self._outputs)
        number = int(board.button_pin[2:])
        if board.button_pin[1] == self._port and self.mode(number) == INPUT:
            self.require(
                board.id not in _BUTTONS_WITHOUT_RESISTOR
                or self.PUPDR.value >> 2 * number & 3 == _PULL_UP,
                f"the button on {board.button_pin} floats without the pull-up",
            )
            levels |= (self.chip.button_pressed != board.button_active_low) << number
        return levels
