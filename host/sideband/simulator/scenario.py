"""One motor on one supply with one load and fault: all that decides a simulated record."""

from cmath import rect
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from sideband.nameplate import Nameplate
from sideband.simulator.checks import Schedule, check_fields, check_schedule
from sideband.simulator.circuit import Circuit, SteadyState
from sideband.simulator.fault import ASYMMETRY_PER_BAR, Fault, fault_size
from sideband.simulator.motor import Motor
from sideband.simulator.sensor import Sensor
from sideband.simulator.supply import Supply

MAX_LOAD = 1.5
MAX_SEED = 2**63 - 1


@dataclass(frozen=True)
class Load:
    """Torque as a share of the rated; above the rated frequency, power as a share of the rated."""

    share: float = 0.75
    noise: float = 0.0  # rms share of the rated torque, below about 10 Hz
    swing: float = 0.0  # peak, as a share of the load
    swing_hz: float = 2.0
    schedule: Schedule = ()  # takes the place of `share`

    def __post_init__(self) -> None:
        check_fields(self, share=(0, MAX_LOAD), noise=(0, 0.1), swing=(0, 1), swing_hz=(0.01, 50))
        check_schedule("Load.schedule", self.schedule, MAX_LOAD)


def _follow(schedule: Schedule, time_s: np.ndarray, otherwise: float) -> np.ndarray:
    if not schedule:
        return np.full_like(time_s, otherwise)
    times_s, values = zip(*schedule, strict=True)
    return np.interp(time_s.clip(0), times_s, values)


@dataclass(frozen=True)
class Scenario:
    """`seed` decides the noise, the drift and the starting angles, and nothing else."""

    motor: Motor = field(default_factory=Motor)
    supply: Supply = field(default_factory=Supply)
    load: Load = field(default_factory=Load)
    fault: Fault = field(default_factory=Fault)
    sensor: Sensor = field(default_factory=Sensor)
    seed: int = 0

    def __post_init__(self) -> None:
        check_fields(self, seed=(0, MAX_SEED))

    def again(self, seed: int, load: float | None = None) -> "Scenario":
        """The same motor on another day: other noise, and perhaps another steady load."""
        same = self.load if load is None else replace(self.load, share=load, schedule=())
        return replace(self, seed=seed, load=same)

    def with_fault(
        self, label: str, severity: float | str = "moderate", schedule: Schedule = ()
    ) -> "Scenario":
        """The same motor with this fault alone: in bars, share of turns, or dB on its line."""
        size: dict[str, Any] = fault_size(self.motor, label, severity)
        fault = Fault(
            shorted_phase=self.fault.shorted_phase,
            contact_pu=self.fault.contact_pu,
            schedule=schedule,
            **size,
        )
        return replace(self, fault=fault)

    def healthy(self) -> "Scenario":
        return self.with_fault("healthy")

    # The truth. What changes with time is given for time 0.

    @property
    def label(self) -> str:
        return self.fault.label

    @property
    def severity(self) -> float:
        return self.fault.severity(self.motor)

    @property
    def nameplate(self) -> Nameplate:
        return self.motor.nameplate

    @property
    def supply_hz(self) -> float:
        return self.supply.hz

    @property
    def slip(self) -> float:
        return self.steady_state().slip

    @property
    def shaft_hz(self) -> float:
        return self.supply.hz * (1 - self.slip) / self.motor.pole_pairs

    @property
    def bearing_hz(self) -> float:
        return self.shaft_hz * self.motor.bearing.pulses_per_turn

    @property
    def amps(self) -> float:
        """The rms current of the symmetric machine."""
        return abs(self.steady_state().current) * self.motor.rated_amps

    # The same in the model's terms, per unit.

    @property
    def bar_asymmetry(self) -> float:
        return ASYMMETRY_PER_BAR * self.fault.broken_bars / self.motor.rotor_bars

    @property
    def own_rotor_asymmetry(self) -> complex:
        return rect(self.motor.rotor_asymmetry, 2 * self.motor.rotor_angle_rad)

    def load_share(self, time_s: np.ndarray) -> np.ndarray:
        return _follow(self.load.schedule, time_s, self.load.share)

    def fault_share(self, time_s: np.ndarray) -> np.ndarray:
        return _follow(self.fault.schedule, time_s, 1.0)

    def torque_share(self, load_share: np.ndarray) -> np.ndarray:
        """Of the rated air-gap torque, friction included."""
        available = min(1.0, self.motor.rated_hz / self.supply.hz) if self.supply.inverter else 1.0
        return available * (self.motor.friction + (1 - self.motor.friction) * load_share)

    def volts_pu(self, frequency_pu: np.ndarray, load_share: np.ndarray) -> np.ndarray:
        """An inverter keeps the flux: volts follow hertz, plus the drop in the stator."""
        if not self.supply.inverter:
            return np.full_like(frequency_pu, self.supply.volts)
        below = np.minimum(frequency_pu, 1.0)
        boost = self.motor.stator_resistance_pu * (1 - below) * (0.1 + 0.7 * load_share)
        return self.supply.volts * (below + boost)

    def steady_state(self) -> SteadyState:
        start = np.zeros(1)
        circuit = Circuit.of(self.motor)
        added = self.bar_asymmetry * self.fault_share(start).item()
        # Unequal axes conduct like the mean of their conductances.
        swing = abs(self.own_rotor_asymmetry + added)
        resistance = circuit.rotor_resistance * (1 + added - swing**2 / (1 + added))
        frequency, load = start + self.supply.hz / self.motor.rated_hz, self.load_share(start)
        return replace(circuit, rotor_resistance=resistance).steady(
            frequency.item(),
            self.volts_pu(frequency, load).item(),
            circuit.rated_torque * self.torque_share(load).item(),
        )

    @property
    def decay_per_s(self) -> float:
        """How fast a disturbance dies away."""
        return Circuit.of(self.motor).decay_per_s(self.steady_state())
