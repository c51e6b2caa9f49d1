"""One search: choose a candidate in inner folds, then judge recordings that took no part."""

import contextlib
import json
import pickle
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold

from sideband.analysis import Reason
from sideband.compiler import Compiled, lower
from sideband.errors import DeviceError, InputError, SidebandError
from sideband.model import MAX_MODEL_FLASH_BYTES, Envelope, Model
from sideband.model.firmware import count_instructions
from sideband.training import fitting, groups, proposals
from sideband.training.corpus import Corpus
from sideband.training.fitting import Fitted, Rows
from sideband.training.racing import Race, Trial, counting
from sideband.training.recipe import Recipe
from sideband.training.scores import Judged, class_weights
from sideband.training.space import Candidate, Part, Space
from sideband.training.table import Table

# Building a model to measure it takes about a second, so only this many are tried for size.
_MOST_BUILDS = 5
# A tree's path depends on the row.
_ROWS_COUNTED = 24

# A trial, its fitted pipeline, and its cost.
_Chosen = tuple[Trial, Fitted, dict[str, Any]]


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

    @property
    def accuracies(self) -> list[float]:
        """The candidate's, in each inner fold, if it was tried in them all."""
        return next((t.accuracies for t in self.trials if t.candidate == self.candidate), [])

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


def search(corpus: Corpus, recipe: Recipe, *job: Any) -> Found:
    """`job` is the rest of a Task."""
    task = Task(corpus, recipe, *job)
    failures: Counter[str] = Counter()
    with fitting.steady():
        started = time.perf_counter()
        ranking, trials = _rank(task, failures)
        search_s = time.perf_counter() - started
        if not (chosen := _first_that_fits(task, ranking, failures)):
            return Found(None, failures=dict(failures))
        trial, fitted, cost = chosen
        cost["search_s"] = search_s
        judged = row_wise = None
        if task.test is None:
            with counting(failures):
                row_wise = _row_wise(task, trial.candidate)
        else:
            table = _as_the_model_would_check(task, task.test, trial.candidate, fitted)
            envelope, started = table.envelope(task.train), time.perf_counter()
            with counting(failures):
                judged = fitting.judge(task.corpus, table, fitted, task.test, envelope)
            if judged is None:
                return Found(None, failures=dict(failures))
            cost["predict_s"] = (time.perf_counter() - started) / len(task.test)
    loss = trial.loss if trials else None
    return Found(trial.candidate, loss, trials, dict(failures), judged, row_wise, cost)


def _rank(task: Task, failures: Counter[str]) -> tuple[list[Trial], list[Trial]]:
    """The candidates, best first; and the trials in their order, if there were inner folds."""
    corpus, recipe, space = task.corpus, task.recipe, task.space
    # A lone candidate needs inner folds only to be weighed against other contenders.
    eligible = sum(not each.rival for each in recipe.contenders.values())
    if not space.fixed or (eligible > 1 and not space.rival):
        count = recipe.validation.inner_folds
        if splits := groups.inner_folds(
            task.train, corpus.labels, corpus.groups.of, count, task.seed
        ):
            race = Race(corpus, splits, recipe.search, task.seed, failures)
            return race.ranking(space, thorough=task.test is None), race.trials
    untried = space.grid() if recipe.search.method == "grid" else [proposals.first(space)]
    return [Trial(candidate, 0, False) for candidate in untried], []


def _first_that_fits(task: Task, ranking: list[Trial], failures: Counter[str]) -> _Chosen | None:
    """The best candidate that the board can hold, or else the best; fitted, and with its cost."""
    too_large: list[_Chosen] = []
    unsupported: list[_Chosen] = []
    for trial in ranking:
        with counting(failures):
            started, balance = time.perf_counter(), task.recipe.search.balance
            rows = Rows.of(task.corpus, fitting.table_of(task.corpus, trial.candidate), task.train)
            fitted = fitting.fit(trial.candidate, rows, balance, task.seed)
            cost = {"fit_s": time.perf_counter() - started} | _size(task, trial.candidate, fitted)
            if "refusal" not in cost or task.space.rival:
                return trial, fitted, cost
            (unsupported if "unsupported" in cost else too_large).append((trial, fitted, cost))
        if len(too_large) == _MOST_BUILDS:
            break
    return next(iter(too_large + unsupported), None)


def _size(task: Task, candidate: Candidate, fitted: Fitted) -> dict[str, Any]:
    """Flash and RAM, or why the board cannot hold it. An outer fold asks only where it matters."""
    outer, shown = task.test is not None, "times" in task.recipe.sections
    if (task.space.rival and not shown) or (outer and (task.space.fixed or task.space.rival)):
        return {}
    try:
        graph = lower(fitted.pipeline)
    except InputError as error:
        return {"refusal": str(error).partition(". ")[0], "unsupported": True}
    try:
        if outer and len(pickle.dumps(graph)) < MAX_MODEL_FLASH_BYTES / 2:
            return {}
        table = fitting.table_of(task.corpus, candidate)
        table.features.c_code(graph.used_features)  # refuses what the board cannot measure
        compiled = Model(table.features, graph, Envelope()).classifier
    except SidebandError as error:
        return {"refusal": str(error).partition("\n")[0].rstrip(":")}
    size = {"flash_bytes": compiled.flash_bytes, "ram_bytes": compiled.ram_bytes}
    return size | (instructions(compiled, table.rows()[0]) if shown and not outer else {})


def instructions(compiled: Compiled, rows: np.ndarray) -> dict[str, Any]:
    """The mean `instructions` on the emulated chip, or why they are `uncounted`."""
    spread = rows[np.linspace(0, len(rows) - 1, _ROWS_COUNTED).astype(int)]
    try:
        return {"instructions": count_instructions(compiled, spread)}
    except DeviceError as error:
        return {"uncounted": str(error)}


def _as_the_model_would_check(
    task: Task, test: np.ndarray, candidate: Candidate, fitted: Fitted
) -> Table:
    """The table, with the held-out windows marked that lack a rating or a measure that it needs."""
    corpus, table = task.corpus, fitting.table_of(task.corpus, candidate)
    used: Sequence[int] = range(table.columns)
    if not table.features.unmeasured and not table.features.reads_ratings(used):
        return table
    with contextlib.suppress(InputError):
        used = lower(fitted.pipeline).used_features
    needs = corpus.needs(table, used, task.train)
    lacking = [
        needs.lacks_ratings(corpus.nameplates[at]) or needs.lacks_measures(window.rows)
        for at, windows in table.measurements(np.sort(test)).items()
        for window in windows
    ]
    return table.refusing(test, lacking, Reason.NOT_MEASURED)


def _row_wise(task: Task, candidate: Candidate) -> dict[str, float]:
    """The papers' score: rows shuffled into folds, whichever recording they came from."""
    every = Rows.of(task.corpus, fitting.table_of(task.corpus, candidate), task.train)
    rows, labels, seed = every.values, every.labels, task.seed
    count = min(task.recipe.validation.row_wise_folds, np.bincount(labels).max())
    right = np.zeros(len(rows), bool)
    for train, test in StratifiedKFold(count, shuffle=True, random_state=seed).split(rows, labels):
        learned = replace(every, values=rows[train], labels=labels[train])
        fitted = fitting.fit(candidate, learned, task.recipe.search.balance, seed)
        predicted = fitted.classifier.classes_[fitted.scores(rows[test])[0].argmax(axis=1)]
        right[test] = predicted == labels[test]
    balanced = class_weights(labels)[right].sum().round(12)
    return {"accuracy": float(right.mean()), "balanced_accuracy": float(balanced)}
