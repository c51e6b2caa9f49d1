"""Unbalance, steady and in episodes. Twin of firmware/dsp/measures_sequences.c."""

import math

import numpy as np

from sideband.diagnosis import constants as k
from sideband.diagnosis.demodulation import Demodulated
from sideband.diagnosis.record import Record


def measure_sequences(signal: Demodulated, record: Record) -> list[tuple[float, float]]:
    """Returns the start and the end of each episode, in seconds."""
    positive = signal.positive
    power = np.abs(positive) ** 2 + k.TINY_POWER
    negative = signal.weights.conj() @ signal.phases * positive.conj()
    mean = complex(negative.sum() / power.sum())
    zero = complex(np.vdot(positive, signal.phases.mean(axis=0)) / power.sum())
    record.negative_re, record.negative_im, record.negative = mean.real, mean.imag, abs(mean)
    record.zero_re, record.zero_im, record.zero = zero.real, zero.imag, abs(zero)
    # A sensor's gain error adds as much zero sequence as negative, mirrored. A motor adds none.
    record.gain_residual = abs(mean - zero.conjugate()) / (abs(mean) + 1e-3)
    sizes = (np.abs(signal.phases) ** 2).sum(axis=1) + k.TINY_POWER
    record.weakest_phase = math.sqrt(sizes.min() / sizes.max())
    record.weakest_channel = sizes.argmin() + 1 if record.weakest_phase < 0.5 else 0
    return _episodes(negative / power, np.sqrt(power), signal.tick_s, record)


def _episodes(
    ratio: np.ndarray, size: np.ndarray, tick_s: float, record: Record
) -> list[tuple[float, float]]:
    """Split the ticks between two levels of unbalance, and keep the split if it is a clear one."""
    record.step_re = record.step_im = record.step = record.episodes = 0
    usual = ratio.mean()
    other = ratio[np.abs(ratio - usual).argmax()]
    for _ in range(4):
        inside = np.abs(ratio - other) < np.abs(ratio - usual)
        if not 2 <= inside.sum() <= len(ratio) - 2:
            return []
        usual, other = ratio[~inside].mean(), ratio[inside].mean()
    scatter = math.sqrt((np.abs(ratio - np.where(inside, other, usual)) ** 2).mean())
    growth = size[inside].mean() / size[~inside].mean()
    if abs(other) + growth < abs(usual) + 1:  # a short adds both unbalance and current
        usual, other, inside, growth = other, usual, ~inside, 1 / growth
    # An unbalanced supply's share shrinks and turns as the load grows.
    step = abs(other - usual) - 2.5 * abs(usual) * abs(growth - 1)
    if step < max(k.MIN_STEP, k.STEP_OVER_SCATTER * scatter):
        return []

    edges = np.flatnonzero(np.diff(inside, prepend=False, append=False))
    times = np.where(edges == 0, 0, (edges + 0.5) * tick_s)
    times[edges == len(ratio)] = record.seconds
    record.step_re, record.step_im, record.step = (other - usual).real, (other - usual).imag, step
    record.episodes = len(edges) // 2
    record.episode_start_s, record.episode_end_s = times[0], times[-1]
    return [(start, end) for start, end in times.reshape(-1, 2).tolist()]
