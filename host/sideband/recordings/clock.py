"""The sample rate, from a column of times, and the proof that its steps are even."""

import math
from typing import NamedTuple

import numpy as np

from sideband.errors import InputError, TimingError
from sideband.recordings.columns import Choice
from sideband.recordings.quantities import parse_unit
from sideband.recordings.table import Column, Note, Where

_AGREEMENT = 1e-3  # two statements of one rate may differ by this much
_JITTER_STEPS = 0.25  # a step may be this much longer or shorter than the rest
_WANDER = 1e-5  # of the time elapsed
_SLOWEST_UNSTATED_HZ = 250  # slower than this, times with no unit may well be milliseconds
_FREE_GAPS, _SAMPLES_A_GAP = 10, 10_000  # more gaps than this leave no stretch worth having
_COUNTER_SPANS = (2.0**8, 2.0**16, 2.0**32)
_PAUSE_S = 1.5  # longer than the step of a clock that shows whole seconds
_WAY_OUT = "Keep an even stretch; or, if only the stamps are at fault, delete them and give --rate"


class Gap(NamedTuple):
    row: int  # the first after it
    lost_samples: float
    message: str


class Clock:
    """Follows a column of times or counts through a file.

    Stamps are often rounded more coarsely than they step, so they are held to a straight line as
    well as to each other. `step` stays None if they are too coarse to give one. A gap is
    refused unless `past_gaps`.
    """

    def __init__(self, column: Column, note: Note, past_gaps: bool = False):
        self.column, self._note, self._past_gaps = column, note, past_gaps
        self.step: float | None = None
        self.error = 0.0  # of the step, as a fraction
        self.first = 0.0
        self._last = 0.0
        self._rows = self._gaps = 0
        self._time_of_day = math.nan
        self._held = 0  # rows since the time of day last moved

    def follow(self, stamps: np.ndarray, where: Where) -> list[Gap]:
        starting = not self._rows
        steps = np.empty_like(stamps)
        np.subtract(stamps[1:], stamps[:-1], out=steps[1:])
        steps[0] = 0 if starting else stamps[0] - self._last
        self.first = stamps[0] if starting else self.first
        self._last, self._rows = stamps[-1], self._rows + len(stamps)
        if self.step is None and not starting:
            return []
        if steps.min() < 0:
            self._unwrap(stamps, steps, where)
        gaps, stretches = {}, [(int(starting), len(steps))]
        while stretches:
            start, stop = stretches.pop()
            if start < stop and (gap := self._gap_in(stamps, steps, start, stop, where)):
                at, message = gap
                gaps[at] = message
                self._count_gap(message)
                # The longer side comes first, since it shows the step best.
                stretches += sorted([(start, at), (at + 1, stop)], key=lambda s: s[1] - s[0])
        step = self.step or math.inf
        return [Gap(at, steps[at] / step - 1, gaps[at]) for at in sorted(gaps)]

    def pauses(
        self, times_of_day: np.ndarray, rate_hz: float, known: list[Gap], where: Where
    ) -> list[Gap]:
        """The `known` gaps, and the pauses that a device's own count runs on through.

        The time of day shows them, unless it stamps rows in batches or catches up again.
        """
        steps = np.diff(times_of_day, prepend=self._time_of_day)
        ticks = np.flatnonzero(steps)
        held = np.diff(ticks, prepend=-self._held, append=len(steps))
        self._time_of_day, self._held = times_of_day[-1], held[-1]
        gaps = {gap.row: gap for gap in known}
        for at in ticks[steps[ticks] > _PAUSE_S + held[:-1] / rate_hz].tolist():
            if at not in gaps and np.cumsum(steps[at:].clip(0) - 1 / rate_hz).min() > _PAUSE_S:
                message = f"{where(at)}: a gap: the time of day moves by {steps[at]:.6g} s there"
                self._count_gap(message)
                gaps[at] = Gap(at, steps[at] * rate_hz - 1, message)
        return sorted(gaps.values())

    def _unwrap(self, stamps: np.ndarray, steps: np.ndarray, where: Where) -> None:
        """A clock starts again at midnight, at one or on the hour; a counter when it is full."""
        back = np.flatnonzero(steps < 0)
        if self.column.clock:
            for span in (3600.0, 43200.0, 86400.0):
                steps[back[(-span <= steps[back]) & (steps[back] < -1800)]] += span
        else:
            most = 2 * (self.step or np.median(steps))
            for span in filter(None, (self.column.span, *_COUNTER_SPANS)):
                if len(full := back[(-span < steps[back]) & (steps[back] <= most - span)]):
                    steps[full] += span
                    self._note(f"{self.column} wraps round at {span:,.0f}: taken to run on")
        if steps.min() < 0:
            raise TimingError(
                f"{where(int((steps < 0).argmax()))}: {self.column} runs backwards. {_WAY_OUT}"
            )

    def _count_gap(self, message: str) -> None:
        self._gaps += 1
        if not self._past_gaps:
            raise TimingError(f"{message}. {_WAY_OUT}")
        if self._gaps > _FREE_GAPS + self._rows / _SAMPLES_A_GAP:
            raise TimingError(f"{message}, and there are {self._gaps} gaps or more. {_WAY_OUT}")

    def _gap_in(
        self, stamps: np.ndarray, steps: np.ndarray, start: int, stop: int, where: Where
    ) -> tuple[int, str] | None:
        """The row after the longest gap among these, and what to say of it. Raise other faults."""
        stamps, steps = stamps[start:stop], steps[start:stop]
        shortest, longest = steps.min(), steps.max()
        step = self.step or steps.mean()
        if shortest > 0 and max(longest - step, step - shortest) < 1e-4 * step:
            if self.step is None:
                self.step, self.error = step, 4 * (longest - shortest) / step / len(steps)
            return None
        elapsed, count = np.cumsum(steps), np.arange(len(steps))
        coarse = np.count_nonzero(steps == 0) > 0.01 * len(steps)
        ticks = np.flatnonzero(steps) if coarse else count
        if self.step is None and len(ticks) < 2:
            return None
        # A coarse stamp turns over midway between two values, however wide its last digit is there.
        turns = elapsed[ticks] - coarse * steps[ticks] / 2
        step = self.step or _slope(ticks, turns)
        usual = float(np.median(steps))
        quantum = min(_quantum(stamps), self.column.resolution or math.inf)
        quantum = max(quantum, 2 * np.spacing(np.abs(stamps).max()), self.column.late_s)
        # Stamps that all step by their last digit are exact: a longer step there is a gap.
        mixed = np.count_nonzero(np.abs(steps - usual) > quantum / 2) > max(5, len(steps) / 100)
        expected = step if mixed or self.step or not usual else usual
        slack = quantum if mixed or not 0.5 <= quantum / expected <= 1.5 else 0.0
        misses = np.abs(steps - expected)
        if misses.max() > slack + _JITTER_STEPS * expected:
            at = int(misses.argmax())
            gap = steps[at] > 1.5 * expected
            cause = "a gap" if gap else "uneven steps" if steps[at] else "a repeated row"
            message = (
                f"{where(start + at)}: {cause}: {self.column} moves by {steps[at]:.6g} there, "
                f"and by {usual or step:.6g} elsewhere"
            )
            if gap or not steps[at]:  # a repeated row also parts two even stretches
                return start + at, message
            raise TimingError(f"{message}. {_WAY_OUT}")
        strays = elapsed - step * count
        spread = max(np.ptp(strays) - slack, 0)
        if spread > (1.5 if coarse else 0.5) * step + (_WANDER + self.error) * elapsed[-1]:
            at = int(np.abs(strays - strays[0]).argmax())
            raise TimingError(
                f"{where(start + at)}: uneven steps: {self.column} moves by {steps.min():.6g} to "
                f"{steps.max():.6g}, and strays {spread / step:.1f} samples from an even rate. "
                + _WAY_OUT
            )
        if self.step is None:
            scatter = np.ptp(turns - step * ticks) + (step if len(ticks) < 50 and coarse else 0)
            self.step, self.error = step, scatter / np.ptp(elapsed[ticks])
            if spread > 0.05 * step and not coarse:
                self._note(f"{self.column} jitters by {spread / step:.0%} of a step: taken as even")
        return None


