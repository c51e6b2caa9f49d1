"""Each of these is a fault that some other exporter has."""

import subprocess
from dataclasses import replace

import numpy as np
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier

from sideband import compile_model


def test_inputs_keep_their_fractions(check):
    nearest = KNeighborsClassifier(1).fit([[0.1], [0.4]], [0, 1])
    assert check(nearest, [[0.2], [0.3]]) == [0, 1]


def test_thresholds_keep_every_digit(check):
    tree = DecisionTreeClassifier().fit([[1.0e-6], [1.4e-6]], [0, 1])
    assert check(tree, [[1.0e-6], [1.19e-6], [1.21e-6], [1.4e-6]]) == [0, 0, 1, 1]


@pytest.mark.parametrize("middle", [-2.0, 0.0, 2.0])
def test_a_value_on_the_threshold_goes_left(check, middle):
    tree = DecisionTreeClassifier().fit([[middle - 1], [middle + 1]], [0, 1])
    above = np.nextafter(np.float32(middle), np.float32(9))
    assert check(tree, [[middle], [middle or -0.0], [above]]) == [0, 0, 1]


@pytest.mark.parametrize("name", ["forest", "histogram_boosting", "catboost"])
def test_every_float_beside_a_threshold_goes_the_right_way_through_a_scaler(rig, check, name):
    estimator, x = rig.fitted(name, 2)
    trees = compile_model(estimator).graph
    used, splits = np.array(trees.used_features), trees.shared[-1]
    rows = np.repeat(x[: 2 * len(splits.columns)], 2, axis=0)
    for at, (column, threshold) in enumerate(zip(splits.columns, splits.thresholds, strict=True)):
        pair = [threshold, np.nextafter(threshold, np.float32(np.inf))]
        rows[4 * at : 4 * at + 4, used[column]] = pair * 2
    assert len(set(check(estimator, rows))) == 2


def test_a_binary_svc_keeps_its_sign_and_its_labels(check):
    machine = SVC().fit([[-2], [-1], [1], [2]], [7, 7, 3, 3])
    assert check(machine, [[-1.5], [1.5]]) == [7, 3]
    assert "model_class_values[2] = {\n    3, 7\n}" in compile_model(machine).header


@pytest.mark.parametrize("kind", [GaussianNB, LinearDiscriminantAnalysis])
def test_priors_count(check, kind):
    estimator = kind(priors=[0.99, 0.01]).fit([[-2], [0], [0], [2]], [0, 0, 1, 1])
    assert check(estimator, [[0.5], [9]]) == [0, 1]


def test_a_forest_takes_the_mean_of_probabilities_not_of_votes(rig, check):
    x, y = rig.table(800)
    forest = rig.fit(RandomForestClassifier(5, max_depth=2), x[:200], y[:200])
    votes = np.mean([tree.predict(x) for tree in forest], axis=0) > 0.5
    assert (forest.classes_[votes * 1] != check(forest, x)).any()


def test_equal_votes_go_to_the_first_class_even_when_it_stops_early(rig, check):
    x, y = rig.table(800, classes=3)
    forest = rig.fit(RandomForestClassifier(12), x[:40], y[:40])
    best = np.sort(forest.predict_proba(x))
    assert (best[:, -1] == best[:, -2]).any() and "label_only" in compile_model(forest).header
    assert check(forest, x) == forest.predict(x).tolist()


def test_features_beyond_255_are_read(check):
    x = np.random.default_rng(0).normal(size=(200, 300))
    forest = RandomForestClassifier(30, max_features=1, random_state=0).fit(x[:99], x[:99, -1] > 0)
    assert len(compile_model(forest).graph.used_features) > 256
    check(forest, x)


def test_a_tree_may_have_more_than_32767_splits_and_is_not_all_written_as_branches(rig):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(45_000, 3)).astype(np.float32).astype(float)
    tree = ExtraTreeClassifier(random_state=0).fit(x, rng.integers(4, size=len(x)))
    assert tree.get_n_leaves() > 40_000
    fastest, *_, table, packed = compile_model(tree).layouts()
    assert fastest.header.count("if (") < 3000 and "__asm__" not in fastest.header
    for answer in rig.on_host([table, replace(packed, name="packed")], [x[:2000]] * 2):
        rig.assert_agrees(answer, tree, x[:2000])


def test_a_tree_may_be_deeper_than_any_recursion_limit(check):
    x = np.arange(1500.0)[:, None]
    tree = DecisionTreeClassifier().fit(x, np.arange(1500) % 2)
    assert tree.get_depth() > 1000
    assert check(tree, x) == [0, 1] * 750


