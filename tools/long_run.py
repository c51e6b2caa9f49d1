"""A simulated motor on the virtual board: it is learned, works a shift, and then a fault grows in.

python tools/long_run.py [--minutes 60] [--seed 0] [--fault broken_bars|misalignment]
"""

import argparse
import sys
from collections import Counter
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from sideband.analysis import Status
from sideband.device.learn import learn
from sideband.device.virtual_port import play, virtual_port
from sideband.diagnosis import Rules, rules
from sideband.simulator import Scenario, growing, random_scenario

# The field of Fault, the severity at which the rules flag it, and the severity that it grows to.
FAULTS = {
    "broken_bars": ("broken_bars", rules.WATCH_BARS, 2.0),
    "misalignment": ("eccentricity", rules.WATCH_RISE_DB, 14.0),
}
_WINDOWS_A_LOAD = 4  # while it learns


@dataclass(frozen=True)
class Result:
    flagged_before_learning: bool
    loads_learned: int
    load_changes: int
    stops: int
    states: dict[str, int]  # of the shift's windows, as the LED showed them
    flagged_windows: int  # in the shift, even those that did not last
    overruns: int
    unanalysed_s: float  # the time that passed, less that of the windows
    cpu_share: float  # awake, with the link's work
    windows_to_flag: float  # from the simulated fault's crossing its threshold to watch or alarm

    @property
    def passed(self) -> bool:
        quiet = not {"watch", "alarm"} & set(self.states)
        whole = not self.overruns and abs(self.unanalysed_s) < 0.5
        return quiet and whole and self.cpu_share < 0.05 and self.windows_to_flag <= 3


def _shift(
    motor: Scenario, loads: tuple[float, ...], window_s: float, windows: int
) -> tuple[Scenario, int]:
    """Each load in turn, then the shift, then the last load. Also the shift's load changes."""
    rng, knots = np.random.default_rng(motor.seed), []
    stops: list[tuple[float, float]] = []
    for at, load in enumerate(loads):
        knots += [((at + end) * _WINDOWS_A_LOAD * window_s + 1 - end, load) for end in (0, 1)]
    learning, now = len(knots), knots[-1][0]
    end_s = now + windows * window_s
    while (now := now + rng.uniform(1, min(8, windows / 4)) * window_s) < end_s - 3 * window_s:
        took_s = rng.uniform(0.02, 1.5) * window_s
        if len(stops) < (len(knots) - learning) / 6:
            stops.append((now, now + window_s / 2 + took_s))
        else:
            load = rng.choice(loads) if rng.random() < 0.7 else rng.uniform(0.2, 1.05)
            knots += [(now, knots[-1][1]), (now + took_s, load)]
        now += window_s / 2 + took_s
    knots += [(end_s - window_s / 2, knots[-1][1]), (end_s - window_s / 4, loads[-1])]
    supply = replace(motor.supply, stops_s=tuple(stops))
    working = replace(motor, supply=supply, load=replace(motor.load, schedule=tuple(knots)))
    return working, (len(knots) - learning) // 2


def run(
    windows: int = 120,
    seed: int = 0,
    fault: str = "broken_bars",
    *,
    window_s: float = 30,
    loads: tuple[float, ...] = (0.4, 0.65, 0.9),
    growth_windows: int = 20,
) -> Result:
    motor, changes = _shift(random_scenario(seed), loads, window_s, windows)
    learning = len(loads) * _WINDOWS_A_LOAD
    field, threshold, final = FAULTS[fault]
    onset = learning + windows
    schedule = growing(onset * window_s, (onset + growth_windows) * window_s)
    at_threshold, motor = (motor.with_fault(fault, size, schedule) for size in (threshold, final))
    share = getattr(at_threshold.fault, field) / getattr(motor.fault, field)

    with virtual_port(analysis=Rules(window_s), idle=True) as (board, emulator):
        board.link.timeout_s = 120  # a busy PC may hold the emulator up
        settings = board.settings()
        calibration = motor.sensor.calibration
        board.save_settings(replace(settings, calibration=calibration, nameplate=motor.nameplate))
        play(board, emulator, motor, motor.sensor)
        start, first = emulator.snapshot(), board.health().windows
        # The motor is known to be sound, but an unbalanced supply can flag it until it is learned.
        baseline = learn(board, force=True, minutes=(learning - 1) * window_s / 60)
        flagged_before = any(event.level > Status.OK for event in board.events())
        board.clear_alarm()
        readings = board.readings()
        shift = list(islice(readings, windows))
        raised = np.inf
        for last in islice(readings, growth_windows + 3):
            if last.state > Status.OK:
                raised = last.window - first
                break
        end = emulator.snapshot()
    seconds = end.seconds - start.seconds
    return Result(
        flagged_before,
        len(baseline.loads),
        changes,
        len(motor.supply.stops_s),
        dict(Counter(reading.state.name.lower() for reading in shift)),
        sum(reading.outcome.status > Status.OK for reading in shift),
        last.overruns,
        round(seconds - (last.window - first) * window_s, 3),
        round(1 - (end.asleep_seconds - start.asleep_seconds) / seconds, 4),
        round(raised - onset - share * growth_windows, 2),
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=60, help="of the shift")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--fault", choices=FAULTS, default="broken_bars")
    options = parser.parse_args()
    result = run(2 * options.minutes, options.seed, options.fault)
    for name, value in vars(result).items():
        print(f"{name.replace('_', ' ')}: {value}")
    return not result.passed


if __name__ == "__main__":
    sys.exit(main())
