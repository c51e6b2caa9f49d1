"""Run a scenario: for a time, or block after block without end."""

from collections.abc import Iterator
from math import ceil

import numpy as np

from sideband.recordings.recording import Recording
from sideband.sampling import RATE_HZ
from sideband.simulator.checks import check_range
from sideband.simulator.scenario import Scenario

MIN_RATE_HZ = 500
MAX_RATE_HZ = 200_000
MAX_FRAMES = 50_000_000  # of one record or block: 1.2 GB
_FILTER_FRAMES = 26  # either side; flat to 0.4 of the rate, and 80 dB down from 0.6


def _regrouped(pieces: Iterator[np.ndarray], length: int, overlap: int) -> Iterator[np.ndarray]:
    """The same samples in arrays of `length`; each repeats `overlap` of the one before."""
    block, filled = np.empty((3, length)), 0
    for piece in pieces:
        while piece.size:
            taken = min(piece.shape[1], length - filled)
            block[:, filled : filled + taken] = piece[:, :taken]
            piece, filled = piece[:, taken:], filled + taken
            if filled == length:
                full, block, filled = block, np.empty((3, length)), overlap
                block[:, :overlap] = full[:, length - overlap :]
                yield full


def _pieces(scenario: Scenario, rate_hz: float) -> Iterator[np.ndarray]:
    """The model steps at 10 kHz or more; a lower rate is filtered down from it."""
    # Imported here, so that a user of Sensor alone does not wait for numba and SciPy.
    from sideband.simulator.dynamics import chunks

    factor = ceil(RATE_HZ / rate_hz)
    if factor == 1:
        return chunks(scenario, rate_hz, 0)
    from scipy.signal import firwin, upfirdn

    lead = _FILTER_FRAMES * factor
    taps = firwin(2 * lead + 1, 1 / factor, window=("kaiser", 10.0))
    frames = ceil(rate_hz / 2)
    steps = _regrouped(
        chunks(scenario, factor * rate_hz, lead), frames * factor + 2 * lead, 2 * lead
    )
    return (upfirdn(taps, each, down=factor)[:, 2 * _FILTER_FRAMES :][:, :frames] for each in steps)


def blocks(
    scenario: Scenario, frames: int = RATE_HZ, rate_hz: float = RATE_HZ
) -> Iterator[np.ndarray]:
    """The true amperes, as endless arrays (3, frames). They do not depend on `frames`."""
    check_range("the sample rate in Hz", rate_hz, MIN_RATE_HZ, MAX_RATE_HZ)
    check_range("the number of samples (seconds x rate)", frames, 1, MAX_FRAMES)
    return _regrouped(_pieces(scenario, rate_hz), frames, 0)


def run(scenario: Scenario, seconds: float, rate_hz: float = RATE_HZ) -> Recording:
    """The true currents in the three wires."""
    check_range("the sample rate in Hz", rate_hz, MIN_RATE_HZ, MAX_RATE_HZ)
    check_range("the length in seconds", seconds, 1 / rate_hz, MAX_FRAMES / rate_hz)
    amps = next(blocks(scenario, round(seconds * rate_hz), rate_hz))
    return Recording(amps, rate_hz, source="simulated", name=f"a simulated {scenario.label} motor")


def record(scenario: Scenario, seconds: float, rate_hz: float = RATE_HZ) -> Recording:
    """The currents as the scenario's sensor reports them."""
    rng = np.random.default_rng([scenario.seed, 1])
    return scenario.sensor.measure(run(scenario, seconds, rate_hz), rng)
