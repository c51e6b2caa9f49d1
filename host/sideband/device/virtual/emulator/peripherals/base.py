"""Registers from a table, and what every peripheral does with them.

A table has a line for each register: name, offset, `=reset value` unless it is 0, and the fields
that are modelled, as `NAME:lsb` or `NAME:lsb+width`, with `!` if read-only. Names are the SVD's.
A write that sets any other bit stops the run, as does any access to another register.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from sideband.device.virtual.emulator.violations import Violation

if TYPE_CHECKING:
    from sideband.device.virtual.emulator.chip import Chip

# Times are floats, so two ways of working out one instant may differ by this much.
EPSILON_S = 1e-9


@dataclass(frozen=True)
class Layout:
    name: str
    offset: int
    reset: int
    fields: dict[str, int]  # masks
    modelled: int
    read_only: int


@cache
def parse(table: str) -> list[Layout]:
    layouts = []
    words = table.split()
    starts = [at for at, word in enumerate(words) if word.startswith("0x")]
    for at, stop in pairwise([*starts, len(words) + 1]):
        offset, _, reset = words[at].partition("=")
        fields, modelled, read_only = {}, 0, 0
        for word in words[at + 1 : stop - 1]:
            name, _, place = word.rstrip("!").partition(":")
            lsb, _, width = place.partition("+")
            mask = fields[name] = ((1 << int(width or 1)) - 1) << int(lsb)
            modelled |= mask
            read_only |= mask * word.endswith("!")
        name, value = words[at - 1], int(reset or "0", 0)
        layouts.append(Layout(name, int(offset, 0), value, fields, modelled, read_only))
    return layouts


def _field(mask: int) -> property:
    lsb = (mask & -mask).bit_length() - 1

    def put(register: "Register", value: int) -> None:
        register.value = register.value & ~mask | value << lsb & mask

    return property(lambda register: (register.value & mask) >> lsb, put)


class Register:
    """Its fields are attributes."""

    def __init__(self, layout: Layout) -> None:
        self.layout, self.value = layout, layout.reset
        self.on_read: Callable[[], int | None] | None = None
        self.on_write: Callable[[Any], None] | None = None

    def holding(self, value: int) -> Any:
        other = object.__new__(type(self))
        other.layout, other.value = self.layout, value
        return other


@cache
def _register_type(*fields: tuple[str, int]) -> type[Register]:
    return type("Register", (Register,), {name: _field(mask) for name, mask in fields})


class Peripheral:
    """`read_X()` runs before register X is read, and `wrote_X(old)` after it is written."""

    TABLE = ""

    if TYPE_CHECKING:

        def __getattr__(self, register: str) -> Any: ...

    def __init__(self, chip: "Chip", name: str, base: int, clock: str = "") -> None:
        """`clock` is the enable bit in RCC, such as "APB1ENR.TIM2EN"."""
        self.chip, self.name, self.base, self.clock = chip, name, base, clock
        self.clocked_from: float = math.inf if clock else 0  # in core cycles
        self.due = math.inf
        self.registers = {
            layout.name: _register_type(*layout.fields.items())(layout)
            for layout in parse(self.TABLE)
        }
        for name, register in self.registers.items():
            setattr(self, name, register)
            register.on_read = getattr(self, f"read_{name}", None)
            register.on_write = getattr(self, f"wrote_{name}", None)

    def require(self, condition: object, message: str) -> None:
        if not condition:
            raise Violation(f"{self.name}: {message}")

    def schedule(self, seconds: float) -> None:
        """Have `catch_up` called at that time."""
        self.due = seconds
        self.chip.wake_by(seconds)

    def catch_up(self) -> None:
        """Do all that has happened by now."""

    def clocks_changed(self) -> None:
        """RCC has changed a frequency."""

    def _access(self, register: Register) -> None:
        if self.chip.state.cycles < self.clocked_from:
            self.require(
                self.clocked_from < math.inf,
                f"{register.layout.name} was accessed with the clock off (RCC_{self.clock})",
            )
            self.require(False, "accessed straight after its clock was enabled: read RCC back")
        self.catch_up()

    def read(self, register: Register) -> int:
        self._access(register)
        value = register.on_read() if register.on_read else None
        return register.value if value is None else value

    def write(self, register: Register, value: int) -> None:
        self._access(register)
        layout, old = register.layout, register.value
        if stray := value & ~layout.modelled & ~layout.reset:
            self.require(False, f"bits {stray:#x} of {layout.name} are reserved or not modelled")
        kept = layout.read_only | ~layout.modelled
        register.value = old & kept | value & ~kept
        if register.on_write:
            register.on_write(register.holding(old))
