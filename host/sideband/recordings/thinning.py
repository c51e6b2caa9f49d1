"""A scope's megasamples, thinned as they are read, so that seconds of them fit in memory."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from sideband.recordings.clock import Gap
from sideband.recordings.recording import Recording

FLAT_SHARE = 0.25  # of the thinned rate: flat up to here, and what folds back is 90 dB down
_REACH = 6  # of the filter to either side, in thinned samples
_LEAST_STEP = 3  # a smaller one saves nothing, since two signals are kept
_MOST_STEP = 10_000
_FEWEST_KEPT = 5000  # of a short capture, which is still to be drawn


@dataclass(frozen=True, eq=False)
class Thinned(Recording):
    """`samples` are picked as they were, so they keep the level, the clipping and the stalls."""

    filtered: np.ndarray = field(kw_only=True)
    file_rate_hz: float = field(kw_only=True)


def without_aliases(recording: Recording) -> Recording:
    """What a spectrum is taken from."""
    if isinstance(recording, Thinned):
        return replace(recording, samples=recording.filtered)
    return recording


def joined(blocks: list[Recording]) -> Recording:
    """Of consecutive blocks of one file."""
    first = blocks[0]
    if len(blocks) == 1:
        return first
    if isinstance(first, Thinned):
        first = replace(first, filtered=np.hstack([without_aliases(b).samples for b in blocks]))
    return replace(first, samples=np.hstack([block.samples for block in blocks]))


def step_for(rate_hz: float, least_hz: float, length: float) -> int:
    step = int(min(rate_hz / least_hz + 1e-3, length / _FEWEST_KEPT, _MOST_STEP))
    return step if step >= _LEAST_STEP else 1


def thinned(runs: Iterable[np.ndarray | Gap], step: int) -> Iterator[np.ndarray | Gap]:
    """Each run has twice the rows: every `step`th sample, and under those the same, filtered."""
    reach = _REACH * step
    taps = np.sinc(np.arange(-reach, reach + 1) / step) * np.kaiser(2 * reach + 1, 9.2)
    taps /= taps.sum()
    held = None
    for run in _padded(runs, reach):
        if isinstance(run, Gap):
            held = None
            yield run._replace(lost_samples=run.lost_samples / step)
            continue
        held = run if held is None else np.hstack([held, run])
        if held.shape[1] >= len(taps):
            spans = np.lib.stride_tricks.sliding_window_view(held, len(taps), axis=1)[:, ::step]
            yield np.vstack([spans[:, :, reach], np.vecdot(spans, taps)])
            held = held[:, spans.shape[1] * step :]


def _padded(runs: Iterable[np.ndarray | Gap], count: int) -> Iterator[np.ndarray | Gap]:
    """With each end of each unbroken stretch held for `count` samples."""
    last = None
    for run in runs:
        if isinstance(run, Gap):
            if last is not None:
                yield last.repeat(count, axis=1)
            last = None
            yield run
        elif run.size:
            if last is None:
                yield run[:, :1].repeat(count, axis=1)
            last = run[:, -1:]
            yield run
    if last is not None:
        yield last.repeat(count, axis=1)
