"""What a board remembers of its motor and its sensors."""

from dataclasses import astuple, dataclass, fields
from typing import Self, get_args

import numpy as np

from sideband.analysis import Setup
from sideband.device import protocol
from sideband.errors import InputError
from sideband.nameplate import Nameplate
from sideband.sampling import CHANNELS, MAX_COUNT, Calibration


@dataclass(frozen=True)
class Settings:
    name: str
    calibration: Calibration
    nameplate: Nameplate
    channels: int  # 3, or 1 for a single sensor on the first input

    @property
    def setup(self) -> Setup:
        """What the board's analysis is told."""
        return Setup(self.calibration, self.channels, self.nameplate)

    @classmethod
    def from_message(cls, message: protocol.Settings) -> Self:
        known = {}
        for item, value in zip(fields(Nameplate), message.setup.nameplate, strict=True):
            if value:
                # Through its shortest text, a float32 comes back as the number that was typed.
                known[item.name] = get_args(item.type)[0](float(str(np.float32(value))))
        name = message.name.rstrip(b"\0").decode(errors="replace")
        calibration = Calibration(message.setup.amps_per_count, message.setup.zero_counts)
        return cls(name, calibration, Nameplate(**known), message.setup.channels)

    def to_message(self) -> protocol.Settings:
        if not self.name.isprintable():
            raise InputError(f"the name {self.name!r} has control characters: leave them out")
        name = self.name.encode()
        if len(name) > protocol.NAME_BYTES:
            raise InputError(
                f"the name takes {len(name)} bytes and a board keeps {protocol.NAME_BYTES}: "
                "shorten it"
            )
        message = protocol.Settings(setup_message(self.setup), name)
        self.from_message(message)  # a nameplate at its limits must still be valid as float32
        return message


def setup_message(setup: Setup) -> protocol.Setup:
    """Refuses what the board would refuse, and says why."""
    gains, zeros = tuple(setup.calibration.amps_per_count), tuple(setup.calibration.zero_counts)
    if len(gains) != CHANNELS or len(zeros) != CHANNELS or setup.channels not in (1, CHANNELS):
        raise InputError("a board has 1 or 3 channels in use, and a gain and a zero for all 3")
    for gain, zero in zip(gains, zeros, strict=True):
        _check(
            "amperes per count",
            abs(gain),
            protocol.MIN_AMPS_PER_COUNT,
            protocol.MAX_AMPS_PER_COUNT,
        )
        _check("the count at zero current", zero, 0, MAX_COUNT)
    nameplate = tuple(value or 0 for value in astuple(setup.nameplate))
    return protocol.Setup(gains, zeros, setup.channels, nameplate)


def _check(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{name} is {value:g}: give a number from {low:g} to {high:g}")
