"""Models that float32, or even float64, is too coarse for."""

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits, make_classification
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis as Quadratic
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.linear_model import LogisticRegression, SGDClassifier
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


def test_a_network_that_does_not_know_its_inputs_takes_double_until_it_is_shown_them(
    rig, check, plain
):
    x, y = single(plain[0] * 3000), plain[1]
    network = rig.fit(MLPClassifier((16,), solver="lbfgs", random_state=1), x[:300], y[:300])
    assert "give calibration rows" in compile_model(network).form
    check(network, x)
    assert "double" in compile_model(network, calibration=x).form
    assert "in float32" in compile_model(network, calibration=x / 3000).form
    assert "in float32" in compile_model(rig.fit(rig.scaled(network), x[:50], y[:50])).form


def test_calibration_rows_show_a_linear_model_that_its_terms_cancel(rig, plain):
    x, y = plain
    x[:, :3] += 1e5 * (4 + x[:, 7:])
    x = single(x[:, :7])
    linear = rig.fit(LogisticRegression(solver="newton-cholesky"), x[:400], y[:400])
    rig.assert_agrees(*rig.on_host([compile_model(linear, calibration=x[:400])], [x]), linear, x)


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


def test_a_computed_value_that_lies_on_a_threshold_goes_left(check, plain):
    x, y = np.round(plain[0][:900, :3] * 3), plain[1][:900]
    boosting = HistGradientBoostingClassifier(max_iter=5, max_bins=8)
    check(make_pipeline(PolynomialFeatures(), StandardScaler(), boosting).fit(x, y), x)


def test_of_equally_far_neighbours_the_earlier_counts(rig, plain):
    x, y = np.round(plain[0][:900, :3]), plain[1][:900]
    known, rows = x[:300], x[300:]
    nearest = [KNeighborsClassifier(algorithm=a).fit(known, y[:300]) for a in ("kd_tree", "brute")]
    first, second = (each.predict_proba(rows) for each in nearest)
    assert (first != second).any()  # scikit-learn has no one answer to follow
    distances = np.square(rows[:, None] - known).sum(axis=2)
    expected = np.eye(3)[y[distances.argsort(axis=1, kind="stable")[:, :5]]].mean(axis=1)
    untied = np.diff(np.sort(distances)[:, 4:6]).ravel() > 0
    np.testing.assert_allclose(expected[untied], first[untied])
    for target in (rig.in_numpy, rig.on_host):
        ((_, p),) = target([compile_model(nearest[0])], [rows])
        np.testing.assert_allclose(p, expected, atol=1e-6)


def test_a_linear_svm_on_more_features_than_rows_stays_in_float32():
    rng = np.random.default_rng(0)
    labels = np.arange(80) % 4
    rows = rng.normal(size=(80, 6)) @ rng.normal(size=(6, 180)) + rng.normal(size=(80, 180))
    rows = (rows + rng.normal(size=(4, 180))[labels] * 3).astype(np.float32)
    model = make_pipeline(StandardScaler(), SVC(kernel="linear")).fit(rows, labels)
    compiled = compile_model(model)
    assert "float32," in compiled.form
    assert (compiled.graph.predict(rows) == model.predict(rows)).all()
