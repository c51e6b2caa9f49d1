from collections import Counter

import numpy as np
import pytest
from sklearn import ensemble
from sklearn.datasets import make_classification
from sklearn.utils.estimator_checks import check_estimator

import sideband as api
from sideband.errors import InputError
from sideband.features import Peaks
from sideband.recordings import append_recording, open_dataset
from sideband.training import forests
from sideband.training.corpus import Corpus
from sideband.training.estimators import Columns
from sideband.training.fitting import Rows, column_positions, fit
from sideband.training.racing import Race
from sideband.training.recipe import Search, load_recipe
from sideband.training.sensors import suited_to
from sideband.training.space import Choice, Option, Part, Space

THREE_FOLDS = [(None, np.arange(at, at + 4)) for at in (0, 4, 8)]


def race(errors, thorough=False, **settings):
    """Race candidates by their wrong verdicts in three folds of four; give the winner and fits."""
    fits = Counter()

    class Scripted(Race):
        def _scores(self, candidate, fold):
            name = candidate["classifiers"].settings["name"]
            fits[name] += 1
            return errors[name][fold] / 12, 1 - errors[name][fold] / 4

    slots = {"features": [Option("peaks", "")]}
    slots["classifiers"] = [Option("any", "", {"name": Choice(list(errors))})]
    corpus = Corpus({}, ["a", "b"], np.arange(12) % 2, None, [])
    ranking = Scripted(corpus, THREE_FOLDS, Search(**settings), 0, Counter()).ranking(
        Space(slots), thorough
    )
    return ranking[0].candidate["classifiers"].settings["name"], dict(fits)


def test_a_tie_goes_to_the_earlier_candidate():
    assert race({"simple": [1, 1, 0], "fancy": [1, 0, 1]})[0] == "simple"


@pytest.mark.parametrize("thorough", [False, True])
def test_a_later_candidate_must_win_by_more_than_the_margin(thorough):
    errors = {"simple": [1, 1, 1], "better by one": [1, 1, 0]}
    assert race(errors, thorough)[0] == "better by one"
    assert race(errors, thorough, margin=1)[0] == "simple"
    assert race(errors | {"by two": [0, 1, 0]}, thorough, margin=1)[0] == "by two"


def test_a_trial_ends_on_the_leaders_worst_fold_and_a_perfect_one_ends_the_search():
    errors = {"first": [0, 1, 2], "worse": [0, 0, 3], "perfect": [0, 0, 0], "late": [0, 0, 0]}
    assert race(errors) == ("perfect", {"first": 3, "worse": 1, "perfect": 3})


def test_features_may_go_without_a_step(recipe):
    text = """features = ["peaks", { kind = "spectrum", without = ["more"] }]
        steps = { more = "polynomial", scaler = "standard" }
        classifiers = "lda" """
    space = load_recipe(recipe(text)).space
    slots = [["features", "more", "scaler", "classifiers"], ["features", "scaler", "classifiers"]]
    assert [list(candidate) for candidate in space.grid()] == slots
    assert list(space.draw(lambda name, dimension: dimension.values[-1])) == slots[1]


def test_a_classifier_may_go_without_a_step(recipe):
    text = """features = "peaks"
        steps.scaler = ["standard", "robust"]
        classifiers = ["lda", { kind = "tree", without = ["scaler"] }]"""
    space = load_recipe(recipe(text)).space
    kinds = [[part.kind for part in candidate.values()][1:] for candidate in space.grid()]
    assert kinds == [["standard", "lda"], ["tree"], ["robust", "lda"]]
    assert "scaler" not in space.draw(lambda name, dimension: dimension.values[-1])


@pytest.mark.parametrize("name", ["ExtraTreesClassifier", "RandomForestClassifier"])
def test_our_forests_are_scikit_learns(name):
    rows, labels = make_classification(40, random_state=0)
    ours, theirs = (getattr(m, name)(5, max_depth=3, random_state=1) for m in (forests, ensemble))
    answers = [forest.fit(rows, labels).predict_proba(rows + 0.3) for forest in (ours, theirs)]
    np.testing.assert_array_equal(*answers)


def test_boosting_leaves_out_only_rounds_that_split_nothing():
    rows, labels = make_classification(30, 6, n_informative=4, n_classes=3, random_state=0)
    ours, theirs = (
        module.GradientBoostingClassifier(n_estimators=200, random_state=0).fit(rows, labels)
        for module in (forests, ensemble)
    )
    assert ours.n_estimators_ < 150
    answers = [model.predict_proba(rows[::-1] + rows) for model in (ours, theirs)]
    np.testing.assert_allclose(*answers, atol=0.01)
    assert {tree.tree_.node_count for tree in theirs.estimators_[ours.n_estimators_ :].flat} == {1}


