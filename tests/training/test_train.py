import errno
import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import sideband as api
from sideband.analysis import Reason
from sideband.errors import InputError
from sideband.features import Peaks
from sideband.features.raw_spectrum import RawSpectrum
from sideband.model import load_model
from sideband.nameplate import Nameplate
from sideband.recordings import append_recording, open_dataset
from sideband.training import cache, engine, extraction, fitting
from sideband.training.table import Store
from sideband.training.workers import Workers


def noise(seed):
    return api.Recording(np.random.default_rng(seed).normal(size=(3, 1000)), 1000)


@pytest.fixture
def train(recipe):
    return lambda folder, out=None, **options: api.train(
        folder, out, **{"recipe": recipe(), "jobs": 1} | options
    )


@pytest.fixture(scope="module")
def trained(motors, recipe, tmp_path_factory):
    out = tmp_path_factory.mktemp("trained") / "model"
    api.train(motors, out, recipe=recipe(), jobs=1)
    return out


@pytest.fixture
def plant(motors, tmp_path):
    return shutil.copytree(motors, tmp_path / "plant")


def test_the_saved_model_names_new_recordings(trained, current):
    model = load_model(trained)
    assert [model.predict(current(99, hz)).label for hz in (100, 160)] == ["healthy", "worn"]
    assert model.predict(current(99, 100, amps=6)).label == "unknown"


def test_the_card_tells_how_it_was_made_but_not_where(trained, motors):
    card = load_model(trained).card
    assert card["validation"] == "Tested on motors that it never learned from."
    assert (card["held_out"], card["balanced_accuracy"], card["simulated"]) == ("motor", 1, False)
    expected = "sideband train plant --out model --recipe mine.toml --target label --seed 0"
    assert card["command"] == expected
    for name in ("model.json", "report.html"):
        assert str(motors.parents[1]) not in (trained / name).read_text("utf-8")


def test_one_motor_is_said_first_in_the_report_and_the_card(train, fill, tmp_path):
    fill(tmp_path / "rig", columns=lambda label, k: {"motor": "m1", "load": k})
    card = train(tmp_path / "rig", tmp_path / "model").card
    assert card["held_out"] == "load"
    assert "not tested on another motor" in next(iter(card.values()))
    body = (tmp_path / "model" / "report.html").read_text("utf-8").partition("<body>")[2]
    assert "not tested on another motor" in body.strip().splitlines()[0]


def test_holding_out_loads_of_the_same_motors_is_not_another_motor(train, fill, tmp_path):
    fill(tmp_path, columns=lambda label, k: {"motor": f"{label}{k // 2}", "load": k % 2})
    assert not train(tmp_path, group_by="load").card["tested_on_another_motor"]


@pytest.mark.parametrize("source", ["simulated", "virtual"])
def test_one_simulated_recording_marks_the_model(train, plant, current, source):
    append_recording(plant, current(50, 100, source=source), "healthy", motor="x")
    assert train(plant).simulated


def test_nothing_is_fitted_on_the_recordings_that_it_judges(train, motors, monkeypatch):
    fit, judge, learned, overlaps = fitting.fit, fitting.judge, {}, []

    def spy_on_fit(candidate, rows, *rest):
        fitted = fit(candidate, rows, *rest)
        learned[fitted] = {row.tobytes() for row in rows.values}
        return fitted

    def spy_on_judge(corpus, table, fitted, recordings, envelope):
        overlaps.append(learned[fitted] & {row.tobytes() for row in table.rows(recordings)[0]})
        return judge(corpus, table, fitted, recordings, envelope)

    monkeypatch.setattr(fitting, "fit", spy_on_fit)
    monkeypatch.setattr(fitting, "judge", spy_on_judge)
    train(motors)
    assert len(overlaps) > 3 and not any(overlaps)


def test_a_held_out_current_beyond_the_envelope_is_unknown_and_wrong(train, plant, current):
    append_recording(plant, current(50, 100, amps=8), "healthy", motor="large")
    card = train(plant).card
    assert (card["unknown"], card["balanced_accuracy"]) == (1, 0.9)


