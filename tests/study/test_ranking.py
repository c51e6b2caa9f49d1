import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from sideband.reports.classifier_sections import mean_scores
from sideband.training.ranking import Estimate, estimates, holm, mean_ranks, pairwise
from sideband.training.scores import Judged


def judged(rng, truth, skill=1.0):
    scores = rng.standard_normal((len(truth), 3)) + skill * np.eye(3)[truth]
    return Judged(np.arange(len(truth)), truth, scores.argmax(axis=1), scores)


def mean_of(by_fold):
    without = (by_fold.sum() - by_fold) / (len(by_fold) - 1)
    return Estimate(by_fold.mean(), without, len(by_fold))


def test_holm_steps_down_and_never_reorders():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.7]).tolist() == [1, 1]


def test_a_mean_over_folds_gets_the_corrected_resampled_t_test():
    by_fold = np.random.default_rng(0).normal(0.03, 0.05, 10)
    t = by_fold.mean() / np.sqrt((1 / 10 + 1 / 9) * by_fold.var(ddof=1))
    assert mean_of(by_fold).p_value == pytest.approx(2 * stats.t.sf(abs(t), 9))


def test_only_a_real_difference_is_significant():
    rng = np.random.default_rng(0)
    same = rng.normal(0.9, 0.02, 10)
    alike, worse = rng.permutation(same), rng.normal(0.7, 0.02, 10)
    p = pairwise([mean_of(each) for each in (same, same, alike, worse)])
    assert (p[:3, :3] == 1).all() and (p[3, :3] < 0.001).all()


def test_ties_share_their_ranks():
    assert mean_ranks(np.array([[0.9, 0.9, 0.1], [0.2, 0.8, 0.5]])).tolist() == [2.25, 1.25, 2.5]


def test_folds_of_one_class_each_still_give_scores_and_errors():
    rng = np.random.default_rng(0)
    folds = [judged(rng, np.full(8, at % 3)) for at in range(9)]
    auc, g_mean = estimates(folds, 9)
    whole = Judged.joined(folds)
    recalls = metrics.recall_score(whole.truth, whole.predicted, average=None)
    assert auc.value == pytest.approx(metrics.roc_auc_score(np.eye(3)[whole.truth], whole.scores))
    assert g_mean.value == pytest.approx(stats.gmean(recalls))
    assert 0 < auc.error < 0.2 and 0 < g_mean.error < 0.3


def test_one_fold_proves_nothing():
    auc, _ = estimates([judged(np.random.default_rng(0), np.arange(30) % 3, skill=9)], 1)
    assert auc.value == 1 and np.isnan(auc.error) and auc.p_value == 1


def test_class_means_are_scikit_learns_with_unknown_as_a_miss():
    verdicts = judged(np.random.default_rng(0), np.repeat([0, 1, 2], [30, 12, 8]))
    verdicts.predicted[::9] = -1
    pair = verdicts.truth, verdicts.predicted
    macro = metrics.precision_recall_fscore_support(*pair, labels=[0, 1, 2], average="macro")
    negatives = metrics.multilabel_confusion_matrix(*pair, labels=[0, 1, 2])[:, 0]
    assert mean_scores(verdicts.confusion) == pytest.approx(
        {
            "accuracy": metrics.accuracy_score(*pair),
            "precision": macro[0],
            "sensitivity": macro[1],
            "F1": macro[2],
            "false-alarm rate": np.mean(negatives[:, 1] / negatives.sum(axis=1)),
        }
    )


@pytest.mark.parametrize("folds", [3, 10])
def test_folds_that_agree_exactly_prove_no_more_than_their_signs(folds):
    assert mean_of(np.full(folds, 0.1)).p_value == pytest.approx(stats.binomtest(0, folds).pvalue)
