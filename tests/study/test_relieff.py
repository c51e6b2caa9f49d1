import numpy as np
import pytest
from sklearn.utils.estimator_checks import check_estimator

from bench_relieff import compare
from sideband.training import relieff
from sideband.training.relieff import ReliefF


def as_published(rows, labels, neighbours):
    scaled = rows / np.ptp(rows, axis=0)
    weights = np.zeros(rows.shape[1])
    for at, (row, own) in enumerate(zip(scaled, labels, strict=True)):
        for label in set(labels):
            others = [abs(scaled[i] - row) for i in np.flatnonzero(labels == label) if i != at]
            prior = np.mean(labels == label) / np.mean(labels != own)
            if near := sorted(others, key=sum)[:neighbours]:
                weights += (-1 if label == own else prior) * np.mean(near, axis=0)
    return weights / len(rows)


def test_passes_the_checks_of_scikit_learn():
    check_estimator(ReliefF(), on_skip=None)


@pytest.mark.parametrize("batch_values", [1, 200, 1 << 18])
def test_weights_are_the_published_ones_with_unequal_and_small_classes(monkeypatch, batch_values):
    monkeypatch.setattr(relieff, "_BATCH_VALUES", batch_values)
    labels = np.repeat(list("abcd"), [30, 12, 3, 1])
    rows = np.random.default_rng(0).standard_normal((len(labels), 6)) * [1, 10, 1e3, 1, 1, 1e-3]
    weights = ReliefF(n_neighbors=5).fit(rows, labels).feature_importances_
    assert weights == pytest.approx(as_published(rows, labels, 5))


def test_keeps_two_features_that_tell_only_together():
    rows = np.random.default_rng(0).uniform(-1, 1, (300, 6))
    rows[:, 5] = 7
    selector = ReliefF().fit(rows, rows[:, 1] * rows[:, 3] > 0)
    assert selector.get_support(indices=True).tolist() == [1, 3]
    assert selector.feature_importances_[5] == 0


def test_keeps_the_heaviest_feature_when_none_reaches_the_threshold():
    rows = np.random.default_rng(0).standard_normal((60, 4))
    selector = ReliefF(threshold=0.99).fit(rows, rows[:, 2] > 0)
    assert selector.get_support(indices=True).tolist() == [2]


@pytest.mark.parametrize("shares", [[0.8, 0.2], [0.25] * 4])
def test_ranks_as_skrebate_does(shares):
    pytest.importorskip("skrebate")
    found = compare(80, 12, shares, runs=1)
    assert found["same_ranking"] and found["largest_difference"] < 1e-12