def test_a_held_out_motor_without_the_ratings_that_were_learned_is_unknown(
    train, recipe, fill, current, tmp_path
):
    fill(tmp_path, columns=lambda label, k: {"rated_rpm": 1750, "rated_amps": 2, "poles": 4})
    append_recording(tmp_path, current(50, 100), "healthy")
    text = (
        "features = { kind = 'measures', columns = ['load', 'thd'] }\nclassifiers = 'naive_bayes'"
    )
    assert train(tmp_path, recipe=recipe(text)).card["unknown"] == 1


def test_noise_is_named_and_scored_as_wrong(train, plant):
    path = append_recording(plant, noise(0), "healthy", motor="off")
    card = train(plant).card
    assert card["confusion"][0] == [4, 0, 1]
    assert path.name in card["notes"][0] and "no supply line" in card["notes"][0]


def test_a_class_with_nothing_to_judge_is_refused(train, plant):
    for k in range(2):
        append_recording(plant, noise(k), "off", motor=f"off{k}")
    with pytest.raises(InputError, match=r"no recording of 'off'.*no supply line"):
        train(plant)


def test_a_copy_under_another_motor_counts_once(train, plant):
    original = open_dataset(plant).entries[0]
    copy = append_recording(plant, original.load(), original.label, motor="other")
    card = train(plant).card
    assert card["recordings"] == 8 and copy.name in card["notes"][0]


def test_a_copy_under_another_label_is_refused(train, plant):
    append_recording(plant, open_dataset(plant).entries[0].load(), "worn", motor="other")
    with pytest.raises(InputError, match="hold the same samples"):
        train(plant)


def test_mixed_rates_and_lengths_get_the_features_that_all_can_give(
    train, recipe, fill, current, tmp_path
):
    fill(tmp_path, seconds=2, rate_hz=4000)
    short = append_recording(tmp_path, current(50, 100, seconds=1, rate_hz=1000), "healthy")
    model = train(tmp_path, recipe=recipe("features = 'peaks'\nclassifiers = 'tree'"))
    assert model.window_s == 1
    assert model.card["unknown"] == 0
    assert all(short.name in note for note in model.card["notes"])
    assert model.predict(current(99, 160, rate_hz=1000)).label == "worn"


def test_fast_recordings_a_sample_short_of_the_window_get_a_shorter_one(train, fill, tmp_path):
    model = train(fill(tmp_path, 2, seconds=24_999 / 50_000, rate_hz=50_000))
    assert (model.window_s, model.card["unknown"]) == (0.48, 0)


def test_one_phase_among_three_is_learned_from(train, plant, current):
    three = current(50, 100)
    one = api.Recording(three.samples[:1], three.rate_hz, ("ia",))
    append_recording(plant, one, "healthy", motor="clamp")
    assert train(plant).card["confusion"][0] == [5, 0, 0]


def test_volts_among_amperes_are_refused(train, plant, current):
    append_recording(plant, replace(current(50, 100), unit="V"), "healthy", motor="probe")
    with pytest.raises(InputError, match="`scale` column"):
        train(plant)


def test_the_phases_of_one_file_listed_apart_stay_in_one_group(train, plant):
    entries = open_dataset(plant).entries
    rows = [f"{e.path.name},{e.label},{channel}" for e in entries for channel in (1, 2)]
    (plant / "manifest.csv").write_text("\n".join(["file,label,channels", *rows]))
    card = train(plant).card
    assert (card["recordings"], card["groups"]) == (16, 8)


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (["healthy"], {}, "one class only"),
        (["healthy", "Unknown"], {}, "rename the class"),
        (["healthy", "worn"], {"target": "lable"}, "did you mean 'label'"),
        (["healthy", "worn"], {"group_by": "label"}, "only one label"),
        (["healthy", "worn"], {"healthy": "helthy"}, "did you mean 'healthy'"),
        (["healthy", "worn"], {"seed": -1}, "seed must be"),
    ],
)
def test_what_cannot_be_learned_is_refused(train, fill, tmp_path, labels, options, message):
    with pytest.raises(InputError, match=message):
        train(fill(tmp_path / "set", 2, labels=labels), tmp_path / "model", **options)
    assert not (tmp_path / "model").exists()


def test_a_setting_that_the_classifier_refuses_is_named(train, motors, recipe):
    text = "features = 'peaks'\nclassifiers = { kind = 'svm', kernel = 'round' }"
    with pytest.raises(InputError, match="'kernel' parameter"):
        train(motors, recipe=recipe(text))


