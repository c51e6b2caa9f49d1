import numpy as np
import pytest
from imblearn import over_sampling
from imblearn.pipeline import make_pipeline
from imblearn.utils.estimator_checks import estimator_checks_generator
from scipy.spatial.distance import cdist
from sklearn.datasets import make_classification
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import check_estimator

from sideband.compiler import lower
from sideband.errors import InputError
from sideband.training import samplers
from sideband.training.relieff import ReliefF
from sideband.training.samplers.imbalance import imbalance
from sideband.training.samplers.majority_weighted import selection_weights

every_sampler = pytest.mark.parametrize("kind", [getattr(samplers, n) for n in samplers.__all__])


def made_up(sampler, rare, common, count=2000):
    """The new rows of the class `rare`."""
    rows = np.vstack([rare, common]).astype(float)
    labels = np.repeat([1, 0], [len(rare), len(common)])
    sampler.set_params(sampling_strategy={1: len(rare) + count}, random_state=0)
    resampled, _ = sampler.fit_resample(rows, labels)
    assert np.array_equal(resampled[: len(rows)], rows)
    return resampled[len(rows) :]


def on_a_line(*places):
    return np.array(places, float)[:, None]


@every_sampler
def test_passes_the_checks_of_both_libraries(kind):
    for sampler, check in estimator_checks_generator(kind(random_state=0)):
        check(sampler)
    check_estimator(kind(random_state=0), on_skip=None)


@every_sampler
@pytest.mark.parametrize("sizes", [(9, 1), (9, 2), (2, 1), (3, 2), (30, 3, 1, 5), (4, 4)])
@pytest.mark.parametrize("spread", [0, 1])
def test_a_class_of_any_size_is_filled_from_its_own_rows(kind, sizes, spread):
    labels = np.repeat(list("abcd")[: len(sizes)], sizes)
    rows = 5 + spread * np.random.default_rng(0).standard_normal((len(labels), 3))
    resampled, new_labels = kind(random_state=0).fit_resample(rows, labels)
    for label in set(labels):
        own, new = rows[labels == label], resampled[new_labels == label]
        assert len(new) == max(sizes)
        assert (new >= own.min(axis=0) - 1e-12).all() and (new <= own.max(axis=0) + 1e-12).all()


