"""The motor's Γ equivalent circuit, per unit: its steady state, and how fast it gets there."""

from dataclasses import dataclass
from math import sqrt, tau

import numpy as np

from sideband.errors import InputError
from sideband.simulator.motor import Motor


@dataclass(frozen=True)
class SteadyState:
    """Space vectors in the frame of the supply's voltage."""

    frequency: float
    slip: float
    stator_flux: complex
    rotor_flux: complex
    current: complex

    @property
    def speed(self) -> float:
        return self.frequency * (1 - self.slip)


@dataclass(frozen=True)
class Circuit:
    """Stator resistance, then the magnetising branch beside the leakage and the rotor."""

    stator_resistance: float
    magnetising: float
    leakage: float
    rotor_resistance: float
    rated_torque: float
    inertia_s: float
    base_rad_s: float

    @classmethod
    def of(cls, motor: Motor) -> "Circuit":
        """With the rotor resistance that draws the rated current at the rated slip."""
        stator, leakage = motor.stator_resistance_pu, motor.leakage_pu
        magnetising = sqrt(motor.magnetising_pu**-2 - stator**2)
        # With x = resistance / slip, the impedance is (a x + b) / (x + c); its modulus must be 1.
        a, c = complex(stator, magnetising), 1j * (magnetising + leakage)
        b = stator * c - magnetising * leakage
        x = _larger_root(abs(a) ** 2 - 1, 2 * (a * b.conjugate()).real, abs(b) ** 2 - abs(c) ** 2)
        return cls(
            stator_resistance=stator,
            magnetising=magnetising,
            leakage=leakage,
            rotor_resistance=x * motor.rated_slip,
            rated_torque=x * (magnetising / abs(x + c)) ** 2,
            inertia_s=motor.inertia_s,
            base_rad_s=tau * motor.rated_hz,
        )

    def steady(self, frequency: float, volts: float, torque: float) -> SteadyState:
        shunt = 1j * frequency * self.magnetising
        divider = shunt / (shunt + self.stator_resistance)
        series = self.stator_resistance * divider + 1j * frequency * self.leakage
        # Thévenin: torque x frequency = |source|² x / |series + x|².
        drive, power = abs(volts * divider) ** 2, max(torque, 1e-12) * frequency
        if drive < 2 * power * (series.real + abs(series)):
            raise InputError("the load stalls the simulated motor: lower it, or raise the voltage")
        x = _larger_root(power, 2 * power * series.real - drive, power * abs(series) ** 2)
        rotor_current = -volts * divider / (series + x)
        stator_flux = -rotor_current * (x / (1j * frequency) + self.leakage)
        return SteadyState(
            frequency=frequency,
            slip=self.rotor_resistance / x,
            stator_flux=stator_flux,
            rotor_flux=stator_flux + self.leakage * rotor_current,
            current=stator_flux / self.magnetising - rotor_current,
        )

    def decay_per_s(self, at: SteadyState) -> float:
        """The damping of the slowest mode about a steady state. Below zero, the motor hunts."""
        stator, rotor = self.stator_resistance / self.leakage, self.rotor_resistance / self.leakage
        own = stator + self.stator_resistance / self.magnetising
        fluxes = np.array(
            [[-own - 1j * at.frequency, stator], [rotor, -rotor - 1j * at.frequency * at.slip]]
        )
        by_speed = np.array([[0], [1j * at.rotor_flux]])
        torque = 1j * np.array([[at.rotor_flux, -at.stator_flux]]) / self.leakage
        speed = torque / (2 * self.inertia_s * self.base_rad_s)
        jacobian = np.block(
            [
                [fluxes.real, -fluxes.imag, by_speed.real],
                [fluxes.imag, fluxes.real, by_speed.imag],
                [speed.real, speed.imag, np.zeros((1, 1))],
            ]
        )
        return float(-np.linalg.eigvals(jacobian).real.max() * self.base_rad_s)


def _larger_root(a: float, b: float, c: float) -> float:
    return (sqrt(max(b * b - 4 * a * c, 0)) - b) / (2 * a)
