"""Layouts, budgets, lossy forms, and what a model says of its own size."""

import re
from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import Normalizer, PolynomialFeatures
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import bench_compiler
from sideband import compile_model
from sideband.compiler import Graph
from sideband.compiler.footprint import entry_points
from sideband.device.virtual import Bench, Rows
from sideband.errors import InputError


@pytest.mark.parametrize("name", ["relu", "forest", "pca_forest", "sigmoid_calibration"])
def test_flash_and_ram_are_what_the_emulator_finds(rig, name):
    estimator, x = rig.fitted(name, 4)
    model = compile_model(estimator)
    main = model.header + entry_points("model", has_proba=True)
    with Bench(["entry"], generated={"main.c": main}) as bench:
        run = bench.map("entry", Rows(np.float32(x[:20])), Rows(rig.blank(model, x[:20])))
        assert model.flash_bytes == pytest.approx(bench.flash_bytes, rel=0.05)
        assert bench.ram_bytes == 0
        assert run.stack_bytes <= model.ram_bytes <= run.stack_bytes + 160


def test_a_budget_gets_the_fastest_layout_that_fits_or_the_missing_bytes(rig):
    x, y = rig.table(400)
    forest = rig.fit(RandomForestClassifier(20), x, y)
    layouts = compile_model(forest).layouts()
    sizes = [layout.flash_bytes for layout in layouts]
    assert sizes == sorted(sizes, reverse=True) and sizes[-1] < sizes[0] / 2
    for layout in layouts:
        assert compile_model(forest, flash_bytes=layout.flash_bytes).form == layout.form
    assert compile_model(forest, optimize="size").flash_bytes == sizes[-1]
    with pytest.raises(InputError, match=f"needs {sizes[-1]:,} bytes .* 100 more than"):
        compile_model(forest, flash_bytes=sizes[-1] - 100)


@pytest.mark.parametrize("name", ["relu", "logistic_units", "svc_rbf", "sigmoid_calibration"])
def test_a_lossy_form_follows_its_graph_and_reports_its_true_agreement(rig, name, tmp_path):
    estimator, x = rig.fitted(name, 4)
    models = []
    for precision, least in (("int16", 0.99), ("int8", 0.96)):
        model = compile_model(estimator, precision, precision=precision, calibration=x[:400])
        agreement = np.mean(
            estimator.classes_[model.graph.predict(x[:400])] == estimator.predict(x[:400])
        )
        assert least <= agreement == model.agreement.labels
        assert str(model.agreement) in re.sub(r"\n \*", "", model.header)
        model.graph.save(tmp_path)
        models.append(compile_model(Graph.load(tmp_path), f"lossy_{precision}"))
    rows = np.vstack([x[:600], x[:50] * 1000, np.full((1, 10), np.nan)])
    expected = rig.in_numpy(models, [rows] * 2)
    for target in (rig.on_host, rig.on_chip):
        for (labels, p), (own, own_p) in zip(target(models, [rows] * 2), expected, strict=True):
            np.testing.assert_array_equal(labels, own)
            if own_p is not None:
                np.testing.assert_allclose(p, own_p, rtol=0, atol=1e-5)


def test_a_lossy_form_builds_with_few_registers_and_runs_in_micropython(rig, program):
    program("arm-none-eabi-gcc")
    estimator, x = rig.fitted("relu", 2)
    model = compile_model(estimator, precision="int16", calibration=x)
    answers = [rig.in_micropython(program("micropython"), model, x[:20])]
    for level in ("-O0", "-Og", "-Os"):
        answers += rig.on_chip([model], [x[:20]], "gcc", [level, "-fno-omit-frame-pointer"])
    for _, p in answers:
        np.testing.assert_allclose(p, estimator.predict_proba(x[:20]), rtol=0, atol=3e-3)


def test_a_lossy_form_needs_rows_and_weights(rig):
    with pytest.raises(InputError, match="give calibration rows"):
        compile_model(rig.fitted("relu", 2)[0], precision="int8")
    forest, x = rig.fitted("forest", 2)
    with pytest.raises(InputError, match="RandomForestClassifier has no int16 form"):
        compile_model(forest, precision="int16", calibration=x)


