"""The machine's differential equations, stepped by second-order Adams-Bashforth.

All is per unit, in the frame that turns with the supply: there the steady state is a fixed point,
so that even a slip of 0.1 % carries no error of integration. docs/simulator.md has the equations.
"""

from math import cos, sin, tau
from typing import NamedTuple

import numpy as np
from numba import njit

STEPS_PER_TICK = 10  # the slow inputs come once a tick, and are joined by straight lines
_POWERS = 13  # of the supply's phasor, from 0: in this frame the 11th and 13th are the 12th
TORQUE_PER_GAP = 0.1  # ripple in the shaft's torque, for each unit of swing in the air gap
STARTING_RESISTANCE = 0.035  # the skin effect gives even a low-slip rotor this much at standstill
_TINY = 1e-30  # keeps a stopped motor's decay out of the slow subnormal numbers


class Machine(NamedTuple):
    step_s: float
    base_rad_s: float
    stator_resistance: float
    magnetising: float
    leakage: float
    rotor_resistance: float
    inertia_s: float
    pole_pairs: float
    rotor_bars: float
    slotting: float
    peak_amps: float
    unbalance: complex
    stator_asymmetry: complex
    rotor_asymmetry: complex
    eccentricity: float
    coupling: complex
    roughness: float
    pulses_per_turn: float
    load_zone: float  # how deeply the bearing's pulses fade, once a turn
    bar_asymmetry: float  # from here on, what the whole fault adds
    added_eccentricity: float
    bearing_pulse: float
    shorted_turns: float
    shorted_axis: complex
    contact: float


class State(NamedTuple):
    stator_flux: complex  # without the part that the supply's other lines make
    rotor_flux: complex
    speed: float
    supply_rad: float
    shaft_rad: float
    bearing_rad: float
    loop_current: float = 0.0
    # Of the step before:
    loop_volts: float = 0.0
    loop_flux: float = 0.0
    stator_slope: complex = 0j
    rotor_slope: complex = 0j
    acceleration: float = 0.0


@njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract", "arcp"})
def advance(
    m: Machine,
    state: State,
    slow: np.ndarray,
    orders: np.ndarray,
    lines: np.ndarray,
    turns: np.ndarray,
    amps: np.ndarray,
) -> State:
    """Fill `amps` (3, steps), and give the state after them.

    `slow` is (ticks + 1, 5): frequency, voltage, load torque, share of the fault, and the share of
    the supply's other lines. Each of those `lines` is a flux that turns with `orders` times the
    supply's angle, and by `turns` each step; they are advanced in place.
    """
    stator_flux, rotor_flux, speed, supply_rad, shaft_rad, bearing_rad = state[:6]
    loop_current, loop_volts, loop_flux, stator_slope, rotor_slope, acceleration = state[6:]
    step = m.step_s * m.base_rad_s
    powers = np.ones(_POWERS, np.complex128)
    for n in range(amps.shape[1]):
        tick = n // STEPS_PER_TICK
        late = (n - tick * STEPS_PER_TICK) / STEPS_PER_TICK
        early = 1 - late
        frequency = early * slow[tick, 0] + late * slow[tick + 1, 0]
        volts = early * slow[tick, 1] + late * slow[tick + 1, 1]
        load = early * slow[tick, 2] + late * slow[tick + 1, 2]
        fault = early * slow[tick, 3] + late * slow[tick + 1, 3]
        distortion = early * slow[tick, 4] + late * slow[tick + 1, 4]

        # The supply. Its fast lines come as flux, their exact integral, so any step resolves them.
        supply = complex(cos(supply_rad), sin(supply_rad))
        backward = (supply * supply).conjugate()
        voltage = volts * (1 + m.unbalance * backward)
        powers[1] = supply
        for k in range(2, _POWERS):
            powers[k] = powers[k // 2] * powers[k - k // 2]
        ripple = 0j
        for k in range(len(lines)):
            power = powers[abs(orders[k] - 1)]
            ripple += lines[k] * (power if orders[k] > 0 else power.conjugate())
            lines[k] *= turns[k]
        ripple *= distortion

        # The geometry at this angle of the shaft.
        shaft = complex(cos(shaft_rad), sin(shaft_rad))
        wobble = (m.eccentricity + fault * m.added_eccentricity) * (shaft + 0.3 * shaft * shaft)
        ball = cos(bearing_rad)
        pulse = ball + 0.5 * (2 * ball * ball - 1) + 0.25 * ball * (4 * ball * ball - 3)
        pulse *= (m.roughness + fault * m.bearing_pulse) * (1 + m.load_zone * shaft.real)
        gap = 1 + wobble.real + pulse
        slots = 1 + m.slotting * cos(m.rotor_bars * shaft_rad)
        broken = fault * m.bar_asymmetry
        axis_rad = 2 * m.pole_pairs * shaft_rad
        rotor_skew = (m.rotor_asymmetry + broken) * complex(cos(axis_rad), sin(axis_rad)) * backward
        stator_skew = m.stator_asymmetry * backward

        # Currents from fluxes.
        flux = stator_flux + ripple
        if volts > 0:
            across = rotor_flux - flux
            rotor_current = across - (rotor_skew + stator_skew) * across.conjugate()
            rotor_current *= slots / m.leakage
            magnetising_current = (flux - stator_skew * flux.conjugate()) * (gap / m.magnetising)
            current = magnetising_current - rotor_current
        else:
            rotor_current = rotor_flux * (1 / (m.magnetising + m.leakage))
            flux = stator_flux = rotor_current * m.magnetising
            current = 0j

        # The shorted turns are a loop of their own. It is stiff, so it takes the trapezoid rule.
        shorted = fault * m.shorted_turns if volts > 0 else 0.0
        to_phase = supply * m.shorted_axis.conjugate()
        phase_volts, phase_flux = (voltage * to_phase).real, (ripple * to_phase).real
        if shorted > 0:
            own = shorted * (1 - 2 * shorted / 3)
            inductance = own * m.leakage / 2 / step
            resistance = (own * m.stator_resistance + m.contact) / 2
            drive = shorted * ((phase_volts + loop_volts) / 2 + (phase_flux - loop_flux) / step)
            loop_current *= inductance - resistance
            loop_current = (loop_current + drive) / (inductance + resistance)
        else:
            loop_current = 0.0
        loop_volts, loop_flux = phase_volts, phase_flux

        line = m.peak_amps * (current * supply + 2 / 3 * shorted * loop_current * m.shorted_axis)
        amps[0, n] = line.real
        amps[1, n] = -0.5 * line.real + 0.75**0.5 * line.imag
        amps[2, n] = -0.5 * line.real - 0.75**0.5 * line.imag

        # Fluxes and speed, one step on.
        slip_frequency = frequency - speed
        skin = min(max(2 * (abs(slip_frequency) - 0.1), 0.0), 1.0)
        cage = m.rotor_resistance + skin * max(STARTING_RESISTANCE - m.rotor_resistance, 0.0)
        rotor_drop = cage * ((1 + broken) * rotor_current + rotor_skew * rotor_current.conjugate())
        new_stator = voltage - m.stator_resistance * current - 1j * frequency * stator_flux
        new_rotor = _TINY - rotor_drop - 1j * slip_frequency * rotor_flux
        torque = (flux * rotor_current.conjugate()).imag
        load += TORQUE_PER_GAP * ((wobble * m.coupling).real + pulse)
        load *= min(max(50 * speed, -1.0), 1.0)  # it brakes, and never drives a shaft at rest
        new_acceleration = (torque - load + _TINY) / (2 * m.inertia_s * m.base_rad_s)

        turned_rad = step * (speed + step * new_acceleration / 2) / m.pole_pairs
        stator_flux += step * (1.5 * new_stator - 0.5 * stator_slope)
        rotor_flux += step * (1.5 * new_rotor - 0.5 * rotor_slope)
        speed += step * (1.5 * new_acceleration - 0.5 * acceleration)
        stator_slope, rotor_slope, acceleration = new_stator, new_rotor, new_acceleration
        supply_rad += step * frequency
        shaft_rad += turned_rad
        bearing_rad += turned_rad * m.pulses_per_turn
    return State(
        stator_flux,
        rotor_flux,
        speed,
        supply_rad % tau,
        shaft_rad % tau,
        bearing_rad % tau,
        loop_current,
        loop_volts,
        loop_flux,
        stator_slope,
        rotor_slope,
        acceleration,
    )
