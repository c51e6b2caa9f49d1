"""Rank candidates by their loss in inner folds, spending little on those that cannot win."""

import contextlib
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from sideband.errors import InputError
from sideband.model import Envelope
from sideband.training import fitting
from sideband.training.corpus import Corpus
from sideband.training.groups import Split
from sideband.training.proposals import proposals
from sideband.training.recipe import Search
from sideband.training.scores import class_weights
from sideband.training.space import Candidate, Space
from sideband.training.table import Table

# No single verdict costs more log loss than one that gave the truth this probability.
_LEAST_PROBABILITY = 1e-6
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Trial:
    """A trial that is not `whole` was dropped when it fell behind: its loss is a guess.

    A whole one has the balanced `accuracies` of its folds. `failure` is an estimator's refusal.
    """

    candidate: Candidate
    loss: float
    whole: bool
    accuracies: list[float] = field(default_factory=list)
    failure: str = ""


@contextlib.contextmanager
def counting(failures: Counter[str]) -> Iterator[list[str]]:
    """Count a candidate that cannot be fitted, by its cause. A mistake in the recipe is raised.

    The list gains the cause too, unless the candidate was only `Unsuitable`.
    """
    surprises: list[str] = []
    try:
        yield surprises
    except InputError:
        raise
    except Exception as error:  # estimators refuse data with exceptions of many kinds
        # scikit-learn's error for a setting has no public name, but it alone is both of these.
        if isinstance(error, ValueError) and isinstance(error, TypeError):
            raise InputError(f"the recipe has a setting that cannot be used. {error}") from None
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        failures[cause] += 1
        if not isinstance(error, fitting.Unsuitable):
            surprises.append(cause)


class Race:
    """A trial meets the leader fold by fold, and ends once it is behind.

    It also ends where its loss so far leaves it no way to win by the margin.
    """

    def __init__(
        self, corpus: Corpus, splits: list[Split], search: Search, seed: int, failures: Counter[str]
    ) -> None:
        self.corpus, self.splits, self.search, self.seed = corpus, splits, search, seed
        self.failures = failures
        self.trials: list[Trial] = []
        self._rows: dict[tuple[Table, int], fitting.Rows] = {}
        self._room = fitting.Room()
        self._leader: Trial | None = None
        self._leader_losses = np.zeros(len(splits))
        tested = np.concatenate([test for _, test in splits])
        self._weights = np.zeros(len(corpus.labels))
        even = search.balance or search.score == "balanced_accuracy"
        self._weights[tested] = class_weights(corpus.labels[tested]) if even else 1 / len(tested)
        # Counted in recordings of the rarest class: so small a lead is as likely luck as not.
        self._margin = search.margin * self._weights.max()

    def ranking(self, space: Space, thorough: bool) -> list[Trial]:
        """Best first. A later candidate must win by more than the margin.

        To be `thorough` is to finish trials that lead by less. That only serves the report.
        """
        source = proposals(space, self.search, self.seed)
        seen: dict[str, Trial] = {}
        with contextlib.suppress(StopIteration):
            candidate = next(source)
            while thorough or self._limit > 0:
                key = self._identity(candidate)
                if key not in seen:
                    seen[key] = self._try(candidate, self._limit + thorough * self._margin)
                    self.trials.append(seen[key])
                candidate = source.send(seen[key].loss)
        fitted = [trial for trial in self.trials if math.isfinite(trial.loss)]
        return sorted(fitted, key=lambda trial: (trial is not self._leader, trial.loss))

    @property
    def _limit(self) -> float:
        return self._leader.loss - self._margin - _ROUNDING if self._leader else math.inf

    def _identity(self, candidate: Candidate) -> str:
        """The same for candidates that differ only in windows cut to the same length."""
        features, *rest = candidate.values()
        table = self.corpus.tables.get(features.key)
        about = table and table.features, features.settings.get("columns")
        return repr([about, *(part.key for part in rest)])

    def _try(self, candidate: Candidate, hopeless: float) -> Trial:
        (losses, accuracies), leader = np.zeros((2, len(self.splits))), self._leader_losses
        # Errors tie at zero on easy folds, so they start at the leader's worst. Log loss starts at
        # its most typical, since the worst would favour candidates that only hedge.
        by_errors = self.search.score == "balanced_accuracy"
        order = np.argsort(-leader if by_errors else abs(leader - leader.mean()), kind="stable")
        with counting(self.failures) as causes:
            for done, fold in enumerate(order, 1):
                losses[fold], accuracies[fold] = self._scores(candidate, fold)
                to_beat = leader[order[:done]].sum() if self._leader else math.inf
                if done < len(order) and losses.sum() >= min(hopeless, to_beat + _ROUNDING):
                    guess = losses.sum() * (leader.sum() / to_beat if to_beat else len(order))
                    return Trial(candidate, float(guess), False)
            trial = Trial(candidate, float(losses.sum()), True, accuracies.tolist())
            if trial.loss < self._limit:
                self._leader, self._leader_losses = trial, losses
            return trial
        return Trial(candidate, math.inf, False, failure="".join(causes))

    def _scores(self, candidate: Candidate, fold: int) -> tuple[float, float]:
        """The fold's share of the loss, and its balanced accuracy."""
        table, (train, test) = fitting.table_of(self.corpus, candidate), self.splits[fold]
        if not (rows := self._rows.get((table, fold))):
            rows = fitting.Rows.of(self.corpus, table, train)
            if self._room.takes(rows.values):
                rows = self._rows[table, fold] = replace(rows, room=self._room)
        fitted = fitting.fit(candidate, rows, self.search.balance, self.seed)
        # The envelope is the same for every candidate, and would only hide how they differ.
        judged = fitting.judge(self.corpus, table, fitted, test, Envelope())
        given = judged.scores[np.arange(len(test)), judged.truth].clip(_LEAST_PROBABILITY, 1)
        losses = ~judged.right if self.search.score == "balanced_accuracy" else -np.log(given)
        return float(self._weights[test] @ losses), judged.balanced_accuracy
