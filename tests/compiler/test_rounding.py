"""Models that float32, or even float64, is too coarse for."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_digits, make_classification
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis as Quadratic
from sklearn.ensemble import (
    ExtraTreesClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.svm import SVC

from sideband import compile_model
from sideband.errors import InputError


@pytest.fixture
def plain():
    """Three overlapping classes, on eight features of about one in size."""
    shape = {"n_informative": 6, "n_redundant": 0, "n_classes": 3, "flip_y": 0.1}
    return make_classification(4000, 8, random_state=0, **shape)


def single(x):
    return np.float32(x).astype(float)


@pytest.mark.parametrize(
    "make",
    [
        lambda rig: rig.scaled(SVC(C=1e4, gamma=1e-3, probability=True)),
        lambda rig: MLPClassifier((30,), max_iter=20),
        lambda rig: rig.make_pipeline(PolynomialFeatures(), LinearDiscriminantAnalysis()),
    ],
)
def test_sums_that_cancel_beyond_float32_are_done_in_double(rig, check, make):
    x, y = rig.table(1000)
    x = (x * 30).astype(np.float32).astype(float)
    estimator = rig.fit(make(rig), x[:200], y[:200])
    assert "double" in compile_model(estimator).form
    check(estimator, x)


def test_whitening_columns_that_nearly_repeat_loses_nothing(rig, check):
    x, y = rig.table(600)
    x[:, 1] = np.float32(x[:, 2] * (1 + 1e-5 * np.sin(np.arange(600))))
    check(rig.scaled(PCA(whiten=True), LogisticRegression()).fit(x[:200], y[:200]), x)


def test_crowded_neighbours_keep_their_weights(rig, check):
    x = np.random.default_rng(0).normal(size=(1500, 1))
    nearest = rig.scaled(KNeighborsClassifier(3, weights="distance"))
    check(nearest.fit(x[:500], np.arange(500) % 2), x)


def test_naive_bayes_survives_features_that_stood_still_in_training(rig, check):
    x, y = load_digits(return_X_y=True)
    check(GaussianNB().fit(x[:250], y[:250]), x)


def test_a_process_whose_kernel_underflows_float32_keeps_its_labels(rig, check):
    x = np.random.default_rng(0).normal(size=(200, 180))
    process = GaussianProcessClassifier(optimizer=None).fit(x[:20], x[:20, 0] > 0)
    labels = check(process, x)
    assert labels == process.predict(x).tolist() and 50 < sum(labels) < 150


@pytest.mark.parametrize(("classes", "kind"), [(10, float), (2, float), (2, np.float32)])
def test_isotonic_steps_within_the_rounding_of_naive_bayes_are_kept(
    rig, check, program, classes, kind
):
    x, y = load_digits(return_X_y=True)
    calibrated = CalibratedClassifierCV(GaussianNB(), method="isotonic", cv=2)
    calibrated.fit(x[:900].astype(kind), y[:900] % classes)
    check(calibrated, x)
    answer = rig.in_micropython(program("micropython"), compile_model(calibrated), x[:40])
    rig.assert_agrees(answer, calibrated, x[:40])


def test_qda_leaves_out_what_stood_still_in_training_and_stays_in_float32(check, plain):
    x, y = np.round(plain[0] * 8), plain[1]
    x[:400, 2], x[:400, 7] = 5, x[:400, 0] + x[:400, 1]
    qda = Quadratic(reg_param=0.01).fit(x[:400], y[:400])
    model = compile_model(qda)
    assert "float32" in model.form and 2 not in model.graph.used_features
    check(qda, x)
    check(CalibratedClassifierCV(qda, cv=2).fit(x[:400], y[:400]), x)


def test_qda_survives_a_feature_that_stood_still_in_some_classes(check, plain):
    x, y = plain
    x[:400, 2] *= 1e-3 * (y[:400] == 2)
    x[400:, 2] *= 20
    check(Quadratic(reg_param=0.01).fit(x[:400], y[:400]), x)


def test_classes_that_are_all_unlikely_keep_their_shares(rig, check, plain, program):
    x, y = plain[0][:300], plain[1][:300]
    # Every score falls as the last feature rises.
    linear = rig.fit(SGDClassifier("log_loss", alpha=0.1), x, y)
    linear.coef_[:, 7], x[:, 7] = -1, np.resize([0, 50, 100, 800], 300)
    check(linear, x)
    answer = rig.in_micropython(program("micropython"), compile_model(linear), single(x[:8]))
    rig.assert_agrees(answer, linear, single(x[:8]))


def test_a_network_that_does_not_know_its_inputs_is_guarded_until_it_is_shown_them(
    rig, check, plain
):
    x, y = single(plain[0] * 3000), plain[1]
    network = rig.fit(MLPClassifier((16,), solver="lbfgs", random_state=1), x[:300], y[:300])
    assert "give calibration rows" in compile_model(network).form
    check(network, x)
    assert "exact in double" in compile_model(network, calibration=x).form
    assert "double" not in compile_model(network, calibration=csr_array(x / 3000)).form
    assert "give calibration rows" in compile_model(network, calibration=x[:0]).form
    assert "double" not in compile_model(rig.fit(rig.scaled(network), x[:50], y[:50])).form


@pytest.fixture
def cancelling(plain):
    """Three features share a part near 4e5, which says nothing of the class."""
    x, y = plain
    x[:, :3] += 1e5 * (4 + x[:, 7:])
    return single(x[:, :7]), y


def newton():
    return LogisticRegression(solver="newton-cholesky")


@pytest.mark.parametrize(
    "steps",
    [
        [newton()],
        [RidgeClassifier()],
        [PCA(), newton()],
        [StandardScaler(with_std=False), newton()],
        [CalibratedClassifierCV(RidgeClassifier(), cv=2)],
    ],
)
def test_a_linear_model_needs_no_rows_to_survive_terms_that_cancel(rig, check, cancelling, steps):
    x, y = cancelling
    check(rig.fit(make_pipeline(*steps), x[:400], y[:400]), x)


def test_a_guarded_model_agrees_on_the_chip_and_in_micropython(rig, cancelling, program):
    x, y = cancelling[0][:400], cancelling[1][:400] > 0
    linear = rig.fit(newton(), x, y)
    models = [compile_model(linear, "guarded"), compile_model(linear, "shown", calibration=x)]
    in_micropython = rig.in_micropython(program("micropython"), models[0], x)
    for answer in (*rig.on_chip(models, [x, x]), in_micropython):
        rig.assert_agrees(answer, linear, x)
    ((labels, p),) = rig.on_host(models[:1], [[[np.nan] * 7, [np.inf] * 7]])
    assert (labels == -1).all() and not p.any()


def without_double(rig, estimator, x):
    """The answers where a double has 32 bits: no label for a row that a guard hands on."""
    flags = ["-U__SIZEOF_DOUBLE__", "-D__SIZEOF_DOUBLE__=4", "-Wno-builtin-macro-redefined"]
    return rig.on_host([compile_model(estimator)], [x], flags)[0]


def test_a_guard_keeps_ordinary_rows_in_float32_and_no_others(rig, cancelling):
    x, y = load_digits(return_X_y=True)
    for linear in (LogisticRegression(), SGDClassifier()):
        rig.fit(linear, x[:300], y[:300])
        rig.assert_agrees(without_double(rig, linear, x[300:900]), linear, x[300:900])
    x, y = cancelling
    labels, p = without_double(rig, rig.fit(newton(), x[:400], y[:400]), x[:400])
    assert (labels == -1).all() and not p.any()


def test_micropython_with_short_floats_gives_no_label_where_the_guard_refuses(rig, plain):
    x, y = plain
    linear = LogisticRegression().fit(x[:200], y[:200])
    tied = np.linalg.svd(linear.coef_)[2][-1]  # moves no score
    module = {}
    exec(compile_model(linear).micropython.replace("1.0 + 1e-12 == 1.0", "True"), module)
    rows = [x[0], x[0] * 1e5, x[0] + tied * 1e5]
    assert list(map(module["predict"], rows)) == [*linear.predict(rows[:2]), -1]


@pytest.mark.parametrize(
    "steps",
    [
        [PCA(whiten=True), LogisticRegression()],
        [PCA(whiten=True), KNeighborsClassifier()],
        [PCA(), StandardScaler(), GaussianNB()],
        [PCA(), HistGradientBoostingClassifier(max_iter=3)],
    ],
)
def test_a_component_of_pure_rounding_is_refused_and_the_advice_works(rig, plain, steps):
    x, y = np.round(plain[0][:400] * 10), plain[1][:400]
    x[:, 7] = x[:, 0] + x[:, 1]
    pipeline = make_pipeline(*steps).set_params(pca__svd_solver="full")
    with pytest.raises(InputError, match=r"no variance.*PCA\(n_components=0.999999\)"):
        compile_model(rig.fit(pipeline, x, y))
    pipeline.set_params(pca__n_components=0.999999).fit(x, y)
    rig.assert_agrees(*rig.in_numpy([compile_model(pipeline)], [x + 0.25]), pipeline, x + 0.25)


def test_a_component_of_pure_rounding_does_no_harm_at_its_own_size(rig, plain):
    x, y = np.round(plain[0][:400] * 10), plain[1][:400]
    x[:, 7] = x[:, 0] + x[:, 1]
    pipeline = rig.fit(make_pipeline(PCA(), LogisticRegression()), x, y)
    rig.assert_agrees(*rig.in_numpy([compile_model(pipeline)], [x]), pipeline, x)


@pytest.mark.parametrize(
    "steps",
    [
        [CalibratedClassifierCV(RandomForestClassifier(3, max_depth=2), cv=2)],
        [PCA(), CalibratedClassifierCV(RandomForestClassifier(1, max_depth=2), cv=3)],
        [
            make_column_transformer((PCA(), [0, 1]), remainder="passthrough"),
            ExtraTreesClassifier(2),
        ],
    ],
)
def test_columns_that_only_some_members_read_are_not_taken_for_rounding(rig, check, plain, steps):
    x, y = plain[0][:400], plain[1][:400]
    check(rig.fit(make_pipeline(*steps), x[:200], y[:200]), x[200:])


@pytest.mark.parametrize("unit", [1e-15, 1e15])
def test_products_beyond_the_range_of_float32_are_done_in_double(rig, check, plain, unit):
    x, y = plain[0][:300, :2] * unit, plain[1][:300]
    check(make_pipeline(PolynomialFeatures(3), rig.scaled(LogisticRegression())).fit(x, y), x)


def test_a_computed_value_that_lies_on_a_threshold_goes_left(check, plain):
    x, y = np.round(plain[0][:900, :3] * 3), plain[1][:900]
    boosting = HistGradientBoostingClassifier(max_iter=5, max_bins=8)
    check(make_pipeline(PolynomialFeatures(), StandardScaler(), boosting).fit(x, y), x)


@pytest.mark.parametrize(
    "steps",
    [
        [KNeighborsClassifier()],
        [KNeighborsClassifier(4, weights="distance", p=1)],
        [KNeighborsClassifier(algorithm="brute")],
        [StandardScaler(), KNeighborsClassifier()],
    ],
)
def test_of_equally_far_neighbours_the_same_ones_count(rig, check, plain, program, steps):
    x, y = np.round(plain[0][:700, :3] * 2), plain[1][:700]
    # Past 256 vectors, a brute search shares them among threads.
    nearest = make_pipeline(*steps).fit(x[:250], y[:250])
    distances = nearest[-1].kneighbors(n_neighbors=6)[0]
    assert np.isclose(distances[:, 4], distances[:, 5]).mean() > 0.3
    check(nearest, x[250:])
    model = compile_model(nearest)
    assert ("double" in model.form) == (len(steps) > 1)
    answer = rig.in_micropython(program("micropython"), model, x[250:290])
    rig.assert_agrees(answer, nearest, x[250:290])


def test_whole_numbers_whose_squares_outgrow_float32_keep_their_ties(check, plain):
    x, y = np.round(plain[0][:1500, :4] * 3) * 4097, plain[1][:1500]
    check(KNeighborsClassifier().fit(x[:400], y[:400]), x[400:])


@pytest.fixture
def wide():
    """Four classes that lie well apart, on 180 features that mostly follow from six."""
    rng, y = np.random.default_rng(0), np.arange(400) % 4
    x = rng.normal(size=(400, 6)) @ rng.normal(size=(6, 180)) + rng.normal(size=(400, 180)) / 10
    return single(x + rng.normal(size=(4, 180))[y] * 3), y


@pytest.mark.parametrize("steps", [[SVC(kernel="linear")], [PCA(20), LogisticRegression()]])
def test_weights_of_next_to_nothing_do_not_cost_double(rig, wide, steps):
    x, y = wide
    assert "double" not in compile_model(rig.fit(rig.scaled(*steps), x[:80], y[:80])).form


def test_classes_that_lie_far_apart_take_double_only_between_them(rig, check, wide):
    x, y = wide
    lda = rig.scaled(LinearDiscriminantAnalysis()).fit(x[:80], y[:80])
    rig.assert_agrees(without_double(rig, lda, x), lda, x)
    first, second = lda.decision_function(x[:2]) @ [1, -1, 0, 0]
    shares = (first + np.linspace(-3, 3, 200)[:, None]) / (first - second)
    assert set(check(lda, x[0] + shares * (x[1] - x[0]))) == {0, 1}
