import csv
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import sideband as api
from sideband.cli.scoring import print_card
from sideband.errors import InputError
from sideband.model import load_model
from sideband.recordings import append_recording
from sideband.training import engine
from sideband.training.workers import Workers

COMPARISON = """
compare = ["classifiers"]
sections = ["times", "errors_by_group", "weighted_score"]
features = { kind = "peaks", window_s = 0.5, columns = ["fft_peak2_hz"] }
steps.scaler = "standard"
classifiers = [
    { kind = "logistic", C = { log = [0.01, 10] } },
    { kind = "tree", name = "=tree" },
    { kind = "neighbours", n_neighbors = 5000 },
]
search = { method = "tpe", trials = 4, random_trials = 2, score = "log_loss" }
validation = { outer_folds = 2, inner_folds = 2, row_wise_folds = 2, repeats = 2, holdout = 0.25 }
"""
MEMORISING = """
compare = ["classifiers"]
features = { kind = "peaks", window_s = 0.5, columns = ["fft_peak2_hz", "fft_peak3_db"] }
classifiers = [{ kind = "tree" }, { kind = "neighbours", n_neighbors = { choice = [1, 3, 9] } }]
validation = { outer_folds = 4, inner_folds = 2 }
"""


@pytest.fixture(scope="module")
def comparison(recipe):
    return recipe(COMPARISON)


@pytest.fixture(scope="module")
def done(motors, comparison, tmp_path_factory):
    out = tmp_path_factory.mktemp("done") / "study"
    return out, api.study(motors, out, recipe=comparison, jobs=1)


def outcome(study):
    """All that a study found, but for how long it took."""
    searches = [found for each in study.run.contenders for found in each.searches]
    trials = [[(trial.candidate, trial.loss) for trial in found.trials] for found in searches]
    return study.model.digest, study.model.card, trials


def test_a_study_leaves_a_report_tables_and_a_model(done, current):
    out, _ = done
    assert load_model(out / "model").predict(current(99, 160)).label == "worn"
    with (out / "tables" / "scores.csv").open(encoding="utf-8-sig") as file:
        scores = {row["contender"]: row["balanced accuracy"] for row in csv.DictReader(file)}
    assert scores == {"logistic": "1.0", "'=tree": "1.0"}
    report = (out / "report.html").read_text("utf-8")
    assert "neighbours has no score" in report and "The weighted score" in report
    assert "6 values of motor were dealt" in report  # and two are the holdout set
    assert "Verdicts at each load" in report  # though motors were held out
    assert 'src="http' not in report and "<script" not in report


def test_the_holdout_takes_no_part_in_the_nested_search(done):
    run = done[1].run
    aside = set(run.chosen.holdout.judged.recordings)
    assert len(aside) == 2
    card = done[1].model.card
    assert (card["recordings"], card["scored"]) == (8, 6)
    assert "2 recordings are the holdout set" in card["notes"][-1]
    assert "It scores 1.000 (95 %: 0.34 to 1.00)" in card["notes"][-1]
    assert not any(aside & {*train, *test} for repeat in run.splits for train, test in repeat)


