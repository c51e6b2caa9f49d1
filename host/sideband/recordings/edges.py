"""Whether a row of numbers at a table's edge is a sample, judged by the rows beside it."""

import re

import numpy as np

from sideband.recordings.quantities import to_float

WAVE_ROWS = 200  # enough to learn a wave from

_FEWEST_ROWS = 20


def numbers_the_columns(first: list[str], following: list[list[str]]) -> bool:
    """Whether it is a heading of 0, 1, 2, as pandas writes for an array."""
    names = [cell for cell in first if cell]
    origins = (0, 1) if len(first) > 1 else (0,)
    if not following or names not in ([str(n + o) for n in range(len(names))] for o in origins):
        return False
    if len(first) > 1 and not any(cell.lstrip("-").isdigit() for cell in following[-1][1:]):
        return True
    # A program that writes 2.50, 2.0 or more digits than a spreadsheet writes no bare 0.
    if any(re.search(r"[.,]\d*0$|[1-9]\d{15}", cells[-1]) for cells in following):
        return True
    digit = 10.0 ** -max(len(re.sub(r"^[^.,]*.?", "", cells[-1])) for cells in following)
    # Noise far above the last digit all but never lands on a whole number.
    return any(
        breaks_the_wave(values) or (digit < 1 and _misses(values, 8).std() > 20 * digit)
        for values in _columns(first, following)
    )


def is_stray(first: list[str], following: list[list[str]]) -> bool:
    """Whether it is a count of points or half a serial line, and lies far from the rest.

    A current that is switched on is as far, but starts with decimals, or times that run through it.
    """
    columns = _columns(first, following)
    if any(np.ptp(steps) < 0.5 * steps[0] for steps in map(np.diff, columns)):
        return False
    return not re.search("[.,]", first[0]) and any(
        3 * np.ptp(values[1:]) < abs(values[0] - values[1]) and len(np.unique(values)) > 8
        for values in columns
    )


def sums_up(row: np.ndarray, above: np.ndarray) -> bool:
    """Whether it holds each column's mean, sum, RMS, deviation or extreme, to its last digit."""
    spread, rms = above.std(1), np.sqrt((above**2).mean(1))
    sums = [above.mean(1), above.sum(1), rms, spread, above.std(1, ddof=1)]
    if len(row) > 1:  # the crests of several phases do not coincide
        sums += [above.max(1), above.min(1)]
    decimals = np.array([len(np.format_float_positional(v).partition(".")[2]) for v in row])
    slack = np.clip(0.51 * 10.0**-decimals, 1e-9 * spread, 0.005 * spread)
    # Zeros are a current that was switched off.
    return bool(row.any()) and any((np.abs(row - each) < slack).all() for each in sums)


def _columns(first: list[str], following: list[list[str]]) -> list[np.ndarray]:
    columns = []
    for cells in zip(first, *following, strict=True) if len(following) >= _FEWEST_ROWS else ():
        try:
            columns.append(np.array([to_float(cell) for cell in cells]))
        except ValueError:
            continue  # clock times, or an empty heading
    return [values for values in columns if np.isfinite(values).all()]


def breaks_the_wave(values: np.ndarray, first: int = 1) -> bool:
    """Each sample of a sine wave follows from the next two. Do the `first` few?"""
    misses = np.abs(_misses(values, 2, first))
    return bool(misses[:first].max() > 2 * misses[first:].max() + 1e-6 * np.ptp(values))


def _misses(values: np.ndarray, order: int, unfitted: int = 1) -> np.ndarray:
    """By how much each value differs from what the next few foretell."""
    windows = np.lib.stride_tricks.sliding_window_view(values - values[1], order + 1)
    later = np.column_stack([windows[:, 1:], np.ones(len(windows))])
    return later @ np.linalg.lstsq(later[unfitted:], windows[unfitted:, 0])[0] - windows[:, 0]
