"""The ADC's inputs over virtual time."""

from collections.abc import Iterator

import numpy as np

from sideband.sampling import CHANNELS, RATE_HZ

_CUE_S = 0.4


class Feed:
    def __init__(self, blocks: Iterator[np.ndarray], start_s: float) -> None:
        """`blocks` are counts of shape (frames, 3), without end. Infinity waits for the cue."""
        self._blocks, self._start_s = blocks, start_s
        self._held = np.empty((0, CHANNELS), np.uint16)
        self._first_held = 0

    def cue(self, seconds: float) -> None:
        """Sampling starts then. A feed that has only just begun starts again with it."""
        if seconds - self._start_s < _CUE_S and not self._first_held:
            self._start_s = seconds

    def sample(self, first_s: float, period_s: float, frames: int) -> np.ndarray:
        """The nearest frames to these instants."""
        # The odd offset keeps instants that are whole frames apart off the edge between two.
        first = int(max(0, first_s - self._start_s) * RATE_HZ + 0.4567)
        step = period_s * RATE_HZ
        last = first + round((frames - 1) * step)
        while last >= self._first_held + len(self._held):
            spent = min(first - self._first_held, len(self._held))
            self._held = np.concatenate([self._held[spent:], next(self._blocks)])
            self._first_held += spent
        at = first - self._first_held
        if abs(step - 1) < 1e-9:
            return self._held[at : at + frames]
        # A wrong sample rate must not add the noise of a jittering one.
        wanted = (first_s - self._start_s) * RATE_HZ - self._first_held + step * np.arange(frames)
        known = np.arange(at, last - self._first_held + 1)
        columns = [np.interp(wanted, known, column) for column in self._held[known].T]
        return np.rint(columns).T.astype(np.uint16, order="C")
