"""The order in which a search tries candidates. Each is sent the loss of the one before."""

from collections.abc import Generator
from functools import partial
from typing import Any

import numpy as np

from sideband.training.recipe import Search
from sideband.training.registry import missing_extra
from sideband.training.space import Candidate, Choice, Dimension, Space

Proposals = Generator[Candidate, float, None]


def first(space: Space) -> Candidate:
    """The first option of each slot, with every setting at its start."""
    return space.draw(lambda _, dimension: dimension.start)


def proposals(space: Space, search: Search, seed: int) -> Proposals:
    if search.method == "grid" or space.fixed:
        yield from space.grid()
    elif search.method == "random":
        rng = np.random.default_rng(seed)
        yield first(space)
        for _ in range(search.trials - 1):
            yield space.draw(lambda _, dimension: dimension.random(rng))
    else:
        yield from _tpe(space, search, seed)


def _tpe(space: Space, search: Search, seed: int) -> Proposals:
    try:
        import optuna
    except ModuleNotFoundError as error:
        raise missing_extra(error) from None
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(n_startup_trials=search.random_trials, seed=seed)
    study = optuna.create_study(sampler=sampler)
    starts: dict[str, Any] = {}

    def start(name: str, dimension: Dimension) -> Any:
        starts[name] = 0 if isinstance(dimension, Choice) else dimension.start
        return dimension.start

    space.draw(start)
    study.enqueue_trial(starts)
    for _ in range(search.trials):
        trial = study.ask()
        study.tell(trial, (yield space.draw(partial(_suggest, trial))))


def _suggest(trial: Any, name: str, dimension: Dimension) -> Any:
    if isinstance(dimension, Choice):
        return dimension.values[trial.suggest_categorical(name, range(len(dimension.values)))]
    suggest = trial.suggest_int if dimension.whole else trial.suggest_float
    return suggest(name, dimension.low, dimension.high, log=dimension.log)
