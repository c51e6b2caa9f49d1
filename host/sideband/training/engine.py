"""Recipe and data set in, scores and a model out: what `train` and `study` share."""

from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from sideband import progress
from sideband.compiler import lower
from sideband.errors import InputError
from sideband.model import Model
from sideband.model.model import HEALTHY_NAMES
from sideband.recordings import Dataset
from sideband.spelling import hint
from sideband.training import cache, fitting, groups, scores
from sideband.training.choosing import Contender, choose
from sideband.training.corpus import Corpus, Origin, load_corpus, spelled_as
from sideband.training.fitting import Fitted
from sideband.training.groups import Split
from sideband.training.recipe import Recipe
from sideband.training.scores import Judged
from sideband.training.search import Found, search
from sideband.training.sensors import suited_to
from sideband.training.space import FEATURES
from sideband.training.workers import Workers

MAX_SEED = 2**31


@dataclass(frozen=True, eq=False)
class Run:
    """Everything that a recipe found. `splits` has the outer folds of each repeat.

    `chosen` is the contender that becomes the model. Its `outer` searches are those of whichever
    contender won in each fold's inner folds, so that its score owes nothing to hindsight.
    """

    recipe: Recipe
    corpus: Corpus
    origin: Origin
    seed: int
    healthy: str | None
    splits: list[list[Split]]
    contenders: list[Contender]
    chosen: Contender
    notes: list[str]

    def scores(self, judged: Judged) -> dict[str, Any]:
        return scores.summary(judged, self.corpus.classes, self.corpus.groups.of, self.healthy)

    @property
    def tested_on_another_motor(self) -> bool:
        motors = self.origin.motors
        return motors is not None and not any(
            np.isin(motors.of[test], motors.of[train]).any()
            for repeat in self.splits
            for train, test in repeat
        )

    def fit(self, contender: Contender) -> Fitted:
        """A contender's choice, fitted on every recording, with the classes' own names."""
        table = fitting.table_of(self.corpus, contender.candidate)
        rows, owners = table.rows()
        labels = np.array(self.corpus.classes)[self.corpus.labels[owners]]
        learned = fitting.Rows(table.features, rows, labels, self.healthy)
        with fitting.steady():
            return fitting.fit(contender.candidate, learned, self.recipe.search.balance, self.seed)

    def model(self, contender: Contender) -> Model:
        """A contender's model, with an empty card."""
        table = fitting.table_of(self.corpus, contender.candidate)
        envelope = table.envelope(self.corpus.everything)
        graph = lower(self.fit(contender).pipeline)
        needs = self.corpus.needs(table, graph.used_features, self.corpus.everything)
        return Model(table.features, graph, envelope, {}, self.healthy, needs=needs)


def prepare(
    recipe: Recipe, dataset: Dataset, target: str, group_by: str | None, jobs: int | None
) -> tuple[Recipe, Corpus, Origin]:
    """Measure a data set with every feature set that the recipe may choose: what `run` takes."""
    recipe = suited_to(recipe, dataset)
    parts = [part for option in recipe.space.slots[FEATURES] for part in option.grid()]
    corpus, origin = load_corpus(dataset, parts, target, group_by, jobs)
    for part in parts:
        if part.key in corpus.tables and part.settings.get("columns", "all") != "all":
            fitting.column_positions(corpus.tables[part.key].features, part.settings["columns"])
    return recipe, corpus, origin


