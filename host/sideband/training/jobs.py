"""`train` and `study`: the same run of a recipe, with different things left on disk."""

import itertools
import os
import shlex
import shutil
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from sideband.errors import InputError
from sideband.folders import SEARCHES, is_study
from sideband.model import Model, check_replaceable, load_model
from sideband.recordings import Dataset, open_dataset
from sideband.training import cache, engine
from sideband.training.card import card
from sideband.training.recipe import Recipe, load_recipe, shipped, text_of
from sideband.training.workers import Workers

DEFAULT_RECIPE = "default"
REPORT = "report.html"
EARLIER = "earlier"
MODEL = "model"
TABLES = "tables"


@dataclass(frozen=True)
class Study:
    """`card` holds the winner's scores, and `run` every contender's.

    `model` is the winner, or None if the compiler takes no contender.
    """

    model: Model | None
    card: dict[str, Any]
    run: engine.Run


def train(
    dataset: str | Path | Dataset,
    out: str | Path | None = None,
    *,
    recipe: str | Path | Recipe | None = None,
    target: str = "label",
    group_by: str | None = None,
    healthy: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    **reading: Any,
) -> Model:
    """Search, score on held-out groups, and fit the winner. Its `card` holds the scores.

    `out` gets the model and report.html; a different model already there is kept in `out/earlier`.
    `reading` goes to `open_dataset`.
    """
    recipe, workers = load_recipe(recipe or DEFAULT_RECIPE), Workers(jobs)
    if out is not None:
        check_replaceable(out)
        _check_writable(Path(out))
    prepared = engine.prepare(recipe, open_dataset(dataset, **reading), target, group_by, jobs)
    run = engine.run(*prepared, seed=seed, healthy=healthy, workers=workers)
    scores = card(run, _command("train", run, out, group_by, healthy, reading))
    model = replace(run.model(run.chosen), card=scores)
    if out is None:
        return model
    from sideband.reports import training as report

    out = Path(out)
    _keep_earlier(out, out, model)
    model.save(out)
    cache.write_whole(out / REPORT, report.page(run, scores, report.sections(run)).encode())
    return replace(model, name=_name(out))


def study(
    dataset: str | Path | Dataset,
    out: str | Path,
    *,
    recipe: str | Path | Recipe,
    target: str = "label",
    group_by: str | None = None,
    healthy: str | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    **reading: Any,
) -> Study:
    """As `train`, but `out` gets report.html, tables/*.csv and the winner in model/.

    Run again after an interruption, it goes on from the searches that had finished.
    """
    from sideband.reports import training as report

    recipe, workers, out = load_recipe(recipe), Workers(jobs, scheduler), Path(out)
    if out.exists() and not is_study(out) and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"{out} exists and is not a study: give another folder")
    _check_writable(out)
    prepared = engine.prepare(recipe, open_dataset(dataset, **reading), target, group_by, jobs)
    checkpoints = out / SEARCHES
    checkpoints.mkdir(parents=True, exist_ok=True)
    run = engine.run(
        *prepared, seed=seed, healthy=healthy, workers=workers, checkpoints=checkpoints
    )
    scores = card(run, _command("study", run, out, group_by, healthy, reading))
    model = replace(run.model(run.chosen), card=scores) if run.chosen.compiles else None
    sections = report.sections(run)
    if _keep_earlier(out, out / MODEL, model):
        shutil.rmtree(out / TABLES, ignore_errors=True)
        if model is None:
            shutil.rmtree(out / MODEL, ignore_errors=True)
    if model is not None:
        model.save(out / MODEL)
    (out / TABLES).mkdir(exist_ok=True)
    for table in [report.verdicts(run), *(table for each in sections for table in each.tables)]:
        cache.write_whole(out / TABLES / f"{table.name}.csv", table.csv())
    cache.write_whole(out / REPORT, report.page(run, scores, sections).encode())
    return Study(model, scores, run)


def _check_writable(out: Path) -> None:
    """Better to learn of it before the search than after."""
    there = next(path for path in [out.absolute(), *out.absolute().parents] if path.exists())
    if not there.is_dir() or not os.access(there, os.W_OK):
        cause = "read-only" if there.is_dir() else "a file"
        raise InputError(f"{out} cannot be made, since {there} is {cause}: give another folder")


def _name(path: str | Path) -> str:
    return Path(os.path.abspath(path)).name


def _command(
    verb: str,
    run: engine.Run,
    out: str | Path | None,
    group_by: str | None,
    healthy: str | None,
    reading: dict[str, Any],
) -> str:
    """The command that makes this model again, from the folder that holds the data set."""
    recipe = run.recipe
    ours = recipe.name in shipped() and recipe.text == text_of(recipe.name)
    options = {
        "out": _name(out or MODEL),
        "recipe": recipe.name if ours else f"{recipe.name}.toml",
        "target": run.origin.target,
        "group-by": group_by,
        "healthy": healthy,
        "seed": run.seed,
        **{key.removesuffix("_hz"): value for key, value in reading.items()},
    }
    words = ["sideband", verb, run.origin.name]
    for key, value in options.items():
        if value is not None:
            listed = isinstance(value, list | tuple)
            words += [f"--{key}", ",".join(map(str, value)) if listed else str(value)]
    return shlex.join(words)


def _keep_earlier(out: Path, model_folder: Path, model: Model | None) -> bool:
    """Copy what `out` holds into the next `earlier/N`, unless this run only repeats it."""
    if not (out / REPORT).exists() and not any(model_folder.glob("*")):
        return False
    try:
        earlier = load_model(model_folder)
        if model and earlier.digest == model.digest and earlier.card == model.card:
            return False
    except InputError:
        pass  # a damaged model is kept too, as is the report of one that was moved away
    place = next(p for n in itertools.count(1) if not (p := out / EARLIER / str(n)).exists())
    place.mkdir(parents=True)
    for path in out.iterdir():
        if path.is_file():
            shutil.copy2(path, place)
        elif path.name in (MODEL, TABLES):
            shutil.copytree(path, place / path.name)
    return True
