"""What is wrong with a motor, and how badly."""

from dataclasses import dataclass
from math import floor, log10

from sideband.simulator.checks import (
    Schedule,
    check_choice,
    check_fields,
    check_range,
    check_schedule,
)
from sideband.simulator.motor import Motor

# Label -> the field of Fault that holds it, and a moderate severity: bars, share of turns, dB, dB.
_FAULTS = {
    "broken_bars": ("broken_bars", 1.0),
    "inter_turn_short": ("shorted_turns", 0.05),
    "misalignment": ("eccentricity", 6.0),
    "bearing": ("bearing_pulse", 6.0),
}
LABELS = ("healthy", *_FAULTS)
PHASES = ("a", "b", "c")

# The asymmetry of n broken bars among N is this x n / N. It is below 1 because current crosses to
# the neighbouring bars through the iron. Set on one measured motor: see docs/simulator.md.
ASYMMETRY_PER_BAR = 0.68

# A rise in dB is counted from these lines (re rated current) on a motor whose own are weaker.
_FAINTEST_DB = {"misalignment": -66.0, "bearing": -76.0}
_DEEPEST = {"misalignment": 0.4, "bearing": 0.1}  # beyond, the rotor nears the stator


def gap_swing(magnetising_pu: float, level_db: float) -> float:
    """The swing of the air gap that alone puts sidebands at this level re the rated current."""
    return 2 * 10 ** (level_db / 20) / magnetising_pu


def _own_and_reference(motor: Motor, label: str) -> tuple[float, float]:
    own = motor.eccentricity if label == "misalignment" else motor.bearing.roughness
    return own, max(own, gap_swing(motor.magnetising_pu, _FAINTEST_DB[label]))


@dataclass(frozen=True)
class Fault:
    """The defaults are no fault. Several may be set at once."""

    broken_bars: float = 0.0  # adjacent; 0.5 is a half-broken bar
    shorted_turns: float = 0.0  # share of one phase's turns
    shorted_phase: str = "a"
    contact_pu: float = 0.006  # resistance of the short
    eccentricity: float = 0.0  # from misalignment: added to the motor's own
    bearing_pulse: float = 0.0  # added to the bearing's own roughness
    schedule: Schedule = ()  # share of the fault that is present; all of it if empty

    def __post_init__(self) -> None:
        check_choice("Fault.shorted_phase", self.shorted_phase, PHASES)
        check_fields(
            self,
            broken_bars=(0, 8),
            shorted_turns=(0, 0.5),
            contact_pu=(0, 10),
            eccentricity=(0, _DEEPEST["misalignment"]),
            bearing_pulse=(0, _DEEPEST["bearing"]),
        )
        check_schedule("Fault.schedule", self.schedule, 1)

    @property
    def label(self) -> str:
        present = [label for label, (name, _) in _FAULTS.items() if getattr(self, name) > 0]
        return "+".join(present) or "healthy"

    def severity(self, motor: Motor) -> float:
        """In the unit that `fault_size` takes; of the first fault, if there are several."""
        label = self.label.split("+")[0]
        if label == "healthy":
            return 0.0
        size: float = getattr(self, _FAULTS[label][0])
        if label not in _FAINTEST_DB:
            return size
        own, reference = _own_and_reference(motor, label)
        return 20 * log10((own + size) / reference)


def fault_size(motor: Motor, label: str, severity: float | str) -> dict[str, float]:
    """The field of Fault, and its value, for a severity in bars, share of turns or dB of rise."""
    check_choice("the class", label, LABELS)
    if label == "healthy":
        return {}
    name, size = _FAULTS[label]
    if isinstance(severity, str):
        check_choice("a severity that is not a number", severity, ("moderate",))
    else:
        size = severity
    if label in _FAINTEST_DB:
        own, reference = _own_and_reference(motor, label)
        most_db = floor(20 * log10(_DEEPEST[label] / reference))
        check_range(f"the severity of {label} on this motor, in dB,", size, 0.1, most_db)
        return {name: reference * 10 ** (size / 20) - own}
    check_range(f"the severity of {label}", size, 0.001, 8 if label == "broken_bars" else 0.5)
    return {name: size}


def rise_db(motor: Motor, label: str, level_db: float) -> float:
    """The severity that takes a mechanical fault's line to a level re the rated current."""
    _, reference = _own_and_reference(motor, label)
    return 20 * log10(gap_swing(motor.magnetising_pu, level_db) / reference)


def switched(*spans_s: tuple[float, float]) -> Schedule:
    """The schedule of a fault that is there only within each (start, end)."""
    return tuple(
        knot for on, off in spans_s for knot in ((on, 0.0), (on, 1.0), (off, 1.0), (off, 0.0))
    )


def growing(start_s: float, end_s: float) -> Schedule:
    """The schedule of a fault that grows evenly from nothing, and then stays."""
    return ((start_s, 0.0), (end_s, 1.0))