def test_an_interrupted_study_goes_on_where_it_stopped(
    done, motors, comparison, tmp_path, monkeypatch
):
    search, calls = engine.search, []

    def interrupted_once(*task):
        calls.append(task)
        if len(calls) == 5:
            raise KeyboardInterrupt
        return search(*task)

    monkeypatch.setattr(engine, "search", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        api.study(motors, tmp_path / "study", recipe=comparison, jobs=1)
    resumed = api.study(motors, tmp_path / "study", recipe=comparison, jobs=1)
    assert len(calls) == 3 * (1 + 1 + 2 * 2) + 1
    assert outcome(resumed) == outcome(done[1])


def test_a_killed_study_resumes_on_two_cores_with_the_same_result(
    done, motors, comparison, tmp_path, feature_cache
):
    out, in_use = tmp_path / "study", set(feature_cache.rglob("*.tables"))
    dies_at_the_third_search = f"""
import itertools, os, pathlib, sideband
from sideband.training import cache, engine
cache.cache_folder = lambda: pathlib.Path({str(feature_cache)!r})
search, count = engine.search, itertools.count()
engine.search = lambda *task: search(*task) if next(count) < 2 else os._exit(9)
sideband.study({str(motors)!r}, {str(out)!r}, recipe={str(comparison)!r}, jobs=1)
"""
    assert subprocess.run([sys.executable, "-c", dies_at_the_third_search]).returncode == 9
    kept = {file: file.read_bytes() for file in (out / "searches").iterdir()}
    (left,) = set(feature_cache.rglob("*.tables")) - in_use
    assert outcome(api.study(motors, out, recipe=comparison, jobs=2)) == outcome(done[1])
    assert not left.exists() and not left.with_suffix(".lock").exists()
    assert Path(next(iter(done[1].run.corpus.tables.values())).values.filename).exists()
    assert len(kept) == 2 and all(file.read_bytes() == text for file, text in kept.items())


def test_another_study_in_the_same_folder_starts_afresh_and_keeps_the_first(
    sideband, motors, recipe, tmp_path
):
    arguments = "study", motors, "--out", tmp_path, "--recipe", recipe(), "--jobs", 1, "--json"
    sideband(*arguments)
    assert json.loads(sideband(*arguments, "--group-by", "load").stdout)["held_out"] == "load"
    assert len(list((tmp_path / "searches").iterdir())) == (3 + 1) + (2 + 1)
    assert load_model(tmp_path / "earlier" / "1" / "model").card["held_out"] == "motor"


def test_no_search_is_reused_for_another_healthy_class_or_a_changed_recipe(
    motors, recipe, tmp_path
):
    quick = api.load_recipe(recipe())
    unweighted = replace(quick, search=replace(quick.search, balance=False))
    for options in [{}, {}, {"healthy": "worn"}, {"recipe": unweighted}]:
        api.study(motors, tmp_path, jobs=1, **{"recipe": quick} | options)
    assert len(list((tmp_path / "searches").iterdir())) == 3 * (3 + 1)


def test_a_worker_that_is_killed_is_explained():
    with pytest.raises(InputError, match="fewer --jobs"):
        list(Workers(2).run(os._exit, [(9,), (9,)]))


def test_workers_end_with_a_study_that_is_killed():
    dies = """
import os
from sideband.training.workers import Workers
for _ in Workers(2).run(abs, [(1,), (2,)]):
    os._exit(9)
"""
    # The pipes close only when the last process that inherited them has ended.
    ended = subprocess.run([sys.executable, "-c", dies], capture_output=True, timeout=120)
    assert ended.returncode == 9


def test_a_folder_that_is_no_study_is_refused(motors, comparison):
    with pytest.raises(InputError, match="not a study"):
        api.study(motors, motors, recipe=comparison)


def test_shuffled_labels_score_at_chance(current, recipe, tmp_path):
    labels = np.random.default_rng(0).permutation(["a", "b"] * 40)
    for k, label in enumerate(labels):
        append_recording(tmp_path, current(k, 100 + 60 * (k % 2)), str(label))
    card = api.train(tmp_path, recipe=recipe(MEMORISING), jobs=1).card
    assert card["interval"][0] < 0.5 < card["interval"][1]
    assert "do not show that the model beats guessing" in card["notes"][-1]


def test_labels_that_only_the_motors_identity_predicts_score_at_chance(current, recipe, tmp_path):
    labels = np.random.default_rng(0).permutation(["a", "b"] * 20)
    for k in range(80):
        motor = k // 2
        append_recording(tmp_path, current(k, 80 + 5 * motor), str(labels[motor]), motor=motor)
    card = api.train(tmp_path, recipe=recipe(MEMORISING), jobs=1).card
    assert card["interval"][0] < 0.5 < card["interval"][1]
    assert card["row_wise"]["balanced_accuracy"] > 0.9


def test_contenders_that_fail_alike_share_a_note(motors, recipe):
    text = COMPARISON.replace('["classifiers"]', '["classifiers", "scaler"]')
    text = text.replace('"standard"', '["standard", "none"]').replace("trials = 4", "trials = 1")
    notes = api.train(motors, recipe=recipe(text), jobs=1).card["notes"]
    assert notes[0].startswith("neighbours, standard; neighbours, none have no score")


def test_a_leading_score_that_is_not_the_chosen_rows_is_explained(done, capsys):
    for score, said in [(1.0, False), (0.75, True)]:
        print_card(done[1].model.card | {"balanced_accuracy": score})
        printed = capsys.readouterr().out
        assert "over 6 recordings" in printed and ("Quote the score at the top" in printed) == said


def test_every_verdict_is_listed_with_its_fold(done):
    with (done[0] / "tables" / "verdicts.csv").open(encoding="utf-8-sig") as file:
        rows = list(csv.DictReader(file))
    assert len({row["file"] for row in rows}) == 8
    assert sorted(row["repeat"] for row in rows) == [""] * 2 + ["1"] * 6 + ["2"] * 6
    assert {row["fold"] for row in rows} == {"1", "2", "holdout"}
    assert all(row["verdict"] == row["truth"] == row["group"][:-1] for row in rows)


def test_a_study_whose_model_was_moved_away_is_kept_too(done, motors, recipe, tmp_path):
    out = shutil.copytree(done[0], tmp_path / "study", ignore=shutil.ignore_patterns("model"))
    api.study(motors, out, recipe=recipe(), jobs=1)
    assert "The weighted score" in (out / "earlier" / "1" / "report.html").read_text("utf-8")
    assert not (out / "tables" / "weighted.csv").exists()


def test_an_option_that_never_fits_is_named(motors, recipe):
    text = "features = 'peaks'\nclassifiers = [{ kind = 'logistic', l1_ratio = 1 }, 'lda']"
    (note,) = api.train(motors, recipe=recipe(text), jobs=1).card["notes"]
    assert note.startswith("1 of the 2 trials") and "logistic (l1_ratio 1): Solver lbfgs" in note


UNCOMPILED = """
compare = ["classifiers"]
features = { kind = "peaks", window_s = 0.5, columns = ["fft_peak2_hz"] }
classifiers = [{ kind = "neighbours", n_neighbors = 1, metric = "canberra" }, %s]
validation = { outer_folds = 2, inner_folds = 2, row_wise_folds = 2 }
"""


def test_a_study_in_which_nothing_compiles_keeps_its_comparison(
    sideband, done, motors, recipe, tmp_path
):
    out = shutil.copytree(done[0], tmp_path / "study")
    options = ["--recipe", recipe(UNCOMPILED % ""), "--out", out, "--jobs", 1, "--json"]
    result = sideband("study", motors, *options)
    found = json.loads(result.stdout)
    assert (result.exit_code, found["balanced_accuracy"], found["model"]) == (0, 1, None)
    assert "no model: KNeighborsClassifier with metric" in (out / "report.html").read_text("utf-8")
    assert (out / "tables" / "verdicts.csv").exists() and not (out / "model").exists()
    assert load_model(out / "earlier" / "1" / "model").digest == done[1].model.digest


def test_a_contender_that_the_board_cannot_run_does_not_lose_in_silence(motors, recipe):
    card = api.train(motors, recipe=recipe(UNCOMPILED % '"tree"'), jobs=1).card
    assert card["chosen"] == "tree"
    assert card["notes"][0].startswith("neighbours is no choice") and "canberra" in card["notes"][0]


def test_a_missing_dask_is_named_before_anything_is_measured(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(InputError, match=r"\.\[cluster\]"):
        api.study(tmp_path / "unread", tmp_path, recipe="default", scheduler="unused")
