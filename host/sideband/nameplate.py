"""What is known of a motor from its nameplate. Every value is optional."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Nameplate:
    poles: int | None = None
    rated_rpm: float | None = None
    rated_amps: float | None = None
    rated_hz: float | None = None
    rotor_bars: int | None = None
