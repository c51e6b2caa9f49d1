import csv
import re
import sys
from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn.datasets import make_classification

import paper_recipes
import sideband
from sideband import simulator
from sideband.compiler import compile_model, lower
from sideband.device.virtual import process
from sideband.model import load_model
from sideband.recordings import append_recording
from sideband.training import cache, fitting, load_recipe, samplers
from sideband.training.search import instructions
from sideband.training.space import Part


@pytest.fixture(autouse=True)
def feature_cache(tmp_path, monkeypatch):
    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path / "cache")


def cut(name, folder, without, **replaced):
    """A copy of a shipped recipe, less the lines that match `without`."""
    text = re.sub(rf"^ +{{.*({without}).*\n", "", load_recipe(name).text, flags=re.MULTILINE)
    for key, value in replaced.items():
        text = re.sub(rf"{key} = \d+", f"{key} = {value}", text)
    (folder / "cut.toml").write_text(text, encoding="utf-8")
    return load_recipe(folder / "cut.toml")


def experiment(recipe, name):
    return next(e for e in paper_recipes.EXPERIMENTS if (e.recipe, e.name) == (recipe, name))


def table(study, name):
    with open(study / "tables" / f"{name}.csv", encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_the_twelve_classifiers_fit_fewer_rows_than_features_and_compile(tmp_path):
    recipe = cut("low-load", tmp_path, "nothing", n_estimators=5)
    rows, labels = make_classification(24, 40, n_informative=8, n_classes=4, random_state=0)
    assert len(recipe.contenders) == 12
    for space in recipe.contenders.values():
        with fitting.steady():
            fitted = fitting.fit(
                next(space.grid()), fitting.Rows(None, rows, labels, None), False, 0
            )
        assert np.array_equal(lower(fitted.pipeline).predict(rows), fitted.pipeline.predict(rows))


def test_low_load_on_its_simulated_rig(tmp_path):
    heavy = "logistic|boost|neighbours|process|forest|mlp|svm|qda"
    recipe = cut("low-load", tmp_path, heavy, outer_folds=3, row_wise_folds=2)
    small = replace(experiment("low-load", "simulated"), data={"rig": "low-load", "motors": 16})
    run = paper_recipes.study(small, tmp_path, tmp_path, 1, recipe)
    study = tmp_path / "low-load-simulated"

    assert "16 recordings, held out by motor" in paper_recipes.summary(small, run)
    assert len(load_model(study / "model").features.names) == 180
    confusions = table(study, "confusions")
    for row in table(study, "class-means"):
        right = sum(int(c[c["truth"]]) for c in confusions if c["contender"] == row["contender"])
        assert float(row["accuracy"]) == right / 16 > 0.25
    costs = {row["contender"]: row for row in table(study, "times")}
    # Naive Bayes has a mean and a weight for each feature and class. The tree has a few nodes.
    assert int(costs["naive Bayes"]["flash, B"]) > 2 * 4 * 180 * 4
    assert int(costs["naive Bayes"]["instructions"]) > 2 * 4 * 180
    assert 4 < int(costs["decision tree"]["instructions"]) < 200
    (features,) = run.corpus.tables.values()
    columns = dict(zip(features.features.names, features.rows()[0].T, strict=True))
    for row in table(study, "correlations"):
        expected = spearmanr(columns[row["feature"]], columns[row["and"]]).statistic
        assert float(row["correlation"]) == pytest.approx(expected)
    assert "<h2>Locally linear embedding" in (study / "report.html").read_text("utf-8")


def test_without_the_emulator_the_cost_says_what_to_install(monkeypatch):
    rows, labels = make_classification(20, 4, random_state=0)
    fitted = fitting.fit(
        {"classifiers": Part("tree")}, fitting.Rows(None, rows, labels, None), False, 0
    )
    monkeypatch.setattr(process, "find_spec", lambda name: None)
    bench = sys.modules["sideband.device.virtual.bench"]
    monkeypatch.setattr(bench, "_shared_process", bench._shared_process.__wrapped__)
    cost = instructions(compile_model(fitted.pipeline), rows)
    assert ".[virtual]" in cost["uncounted"]


def test_imbalanced_on_measured_broken_bars(measured, tmp_path, monkeypatch):
    seen, resample = [], samplers.MWMOTE._fit_resample

    def watched(self, rows, labels):
        seen.append(np.unique(labels, return_counts=True)[1].tolist())
        return resample(self, rows, labels)

    monkeypatch.setattr(samplers.MWMOTE, "_fit_resample", watched)
    dropped = 'adaboost|svm|3 to 1|7 to 1|"smote"|borderline|density'
    recipe = cut("imbalanced", tmp_path, dropped, outer_folds=3, inner_folds=2)
    bars = experiment("imbalanced", "broken-bars")
    run = paper_recipes.study(bars, measured, tmp_path, 1, recipe)
    study = tmp_path / "imbalanced-broken-bars"

    assert "k-NN, 12 to 1: AUC" in paper_recipes.summary(bars, run)
    assert run.chosen.name.startswith("as recorded")
    assert any(healthy == 12 * faulty for faulty, healthy in seen)
    # Whatever a sampler makes or drops, each real recording is judged, once.
    assert all(sorted(each.judged.recordings) == list(range(71)) for each in run.contenders)
    g_mean = {(r["ratio"], r["sampler"]): float(r["G-mean"]) for r in table(study, "imbalance")}
    assert g_mean["12 to 1", "MWMOTE"] > g_mean["12 to 1", "no sampler"] + 0.2
    assert table(study, "ranking-sampler")[-1]["sampler"] == "no sampler"
    heaviest = {row["feature"] for row in table(study, "feature-weights")[:2]}
    assert heaviest == {"lower_sideband_db", "upper_sideband_db"}


EVERY_SECTION = """
sections = [
    "class_means", "confusions", "correlation", "embedding", "feature_weights", "imbalance",
    "ranking",
]
features = "sidebands"
classifiers = "naive_bayes"
"""
COMPARED = """
compare = ["../how many", "a/b"]
[steps]
"../how many" = ["none", { kind = "imbalance", ratio = 100, rival = true }]
"a/b" = [
    { kind = "mwmote", name = "_$x$" }, { kind = "pca", n_components = 99, rival = true }, "smote"
]
"""


@pytest.mark.parametrize("more", ["", COMPARED], ids=["one contender", "some that fail"])
def test_every_section_takes_the_least_data_and_any_names(tmp_path, more):
    for at, label in enumerate(["_<b>", "=1+1"] * 2):
        recording = simulator.record(simulator.random_scenario(0).again(seed=at), seconds=0.5)
        append_recording(
            tmp_path / "data", replace(recording, samples=recording.samples[:1]), label
        )
    (tmp_path / "all.toml").write_text(EVERY_SECTION + more, encoding="utf-8")
    sideband.study(tmp_path / "data", tmp_path / "out", recipe=tmp_path / "all.toml", jobs=1)
    assert "_<b>" not in (tmp_path / "out" / "report.html").read_text("utf-8")
    assert len(table(tmp_path / "out", "imbalance")) == (4 if more else 1)
    assert (tmp_path / "out" / "tables" / "ranking-a-b.csv").exists() == bool(more)
