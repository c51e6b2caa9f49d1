"""Each paper's recipe, on the measured data that suits it and on a simulated stand-in for its rig.

    python tools/paper_recipes.py OUT [--data ../shared/data] [--only "low-load-*" ...]

OUT keeps the simulated data sets and each study, and a second run goes on from what is there.
This prints the figures of docs/papers.md.
"""

import argparse
import time
import timeit
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import sideband
from sideband.training import Recipe
from sideband.training.card import contender_scores
from sideband.training.engine import Run
from sideband.training.ranking import Estimate, estimates, pairwise
from sideband.training.space import Space


@dataclass(frozen=True)
class Experiment:
    """`data` is a measured data set's folder, or the arguments of `simulate`.

    `first_of` names slots of the recipe that keep their first option only.
    """

    recipe: str
    name: str
    data: str | dict[str, Any]
    options: dict[str, Any] = field(default_factory=dict)
    first_of: tuple[str, ...] = ()


_HEALTH = {"target": "health"}
# The edge-device paper has 7 healthy motors and 21 faulty ones, of many types.
_MANY_TYPES = {"motors": 28, "classes": ["healthy", "bearing", "misalignment", "broken_bars"]}
_ACCELEROMETERS = {"channels": "1,3,4"}

EXPERIMENTS = [
    Experiment("peaks", "simulated", _MANY_TYPES, _HEALTH),
    Experiment("peaks", "broken-bars", "broken-bars", _HEALTH),
    Experiment("low-load", "simulated", {"rig": "low-load", "motors": 80}),
    Experiment("low-load", "broken-bars", "broken-bars", _HEALTH),
    Experiment("low-load", "stator-shorts", "stator-shorts"),
    # Each case has its own ratio, and so is not thinned to others.
    *(
        Experiment(
            "imbalanced", f"simulated-case-{n}", {"rig": "imbalanced", "case": n}, {}, ("ratio",)
        )
        for n in range(1, 13)
    ),
    Experiment("imbalanced", "broken-bars", "broken-bars", _HEALTH),
    Experiment("nested-cv", "simulated", {"rig": "nested-cv"}, _HEALTH),
    Experiment("nested-cv", "vibration", "vibration", _ACCELEROMETERS),
]


def study(
    experiment: Experiment, data: Path, out: Path, jobs: int | None, recipe: Recipe | None = None
) -> Run:
    """`recipe` stands in for the shipped one."""
    place = out / f"{experiment.recipe}-{experiment.name}"
    if isinstance(experiment.data, str):
        dataset = data / experiment.data
    elif not (dataset := place.with_suffix(".data")).exists():
        unfinished = place.with_suffix(f".{time.time_ns()}")
        sideband.simulate(unfinished, **experiment.data)
        unfinished.rename(dataset)
    recipe = recipe or sideband.load_recipe(experiment.recipe)
    slots = recipe.space.slots
    space = Space({**slots, **{slot: slots[slot][:1] for slot in experiment.first_of}})
    options = {"recipe": replace(recipe, space=space), "jobs": jobs, **experiment.options}
    return sideband.study(dataset, place, **options).run


def by_contender(run: Run) -> list[str]:
    lines = []
    for each in run.contenders:
        scores = contender_scores(run, each)
        figures = {
            "accuracy": scores["accuracy"],
            "balanced": scores["balanced_accuracy"],
            "deviation": scores["fold_deviation"],
            "holdout": scores["holdout_balanced_accuracy"],
            "row-wise accuracy": (scores["row_wise"] or {}).get("accuracy"),
        }
        shown = (
            f"{name} {100 * value:.1f}" for name, value in figures.items() if value is not None
        )
        lines.append(f"{each.name}: {', '.join(shown)}")
    return lines


def by_ratio(run: Run) -> list[str]:
    """As the paper's table: the mean of its three samplers, and the least p among them."""
    scored: dict[tuple[str, str], dict[str, tuple[Estimate, Estimate]]] = {}
    for each in run.contenders:
        ratio, sampler, classifier = (each.space.slots[s][0].name for s in run.recipe.compare)
        by_sampler = scored.setdefault((classifier, ratio), {})
        by_sampler[sampler] = estimates(each.folds, len(run.splits[0]))
    lines = []
    for (classifier, ratio), by_sampler in sorted(scored.items()):
        three = [by_sampler[name] for name in ("safe-level", "relocating", "MWMOTE")]
        auc, g_mean = (Estimate.mean(scores) for scores in zip(*three, strict=True))
        least = np.min([pairwise(scores).min() for scores in zip(*three, strict=True)])
        lines.append(
            f"{classifier}, {ratio}: AUC {100 * auc.value:.1f} ± {100 * auc.error:.1f}, "
            f"G-mean {100 * g_mean.value:.1f} ± {100 * g_mean.error:.1f} "
            f"({100 * by_sampler['no sampler'][1].value:.1f} with no sampler), p {least:.2f}"
        )
    return lines


def with_costs(run: Run) -> list[str]:
    lines = []
    for line, each in zip(by_contender(run), run.contenders, strict=True):
        fits = timeit.repeat(partial(run.fit, each), timer=time.process_time, repeat=2, number=1)
        fit_ms = 1000 * min(fits)
        lines.append(f"{line}, training {fit_ms:.0f} ms, " + _on_the_board(each.final.cost))
    return lines


def _on_the_board(cost: dict[str, Any]) -> str:
    return (
        cost.get("refusal") or f"{cost.get('instructions')} instructions, {cost['flash_bytes']} B"
    )


FIGURES: dict[str, Callable[[Run], list[str]]] = {"low-load": with_costs, "imbalanced": by_ratio}


def summary(experiment: Experiment, run: Run) -> str:
    scores = run.scores(run.chosen.judged)
    low, high = scores["interval"]
    head = (
        f"{experiment.recipe} on {experiment.name}: {len(run.corpus.labels)} recordings, held out "
        f"by {run.corpus.groups.column}. Inner folds chose {run.chosen.name}: balanced accuracy "
        f"{scores['balanced_accuracy']:.1%} ({low:.0%} to {high:.0%})"
    )
    return "\n  ".join([head, *FIGURES.get(experiment.recipe, by_contender)(run), *run.notes])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--only", nargs="+", default=["*"], help="studies' names, or patterns")
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    for experiment in EXPERIMENTS:
        if any(fnmatch(f"{experiment.recipe}-{experiment.name}", each) for each in options.only):
            run = study(experiment, options.data, options.out, options.jobs)
            print(summary(experiment, run), flush=True)


if __name__ == "__main__":
    main()