def test_features_that_are_not_used_are_not_read(rig):
    x = np.random.default_rng(0).normal(size=(300, 8)).astype(np.float32).astype(float)
    y = x[:, 2] * x[:, 5] > 0
    product = rig.scaled(
        PolynomialFeatures(include_bias=False), SelectKBest(k=1), LogisticRegression()
    )
    stump = rig.scaled(DecisionTreeClassifier())
    for estimator, used in ((product.fit(x, y), (2, 5)), (stump.fit(x, x[:, 6] > 0), (6,))):
        model = compile_model(estimator)
        assert model.graph.used_features == used
        rows = np.where(np.isin(range(8), used), x, np.inf)
        for answer in rig.in_numpy([model], [rows]) + rig.on_host([model], [rows]):
            rig.assert_agrees(answer, estimator, x)


@pytest.mark.parametrize(
    "make",
    [
        lambda rig: rig.scaled(SelectKBest(k=900), LogisticRegression()),
        lambda rig: rig.scaled(SelectKBest(k=40), PolynomialFeatures(), GaussianNB()),
        lambda rig: rig.scaled(rig.Calibrated(SVC(), cv=2)),
        lambda rig: rig.scaled(KNeighborsClassifier()),
        lambda rig: RandomForestClassifier(60, max_features=1),
    ],
)
def test_a_long_row_is_read_where_it_lies(rig, make):
    x, y = rig.table(60, features=1000)
    estimator = rig.fit(make(rig), x[:30], y[:30])
    model = compile_model(estimator, ram_bytes=800)
    if model.graph.accepts_nan:
        x[:, ::3] = np.nan
    assert len(model.graph.used_features) >= 40 and model.ram_bytes <= 800
    rig.assert_agrees(*rig.on_chip([model], [x]), estimator, x)


@pytest.mark.parametrize("norm", ["l1", "max"])
def test_every_norm_scales_a_row_and_leaves_a_row_of_zeros(rig, program, norm):
    x, y = rig.table(60)
    x[0] = 0
    estimator = rig.make_pipeline(Normalizer(norm), LogisticRegression()).fit(x, y)
    model = compile_model(estimator)
    in_micropython = rig.in_micropython(program("micropython"), model, x)
    for answer in (*rig.in_numpy([model], [x]), *rig.on_host([model], [x]), in_micropython):
        rig.assert_agrees(answer, estimator, x)


def test_too_little_ram_is_refused_in_bytes(rig):
    with pytest.raises(InputError, match=r"bytes of RAM .* \d+ more than the 50 allowed"):
        compile_model(rig.fitted("relu", 2)[0], ram_bytes=50)


def test_a_model_that_reads_nothing_still_builds(rig):
    x, y = np.zeros((6, 3)), [0, 1, 1, 1, 2, 2]
    stumps = [RandomForestClassifier(3, bootstrap=False).fit(x, y), LogisticRegression().fit(x, y)]
    models = [
        replace(model, name=f"m{i}_{j}")
        for i, estimator in enumerate(stumps)
        for j, model in enumerate(compile_model(estimator).layouts())
    ]
    assert all((labels == 1).all() for labels, _ in rig.on_host(models, [x] * len(models)))


def test_two_trees_that_cannot_stop_early_build_with_no_warning(check):
    x = np.arange(9.0)[:, None]
    boosting = GradientBoostingClassifier(n_estimators=2).fit(x, x[:, 0] > 3)
    assert check(boosting, x) == [False] * 4 + [True] * 5


def test_the_benchmark_measures_a_form_that_agrees(program):
    program("arm-none-eabi-gcc")
    case = replace(bench_compiler.CASES["logistic"], peers=(), ours=("default",))
    _, (cost,) = bench_compiler.compare(case, test_rows=50)
    assert cost.agreement == 1
    assert 3 * 40 < cost.instructions < cost.cycles  # a subtraction, a product and a sum a feature