def _slope(x: np.ndarray, y: np.ndarray) -> float:
    centred = x - x.mean()
    return float((centred * (y - y.mean())).sum() / (centred * centred).sum())


def _quantum(stamps: np.ndarray) -> float:
    """The digit to which the stamps were rounded, in decimal or as float32."""
    ends = stamps[-64:] if abs(stamps[-1]) >= abs(stamps[0]) else stamps[:64]
    largest = np.abs(ends).max()
    single = np.spacing(np.float32(largest)) if (ends.astype(np.float32) == ends).all() else 0
    for quantum in 10.0 ** np.arange(0, -16, -1):
        if np.abs(ends - np.rint(ends / quantum) * quantum).max() <= 4 * np.spacing(largest):
            return float(max(quantum, single))
    return float(single)


def settle_rate(
    choice: Choice, clock: Clock | None, stated_hz: float | None, given_hz: float | None, note: Note
) -> tuple[float, str]:
    """The one rate that the user, the file's header and its times agree on, and who gave it."""
    timed_hz = None
    if clock and clock.step and not choice.clock_is_index:
        timed_hz = _timed_hz(clock, clock.step, given_hz or stated_hz)
    error = clock.error if clock and timed_hz else 0
    tolerance = _AGREEMENT + error
    rounding = _rounding(stated_hz) if stated_hz else 0
    rate_hz, origin = stated_hz, "the header"
    if timed_hz and not (stated_hz and math.isclose(stated_hz, timed_hz, rel_tol=1e-5 + error)):
        rate_hz, origin = timed_hz, "the time column"
        if stated_hz and not math.isclose(stated_hz, timed_hz, rel_tol=tolerance + rounding):
            note(f"the header says {stated_hz:g} Hz, but the times, which count, say {timed_hz:g}")
    if rate_hz and not timed_hz:
        tolerance += rounding
        if rounding > _AGREEMENT and not given_hz:
            note(f"the header's step of {1e6 / rate_hz:.0f} µs may be rounded: if so, give --rate")
    if rate_hz and given_hz and not math.isclose(rate_hz, given_hz, rel_tol=tolerance):
        raise InputError(
            f"{origin} gives {rate_hz:.7g} Hz, which contradicts the {given_hz:.7g} Hz of --rate "
            "or the manifest: correct that, or leave it out"
        )
    if given_hz:
        return given_hz, "--rate or the manifest"
    if rate_hz:
        return rate_hz, origin
    if clock is None or choice.clock_is_index:
        raise InputError("has no time column: give --rate")
    if clock.step is None:
        raise InputError(f"{clock.column} moves too seldom to show the sample rate: give --rate")
    raise InputError(
        f"{clock.column} steps by {clock.step:.6g} but states no unit: give --rate, "
        "or a heading such as 'time (ms)'"
    )


