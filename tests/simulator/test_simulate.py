import json
from collections import Counter

import numpy as np
import pytest

import bench_simulator
from sideband import simulate
from sideband.recordings import Recording, append_recording, open_dataset
from sideband.simulator import LABELS, random_scenario, run


def test_a_data_set_carries_its_truth_and_came_through_the_sensor(tmp_path):
    dataset = simulate(tmp_path, motors=10)
    assert dataset.column("label") == list(LABELS) * 2
    assert dataset.column("health") == (["healthy"] + ["faulty"] * 4) * 2
    assert len(set(dataset.column("motor"))) == 10
    for entry in dataset.entries:
        recording = entry.load()
        assert entry.source == recording.source == "simulated"
        assert recording.samples.shape == (3, 20_000)
        assert (float(entry.columns["severity"]) > 0) == (entry.label != "healthy")
        assert 0.25 <= float(entry.columns["load"]) <= 1
        assert 0.3 < recording.samples.std() / entry.nameplate.rated_amps < 1.6
        step_amps = np.diff(np.unique(recording.samples)).min()
        assert step_amps == pytest.approx(3.3 / 4096 / 0.060, rel=1e-3)


def test_the_largest_default_motors_fit_the_sensor_with_a_short():
    drawn = [random_scenario(seed, "inter_turn_short", 0.1, load=1.0) for seed in range(300)]
    for scenario in sorted(drawn, key=lambda each: each.motor.rated_amps)[-15:]:
        assert scenario.sensor.span_amps == 20
        assert abs(run(scenario, 0.2).samples).max() < 19


def test_a_seed_repeats_and_a_second_run_adds_new_motors(tmp_path):
    whole = simulate(tmp_path / "whole", 10, 0.1, seed=4)
    first = {
        entry.path: entry.path.read_bytes()
        for entry in simulate(tmp_path / "parts", 5, 0.1, seed=4).entries
    }
    parts = simulate(tmp_path / "parts", 5, 0.1, seed=4)
    assert all(path.read_bytes() == content for path, content in first.items())
    for one, other in zip(whole.entries, parts.entries, strict=True):
        assert np.array_equal(one.load().samples, other.load().samples)
    others = simulate(tmp_path / "others", 10, 0.1, seed=5)
    assert not set(others.column("motor")) & set(whole.column("motor"))


def test_the_command_takes_classes_and_a_severity(sideband, tmp_path):
    options = ["--classes", "healthy, broken_bars", "--severity", 0.5, "--rate", 1000, "--plant"]
    result = sideband("simulate", tmp_path, "--motors", 4, *options, "--json")
    assert json.loads(result.stdout)["classes"] == {"healthy": 2, "broken_bars": 2}
    assert open_dataset(tmp_path).column("severity") == ["0", "0.5"] * 2


@pytest.mark.parametrize(
    ("case", "supply", "bars", "healthy"), [(3, "mains", "0.5", 45), (11, "inverter", "1", 105)]
)
def test_the_imbalanced_rig_has_the_papers_cases(tmp_path, case, supply, bars, healthy):
    dataset = simulate(tmp_path, seconds=0.05, rig="imbalanced", case=case)
    assert Counter(dataset.column("severity")) == {"0": healthy, bars: 15}
    assert set(dataset.column("supply")) == {supply}
    assert all(0.029 < float(slip) < 0.052 for slip in dataset.column("slip"))
    assert dataset.entries[0].load().samples.shape[0] == 1


def test_the_low_load_rig_has_four_classes_near_1780_rpm(tmp_path):
    dataset = simulate(tmp_path, 8, 0.1, rig="low-load")
    assert Counter(dataset.column("label")) == dict.fromkeys(LABELS[:4], 2)
    assert all(1774 < 1800 * (1 - float(slip)) < 1786 for slip in dataset.column("slip"))


def test_the_nested_cv_rig_has_three_rotors_at_forty_loads(tmp_path):
    dataset = simulate(tmp_path, seconds=0.05, rig="nested-cv")
    assert Counter(dataset.column("severity")) == {"0": 40, "1": 40, "2": 40}
    assert len(set(dataset.column("load"))) == 40


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--motors", 0], "number of motors"),
        (["--seconds", "nan"], "seconds"),
        (["--rate", 50], "sample rate"),
        (["--seed", -1], "seed"),
        (["--classes", "rust"], "choose from"),
        (["--classes", ""], "no class"),
        (["--severity", 2], "name one fault"),
        (["--severity", "bad"], "neither a number"),
        (["--rig", "mine"], "low-load, imbalanced, nested-cv"),
        (["--rig", "imbalanced", "--case", 13], "case"),
        (["--rig", "nested-cv", "--motors", 5], "does not apply"),
        (["--case", 1], "does not apply"),
    ],
)
def test_bad_options_are_named_and_write_nothing(sideband, tmp_path, options, said):
    result = sideband("simulate", tmp_path / "set", *options)
    assert result.exit_code == 2 and said in result.stderr
    assert not (tmp_path / "set").exists()


def test_simulated_motors_are_kept_out_of_measured_data(sideband, tmp_path):
    append_recording(tmp_path, Recording(np.ones((3, 1000)), 1000, source="adc"), "healthy")
    result = sideband("simulate", tmp_path, "--motors", 1)
    assert result.exit_code == 2 and "measured" in result.stderr
    assert len(open_dataset(tmp_path).entries) == 1


def test_the_benchmark_runs_on_a_short_cut():
    assert bench_simulator.plant_motors(2, 1) == bench_simulator.shift(2) == 20_000
