"""Refuse values that the model cannot run, by name."""

from itertools import pairwise
from math import isfinite

from sideband.errors import InputError

Schedule = tuple[tuple[float, float], ...]  # (time_s, value), joined by straight lines


def check_range(name: str, value: float, low: float, high: float) -> None:
    if not low <= value <= high:
        raise InputError(f"{name} is {value}: give a value from {low:g} to {high:g}")


def check_fields(owner: object, **limits: tuple[float, float]) -> None:
    for name, (low, high) in limits.items():
        check_range(f"{type(owner).__name__}.{name}", getattr(owner, name), low, high)


def check_choice(name: str, value: object, choices: tuple[object, ...]) -> None:
    if value not in choices:
        raise InputError(f"{name} is {value!r}: choose from {', '.join(map(str, choices))}")


def check_times(name: str, times_s: list[float]) -> None:
    if not all(map(isfinite, times_s)) or any(a > b for a, b in pairwise(times_s)):
        raise InputError(f"the times of {name} are not in order: give finite, rising seconds")


def check_schedule(name: str, schedule: Schedule, high: float) -> None:
    check_times(name, [time_s for time_s, _ in schedule])
    for _, value in schedule:
        check_range(f"a value of {name}", value, 0, high)