def _rounding(stated_hz: float) -> float:
    """How far off a rate may be, as a fraction: LabVIEW writes 1/5120 s as 0.000195."""
    step_us = 1e6 / stated_hz
    rounded = math.isclose(step_us, round(step_us)) and not math.isclose(
        stated_hz, round(stated_hz)
    )
    return 0.5 / step_us if rounded and step_us > 10 else 0.0


def _timed_hz(clock: Clock, step: float, known_hz: float | None) -> float | None:
    unit = parse_unit("hours" if clock.column.unit == "h" else clock.column.unit)
    if clock.column.clock or (unit and unit[0] == "s"):
        seconds = unit[1] if unit and not clock.column.clock else 1.0
    else:
        possible = (1.0, 1e-3, 1e-6, 1e-9)
        # Times since 1970 give their unit away by their size.
        fitting = [s for s in possible if 5e8 < clock.first * s < 5e9]
        if clock.first > 1e4 and 1e-12 < step * 86400 < 1 / _SLOWEST_UNSTATED_HZ:
            fitting.append(86400)  # a spreadsheet's days
        if known_hz:
            fitting += [s for s in possible if abs(known_hz * step * s - 1) < 0.01]
        if not fitting and (
            math.isclose(step, 1) or not (known_hz or 1 / step >= _SLOWEST_UNSTATED_HZ)
        ):
            return None
        seconds = fitting[0] if fitting else 1.0
    rate_hz = 1 / (step * seconds)
    # Give 12800, not 12799.9993, where the stamps cannot tell them apart.
    rounded = (float(f"{rate_hz:.{digits}g}") for digits in range(1, 18))
    return next(r for r in rounded if abs(r / rate_hz - 1) <= clock.error / 2 + 1e-9)
