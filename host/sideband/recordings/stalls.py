"""Rows that a logger repeated, told from a signal that truly stood still."""

import numpy as np

from sideband.errors import TimingError
from sideband.recordings.edges import WAVE_ROWS, breaks_the_wave
from sideband.recordings.table import Note, Where

_FROZEN_ROWS = 8
_SHORTEST_BLOCK = 32
_SCRAMBLE = np.uint64(0x9E3779B97F4A7C15)


def check_repeats(samples: np.ndarray, where: Where, note: Note) -> None:
    """A finely sampled, clipped or stopped current repeats too, but creeps away, or lies at a
    rail or at rest. A stalled one holds any value, and then jumps."""
    same = samples[0, 1:] == samples[0, :-1]
    for channel in samples[1:]:
        at = np.flatnonzero(same)
        same[at] = channel[at + 1] == channel[at]
    if not same.any():
        return
    starts = np.flatnonzero(np.r_[True, ~same])
    lengths = np.diff(starts, append=samples.shape[1])
    levels = samples[:, starts]
    jump = max(map(_jump_in_counts, levels[:, :20_000])) if len(starts) > 10 else 0
    if jump < 5:
        return
    offsets = np.abs(levels - samples.mean(axis=1, keepdims=True))
    at_rest = (offsets <= 0.25 * samples.std(axis=1, keepdims=True)).all(axis=0)
    held = (lengths > 1) & ~at_rest & ~_at_a_rail(levels).any(axis=0)
    if not held.any():
        return
    # The crests of a single wave can repeat by chance; those of three phases do not coincide.
    if held.mean() > (0.3 if len(samples) == 1 else 0.1):
        raise TimingError(
            f"{same.mean():.0%} of its rows repeat the row before, from "
            f"{where(starts[held.argmax()] + 1)} on: the logger stalled, or wrote faster than it "
            "measured, so this is not the waveform. Record again at a rate that it can keep"
        )
    longest = int((lengths * held).argmax())
    if lengths[longest] >= _FROZEN_ROWS and jump >= 20:
        raise TimingError(
            f"{where(starts[longest])}: the same row is repeated {lengths[longest]:,} times: "
            "the logger stalled there. Keep the rows on one side of it"
        )
    if len(samples) > 1 and jump >= 50:
        note(f"{where(starts[longest] + 1)} repeats the row before it, and is kept")


def repeated_block(samples: np.ndarray) -> tuple[int, int] | None:
    """The first row and the length of a block that copies the one before it.

    A simulated wave may repeat exactly too, but does not break where it does so.
    """
    if not (length := _commonest_echo(samples[0])):
        return None
    same = (samples[:, length:] == samples[:, :-length]).all(axis=0)
    edges = np.flatnonzero(np.diff(same, prepend=False, append=False)).reshape(-1, 2) + length
    for start in edges[np.ptp(edges, axis=1) >= length, 0].tolist():
        if any(map(breaks_the_wave, samples[:, start - 1 : start + min(length, WAVE_ROWS)])):
            return start, length
    return None


def _commonest_echo(values: np.ndarray) -> int:
    """How far apart equal stretches mostly lie. Only those that start at one value in 32 are
    compared, chosen by its bits, so that a copy is compared where its original is."""
    bits = values.view(np.uint64)
    starts = np.flatnonzero(bits[:-8] * _SCRAMBLE >> np.uint64(59) == 1)
    prints = np.zeros(len(starts), np.uint64)
    for offset in range(8):
        prints = (prints ^ prints >> np.uint64(32) ^ bits[starts + offset]) * _SCRAMBLE
    order = np.argsort(prints, kind="stable")
    echoes = np.diff(starts[order])[np.diff(prints[order]) == 0]
    echoes = echoes[echoes >= _SHORTEST_BLOCK]
    return int(np.bincount(echoes).argmax()) if len(echoes) else 0


def _jump_in_counts(values: np.ndarray) -> float:
    """The usual change between rows, in the smallest steps that the channel shows."""
    gaps = np.diff(np.unique(values))
    return float(np.median(np.abs(np.diff(values))) / gaps.min()) if len(gaps) > 4 else 0.0


def _at_a_rail(levels: np.ndarray) -> np.ndarray:
    low, high = levels.min(axis=1, keepdims=True), levels.max(axis=1, keepdims=True)
    return ((levels == low) | (levels == high)) & (low < high)