def test_odd_names_and_labels_survive_in_two_models_and_two_files(program, tmp_path):
    labels = ['a "b" */ \\ ??/', "café $1 @ REAL\n%s"]
    first = compile_model(
        GaussianNB().fit([[0], [1], [8], [9]], np.repeat(labels, 2)), "2 pompé */"
    )
    second = compile_model(SVC().fit([[0], [9]], labels[::-1]), "../class")
    paths = [model.write(tmp_path) for model in (first, second)]
    assert [path.name for path in paths] == ["model_2_pompe.h", "model_class.h"]
    includes = "".join(f'#include "{path.name}"\n' for path in paths * 2)
    (tmp_path / "a.c").write_text(includes + "int a(float x) { return model_2_pompe_predict(&x); }")
    (tmp_path / "b.c").write_text(
        includes + "#include <stdio.h>\nint a(float);\nint main(void) { float x = 9;"
        'printf("%s|%s", model_2_pompe_class_names[a(x)],'
        "model_class_class_names[model_class_predict(&x)]); }"
    )
    subprocess.run(
        [program("gcc"), "-std=c99", "-Wall", "-Werror", "a.c", "b.c"], cwd=tmp_path, check=True
    )
    assert subprocess.check_output(tmp_path / "a.out").decode() == f"{labels[1]}|{labels[0]}"
    first.write(tmp_path, target="micropython")
    script = "import model_2_pompe as m; print(m.CLASSES[m.predict([0])], m.CLASSES[1], sep='|')"
    printed = subprocess.check_output([program("micropython"), "-c", script], cwd=tmp_path)
    assert printed.decode() == "|".join(labels) + "\n"


@pytest.mark.parametrize("scaler", [StandardScaler(), "passthrough"])
def test_a_mean_far_above_the_spread_costs_no_digits(rig, check, scaler):
    rng = np.random.default_rng(0)
    x = (60 + 0.01 * rng.normal(size=(2000, 2))).astype(np.float32).astype(float)
    y = x[:, 0] + 0.002 * rng.normal(size=2000) > 60
    linear = LogisticRegression(C=1e12, solver="newton-cholesky")
    for classifier in (linear, LinearDiscriminantAnalysis(), GaussianNB()):
        check(rig.fit(rig.make_pipeline(scaler, classifier), x, y), x)


def test_busy_inputs_far_along_a_row_are_read_on_the_chip(rig):
    x = np.random.default_rng(0).normal(size=(200, 180)).astype(np.float32).astype(float)
    forest = RandomForestClassifier(120, random_state=0).fit(x[:80], x[:80, -20:].sum(axis=1) > 0)
    rig.assert_agrees(*rig.on_chip([compile_model(forest)], [x]), forest, x)


def test_nan_and_infinity_give_no_label(rig):
    names = ["relu", "tanh", "logistic", "bayes", "svc_rbf", "neighbours", "boosting", "pca_forest"]
    models = [compile_model(rig.fitted(name, 4)[0], name) for name in names]
    rows = rig.fitted("relu", 4)[1][:6].copy()
    rows[:, 4] = [np.nan, -np.nan, np.inf, -np.inf, np.nan, np.inf]
    rows[4:] = rows[4:, [4]]
    for target in (rig.in_numpy, rig.on_host, rig.on_chip):
        for model, (labels, p) in zip(models, target(models, [rows] * len(models)), strict=True):
            assert 4 in model.graph.used_features
            assert (labels == -1).all(), model.name
            assert not model.graph.has_proba or (p == 0).all(), model.name


def test_huge_inputs_give_the_right_label_or_none(rig):
    names = ["relu", "tanh", "bayes", "svc_rbf", "svc_poly", "neighbours", "process", "forest"]
    models = [compile_model(rig.fitted(name, 4)[0], name) for name in names]
    rows = np.vstack([np.eye(10) * size for size in (1e12, -1e25, 3e38)])
    for model, (labels, p) in zip(models, rig.on_chip(models, [rows] * len(models)), strict=True):
        assert np.isfinite(p).all()
        if model.name != "neighbours":  # From so far, all distances tie.
            assert ((labels == -1) | (labels == model.graph.predict(rows))).all(), model.name


@pytest.mark.parametrize(
    "make",
    [
        lambda rig: rig.scaled(RandomForestClassifier(4)),
        lambda rig: HistGradientBoostingClassifier(max_iter=5),
        lambda rig: rig.catboost(nan_mode="Max"),
        lambda rig: rig.catboost(grow_policy="Lossguide", loss_function="MultiClassOneVsAll"),
    ],
)
def test_trees_that_take_missing_values_send_them_where_they_learned_to(rig, check, make):
    x, y = rig.table(600)
    x[np.random.default_rng(0).random(x.shape) < np.where(y == 3, 0.3, 0.05)[:, None]] = np.nan
    check(rig.fit(make(rig), x[:200], y[:200]), x)
