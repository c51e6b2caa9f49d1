"""What feeds the motor: the mains, or a volts-per-hertz inverter."""

from dataclasses import dataclass
from math import inf, pi, sin
from typing import NamedTuple

import numpy as np

from sideband.simulator.checks import check_choice, check_fields, check_range, check_times

HARMONIC_ORDERS = tuple(range(2, 14))


class Line(NamedTuple):
    """A voltage vector that turns at order x supply + offset_hz, as a share of the fundamental."""

    order: int
    offset_hz: float
    share: float


@dataclass(frozen=True)
class Inverter:
    """Sine-triangle modulation from a rectified DC link."""

    carrier_hz: float = 4000.0
    mains_hz: float = 50.0
    link_ripple: float = 0.002  # what is left of the rectifier's ripple, at 6 x mains_hz
    loop_hz: float = 8.0  # the control loop hunts at this rate,
    loop_swing_rad: float = 0.0  # and swings the voltage's angle by this much
    ramp_s: float = 5.0  # from rest to speed, and back

    def __post_init__(self) -> None:
        check_fields(
            self,
            carrier_hz=(1000, 20_000),
            mains_hz=(40, 70),
            link_ripple=(0, 0.1),
            loop_hz=(0.1, 100),
            loop_swing_rad=(0, 0.1),
            ramp_s=(0.1, 600),
        )

    def lines(self, volts_pu: float) -> list[Line]:
        """The link's ripple, and the first two carrier groups of the modulator's Fourier series."""
        from scipy.special import jv

        lines = [Line(1, side * 6 * self.mains_hz, self.link_ripple / 2) for side in (-1, 1)]
        depth = min(0.95 * volts_pu, 1.0)
        for group in (-2, -1, 1, 2):
            for order in (1, -5, 7) if group % 2 == 0 else (-2, 4):
                size = jv(order, group * pi * depth / 2) * sin((group + order) * pi / 2)
                lines.append(Line(order, group * self.carrier_hz, 4 * size / (group * pi * depth)))
        return lines


@dataclass(frozen=True)
class Supply:
    """The defaults are ideal 50 Hz mains."""

    hz: float = 50.0
    drift_hz: float = 0.0  # rms, over about a minute
    volts: float = 1.0  # share of the voltage that the motor is meant to have at this frequency
    volts_drift: float = 0.0  # rms share
    unbalance: float = 0.0  # negative / positive sequence voltage
    unbalance_angle_rad: float = 0.0
    harmonics: tuple[tuple[int, float], ...] = ()  # (order, share of the fundamental voltage)
    inverter: Inverter | None = None
    stops_s: tuple[tuple[float, float], ...] = ()  # (switched off at, switched on again at)

    def __post_init__(self) -> None:
        check_fields(
            self,
            hz=(5, 150),
            drift_hz=(0, 1),
            volts=(0.5, 1.3),
            volts_drift=(0, 0.05),
            unbalance=(0, 0.2),
        )
        for order, share in self.harmonics:
            check_choice("the order of a harmonic", order, HARMONIC_ORDERS)
            check_range(f"harmonic {order}", share, 0, 0.3)
        times_s = [time_s for stop in self.stops_s for time_s in stop]
        check_times("Supply.stops_s", times_s[:-1] if times_s[-1:] == [inf] else times_s)

    def lines(self, volts_pu: float) -> list[Line]:
        """All of the voltage but the fundamental. Harmonics 2, 5, 8 and 11 turn backwards."""
        lines = [Line(-n if n % 3 == 2 else n, 0.0, share) for n, share in self.harmonics]
        return lines + (self.inverter.lines(volts_pu) if self.inverter else [])

    def running(self, time_s: np.ndarray) -> np.ndarray:
        """1 while on and 0 while off. An inverter ramps between them."""
        ramp_s = self.inverter.ramp_s if self.inverter else 1e-9
        level = np.ones_like(time_s)
        for off_s, on_s in self.stops_s:
            if (off_s <= 0 or off_s <= time_s[-1]) and on_s + ramp_s >= time_s[0]:
                # A stop at or before time 0 is a motor that was never running.
                down = 1 - (time_s - off_s) / ramp_s if off_s > 0 else np.zeros_like(time_s)
                level = np.minimum(level, np.maximum(down, (time_s - on_s) / ramp_s).clip(0, 1))
        return level
