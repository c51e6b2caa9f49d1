"""Drive the kernel through a scenario, one chunk after another."""

from cmath import rect
from collections.abc import Iterator
from itertools import count
from math import ceil, exp, sqrt, tau
from typing import Any, get_type_hints

import numpy as np
from numba import njit

from sideband.simulator.circuit import Circuit
from sideband.simulator.fault import PHASES
from sideband.simulator.kernel import STEPS_PER_TICK, Machine, State, advance
from sideband.simulator.scenario import Scenario

CHUNK_TICKS = 500
_SETTLING_NEPERS = 10  # what the start from a symmetric steady state disturbs falls by 87 dB
_LONGEST_SETTLING_S = 10.0


class _Wander:
    """Smooth Gaussian noise of unit rms: white noise through two lags."""

    def __init__(
        self, rng: np.random.Generator, tick_s: float, slow_s: float, fast_s: float
    ) -> None:
        self._rng = rng
        self._slow_pole, self._fast_pole = exp(-tick_s / slow_s), exp(-tick_s / fast_s)
        self._slow = self._fast = rng.standard_normal()

    def next(self) -> np.ndarray:
        """One chunk's ticks, from the last of the chunk before."""
        a, b, first = self._slow_pole, self._fast_pole, self._fast
        white = self._rng.standard_normal(CHUNK_TICKS)
        slow = _one_pole(sqrt(1 - a * a) * white, a, self._slow)
        fast = _one_pole((1 - b) * slow, b, self._fast)
        self._slow, self._fast = slow[-1], fast[-1]
        return np.concatenate([[first], fast])


@njit(cache=True)
def _one_pole(values: np.ndarray, pole: float, last: float) -> np.ndarray:
    """In place. SciPy's filter takes a second to import."""
    for at in range(len(values)):
        last = values[at] = values[at] + pole * last
    return values


def _slow_inputs(
    scenario: Scenario, rng: np.random.Generator, tick_s: float, first_tick: int
) -> Iterator[np.ndarray]:
    """The kernel's `slow` for each chunk."""
    supply, load, inverter = scenario.supply, scenario.load, scenario.supply.inverter
    rated_hz, rated_torque = scenario.motor.rated_hz, Circuit.of(scenario.motor).rated_torque
    swing_rad, loop_rad = rng.uniform(0, tau, 2)
    drift, volts_drift = _Wander(rng, tick_s, 60, 4), _Wander(rng, tick_s, 20, 1)
    load_noise = _Wander(rng, tick_s, 0.5, 0.02)
    for tick in count(first_tick, CHUNK_TICKS):
        time_s = np.arange(tick, tick + CHUNK_TICKS + 1) * tick_s
        running, share = supply.running(time_s), scenario.load_share(time_s)
        hz = supply.hz + supply.drift_hz * drift.next()
        if inverter:
            hunting = np.cos(tau * inverter.loop_hz * time_s + loop_rad)
            hz = running * (hz + inverter.loop_swing_rad * inverter.loop_hz * hunting)
        volts = scenario.volts_pu(hz / rated_hz, share) * (running > 0)
        volts *= 1 + supply.volts_drift * volts_drift.next()
        share *= 1 + load.swing * np.sin(tau * load.swing_hz * time_s + swing_rad)
        torque = rated_torque * scenario.torque_share(share + load.noise * load_noise.next())
        fault = scenario.fault_share(time_s)
        yield np.column_stack([hz / rated_hz, volts, torque, fault, running])


def _machine(scenario: Scenario, step_s: float) -> Machine:
    motor, supply, fault = scenario.motor, scenario.supply, scenario.fault
    values: dict[str, Any] = vars(Circuit.of(motor)) | {
        "step_s": step_s,
        "pole_pairs": motor.pole_pairs,
        "rotor_bars": motor.rotor_bars,
        "slotting": motor.slotting,
        "peak_amps": sqrt(2) * motor.rated_amps,
        "unbalance": rect(supply.unbalance, supply.unbalance_angle_rad),
        "stator_asymmetry": rect(motor.stator_asymmetry, 2 * motor.stator_angle_rad),
        "rotor_asymmetry": scenario.own_rotor_asymmetry,
        "eccentricity": motor.eccentricity,
        "coupling": rect(1, motor.coupling_angle_rad),
        "roughness": motor.bearing.roughness,
        "pulses_per_turn": motor.bearing.pulses_per_turn,
        "load_zone": 0.6 if motor.bearing.worn == "inner" else 0.0,
        "bar_asymmetry": scenario.bar_asymmetry,
        "added_eccentricity": fault.eccentricity,
        "bearing_pulse": fault.bearing_pulse,
        "shorted_turns": fault.shorted_turns,
        "shorted_axis": rect(1, tau / 3 * PHASES.index(fault.shorted_phase)),
        "contact": fault.contact_pu,
    }
    # An int in place of a float would compile the kernel again.
    return Machine(*(kind(values[name]) for name, kind in get_type_hints(Machine).items()))


def _lines(
    scenario: Scenario, rng: np.random.Generator, step_hz: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The kernel's `orders`, `lines` and `turns`. A line that would alias is left out."""
    hz, rated_hz = scenario.supply.hz, scenario.motor.rated_hz
    volts = scenario.volts_pu(np.array([hz / rated_hz]), scenario.load_share(np.zeros(1))).item()
    orders, offsets_hz, shares = np.array(scenario.supply.lines(volts)).reshape(-1, 3).T
    lines_hz = orders * hz + offsets_hz
    kept = (abs(lines_hz) < 0.48 * step_hz) & (abs(lines_hz) > hz)
    orders, offsets_hz, shares = orders[kept], offsets_hz[kept], shares[kept]
    voltages = volts * shares * np.exp(1j * tau * offsets_hz * rng.uniform(0, 1))
    fluxes = voltages / (1j * lines_hz[kept] / rated_hz)
    return orders.astype(np.int64), fluxes, np.exp(1j * tau * offsets_hz / step_hz)


def chunks(scenario: Scenario, step_hz: float, lead_steps: int) -> Iterator[np.ndarray]:
    """Endless amperes (3, steps), settled, from `lead_steps` before time 0."""
    rng = np.random.default_rng([scenario.seed, 0])
    machine, steady = _machine(scenario, 1 / step_hz), scenario.steady_state()
    state = State(
        steady.stator_flux, steady.rotor_flux, steady.speed, *rng.uniform(0, tau, 3).tolist()
    )
    if not scenario.supply.running(np.array([-_LONGEST_SETTLING_S])).item():
        state = state._replace(stator_flux=0j, rotor_flux=0j, speed=0.0)
    orders, lines, turns = _lines(scenario, rng, step_hz)

    # The healthy motor's figure, so that its faulty twin meets the same noise at the same time.
    decay_per_s = max(scenario.healthy().decay_per_s, _SETTLING_NEPERS / _LONGEST_SETTLING_S)
    settling_steps = _SETTLING_NEPERS / decay_per_s * step_hz + lead_steps
    chunk_steps = CHUNK_TICKS * STEPS_PER_TICK
    early_chunks = ceil(settling_steps / chunk_steps)
    unwanted = early_chunks * chunk_steps - lead_steps
    for slow in _slow_inputs(scenario, rng, STEPS_PER_TICK / step_hz, -early_chunks * CHUNK_TICKS):
        amps = np.empty((3, chunk_steps))
        state = advance(machine, state, slow, orders, lines, turns, amps)
        if unwanted < chunk_steps:
            yield amps[:, unwanted:]
        unwanted = max(unwanted - chunk_steps, 0)