def test_a_network_too_large_for_the_chip_is_never_chosen(train, motors, recipe):
    text = """features = 'peaks'
        steps.scaler = 'standard'
        classifiers.kind = 'mlp'
        classifiers.max_iter = 10
        classifiers.hidden_layer_sizes = { choice = [[300, 300, 300], [3]] }"""
    assert "hidden_layer_sizes 3)" in train(motors, recipe=recipe(text)).card["pipeline"]


def test_a_classifier_that_only_votes_is_scored(train, motors, recipe):
    text = "features = 'peaks'\nsteps.scaler = 'standard'\nclassifiers = 'linear_svm'"
    card = train(motors, recipe=recipe(text)).card
    assert (card["balanced_accuracy"], card["auc"]) == (1, 1)


def test_an_earlier_model_is_kept(train, trained, motors, tmp_path):
    out = shutil.copytree(trained, tmp_path / "model")
    train(motors, out, seed=1)
    train(motors, out, seed=1)
    assert load_model(out).card["seed"] == 1
    assert [path.name for path in (out / "earlier").iterdir()] == ["1"]
    assert load_model(out / "earlier" / "1").card == load_model(trained).card


def test_a_folder_that_is_no_model_is_left_alone(train, plant):
    before = sorted(plant.rglob("*"))
    with pytest.raises(InputError, match="not a model"):
        train(plant, plant)
    with pytest.raises(InputError, match="cannot be made"):
        train(plant, plant / "manifest.csv" / "model")
    assert sorted(plant.rglob("*")) == before


def test_features_are_computed_once_and_again_when_the_samples_change(
    train, plant, current, monkeypatch
):
    train(plant)
    spectra, measured = Peaks.spectra, []
    monkeypatch.setattr(Peaks, "spectra", lambda *given: measured.append(1) or spectra(*given))
    append_recording(plant, current(51, 100), "healthy", motor="new")
    train(plant)
    assert len(measured) == 1


def test_a_boards_samples_are_not_given_the_cached_features_of_a_file(current, tmp_path):
    faint = current(0, 100, amps=0.03)
    samples, reasons = cache.samples_digest(faint), []
    for source in ("file", "adc"):
        given = {"": Peaks(window_s=1, band_hz=400)}, replace(faint, source=source), Nameplate()
        reasons.append(cache.measure(*given, samples, tmp_path)[""][0].reason)
    assert reasons == [Reason.NONE, Reason.STOPPED]


@pytest.mark.parametrize("kept_bytes", [0, 30, -4, -1, None])
def test_the_cache_gains_feature_sets_and_outlives_a_file_cut_short(current, tmp_path, kept_bytes):
    recording, plate = current(0, 100), Nameplate()
    sets = {f"{s} s": Peaks(window_s=s, band_hz=400) for s in (0.5, 1)}
    sets |= {f"sensor {n}": RawSpectrum(window_s=1, band_hz=400, sensor=n) for n in (1, 2)}
    cache.measure({"1 s": sets["1 s"]}, recording, plate, "", tmp_path)
    (file,) = tmp_path.iterdir()
    file.write_bytes(file.read_bytes()[:kept_bytes])
    for _ in range(2):
        for key, windows in cache.measure(sets, recording, plate, "", tmp_path).items():
            alone = sets[key].measure(recording, plate)
            np.testing.assert_equal([m.rows for m in windows], [m.rows for m in alone])
            assert [m.supply_hz for m in windows] == [m.supply_hz for m in alone]


def test_features_lie_in_a_file_that_goes_with_the_last_table(motors, recipe, monkeypatch):
    given = api.load_recipe(recipe()), open_dataset(motors), "label", None, 1
    (whole,) = engine.prepare(*given)[1].tables.values()
    monkeypatch.setattr(extraction, "_BATCH_SAMPLES", 9000)
    run = Workers.run
    monkeypatch.setattr(Workers, "run", lambda *given: list(run(*given))[::-1])
    (table,) = engine.prepare(*given)[1].tables.values()
    np.testing.assert_equal(table.rows(), whole.rows())
    file = Path(table.values.filename)
    assert file.exists()
    del table
    assert not file.exists()