@every_sampler
def test_the_seed_alone_decides_the_new_rows(kind):
    rows, labels = make_classification(80, 4, weights=[0.8], class_sep=0.5, random_state=0)
    first, again, other = (kind(random_state=s).fit_resample(rows, labels)[0] for s in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


@every_sampler
def test_a_users_pipeline_with_relieff_compiles(kind):
    rows, labels = make_classification(120, 8, weights=[0.85], random_state=0)
    pipeline = make_pipeline(ReliefF(), StandardScaler(), kind(random_state=0), SVC())
    graph = lower(pipeline.fit(rows, labels))
    assert np.array_equal(graph.predict(rows), pipeline.predict(rows))
    assert list(graph.used_features) == pipeline[0].get_support(indices=True).tolist()


@pytest.mark.parametrize("name", ["SMOTE", "BorderlineSMOTE"])
def test_gives_the_librarys_rows_where_the_library_can(name):
    rows, labels = make_classification(100, 4, weights=[0.8], class_sep=0.5, random_state=0)
    ours, theirs = (
        getattr(module, name)(random_state=np.random.RandomState(0)).fit_resample(rows, labels)[0]
        for module in (samplers, over_sampling)
    )
    assert np.array_equal(ours, theirs)


def test_borderline_fills_a_class_that_is_nowhere_in_danger():
    new = made_up(samplers.BorderlineSMOTE(m_neighbors=2), on_a_line(0, 1, 2), on_a_line(50, 51))
    assert len(new) == 2000 and new.std() > 0.3


def test_safe_level_stays_within_the_ratio_of_the_safer_parent():
    # Of two neighbours, 0 has both in its class (-1 and 4), and 4 only one (0; then 5 is foreign).
    new = made_up(samplers.SafeLevelSMOTE(k_neighbors=2), on_a_line(-1, 0, 4), on_a_line(5, 20))
    assert 1.95 < new.max() <= 2


def test_safe_level_never_leaves_a_safe_row_for_one_that_is_noise():
    rare, common = on_a_line(0, 1, 2, 50), on_a_line(48, 49, 51, 52)
    assert made_up(samplers.SafeLevelSMOTE(k_neighbors=3), rare, common).max() <= 2
    assert made_up(samplers.SMOTE(k_neighbors=3), rare, common).max() > 40


def test_relocating_keeps_clear_of_a_foreign_row_between_the_parents():
    rare, common = on_a_line(0, 1, 9, 10), on_a_line(5, 100)
    assert np.abs(made_up(samplers.SafeLevelSMOTE(), rare, common) - 5).min() < 0.1
    clearance = np.abs(made_up(samplers.RelocatingSMOTE(), rare, common) - 5)
    assert 2 <= clearance.min() < 2.1  # half way from 5 to the parents 1 and 9


def test_density_follows_a_bent_cluster_thickest_at_its_middle_and_leaves_noise_alone():
    angles = np.linspace(0, np.pi, 41)
    arc = np.column_stack([np.cos(angles), np.sin(angles)])
    new = made_up(samplers.DensitySMOTE(k_neighbors=2), [*arc, [9, 9]], [[0, 0], [0, 0.1]])
    assert np.abs(np.hypot(*new.T) - 1).max() < 0.002
    from_middle = np.abs(np.arctan2(new[:, 1], new[:, 0]) - np.pi / 2)
    # An even choice of row, then of a place on its path, puts (1 + ln 2) / 2 in the inner half.
    assert np.mean(from_middle < np.pi / 4) == pytest.approx(0.85, abs=0.03)


def test_mwmote_weighs_by_closeness_times_its_share():
    rows, inside = on_a_line(1, 2, 4, 8, 0), np.array([True] * 4 + [False])
    # The one border row reaches the nearer half, at closeness 1 and 1/2.
    expected = [1**2 / 1.5, 0.5**2 / 1.5, 0, 0]
    assert selection_weights(rows, inside, np.arange(4)) == pytest.approx(expected)


def test_mwmote_never_bridges_two_clusters_nor_starts_from_noise():
    rng = np.random.default_rng(0)
    clusters = np.vstack([rng.uniform([x, 0], [x + 1, 1], (3, 2)) for x in (-6, 6)])
    common = np.vstack([rng.normal(size=(30, 2)), rng.normal([0, 20], 0.3, (8, 2))])
    rare = np.vstack([clusters, [0, 20]])
    assert cdist(made_up(samplers.MWMOTE(), rare, common), clusters).min(axis=1).max() < 1
    assert cdist(made_up(samplers.SMOTE(), rare, common), clusters).min(axis=1).max() > 5


@pytest.mark.parametrize(
    ("sizes", "ratio", "healthy", "kept"),
    [
        ((195, 15), 3, 0, [45, 15]),
        ((195, 15), 7, None, [105, 15]),
        ((60, 12), 12, 0, [60, 5]),
        ((40, 40, 3), 4, 1, [10, 40, 3]),
        ((5, 20), 12, 0, [5, 1]),
    ],
)
def test_imbalance_drops_no_more_than_the_ratio_needs(sizes, ratio, healthy, kept):
    labels = np.repeat(range(len(sizes)), sizes)
    _, thinned = imbalance(ratio, healthy).fit_resample(labels[:, None], labels)
    assert np.bincount(thinned).tolist() == kept


@pytest.mark.parametrize("ratio", [0, 0.5, "7:1", np.inf])
def test_imbalance_refuses_what_is_no_ratio(ratio):
    with pytest.raises(InputError, match="a number from 1 up"):
        imbalance(ratio)
