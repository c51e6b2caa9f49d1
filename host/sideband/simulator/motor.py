"""A squirrel-cage motor, with the small asymmetries that it left the factory with.

Values named `_pu` are per unit of the rated phase voltage, current and frequency.
"""

from dataclasses import dataclass

from sideband.nameplate import Nameplate
from sideband.simulator.checks import check_choice, check_fields


@dataclass(frozen=True)
class Bearing:
    """A ball bearing. Each ball that passes the `worn` part shakes the air gap and the torque."""

    balls: int = 9
    ball_to_pitch: float = 0.2  # ball diameter x cos(contact angle) / pitch diameter
    worn: str = "outer"
    skid: float = 0.0  # the share by which the cage lags pure rolling
    roughness: float = 0.0  # depth of the pulses while healthy, as a share of the air gap

    def __post_init__(self) -> None:
        check_choice("Bearing.worn", self.worn, ("outer", "inner", "ball"))
        check_fields(
            self, balls=(3, 40), ball_to_pitch=(0.05, 0.5), skid=(0, 0.05), roughness=(0, 0.02)
        )

    @property
    def pulses_per_turn(self) -> float:
        cage = (1 - self.skid) * (1 - self.ball_to_pitch) / 2
        return {
            "outer": self.balls * cage,
            "inner": self.balls * (1 - cage),
            "ball": 2 * cage * (1 + self.ball_to_pitch) / self.ball_to_pitch,
        }[self.worn]


@dataclass(frozen=True)
class Motor:
    """The defaults are a perfectly symmetric 1.5 kW motor."""

    rated_amps: float = 3.4
    rated_hz: float = 50.0
    poles: int = 4
    rated_slip: float = 0.045
    rotor_bars: int = 28
    magnetising_pu: float = 0.5  # the current that it draws with no load
    leakage_pu: float = 0.14
    stator_resistance_pu: float = 0.06
    inertia_s: float = 0.1  # kinetic energy of motor and load at rated speed / rated volt-amperes
    friction: float = 0.02  # share of the rated torque
    rotor_asymmetry: float = 0.0  # half the difference of the two rotor axes' impedances / mean
    stator_asymmetry: float = 0.0  # the same, of the stator
    eccentricity: float = 0.0  # how far the air gap swings in one turn, as a share of it
    slotting: float = 0.0  # how far the leakage swings as a rotor slot passes, as a share of it
    bearing: Bearing = Bearing()
    rotor_angle_rad: float = 0.0  # of the built-in asymmetry, from the bars that break
    stator_angle_rad: float = 0.0  # of the built-in asymmetry, from phase a
    coupling_angle_rad: float = 0.0  # of the coupling's torque ripple, from the narrowest gap
    nameplate_slip_error: float = 0.0  # the maker's figure is of a type, not of this motor

    def __post_init__(self) -> None:
        check_choice("Motor.poles", self.poles, (2, 4, 6, 8, 10, 12))
        check_fields(
            self,
            rated_amps=(0.01, 10_000),
            rated_hz=(25, 120),
            rated_slip=(0.001, 0.1),
            rotor_bars=(12, 200),
            magnetising_pu=(0.1, 0.85),
            leakage_pu=(0.08, 0.3),
            stator_resistance_pu=(0.002, 0.15),
            inertia_s=(0.01, 1e6),
            friction=(0, 0.2),
            rotor_asymmetry=(0, 0.1),
            stator_asymmetry=(0, 0.1),
            eccentricity=(0, 0.1),
            slotting=(0, 0.2),
            nameplate_slip_error=(-0.5, 0.5),
        )

    @property
    def pole_pairs(self) -> int:
        return self.poles // 2

    @property
    def nameplate(self) -> Nameplate:
        """As a maker would round it."""
        synchronous_rpm = 60 * self.rated_hz / self.pole_pairs
        slip_rpm = synchronous_rpm * self.rated_slip * (1 + self.nameplate_slip_error)
        step_rpm = 5 if slip_rpm >= 30 else 1
        return Nameplate(
            poles=self.poles,
            rated_rpm=synchronous_rpm - step_rpm * max(1, round(slip_rpm / step_rpm)),
            rated_amps=float(f"{self.rated_amps:.3g}"),
            rated_hz=self.rated_hz,
            rotor_bars=self.rotor_bars,
            bearing_balls=self.bearing.balls,
            bearing_ratio=round(self.bearing.ball_to_pitch, 3),
        )
