"""Zeros and gains from known currents, and the sensors' errors on the way."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sideband.device.baseline import read_baseline
from sideband.device.client import Board
from sideband.device.connect import check_reading, connect, is_virtual
from sideband.device.inputs import NAMES, Inputs, can_be_zero, preset_zeros
from sideband.device.settings import Settings
from sideband.errors import InputError
from sideband.features.condition import STOPPED_COUNTS
from sideband.recordings import Recording
from sideband.sampling import RATE_HZ, Calibration

Known = float | Sequence[float]  # amperes through every sensor, or through each

MAX_GAIN_ERROR = 0.2  # beyond, the current was not the one stated: peak for rms, or a transformer
_MIN_COUNTS = 30  # of the largest step, for a gain to 1 %
_UNSTEADY = 0.02  # of a step's own size
_NONLINEAR = 0.03  # of the largest step
_SWEEP_STEPS = 10
_DC = np.ones(16)


@dataclass(frozen=True)
class Step:
    """One known current, as the old calibration read it: the mean of DC, or the rms of AC."""

    known_amps: float
    read_amps: float
    sigma_amps: float  # of single samples; for AC, of the noise under it
    falling: bool
    alternating: bool


@dataclass(frozen=True)
class Channel:
    """Errors are those of the old calibration. None is "not measured"."""

    name: str
    amps_per_count: float
    zero_counts: float
    offset_amps: float | None
    gain_error: float | None  # -0.01 reads 1 % low
    noise_amps: float
    hysteresis_amps: float | None  # the largest difference between falling and rising
    linearity_amps: float | None  # the largest distance from the fitted line
    steps: tuple[Step, ...]


@dataclass(frozen=True)
class Calibrated:
    channels: tuple[Channel, ...]
    source: str
    saved: bool
    baseline_stale: bool


def sweep(most_amps: float) -> list[float]:
    """Direct currents from minus to plus this much and back, in tenths of it."""
    if not 0 < most_amps < math.inf:
        raise InputError(f"--sweep is {most_amps:g}: give the largest current, in amperes")
    rising = [most_amps * at / _SWEEP_STEPS for at in range(-_SWEEP_STEPS, _SWEEP_STEPS + 1)]
    return rising + rising[::-1]


def calibrate(
    port: str | Board | None = None,
    amps: Known | Iterator[Known] = 0,
    *,
    save: bool = True,
    **connection: Any,
) -> Calibrated:
    """Measure the current that flows: 0 for the zeros, and DC or rms AC for the gains.

    For several currents, give a generator that sets the source and then yields its amperes.
    Nothing is saved unless every step is sound. `port` and `connection` are `connect`'s.
    With no feed, the virtual board is given each current, as DC.
    """
    with _with_source(port, connection) as (board, set_source):
        old, board_id = board.settings(), board.identity.board
        measured = []
        for known in amps if isinstance(amps, Iterator) else [amps]:
            set_source(each := _checked(known, old))
            measured.append(_measure(board, old, each))
        if not measured:
            raise InputError("there is nothing to calibrate against: give 0, or a known current")
        channels = tuple(
            _fit(at, steps, old.calibration, board_id)
            for at, steps in enumerate(zip(*measured, strict=True))
        )
        if save:
            gains, zeros = list(old.calibration.amps_per_count), list(old.calibration.zero_counts)
            for at, channel in enumerate(channels):
                gains[at], zeros[at] = channel.amps_per_count, channel.zero_counts
            board.save_settings(replace(old, calibration=Calibration(tuple(gains), tuple(zeros))))
        return Calibrated(channels, board.source, save, read_baseline(board).stale)


@contextmanager
def _with_source(
    port: str | Board | None, connection: dict[str, Any]
) -> Iterator[tuple[Board, Callable[[np.ndarray], None]]]:
    """A board, and what passes a current through its sensors, if a person does not."""
    if connection.get("feed") is not None or not is_virtual(port):
        with connect(port, **connection) as board:
            yield board, lambda _: None
        return
    from sideband.device.virtual_port import play, virtual_port

    check_reading(None, connection.get("reading"))
    with virtual_port(connection.get("board"), idle=True) as (board, emulator):
        yield board, lambda amps: play(board, emulator, Recording(np.outer(amps, _DC), RATE_HZ))


def _checked(known: Known, settings: Settings) -> np.ndarray:
    amps = np.atleast_1d(np.asarray(known, float))
    if amps.shape not in ((1,), (settings.channels,)) or not np.isfinite(amps).all():
        raise InputError(
            f"{known} is not a known current: give one number of amperes, with a decimal point"
            + ", or one for each of the three sensors" * (settings.channels > 1)
        )
    return amps


def _measure(board: Board, settings: Settings, amps: np.ndarray) -> list[Step]:
    inputs = Inputs.of(board.capture(), settings.setup)
    if inputs.clipped:
        raise InputError(
            "an input is at the end of its range: use less current, or run `sideband doctor`"
        )
    if len(amps) < settings.channels:
        amps = amps * _shares(inputs)
    return [_step(at, float(each), inputs, settings.calibration) for at, each in enumerate(amps)]


def _shares(inputs: Inputs) -> np.ndarray:
    """Of one stated current, in each sensor. They are equal, but for a motor's three phases.

    Those differ, and to make them equal would hide a fault. They add up to zero, though, which
    gives their true sizes; the stated current is then their mean.
    """
    directions, sizes, _ = np.linalg.svd(inputs.swing, full_matrices=False)
    if inputs.rms.min() < _MIN_COUNTS or sizes[1] < 0.3 * sizes[0]:
        return np.ones(len(sizes))
    true = np.abs(directions[:, 2]) * inputs.rms
    return true / true.mean()


def _step(at: int, known_amps: float, inputs: Inputs, old: Calibration) -> Step:
    gain, rms = old.amps_per_count[at], inputs.rms[at]
    level = inputs.mean[at] - old.zero_counts[at]
    quiet = rms < max(STOPPED_COUNTS, _UNSTEADY * abs(known_amps / gain))
    if quiet:
        return Step(known_amps, float(level * gain), float(rms * abs(gain)), False, False)
    if not known_amps:
        raise InputError(
            f"sensor {NAMES[at]} shows {rms * abs(gain):.3g} A rms where there should be none: "
            "switch the motor off, or give the current that flows with --amps"
        )
    halves = [np.linalg.norm(half) for half in np.array_split(inputs.swing[at], 2)]
    if abs(level) > rms + 100 or abs(halves[0] - halves[1]) > _UNSTEADY * max(halves):
        raise InputError(
            f"the {known_amps:g} A through sensor {NAMES[at]} is neither steady DC nor steady AC: "
            "let it settle, and try again"
        )
    read, sigma = (float(each * abs(gain)) for each in (rms, inputs.noise[at]))
    return Step(abs(known_amps), read, sigma, False, True)


def _fit(at: int, steps: Sequence[Step], old: Calibration, board_id: str) -> Channel:
    """The line read = slope * known + offset, where AC bears on the slope alone."""
    name, gain, zero = NAMES[at], old.amps_per_count[at], old.zero_counts[at]
    known, read = np.array([(step.known_amps, step.read_amps) for step in steps]).T
    direct = np.array([not step.alternating for step in steps])
    has_gain = bool(known.any())
    has_zero = direct.any() and (not known[direct].all() or np.ptp(known[direct]) > 0)
    if has_gain and np.abs(known).max() < _MIN_COUNTS * abs(gain):
        raise InputError(
            f"{np.abs(known).max():g} A is too little to set the gain of sensor {name}: "
            f"use {_MIN_COUNTS * abs(gain):.2g} A or more, and best half its range"
        )
    if direct.any() and not has_zero and zero in preset_zeros(board_id).astype(np.float32):
        raise InputError(
            f"sensor {name} has no alternating current, and DC needs its zero first: "
            "run `sideband calibrate` with no current flowing"
        )
    terms = np.column_stack([known, direct & has_zero])
    slope, offset = np.linalg.lstsq(terms, read)[0].tolist()
    slope = slope if has_gain else 1.0
    _check_slope(name, slope, gain)
    residual = float(np.abs(read - terms @ (slope, offset)).max())
    if residual > max(_NONLINEAR * np.abs(known).max(), STOPPED_COUNTS * abs(gain)):
        raise InputError(
            f"a reading of sensor {name} lies {residual:.2g} A off the line through the others: "
            "check that each current was the one stated"
        )
    zero += offset / gain
    if has_zero and not can_be_zero(zero, board_id):
        raise InputError(
            f"sensor {name} rests at {zero:.0f} counts, far from mid-range: switch off any direct "
            "current, or run `sideband doctor`"
        )
    steps = [
        replace(step, falling=bool(at and known[at] <= known[at - 1]))
        for at, step in enumerate(steps)
    ]
    loops = [abs(down.read_amps - up.read_amps) for up, down in both_ways(steps)]
    return Channel(
        name,
        gain / slope,
        zero,
        offset if has_zero else None,
        slope - 1 if has_gain else None,
        float(np.median([step.sigma_amps for step in steps])) / abs(slope),
        max(loops, default=None),
        residual if len(set(known)) > 2 else None,
        tuple(steps),
    )


def _check_slope(name: str, slope: float, gain: float) -> None:
    if abs(abs(slope) - 1) <= MAX_GAIN_ERROR:
        if slope > 0:
            return
        way_out = "it faces the other way, so turn it round, or give its current a minus sign"
    elif abs(slope) < 0.01:
        way_out = "check that the current passes through it, and run `sideband doctor`"
    else:
        way_out = (
            "check the current (AC is given as rms). If that is right, as behind a transformer, "
            f"first run `sideband configure --amps-per-count {abs(gain / slope):.4g}`"
        )
    raise InputError(f"sensor {name} reads {slope:.0%} of the stated current: {way_out}")


def both_ways(steps: Sequence[Step]) -> list[tuple[Step, Step]]:
    """The currents that were reached both from below and from above, from the lowest."""
    up, down = ({s.known_amps: s for s in steps if s.falling == way} for way in (False, True))
    return [(up[amps], down[amps]) for amps in sorted(up.keys() & down.keys())]
