"""The nested search of recipe nested-cv, beside the paper's way: Hyperopt over a Pipeline.

    python tools/bench_nested.py [--trials 40] [--outer 6] [--seeds 0 1] [--classifiers logistic]

Both get the same precomputed features, space, estimators, folds, number of trials and cores.
"""

import argparse
import importlib
import math
import sys
import tempfile
import time
import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import joblib
import numpy as np
from scipy.stats import sem

import sideband
from sideband.recordings import Dataset
from sideband.training import engine, groups, registry
from sideband.training.corpus import Corpus, Origin
from sideband.training.recipe import Recipe
from sideband.training.space import CLASSIFIERS, FEATURES, Choice, Dimension, Part, Space
from sideband.training.workers import Workers

SPEED_UP = 3


@dataclass(frozen=True)
class Timed:
    seconds: float
    scores: dict[str, list[float]]  # each contender's balanced accuracy in each outer fold

    def __str__(self) -> str:
        scores = (f"{name} {np.mean(s):.3f} ± {np.std(s):.3f}" for name, s in self.scores.items())
        return f"{self.seconds:.1f} s, {', '.join(scores)}"


def prepared(
    dataset: Dataset, classifiers: list[str], trials: int, outer: int, inner: int, jobs: int
) -> tuple[Recipe, Corpus, Origin]:
    """The shipped recipe, cut to its first input."""
    recipe = sideband.load_recipe("nested-cv")
    slots = dict(recipe.space.slots)
    first = slots[FEATURES][0]
    slots[FEATURES] = [replace(first, settings={**first.settings, "sensor": "sum"})]
    slots = {slot: options for slot, options in slots.items() if slot not in first.without}
    slots[CLASSIFIERS] = [option for option in slots[CLASSIFIERS] if option.kind in classifiers]
    recipe = replace(
        recipe,
        space=Space(slots),
        compare=[CLASSIFIERS],
        search=replace(recipe.search, trials=trials, random_trials=trials // 2),
        validation=replace(recipe.validation, outer_folds=outer, inner_folds=inner, holdout=0),
    )
    return engine.prepare(recipe, dataset, "label", None, jobs)


def ours(recipe: Recipe, corpus: Corpus, origin: Origin, jobs: int, seed: int = 0) -> Timed:
    started = time.perf_counter()
    run = engine.run(recipe, corpus, origin, seed=seed, workers=Workers(jobs))
    scores = {c.name: [fold.balanced_accuracy for fold in c.folds] for c in run.contenders}
    return Timed(time.perf_counter() - started, scores)


def papers_way(recipe: Recipe, corpus: Corpus, jobs: int, seed: int = 0) -> Timed:
    """Whole searches are shared among the cores, which is quicker than sharing their folds."""
    started, everything = time.perf_counter(), corpus.everything
    count = recipe.validation.outer_folds
    splits = groups.folds(everything, corpus.labels, corpus.groups.of, count, seed)
    scores = joblib.Parallel(jobs)(
        joblib.delayed(_hyperopt)(recipe, space, corpus, *split, seed)
        for space in recipe.contenders.values()
        for split in [*splits, (everything, everything)]
    )
    by_contender = np.reshape(scores, (-1, len(splits) + 1))[:, :-1].tolist()
    seconds = time.perf_counter() - started
    return Timed(seconds, dict(zip(recipe.contenders, by_contender, strict=True)))


def _expression(name: str, dimension: Dimension) -> Any:
    from hyperopt import hp

    if isinstance(dimension, Choice):
        return hp.choice(name, list(dimension.values))
    if dimension.log:
        return hp.loguniform(name, math.log(dimension.low), math.log(dimension.high))
    return (hp.uniformint if dimension.whole else hp.uniform)(name, dimension.low, dimension.high)


def _hyperopt(
    recipe: Recipe, space: Space, corpus: Corpus, train: np.ndarray, test: np.ndarray, seed: int
) -> float:
    import hyperopt
    from imblearn.pipeline import Pipeline
    from sklearn.metrics import balanced_accuracy_score
    from sklearn.model_selection import cross_val_score

    (table,) = corpus.tables.values()
    rows, owners = table.rows()
    labels = corpus.labels[owners]
    inner = groups.folds(
        train, corpus.labels, corpus.groups.of, recipe.validation.inner_folds, seed
    )
    folds = [[np.flatnonzero(np.isin(owners, side)) for side in split] for split in inner]
    slots = {slot: options for slot, options in space.slots.items() if slot != FEATURES}
    expressions = {
        slot: hyperopt.hp.choice(
            slot,
            [
                (o.kind, {**o.settings} | {k: _expression(k, d) for k, d in o.dimensions.items()})
                for o in options
            ],
        )
        for slot, options in slots.items()
    }

    def pipeline(drawn: dict[str, Any]) -> Pipeline:
        return Pipeline([(slot, registry.build(Part(*drawn[slot]), seed)) for slot in slots])

    def loss(drawn: dict[str, Any]) -> float:
        scores = cross_val_score(pipeline(drawn), rows, labels, cv=folds, scoring="neg_log_loss")
        return float(-scores.mean())

    with warnings.catch_warnings(action="ignore"):
        best = hyperopt.fmin(
            loss,
            expressions,
            partial(hyperopt.tpe.suggest, n_startup_jobs=recipe.search.random_trials),
            recipe.search.trials,
            rstate=np.random.default_rng(seed),
            verbose=False,
        )
        learned, tested = np.isin(owners, train), np.isin(owners, test)
        fitted = pipeline(hyperopt.space_eval(expressions, best))
        fitted.fit(rows[learned], labels[learned])
        return balanced_accuracy_score(labels[tested], fitted.predict(rows[tested]))


def _import_all() -> None:
    for name in ("catboost", "hyperopt", "imblearn", "optuna", "sideband.training.search"):
        importlib.import_module(name)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--outer", type=int, default=6)
    parser.add_argument("--inner", type=int, default=6)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1])
    parser.add_argument("--classifiers", nargs="+", default=["logistic", "catboost"])
    parser.add_argument("--jobs", type=int, default=joblib.cpu_count())
    parser.add_argument("--dataset", help="in place of the paper's rig, simulated")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        dataset = sideband.open_dataset(
            options.dataset or sideband.simulate(folder, rig="nested-cv").folder
        )
        given = options.classifiers, options.trials, options.outer, options.inner, options.jobs
        recipe, corpus, origin = prepared(dataset, *given)
    # Both sides find the processes started and the libraries imported.
    joblib.Parallel(options.jobs)(joblib.delayed(_import_all)() for _ in range(options.jobs))
    mine, theirs = [], []
    for seed in options.seeds:
        mine.append(ours(recipe, corpus, origin, options.jobs, seed))
        theirs.append(papers_way(recipe, corpus, options.jobs, seed))
        print(f"seed {seed}: Sideband {mine[-1]}; Hyperopt {theirs[-1]}", flush=True)
    ratio = sum(each.seconds for each in theirs) / sum(each.seconds for each in mine)
    print(f"{ratio:.1f}x faster")
    passed = ratio >= SPEED_UP
    # One seed's first random trials serve every fold, so scores are compared over all seeds.
    for name in recipe.contenders:
        own, peer = (np.array([each.scores[name] for each in side]) for side in (mine, theirs))
        print(f"{name}: Sideband {own.mean():.3f}, Hyperopt {peer.mean():.3f} ± {peer.std():.3f}")
        if len(ahead := (own - peer).mean(axis=1)) > 1:
            print(f"  ahead by {ahead.mean():.3f}, with a standard error of {sem(ahead):.3f}")
        passed &= bool(own.mean() >= peer.mean() - peer.std())
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
