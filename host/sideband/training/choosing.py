"""Contenders, and the choice among them. No choice sees the recordings on which it is scored."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from sideband.training.scores import Judged, weighted_score
from sideband.training.search import Found
from sideband.training.space import Candidate, Space


@dataclass(frozen=True, eq=False)
class Contender:
    """`outer` has a search for each outer fold of each repeat; `final` chose on all of them."""

    name: str
    space: Space
    outer: list[list[Found]]
    final: Found
    holdout: Found | None

    @property
    def searches(self) -> list[Found]:
        outer = [found for repeat in self.outer for found in repeat]
        return [*outer, self.final, *filter(None, [self.holdout])]

    @property
    def candidate(self) -> Candidate:
        assert self.final.candidate is not None
        return self.final.candidate

    @property
    def compiles(self) -> bool:
        return "unsupported" not in self.final.cost

    @property
    def folds(self) -> list[Judged]:
        """The verdicts of each outer fold, over all repeats."""
        return [found.judged for repeat in self.outer for found in repeat if found.judged]

    @cached_property
    def judged(self) -> Judged:
        return Judged.joined(self.folds)

    @property
    def deviation(self) -> float:
        return float(np.std([fold.balanced_accuracy for fold in self.folds]))

    @property
    def holdout_accuracy(self) -> float | None:
        judged = self.holdout and self.holdout.judged
        return judged.balanced_accuracy if judged else None

    def weighted(self, holdout: bool = True) -> float:
        tested = self.holdout_accuracy if holdout else None
        return weighted_score(self.judged.balanced_accuracy, self.deviation, tested)


def _rank(found: Found | None, merit: float = 0) -> tuple[float, float]:
    """The least is best. Equal merits go to the lower inner loss."""
    loss = math.inf if found is None or found.loss is None else found.loss
    return -round(merit, 9), round(loss, 9)


def _by_inner_weighted_score(found: Found) -> tuple[float, float]:
    if not (scores := found.accuracies):
        return _rank(found, -math.inf)
    return _rank(found, weighted_score(float(np.mean(scores)), float(np.std(scores))))


def _fold_by_fold(
    contenders: Sequence[Contender], rank: Callable[[Found], tuple[float, float]]
) -> list[list[Found]]:
    return [
        [min(fold, key=rank) for fold in zip(*repeat, strict=True)]
        for repeat in zip(*(each.outer for each in contenders), strict=True)
    ]


def _best_sensor(sensors: Sequence[Contender]) -> Contender:
    """The model's sensor wins on its nested and holdout scores together, as in the paper.

    The holdout set judges the winner on nested scores, and an outer fold that of its inner folds.
    """
    winner = min(sensors, key=lambda each: _rank(each.final, each.weighted()))
    blind = min(sensors, key=lambda each: _rank(each.holdout, each.weighted(holdout=False)))
    outer = _fold_by_fold(sensors, _by_inner_weighted_score)
    return replace(winner, outer=outer, holdout=blind.holdout)


def best_sensors(contenders: Sequence[Contender], compared: Sequence[str]) -> dict[str, Contender]:
    """One for each set of contenders that differ only in their sensor, by the name of the set."""
    alike = defaultdict(list)
    for each in contenders:
        options = (each.space.slots[slot][0] for slot in compared)
        alike[", ".join(option.any_sensor or option.name for option in options)].append(each)
    return {name: _best_sensor(sensors) for name, sensors in alike.items()}


def _passed_over(contenders: Sequence[Contender]) -> list[str]:
    """Or one that the board cannot run would seem to have lost on its score."""
    if not (refused := [each for each in contenders if "refusal" in each.final.cost]):
        return []
    others = f" Nor can it run {'; '.join(each.name for each in refused[1:])}." * (len(refused) > 1)
    cause = refused[0].final.cost["refusal"]
    return [f"{refused[0].name} is no choice, since the board cannot run it: {cause}.{others}"]


def choose(contenders: list[Contender], compared: Sequence[str], notes: list[str]) -> Contender:
    """The weighted score chooses among sensors, and the inner loss among all else."""
    eligible = [each for each in contenders if not each.space.rival]
    compiled = [each for each in eligible if each.compiles]
    fits = [each for each in compiled if "refusal" not in each.final.cost]
    if fits:
        notes += _passed_over(eligible)
    elif compiled:
        notes.append(f"The model cannot go on the board: {compiled[0].final.cost['refusal']}.")
    else:
        notes.append(f"There are scores, but no model: {eligible[0].final.cost['refusal']}.")
    eligible = fits or compiled or eligible
    finalists = list(best_sensors(eligible, compared).values())
    winner = min(finalists, key=lambda each: _rank(each.final))
    outer = _fold_by_fold(finalists, _rank)
    holdout = min((each.holdout for each in finalists), key=_rank)
    choosing = len(eligible) > 1 or not winner.space.fixed
    if choosing and any(found.loss is None for repeat in outer for found in repeat):
        notes.append(
            "Some outer folds left too few recordings for inner folds, and were scored with the "
            "recipe's first candidate."
        )
    return replace(winner, outer=outer, holdout=holdout)