def test_the_papers_networks_have_one_to_three_layers():
    space, rng = load_recipe("peaks").contenders["network"], np.random.default_rng(0)
    drawn = (space.draw(lambda name, dimension: dimension.random(rng)) for _ in range(30))
    assert {len(each["classifiers"].settings["hidden_layer_sizes"]) for each in drawn} == {1, 2, 3}


def test_the_sensor_that_shows_the_fault_is_chosen_on_vibration(recipe, tmp_path):
    for k in range(16):
        samples = np.random.default_rng(k).normal(size=(2, 1000)) * [[1 + k % 5], [1 + k % 2]]
        append_recording(tmp_path, api.Recording(samples, 1000, ("ia", "ib")), f"class {k % 2}")
    text = """compare = ["features"]
        sections = "weighted_score"
        features = { kind = "band_statistics", name = "bands", signal = "auto", sensor = "every" }
        classifiers = "lda"
        validation = { outer_folds = 2, inner_folds = 2 }"""
    out = tmp_path / "study"
    model = api.study(tmp_path, out, recipe=recipe(text), jobs=1, channels="all").model
    assert (out / "tables" / "sensors.csv").read_text("utf-8").split("\n")[1].startswith("bands,2,")
    assert list(model.card["contenders"]) == [
        f"bands of {s}" for s in ("the sum", "sensor 1", "sensor 2")
    ]
    assert (model.features.signal, model.features.sensor) == ("vibration", 2)
    assert "cannot go on the board" in model.card["notes"][1]


def test_current_is_known_by_its_supply_line(motors):
    options = suited_to(load_recipe("nested-cv"), open_dataset(motors)).space.slots["features"]
    assert {option.settings["signal"] for option in options} == {"current"}
    assert [option.settings["sensor"] for option in options] == ["sum", 1, 2, 3] * 5


@pytest.mark.parametrize(("unit", "shaking"), [("g", 10), ("A", 3)])
def test_a_shaft_line_does_not_make_vibration_current(current, tmp_path, unit, shaking):
    for k in range(10):
        noise = np.random.default_rng(k).normal(size=(3, 1000))
        samples = current(k, 100).samples if k < shaking else noise
        append_recording(tmp_path, api.Recording(samples, 1000, unit=unit), f"class {k // 5}")
    options = suited_to(load_recipe("nested-cv"), open_dataset(tmp_path)).space.slots["features"]
    assert {option.settings["signal"] for option in options} == {"vibration"}


def test_a_misspelt_column_suggests_the_right_one():
    with pytest.raises(InputError, match="did you mean 'fft_peak2_hz'"):
        column_positions(Peaks(), ["fft_peak_2_hz"])


def test_columns_is_a_scikit_learn_selector():
    assert all(r["status"] != "failed" for r in check_estimator(Columns(), on_skip=None))


def fitted(labels, **parts):
    rows = Rows(Peaks(), np.arange(len(labels), dtype=float)[:, None], np.array(labels), None)
    return fit(parts, rows, balance=True, seed=0)


@pytest.mark.parametrize("own", [{}, {"class_weight": "balanced"}])
def test_classes_are_balanced_once(own):
    stump = Part("tree", {"min_samples_split": 99, **own})
    shares = fitted([0] * 9 + [1], classifiers=stump).classifier.predict_proba([[0]])
    assert shares[0] == pytest.approx([0.5, 0.5])


def test_a_range_is_given_as_a_list():
    scaler = Part("min_max", {"feature_range": [-1, 1]})
    (step,) = fitted([0, 0, 1], scaler=scaler, classifiers=Part("tree")).steps
    assert step.transform([[0], [2]]).tolist() == [[-1], [1]]


@pytest.mark.parametrize(
    "step",
    [
        Part("smote", {"k_neighbors": 0}),
        Part("borderline_smote", {"m_neighbors": 0}),
        Part("relieff", {"n_neighbors": 0}),
        Part("relieff", {"threshold": 6}),
    ],
)
def test_our_steps_refuse_a_setting_out_of_range(step):
    with pytest.raises(InputError, match=f"{next(iter(step.settings))} must be"):
        fitted([0, 0, 0, 1, 1], step=step, classifiers=Part("tree"))
