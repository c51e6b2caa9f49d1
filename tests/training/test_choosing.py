import numpy as np
import pytest

from sideband.training.choosing import Contender, choose
from sideband.training.racing import Trial
from sideband.training.scores import Judged, weighted_score
from sideband.training.search import Found
from sideband.training.space import Option, Part, Space


def contender(name, outer, holdout, inner=(0.8, 0.8), loss=0.5, any_sensor="spectrum"):
    """By its balanced accuracies, in tenths for the outer folds and the holdout set."""
    candidate = {"features": Part(name)}

    def found(right):
        truth = np.zeros(10, int)
        judged = Judged(np.arange(10), truth, (np.arange(10) >= right) * 1, np.zeros((10, 2)))
        return Found(candidate, loss, [Trial(candidate, loss, True, list(inner))], judged=judged)

    space = Space({"features": [Option("spectrum", name, any_sensor=any_sensor)]})
    return Contender(name, space, [[found(right) for right in outer]], found(0), found(holdout))


def choices(*contenders):
    """The model, what the holdout set judged, and what the outer folds judged."""
    chosen = choose(list(contenders), ["features"], [])
    names = [found.candidate["features"].kind for found in [chosen.holdout, *chosen.outer[0]]]
    return chosen.name, names[0], set(names[1:])


def test_the_weighted_score_is_the_papers():
    # A row of its results on measured vibration.
    assert weighted_score(0.876, 0.078, 0.869) == pytest.approx(0.858, abs=5e-4)


def test_no_sensor_is_chosen_by_the_recordings_that_score_the_choice():
    sensors = [
        contender("best in inner folds", [6, 6], holdout=6, inner=(0.9, 0.9)),
        contender("best in outer folds", [9, 9], holdout=6),
        contender("best with the holdout", [8, 8], holdout=10),
        contender("least loss", [5, 5], holdout=5, loss=0.1),
    ]
    expected = "best with the holdout", "best in outer folds", {"best in inner folds"}
    assert choices(*sensors) == expected


def test_a_steady_sensor_beats_one_with_a_higher_mean_that_swings():
    swinging = contender("swinging", [10, 6], holdout=8, inner=(1, 0.6))
    steady = contender("steady", [7, 7], holdout=8, inner=(0.7, 0.7))
    assert choices(swinging, steady) == ("steady", "steady", {"steady"})


def test_inner_loss_chooses_among_the_best_sensors_of_each_input():
    inputs = [
        contender("spectrum 1", [9, 9], 9, inner=(0.9, 0.9), loss=0.4),
        contender("spectrum 2", [5, 5], 5, loss=0.1),
        contender("rocket 1", [7, 7], 7, loss=0.3, any_sensor="rocket"),
    ]
    assert choices(*inputs) == ("rocket 1", "rocket 1", {"rocket 1"})
