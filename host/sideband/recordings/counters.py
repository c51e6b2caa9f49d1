"""Columns that count time, samples or a total, told from signals by heading and by shape."""

import numpy as np

from sideband.recordings.names import CURRENT, INDEX, TIME, base_unit, implied_unit, words_of
from sideband.recordings.quantities import is_unit
from sideband.recordings.table import Column


def counting_role(column: Column, values: np.ndarray, columns: int) -> str | None:
    """`time`, `index`, a `ramp` that may be time, a running `total`; or None for a signal."""
    words, unit = words_of(column), base_unit(column)
    if column.clock or unit == "s":
        return "time"
    if unit in ("A", "V") or (CURRENT.search(words) and words != "i" and not TIME.search(words)):
        return None
    steps = np.diff(values)
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    if min(rises, falls) <= max(1, len(steps) // 10):  # it goes one way, as no wave does
        if TIME.search(words) or words in ("t", "x", "x value", "x axis"):
            return "time"
        if INDEX.search(words) and np.array_equal(values, np.rint(values)):
            return "index"
    if columns == 1:
        return None
    if not is_ramp(values) or _is_bowed(values, column.number == 1):
        restarting = len(steps) > 50 and np.count_nonzero(steps == 1) > 0.8 * len(steps)
        return "total" if restarting else None
    if np.median(steps) == 1:
        return "index"
    strays = values - np.linspace(values[0], values[-1], len(values))
    rounded = rises > 100 and values[0] >= 0 and np.ptp(strays) < 2 * steps.max()
    first = column.number == 1 and not is_unit(unit) and not implied_unit(column)
    if first or (not words and (steps.all() or rounded)):
        return "ramp"
    return "total" if len(steps) > 50 and steps.all() else None


def is_ramp(values: np.ndarray) -> bool:
    """Whether the values climb steadily, but for the odd gap, repeat or restart."""
    steps = np.diff(values)
    if not (steps > 0).any() or np.count_nonzero(steps < 0) > len(steps) // 100:
        return False
    # A slow wave also climbs for a while, but not at one pace. Rounding is averaged out.
    paces = [part.mean() for part in np.array_split(steps, min(8, len(steps)))]
    low, high = np.percentile(paces, [25, 75])
    return bool(high < 1.25 * low or len(np.unique(steps[steps > 0].round(9))) == 1)


def _is_bowed(values: np.ndarray, first: bool) -> bool:
    """Finely sampled, the start of a wave is nearly a ramp. But a cubic fits it far better.

    The `first` column is where times belong, so it may wander by a step.
    """
    if len(values) < 20:
        return False
    rows, climb = np.linspace(-1, 1, len(values)), values - values[0]
    line, cubic = (np.ptp(climb - np.polyval(np.polyfit(rows, climb, n), rows)) for n in (1, 3))
    return bool(line > 5 * cubic + np.ptp(values) / len(values) * (1 if first else 1e-3))
