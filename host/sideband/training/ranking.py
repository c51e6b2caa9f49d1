"""Which differences between contenders are more than luck."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats

from sideband.training.scores import Judged


def auc_and_g_mean(judged: Judged) -> tuple[float, float]:
    """The mean AUC of each class against the rest, and the geometric mean of their recalls."""
    present = np.unique(judged.truth)
    if len(present) < 2:
        return math.nan, math.nan
    areas = np.array([judged.auc(label) for label in present], float)
    return float(areas.mean()), judged.g_mean


@dataclass(frozen=True, eq=False)
class Estimate:
    """A score of all the outer folds' verdicts together, and of all but each fold in turn.

    Small folds may each lack a class, and so have no score of their own: hence the jackknife.
    """

    value: float
    without: np.ndarray
    folds: int

    @classmethod
    def mean(cls, parts: "Sequence[Estimate]") -> "Estimate":
        without = np.mean([part.without for part in parts], axis=0)
        return cls(float(np.mean([part.value for part in parts])), without, parts[0].folds)

    def __sub__(self, other: "Estimate") -> "Estimate":
        return Estimate(self.value - other.value, self.without - other.without, self.folds)

    @property
    def error(self) -> float:
        """The standard error, widened as folds share their training data (Nadeau and Bengio)."""
        count = len(self.without)
        return math.sqrt((count - 1) * self.without.var() * (1 + count / max(1, self.folds - 1)))

    @property
    def p_value(self) -> float:
        """Of the t-test that the value is zero; 1 where the folds cannot tell."""
        if len(self.without) < 2 or not abs(self.value) > 1e-12 or math.isnan(self.error):
            return 1.0
        if self.error < 1e-12:  # a few folds of a few recordings often agree to the last digit
            return 2.0 ** (1 - self.folds)  # the sign test
        return float(2 * stats.t.sf(abs(self.value) / self.error, len(self.without) - 1))


def estimates(judged: Sequence[Judged], folds: int) -> tuple[Estimate, Estimate]:
    """AUC and G-mean, from the verdicts of each outer fold of each repeat; a repeat has `folds`."""
    others = ([each for each in judged if each is not left] for left in judged)
    without = [auc_and_g_mean(Judged.joined(kept)) if kept else [math.nan] * 2 for kept in others]
    auc, g_mean = auc_and_g_mean(Judged.joined(list(judged)))
    by_score = np.transpose(without)
    return Estimate(auc, by_score[0], folds), Estimate(g_mean, by_score[1], folds)


def holm(p_values: Sequence[float]) -> np.ndarray:
    """Holm's adjusted p-values, in the order given."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.asarray(p_values)[order] * np.arange(len(order), 0, -1))
    return stepped.clip(max=1)[np.argsort(order)]


def pairwise(scores: Sequence[Estimate]) -> np.ndarray:
    """A square of the p-values of every pair's difference, adjusted together by Holm's method."""
    adjusted = np.ones((len(scores), len(scores)))
    adjusted[np.triu_indices(len(scores), 1)] = holm(
        [(one - other).p_value for one, other in itertools.combinations(scores, 2)]
    )
    return np.minimum(adjusted, adjusted.T)


def mean_ranks(values: np.ndarray) -> np.ndarray:
    """Of the columns, over the rows. The highest value has rank 1, and ties share their ranks."""
    return stats.rankdata(-np.nan_to_num(values).round(9), axis=1).mean(axis=0)
