"""Scores over recordings. `unknown` counts as wrong."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

_Z_95 = 1.96


@dataclass(frozen=True, eq=False)
class Judged:
    """Verdicts on some recordings, as indices into the classes.

    `predicted` is -1 for `unknown`. `scores` (recordings, classes) are probabilities, or for a
    classifier that only votes, its margins squeezed to sum to 1; they are 0 for `unknown`.
    """

    recordings: np.ndarray
    truth: np.ndarray
    predicted: np.ndarray
    scores: np.ndarray

    @classmethod
    def joined(cls, parts: "list[Judged]") -> "Judged":
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))

    @property
    def right(self) -> np.ndarray:
        return self.predicted == self.truth

    @property
    def confusion(self) -> np.ndarray:
        """A row for each true class; a column for each verdict, `unknown` last."""
        classes = self.scores.shape[1]
        counts = np.zeros((classes, classes + 1), int)
        np.add.at(counts, (self.truth, self.predicted), 1)
        return counts

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that are present."""
        return float(class_weights(self.truth)[self.right].sum().round(12))

    @property
    def g_mean(self) -> float:
        """The geometric mean of those recalls."""
        recalls = [self.right[self.truth == label].mean() for label in np.unique(self.truth)]
        return float(np.prod(recalls) ** (1 / len(recalls)))

    def auc(self, label: int) -> float | None:
        """The area under the ROC curve of one class against the rest."""
        members = self.truth == label
        inside, outside = self.scores[members, label], np.sort(self.scores[~members, label])
        beaten = outside.searchsorted(inside, "left") + outside.searchsorted(inside, "right")
        return _ratio(beaten.sum() / 2, len(inside) * len(outside))


def class_weights(labels: np.ndarray) -> np.ndarray:
    """Weights that sum to 1, with an equal share for each class."""
    _, label_of, counts = np.unique(labels, return_inverse=True, return_counts=True)
    return 1 / (len(counts) * counts[label_of])


def weighted_score(nested: float, deviation: float, holdout: float | None = None) -> float:
    """The nested-validation paper's equation 5, of balanced accuracies."""
    steady = nested - 0.01 * math.exp(deviation / 0.075)
    return steady if holdout is None else (steady + holdout) / 2


def _ratio(part: float, whole: float) -> float | None:
    return float(part / whole) if whole else None


def _mean(values: list[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return _ratio(sum(known), len(known))


def interval(
    judged: Judged, groups: np.ndarray, score: float, among: np.ndarray | None = None
) -> list[float]:
    """Wilson's 95 % interval for a mean over the classes, or for a share `among` some recordings.

    Recordings of one class in one group are alike, so together they count as one observation, and
    repeats add nothing.
    """
    cells = np.column_stack([judged.truth, groups[judged.recordings]])
    _, cell_of = np.unique(cells, axis=0, return_inverse=True)
    weights = class_weights(judged.truth) if among is None else among / among.sum()
    spread = _Z_95**2 * (np.bincount(cell_of, weights) ** 2).sum()
    half = np.sqrt(spread * score * (1 - score) + spread**2 / 4)
    ends = (score + spread / 2 + np.array([-half, half])) / (1 + spread)
    return ends.round(12).clip(0, 1).tolist()


def summary(
    judged: Judged, classes: list[str], groups: np.ndarray, healthy: str | None
) -> dict[str, Any]:
    """Every score, as JSON values. One that these recordings cannot give is None.

    With a `healthy` class, sensitivity is the share of faulty recordings called any fault, and
    specificity the share of healthy ones called healthy. Without, they are means over the classes.
    """
    counts = judged.confusion
    each = {}
    for label, name in enumerate(classes):
        hits, members, called = counts[label, label], counts[label].sum(), counts[:, label].sum()
        others = np.delete(counts, label, axis=0)
        each[name] = {
            "sensitivity": _ratio(hits, members),
            "specificity": _ratio(others[:, :-1].sum() - others[:, label].sum(), others.sum()),
            "precision": _ratio(hits, called) or (0.0 if members else None),
            "f1": _ratio(2 * hits, members + called),
            "auc": judged.auc(label),
        }
    means = {key: _mean([scores[key] for scores in each.values()]) for key in each[classes[0]]}
    false_alarms = None
    among = {"accuracy": np.ones(len(judged.truth))}
    if healthy is not None:
        at = classes.index(healthy)
        false_alarms = _ratio(counts[at, :-1].sum() - counts[at, at], counts[at].sum())
        means["sensitivity"] = each[healthy]["specificity"]
        means["specificity"] = each[healthy]["sensitivity"]
        sound = judged.truth == at
        among |= {"sensitivity": ~sound, "specificity": sound, "false_alarm_rate": sound}
    shares = {"accuracy": float(judged.right.mean()), **means, "false_alarm_rate": false_alarms}
    return {
        "balanced_accuracy": judged.balanced_accuracy,
        "interval": interval(judged, groups, judged.balanced_accuracy),
        **shares,
        "intervals": {
            key: interval(judged, groups, score, among.get(key))
            for key, score in shares.items()
            if score is not None and key != "auc"
        },
        "g_mean": judged.g_mean,
        "scored": len(np.unique(judged.recordings)),
        "unknown": int(counts[:, -1].sum()),
        "confusion": counts.tolist(),
        "by_class": each,
    }
