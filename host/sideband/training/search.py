"""One search: choose a candidate in inner folds, then judge recordings that took no part."""

import contextlib
import json
import math
import time
from collections import Counter
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold
from sklearn.utils._param_validation import InvalidParameterError

from sideband.compiler import lower
from sideband.errors import InputError
from sideband.model import Envelope, Model
from sideband.model.firmware import classifier as compile_for_board
from sideband.training import fitting, groups, proposals
from sideband.training.corpus import Corpus
from sideband.training.fitting import Fitted
from sideband.training.groups import Split
from sideband.training.recipe import Recipe
from sideband.training.scores import Judged, class_weights
from sideband.training.space import FEATURES, Candidate, Part, Space

# No single verdict costs more log loss than one that gave the truth this probability.
_LEAST_PROBABILITY = 1e-6
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Task:
    """With no `test`, this is the search for the model itself, on all there is to learn from."""

    corpus: Corpus
    recipe: Recipe
    space: Space
    train: np.ndarray
    test: np.ndarray | None
    seed: int


@dataclass(frozen=True)
class Trial:
    """A trial that is not `whole` was dropped once it could no longer win: its loss is a guess."""

    candidate: Candidate
    loss: float
    whole: bool


@dataclass(frozen=True)
class Found:
    """A search's result. With no `candidate`, every trial failed.

    `loss` is None where there were no inner folds. `failures` counts trials by their cause.
    """

    candidate: Candidate | None
    loss: float | None = None
    trials: list[Trial] = field(default_factory=list)
    failures: dict[str, int] = field(default_factory=dict)
    judged: Judged | None = None
    row_wise: dict[str, float] | None = None
    cost: dict[str, Any] = field(default_factory=dict)

    def to_json(self) -> str:
        return json.dumps(asdict(self), default=np.ndarray.tolist)

    @classmethod
    def from_json(cls, text: str) -> "Found":
        def candidate(parts: dict[str, Any]) -> Candidate:
            return {slot: Part(**part) for slot, part in parts.items()}

        found = json.loads(text)
        if found["candidate"]:
            found["candidate"] = candidate(found["candidate"])
        if found["judged"]:
            found["judged"] = Judged(*map(np.array, found["judged"].values()))
        found["trials"] = [
            Trial(**trial | {"candidate": candidate(trial["candidate"])})
            for trial in found["trials"]
        ]
        return cls(**found)


def search(task: Task) -> Found:
    with fitting.steady():
        return _Search(task).run()