def run(
    recipe: Recipe,
    corpus: Corpus,
    origin: Origin,
    *,
    seed: int = 0,
    healthy: str | None = None,
    workers: Workers | None = None,
    checkpoints: Path | None = None,
) -> Run:
    """The nested search. With `checkpoints`, each search is kept there, and never done twice."""
    if not 0 <= seed < MAX_SEED:
        raise InputError(f"the seed must be from 0 to {MAX_SEED - 1}, not {seed}")
    healthy = _healthy(corpus.classes, healthy)
    corpus = replace(corpus, healthy=corpus.classes.index(healthy) if healthy else None)
    validation, notes = recipe.validation, list(origin.notes)
    if healthy is None:
        notes.append(
            "No class is known to be the healthy one, so no false alarms are counted and the board "
            "raises no alarm: name it with --healthy."
        )
    aside = None
    if validation.holdout:
        aside = groups.holdout(corpus.groups, corpus.labels, validation.holdout, seed)
        if aside is None:
            notes.append(f"There are too few values of {corpus.groups.column} for a holdout set.")
    known = aside[0] if aside else corpus.everything
    seeds = range(seed, seed + validation.repeats)
    dealt = known, corpus.labels, corpus.groups.of, validation.outer_folds
    splits = [groups.folds(*dealt, each) for each in seeds]

    jobs: list[tuple[np.ndarray, np.ndarray | None, int]] = [(corpus.everything, None, seed)]
    jobs += [(*aside, seed)] if aside else []
    jobs += [(*split, each) for each, repeat in zip(seeds, splits, strict=True) for split in repeat]
    spaces = recipe.contenders
    tasks = [(space, *job) for space in spaces.values() for job in jobs]
    code = cache.code_digest("training", "model", "compiler")
    name = cache.digest(origin.digest, repr(recipe), seed, healthy, code, version("scikit-learn"))
    files = [checkpoints / f"{name}-{at}.json" for at in range(len(tasks))] if checkpoints else []
    found = iter(_search_all(corpus, recipe, tasks, workers or Workers(), files))
    contenders = []
    for name, space in spaces.items():
        final, holdout = next(found), next(found) if aside else None
        outer = [[next(found) for _ in repeat] for repeat in splits]
        contenders.append(Contender(name, space, outer, final, holdout))

    contenders = _without_failures(recipe, contenders, notes)
    notes += _failed_trials(corpus, contenders)
    chosen = choose(contenders, recipe.compare, notes)
    return Run(recipe, corpus, origin, seed, healthy, splits, contenders, chosen, notes)


def _healthy(classes: list[str], asked: str | None) -> str | None:
    names = HEALTHY_NAMES if asked is None else [spelled_as(classes, [asked])[0].casefold()]
    found = next((label for label in classes if label.casefold() in names), None)
    if asked is not None and found is None:
        raise InputError(f"--healthy {asked!r} is not a class{hint(asked, classes)}")
    return found


def _search_all(
    corpus: Corpus, recipe: Recipe, tasks: list[Any], workers: Workers, files: list[Path]
) -> list[Found]:
    found = {at: _read(file) for at, file in enumerate(files)}
    waiting = [at for at in range(len(tasks)) if not found.get(at)]
    results = workers.run(search, [tasks[at] for at in waiting], corpus, recipe)
    for at, result in progress.track(results, "Searching", len(waiting)):
        found[waiting[at]] = result
        if files:
            cache.write_whole(files[waiting[at]], result.to_json().encode())
    return [result for _, result in sorted(found.items()) if result]


def _read(file: Path) -> Found | None:
    try:
        return Found.from_json(file.read_text(encoding="utf-8"))
    except (FileNotFoundError, ValueError):  # not done yet, or emptied by a power cut
        return None


def _without_failures(
    recipe: Recipe, contenders: list[Contender], notes: list[str]
) -> list[Contender]:
    working, failed = [], defaultdict(list)
    for contender in contenders:
        failures = sum((Counter(found.failures) for found in contender.searches), Counter())
        cause = failures.most_common(1)[0][0].rstrip(".") if failures else ""
        if all(found.candidate for found in contender.searches):
            working.append(contender)
        else:
            failed[cause].append(contender.name)
    if all(contender.space.rival for contender in working):
        raise InputError(f"recipe {recipe.name} cannot be fitted to these data: {[*failed][-1]}")
    for cause, names in failed.items():
        notes.append(f"{'; '.join(names)} {'have' if names[1:] else 'has'} no score: {cause}.")
    return working


def _failed_trials(corpus: Corpus, contenders: list[Contender]) -> list[str]:
    """Or an option that never works would seem to have lost."""
    trials = [trial for each in contenders for trial in each.final.trials]
    if not (failed := [trial for trial in trials if trial.failure]):
        return []
    return [
        f"{len(failed):,} of the {len(trials):,} trials on all recordings could not be fitted. The "
        f"first is {corpus.describe(failed[0].candidate)}: {failed[0].failure.rstrip('.')}."
    ]