def test_a_cache_that_cannot_be_made_is_done_without(train, motors, monkeypatch):
    monkeypatch.setattr(cache, "cache_folder", lambda: motors / "manifest.csv")
    assert train(motors).card["balanced_accuracy"] == 1


def test_a_full_cache_is_named_and_left_no_fuller(train, motors, monkeypatch, tmp_path):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(cache, "cache_folder", lambda: tmp_path)
    monkeypatch.setattr(Store, "add", full)
    with pytest.raises(InputError, match=r"features has no room.*SIDEBAND_CACHE"):
        train(motors)
    assert not list(tmp_path.rglob("sideband-*"))


@pytest.mark.parametrize("file", ["nameplate.py", "recordings/signals.py"])
@pytest.mark.parametrize("packages", [(), ("training",)])
def test_features_and_searches_do_not_outlive_their_code(file, packages, monkeypatch, tmp_path):
    monkeypatch.setattr(api, "__file__", str(tmp_path / "__init__.py"))
    before = cache.code_digest.__wrapped__(*packages)
    (tmp_path / "recordings").mkdir()
    (tmp_path / file).write_text("changed = True", encoding="utf-8")
    assert cache.code_digest.__wrapped__(*packages) != before


def test_the_commands_print_one_object_and_keep_labels_as_text(sideband, fill, recipe, tmp_path):
    data, out = fill(tmp_path / "set", 3, labels=["<b>good", "$\\x$"]), tmp_path / "model"
    done = sideband("train", data, "--out", out, "--recipe", recipe(), "--jobs", 1, "--json")
    assert json.loads(done.stdout)["held_out"] == "recording"
    report = (out / "report.html").read_text("utf-8")
    assert "&lt;b&gt;good" in report and "<b>good" not in report
    scores = json.loads(sideband("evaluate", out, data, "--json").stdout)
    assert (scores["balanced_accuracy"], scores["seen_in_training"]) == (1, 6)


def test_evaluate_counts_unknown_and_strange_classes_as_wrong(trained, current, tmp_path):
    rows = [("Healthy", 100, 2), ("Healthy", 100, 9), ("worn", 160, 2), ("bent", 160, 2)]
    for k, (label, marker_hz, amps) in enumerate(rows):
        append_recording(tmp_path, current(70 + k, marker_hz, amps), label)
    scores = api.evaluate(trained, tmp_path)
    assert scores["balanced_accuracy"] == pytest.approx((0.5 + 1 + 0) / 3)
    assert scores["seen_in_training"] == 0
    assert "outside" in scores["results"][1]["reason"]


def test_a_class_is_known_in_any_spelling_that_a_manifest_takes(train, fill, tmp_path):
    learned = fill(tmp_path / "a", labels=("as_new", "broken_bars"))
    model = train(learned, healthy="As new")
    scores = api.evaluate(model, fill(tmp_path / "b", 1, labels=("as-new", "Broken bars")))
    assert (model.healthy, scores["classes"]) == ("as_new", ["as_new", "broken_bars"])
    assert scores["balanced_accuracy"] == 1


@pytest.mark.parametrize("command", ["evaluate", "predict"])
def test_a_model_given_last_is_pointed_out(sideband, trained, motors, command):
    done = sideband(command, motors, trained)
    assert done.exit_code == 2 and f"{trained} is the model: give it first" in done.stderr


def test_evaluate_exits_3_when_nothing_could_be_judged(sideband, trained, tmp_path):
    append_recording(tmp_path, noise(0), "healthy")
    done = sideband("evaluate", trained, tmp_path)
    assert done.exit_code == 3 and "no supply line" in done.stdout


def test_evaluate_refuses_a_column_with_none_of_the_classes(trained, motors):
    with pytest.raises(InputError, match="--target"):
        api.evaluate(trained, motors, target="load")


def test_a_blank_load_and_no_healthy_class_are_named(train, fill, tmp_path):
    folder = fill(tmp_path, labels="01", columns=lambda label, k: {"load": k or ""})
    blank, healthy = train(folder).card["notes"]
    assert "have no load" in blank and open_dataset(folder).entries[0].path.name in blank
    assert "--healthy" in healthy
