"""What is known of a motor from its nameplate. Every value is optional."""

import math
from dataclasses import asdict, dataclass, replace

from sideband.errors import InputError

_LIMITS = {
    "poles": (2, 120),
    "rated_rpm": (10, 60_000),
    "rated_amps": (0.001, 100_000),
    "rated_hz": (1, 1000),
    "rotor_bars": (6, 1000),
    "bearing_balls": (3, 100),
    "bearing_ratio": (0.01, 0.6),
}


def pole_pairs_for(rated_rpm: float, rated_hz: float) -> int:
    """The most whose field is no slower than the shaft."""
    return math.floor(60 * rated_hz / rated_rpm + 1e-4)


@dataclass(frozen=True)
class Nameplate:
    poles: int | None = None
    rated_rpm: float | None = None
    rated_amps: float | None = None
    rated_hz: float | None = None
    rotor_bars: int | None = None
    bearing_balls: int | None = None
    bearing_ratio: float | None = None  # ball / pitch diameter * cos(contact angle)

    def __post_init__(self) -> None:
        for name, value in self.given.items():
            low, high = _LIMITS[name]
            if not low <= value <= high:
                raise InputError(f"{name} is {value:g}: give a number from {low:g} to {high:g}")
        if self.poles and self.poles % 2:
            raise InputError(f"poles is {self.poles:g}: give the poles, which are even, not pairs")
        if self.poles and self.rated_hz and self.rated_rpm:
            field_rpm = 120 * self.rated_hz / self.poles
            if self.rated_rpm >= field_rpm:
                raise InputError(
                    f"rated_rpm is {self.rated_rpm:g}, but with {self.poles} poles at "
                    f"{self.rated_hz:g} Hz an induction motor turns below {field_rpm:g}: "
                    "check the three against the nameplate"
                )

    def check_poles(self) -> None:
        """Refuse poles that the rated speed contradicts. What is stored still opens with them."""
        if not (self.poles and self.rated_rpm):
            return
        rated_hz = [self.rated_hz] if self.rated_hz else [50, 60]
        fitting = [2 * pole_pairs_for(self.rated_rpm, hz) for hz in rated_hz]
        if self.poles not in fitting:
            at = " or ".join(f"{hz:g}" for hz in rated_hz)
            raise InputError(
                f"a motor of {self.poles} poles is not rated {self.rated_rpm:g} rpm at {at} Hz: "
                "check --poles (not pairs), --rated-rpm and --rated-hz against the nameplate"
            )

    @property
    def given(self) -> dict[str, float]:
        return {name: value for name, value in asdict(self).items() if value is not None}

    def updated(self, other: "Nameplate") -> "Nameplate":
        """This one, with whatever the other gives in its place."""
        return replace(self, **other.given)  # type: ignore[arg-type]