class _Search:
    def __init__(self, task: Task) -> None:
        self.task, self.corpus, self.settings = task, task.corpus, task.recipe.search
        self.trials: list[Trial] = []
        self.failures: Counter[str] = Counter()
        labels, count = task.corpus.labels, task.recipe.validation.inner_folds
        self.splits: list[Split] = []
        # A lone candidate needs inner folds only to be weighed against other contenders.
        eligible = sum(not space.rival for space in task.recipe.contenders.values())
        if not task.space.fixed or (eligible > 1 and not task.space.rival):
            self.splits = groups.inner_folds(
                task.train, labels, task.corpus.groups.of, count, task.seed
            )
        self.weights = np.zeros(len(labels))
        if self.splits:
            tested = np.concatenate([test for _, test in self.splits])
            self.weights[tested] = class_weights(labels[tested])

    def run(self) -> Found:
        started = time.perf_counter()
        ranked = self._rank()
        cost: dict[str, Any] = {"search_s": time.perf_counter() - started}
        chosen = self._first_that_fits(ranked, cost)
        if chosen is None:
            return Found(None, failures=dict(self.failures))
        trial, fitted = chosen
        task, table = self.task, fitting.table_of(self.corpus, trial.candidate)
        judged = row_wise = None
        if task.test is None:
            with self._failing_softly():
                row_wise = self._row_wise(trial.candidate)
        else:
            started = time.perf_counter()
            envelope = table.envelope(task.train)
            judged = fitting.judge(self.corpus, table, fitted, task.test, envelope)
            cost["predict_s"] = (time.perf_counter() - started) / len(task.test)
        loss = trial.loss if self.splits else None
        return Found(
            trial.candidate, loss, self.trials, dict(self.failures), judged, row_wise, cost
        )

    def _rank(self) -> list[Trial]:
        """The candidates, best first. A later one must win by more than the tolerance."""
        source = proposals.proposals(self.task.space, self.settings, self.task.seed)
        if not self.splits:
            grid = self.task.space.grid() if self.settings.method == "grid" else ()
            return [Trial(each, 0, False) for each in grid or [proposals.first(self.task.space)]]
        leaders: list[Trial] = []
        seen: dict[str, Trial] = {}
        with contextlib.suppress(StopIteration):
            candidate = next(source)
            while True:
                limit = leaders[-1].loss - self.settings.tolerance if leaders else math.inf
                key = self._identity(candidate)
                if key not in seen:
                    seen[key] = trial = self._try(candidate, limit - _ROUNDING)
                    self.trials.append(trial)
                    if trial.whole and trial.loss < limit - _ROUNDING:
                        leaders.append(trial)
                        if trial.loss <= self.settings.tolerance:
                            break  # nothing can beat it
                candidate = source.send(seen[key].loss)
        others = [t for t in self.trials if math.isfinite(t.loss) and t not in leaders[-1:]]
        return leaders[-1:] + sorted(others, key=lambda trial: trial.loss)

    def _identity(self, candidate: Candidate) -> str:
        """The same for candidates that differ only in windows cut to the same length."""
        features, *rest = candidate.values()
        table = self.corpus.tables.get(features.key)
        about = table and table.features, features.settings.get("columns")
        return repr([about, *(part.key for part in rest)])

    @contextlib.contextmanager
    def _failing_softly(self) -> Any:
        try:
            yield
        except InputError:
            raise
        except InvalidParameterError as error:
            raise InputError(f"recipe {self.task.recipe.name}: {error}") from None
        except Exception as error:  # estimators refuse data with exceptions of many kinds
            self.failures[str(error).strip().partition("\n")[0] or type(error).__name__] += 1

    def _try(self, candidate: Candidate, limit: float) -> Trial:
        """Losses only add up, so a trial ends at the fold where it reaches the limit."""
        loss = share = 0.0
        with self._failing_softly():
            table = fitting.table_of(self.corpus, candidate)
            for done, (train, test) in enumerate(self.splits, 1):
                # The envelope is the same for every candidate, and would only hide how they differ.
                judged = fitting.judge(
                    self.corpus, table, self._fit(candidate, train), test, Envelope()
                )
                loss += float(self.weights[test] @ self._losses(judged))
                share += float(self.weights[test].sum())
                if loss >= limit and done < len(self.splits):
                    return Trial(candidate, loss / share, False)
            return Trial(candidate, loss, True)
        return Trial(candidate, math.inf, False)

    def _losses(self, judged: Judged) -> np.ndarray:
        if self.settings.score == "balanced_accuracy":
            return ~judged.right
        given = judged.scores[np.arange(len(judged.truth)), judged.truth]
        return -np.log(given.clip(_LEAST_PROBABILITY, 1))

    def _fit(self, candidate: Candidate, recordings: np.ndarray) -> Fitted:
        balance, seed = self.settings.balance, self.task.seed
        return fitting.fit_on(self.corpus, candidate, recordings, balance, seed)

    def _first_that_fits(
        self, ranked: list[Trial], cost: dict[str, Any]
    ) -> tuple[Trial, Fitted] | None:
        """The best candidate that the board can hold; or else the best, with why it cannot."""
        fallback = None
        for trial in ranked:
            with self._failing_softly():
                started = time.perf_counter()
                fitted = self._fit(trial.candidate, self.task.train)
                size = {
                    "fit_s": time.perf_counter() - started,
                    **self._size(trial.candidate, fitted),
                }
                if fallback is None or "refusal" not in size:
                    fallback = trial, fitted, size
                if "refusal" not in size:
                    break
        if fallback is None:
            return None
        cost |= fallback[2]
        return fallback[:2]

    def _size(self, candidate: Candidate, fitted: Fitted) -> dict[str, Any]:
        if self.task.test is not None and (self.task.space.fixed or self.task.space.rival):
            return {}
        features = self.corpus.tables[candidate[FEATURES].key].features
        try:
            compiled = compile_for_board(Model(features, lower(fitted.pipeline), Envelope()))
        except InputError as error:
            return {"refusal": str(error)}
        return {"flash_bytes": compiled.flash_bytes, "ram_bytes": compiled.ram_bytes}

    def _row_wise(self, candidate: Candidate) -> dict[str, float]:
        """The papers' score: rows shuffled into folds, whichever recording they came from."""
        table, seed = fitting.table_of(self.corpus, candidate), self.task.seed
        rows, owners = table.rows(self.task.train)
        labels = self.corpus.labels[owners]
        count = min(self.task.recipe.validation.row_wise_folds, np.bincount(labels).max())
        right = np.zeros(len(rows), bool)
        for train, test in StratifiedKFold(count, shuffle=True, random_state=seed).split(
            rows, labels
        ):
            fitted = fitting.fit(
                candidate, table.features, rows[train], labels[train], self.settings.balance, seed
            )
            predicted = fitted.classifier.classes_[fitted.scores(rows[test])[0].argmax(axis=1)]
            right[test] = predicted == labels[test]
        balanced = class_weights(labels)[right].sum().round(12)
        return {"accuracy": float(right.mean()), "balanced_accuracy": float(balanced)}
