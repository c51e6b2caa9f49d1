"""The one way that the scores of phases and windows become a verdict.

firmware/dsp/analysis_model.c does the same for the one window that it sees.
"""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from sideband.analysis import Reason
from sideband.features import Measurement
from sideband.model.envelope import Envelope, level_amps

UNKNOWN = "unknown"

# Rows of features -> (rows, classes): probabilities, or a 1 for each row's vote.
Scorer = Callable[[np.ndarray], np.ndarray]

_WORDS = {
    Reason.STOPPED: "the motor is stopped",
    Reason.DEAD_CHANNEL: "a channel shows no current: check its sensor, and that phase's fuse",
    Reason.CLIPPED: "the current clips: it is beyond the sensor's range",
    Reason.NO_SUPPLY_LINE: "there is no supply line: this is not a running motor's current",
    Reason.SUPPLY_OUTSIDE_TRAINING: "the supply is {supply_hz:.1f} Hz",
    Reason.CURRENT_OUTSIDE_TRAINING: "the current is {amps:.3g} A",
    Reason.NOT_FINITE: "the features are not finite numbers",
    Reason.NO_RATINGS: "the model needs the motor's nameplate: give --rated-rpm and --rated-amps",
    Reason.NOT_MEASURED: "a measure that the model reads cannot be taken: `diagnose` says why",
    Reason.NO_MAJORITY: "the votes are tied",
}


@dataclass(frozen=True)
class Verdict:
    """`label` is a class or `unknown`. A classifier that only votes gives no confidence."""

    label: str
    confidence: float | None = None
    reason: str | None = None
    probabilities: dict[str, float] = field(default_factory=dict)


def explain(
    reason: Reason, supply_hz: float, rms_amps: Sequence[float], envelope: Envelope | None = None
) -> str:
    """A reason in words, naming what differs from the training data."""
    words = _WORDS.get(reason, reason.name.lower().replace("_", " "))
    words = words.format(supply_hz=supply_hz, amps=level_amps(rms_amps))
    known = envelope or Envelope()
    ranges = {
        Reason.SUPPLY_OUTSIDE_TRAINING: (known.supply_hz, "Hz"),
        Reason.CURRENT_OUTSIDE_TRAINING: (known.current_amps, "A"),
    }
    if reason not in ranges:
        return words
    span, unit = ranges[reason]
    learned = f"the {span[0]:.3g} to {span[1]:.3g} {unit} that" if span else "what"
    return f"{words}, outside {learned} the model learned from"


def winner(shares: np.ndarray, has_proba: bool) -> int:
    """The index of the highest share; -1 where votes are tied."""
    return int(shares.argmax()) if has_proba or (shares == shares.max()).sum() == 1 else -1


def judge(
    measurements: Sequence[Measurement],
    envelope: Envelope,
    score: Scorer,
    classes: Sequence[str],
    has_proba: bool = True,
) -> Verdict:
    """Average the scores of every phase of every window that is fit to judge.

    Unless more than half of the windows are, the verdict is `unknown`, for the commonest reason.
    """
    reasons = [envelope.check(measurement) for measurement in measurements]
    fit = [m for m, reason in zip(measurements, reasons, strict=True) if reason == Reason.NONE]
    note = None
    if len(fit) < len(measurements):
        ((reason, _),) = Counter(filter(None, reasons)).most_common(1)
        example = measurements[reasons.index(reason)]
        note = explain(reason, example.supply_hz, example.rms_amps, envelope)
        if 2 * len(fit) <= len(measurements):
            return Verdict(UNKNOWN, reason=note)
        note = f"{len(measurements) - len(fit)} of {len(measurements)} windows left out: {note}"
    shares = score(np.concatenate([m.rows for m in fit])).mean(axis=0)
    if not math.isfinite(shares.sum()):
        return Verdict(UNKNOWN, reason=_WORDS[Reason.NOT_FINITE])
    best = winner(shares, has_proba)
    if best < 0:
        return Verdict(UNKNOWN, reason=_WORDS[Reason.NO_MAJORITY])
    if not has_proba:
        return Verdict(classes[best], reason=note)
    probabilities = dict(zip(classes, shares.tolist(), strict=True))
    return Verdict(classes[best], float(shares[best]), note, probabilities)
