"""The nested search of recipe nested-cv, beside the paper's way: Hyperopt over a Pipeline.

    python tools/bench_nested.py [--trials 40] [--folds 6] [--classifiers logistic catboost]

Both get the same precomputed features, space, estimators, folds, number of trials and cores.
"""

import argparse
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


def prepared(
    dataset: Dataset, classifiers: list[str], trials: int, folds: int, jobs: int
) -> tuple[Recipe, Corpus, Origin]:
    """The shipped recipe, cut to its first input."""
    recipe = sideband.load_recipe("nested-cv")
    slots = dict(recipe.space.slots)
    first = slots[FEATURES][0]
    slots[FEATURES] = [replace(first, settings={**first.settings, "sensor": "sum"})]
    slots[CLASSIFIERS] = [option for option in slots[CLASSIFIERS] if option.kind in classifiers]
    recipe = replace(
        recipe,
        space=Space(slots),
        compare=[CLASSIFIERS],
        search=replace(recipe.search, trials=trials, random_trials=trials // 2),
        validation=replace(recipe.validation, outer_folds=folds, inner_folds=folds, holdout=0),
    )
    return engine.prepare(recipe, dataset, "label", None, jobs)


def ours(recipe: Recipe, corpus: Corpus, origin: Origin, jobs: int) -> Timed:
    started = time.perf_counter()
    run = engine.run(recipe, corpus, origin, workers=Workers(jobs))
    scores = {c.name: [fold.balanced_accuracy for fold in c.folds] for c in run.contenders}
    return Timed(time.perf_counter() - started, scores)


def papers_way(recipe: Recipe, corpus: Corpus, jobs: int) -> Timed:
    """Whole searches are shared among the cores, which is quicker than sharing their folds."""
    started, everything = time.perf_counter(), corpus.everything
    count = recipe.validation.outer_folds
    splits = groups.folds(everything, corpus.labels, corpus.groups.of, count, seed=0)
    scores = joblib.Parallel(jobs)(
        joblib.delayed(_hyperopt)(recipe, space, corpus, *split)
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
    recipe: Recipe, space: Space, corpus: Corpus, train: np.ndarray, test: np.ndarray
) -> float:
    import hyperopt
    from imblearn.pipeline import Pipeline
    from sklearn.metrics import balanced_accuracy_score
    from sklearn.model_selection import cross_val_score

    (table,) = corpus.tables.values()
    rows, owners = table.rows()
    labels = corpus.labels[owners]
    inner = groups.folds(train, corpus.labels, corpus.groups.of, recipe.validation.inner_folds, 0)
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
        return Pipeline([(slot, registry.build(Part(*drawn[slot]), 0)) for slot in slots])

    def loss(drawn: dict[str, Any]) -> float:
        scores = cross_val_score(pipeline(drawn), rows, labels, cv=folds, scoring="neg_log_loss")
        return float(-scores.mean())

    with warnings.catch_warnings(action="ignore"):
        best = hyperopt.fmin(
            loss,
            expressions,
            partial(hyperopt.tpe.suggest, n_startup_jobs=recipe.search.random_trials),
            recipe.search.trials,
            rstate=np.random.default_rng(0),
            verbose=False,
        )
        learned, tested = np.isin(owners, train), np.isin(owners, test)
        fitted = pipeline(hyperopt.space_eval(expressions, best))
        fitted.fit(rows[learned], labels[learned])
        return balanced_accuracy_score(labels[tested], fitted.predict(rows[tested]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=40)
    parser.add_argument("--folds", type=int, default=6)
    parser.add_argument("--classifiers", nargs="+", default=["logistic", "catboost"])
    parser.add_argument("--jobs", type=int, default=joblib.cpu_count())
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        dataset = sideband.simulate(folder, rig="nested-cv")
        given = options.classifiers, options.trials, options.folds, options.jobs
        recipe, corpus, origin = prepared(dataset, *given)
    # Ours goes first, and so pays for starting the processes and for their imports.
    mine, theirs = (
        ours(recipe, corpus, origin, options.jobs),
        papers_way(recipe, corpus, options.jobs),
    )
    passed = theirs.seconds >= SPEED_UP * mine.seconds
    for name, scores in theirs.scores.items():
        mean, spread, own = np.mean(scores), np.std(scores), np.mean(mine.scores[name])
        print(f"{name}: Sideband {own:.3f}, Hyperopt {mean:.3f} ± {spread:.3f}")
        passed &= bool(own >= mean - spread)
    ratio = theirs.seconds / mine.seconds
    print(f"Sideband {mine.seconds:.1f} s, Hyperopt {theirs.seconds:.1f} s: {ratio:.1f}x")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
