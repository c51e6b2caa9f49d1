import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics

from sideband.training.scores import Judged, interval, summary


def judged(truth, predicted, classes=2):
    scores = np.eye(classes + 1)[predicted, :classes]
    return Judged(np.arange(len(truth)), np.array(truth), np.array(predicted), scores)


def test_scores_are_those_of_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.choice(3, 200, p=[0.7, 0.2, 0.1])
    shares = rng.dirichlet([1, 1, 1], 200) / 2 + np.eye(3)[truth] * rng.random((200, 1)) / 2
    shares /= shares.sum(axis=1, keepdims=True)
    said, everything = shares.argmax(axis=1), np.arange(200)
    ours = summary(Judged(everything, truth, said, shares), list("abc"), everything, None)
    theirs = {
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, said),
        "accuracy": metrics.accuracy_score(truth, said),
        "precision": metrics.precision_score(truth, said, average="macro"),
        "f1": metrics.f1_score(truth, said, average="macro"),
        "auc": metrics.roc_auc_score(truth, shares, multi_class="ovr"),
    }
    assert {key: ours[key] for key in theirs} == pytest.approx(theirs)


def test_unknown_counts_as_wrong_and_as_no_alarm():
    verdicts = judged([0, 0, 0, 0, 1, 1], [0, 0, 1, -1, 1, -1])
    scores = summary(verdicts, ["healthy", "worn"], np.arange(6), "healthy")
    assert scores["confusion"] == [[2, 1, 1], [0, 1, 1]]
    assert scores["balanced_accuracy"] == scores["sensitivity"] == scores["specificity"] == 0.5
    assert scores["false_alarm_rate"] == 0.25


def test_a_fault_called_another_fault_is_still_found():
    scores = summary(judged([0, 1, 2], [0, 2, 2], 3), ["ok", "a", "b"], np.arange(3), "ok")
    assert (scores["sensitivity"], scores["accuracy"]) == (1, pytest.approx(2 / 3))


def test_the_interval_is_wilsons_over_groups_not_recordings():
    verdicts = judged([0] * 20 + [1] * 20, [0] * 20 + [1] * 10 + [0] * 10)
    for groups, count in [(np.arange(40), 40), (np.arange(40) // 10, 4)]:
        wilson = binomtest(count * 3 // 4, count).proportion_ci(method="wilson")
        assert interval(verdicts, groups, 0.75) == pytest.approx(wilson, abs=1e-4)


def test_sensitivity_has_the_interval_of_the_faulty_recordings_alone():
    verdicts = judged([0] * 30 + [1] * 10, [0] * 32 + [1] * 8)
    intervals = summary(verdicts, ["ok", "worn"], np.arange(40), "ok")["intervals"]
    for key, counts in {"sensitivity": (8, 10), "false_alarm_rate": (0, 30)}.items():
        wilson = binomtest(*counts).proportion_ci(method="wilson")
        assert intervals[key] == pytest.approx(wilson, abs=1e-4)
