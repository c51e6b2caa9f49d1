import json
from contextlib import contextmanager
from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from sideband import Recording, verify
from sideband.compiler import lower
from sideband.compiler.layers import Dense
from sideband.device.virtual_port import virtual_port
from sideband.errors import DeviceError
from sideband.features import from_settings
from sideband.model import Envelope, Model
from sideband.recordings import append_recording
from verify_paper_model import through_adc


@contextmanager
def board_with(model):
    with virtual_port(analysis=model, idle=True) as (board, _):
        yield board


@pytest.fixture
def few(motors):
    return replace(motors, entries=motors.entries[:2])


def test_the_board_computes_what_the_host_does(network, motors, sideband, tmp_path):
    network.save(tmp_path / "model")
    result = sideband(
        "verify", tmp_path / "model", motors.folder, "--port", "virtual", "--all", "--json"
    )
    found = json.loads(result.stdout)
    assert (result.exit_code, found["windows"], found["label_mismatches"]) == (0, 8, 0)
    assert (found["unknown_windows"], found["source"]) == (0, "virtual")
    assert found["max_probability_error"] < 1e-4
    assert 1e6 < found["instructions_per_verdict"] < 3.5e6


@pytest.mark.parametrize(
    "classifier",
    [
        MLPClassifier((6, 4), "tanh", solver="lbfgs", alpha=1, max_iter=2000, random_state=0),
        RandomForestClassifier(3, max_depth=2, random_state=0),
        SVC(),
    ],
    ids=["tanh", "a forest that reads few features", "votes"],
)
def test_other_classifiers_verify_too(model_of, few, classifier):
    result = verify(model_of(classifier), few, "virtual")
    assert (result.passed, result.windows, result.unknown_windows) == (True, 2, 0)


@pytest.mark.parametrize(
    "kind", ["peaks_acf", "sidebands", "band_statistics", "spectrum", "rocket"]
)
def test_the_other_papers_feature_sets_verify_too(motors, few, kind):
    features = from_settings({"kind": kind, "window_s": 2})
    windows = [features.measure(entry.load(), entry.nameplate)[0] for entry in motors.entries]
    rows = np.concatenate([window.rows for window in windows], dtype=float)
    labels = np.repeat([entry.label for entry in motors.entries], len(windows[0].rows))
    graph = lower(make_pipeline(StandardScaler(), LogisticRegression()).fit(rows, labels))
    result = verify(Model(features, graph, Envelope.learned_from(windows)), few, "virtual")
    assert (result.passed, result.windows, result.unknown_windows) == (True, 2, 0)


def test_one_phase_a_large_motor_and_a_stopped_one_verify(network, motors, tmp_path):
    recording = motors.entries[0].load()
    one_phase = replace(recording, samples=recording.samples[:1], channel_names=("ia",))
    append_recording(tmp_path, one_phase, "one")
    append_recording(tmp_path, replace(recording, samples=recording.samples * 100), "large")
    append_recording(tmp_path, replace(recording, samples=recording.samples * 0), "stopped")
    result = verify(network, tmp_path, "virtual")
    assert (result.mismatches, result.windows, result.unknown_windows) == ([], 3, 2)


def test_the_diagnosis_rules_verify_with_no_model(few):
    result = verify(None, few, "virtual")
    assert (result.passed, result.windows) == (True, 2)


def with_one_wrong_weight(model):
    def spoil(chain):
        at = next((i for i, layer in enumerate(chain) if isinstance(layer, Dense)), None)
        if at is None:
            return chain
        weights = chain[at].weights.copy()
        weights.flat[abs(weights).argmax()] *= 1.05
        return (*chain[:at], replace(chain[at], weights=weights), *chain[at + 1 :])

    return replace(model, graph=replace(model.graph, shared=spoil(model.graph.shared)))


def test_a_board_with_another_model_is_refused(network, few):
    with (
        board_with(with_one_wrong_weight(network)) as board,
        pytest.raises(DeviceError, match="holds another model"),
    ):
        verify(network, few, board)


def test_a_model_in_the_place_of_the_data_set_is_named(network, sideband, tmp_path):
    network.save(tmp_path)
    result = sideband("verify", tmp_path, "--port", "virtual")
    assert result.exit_code == 2 and "is a model: give the model first" in result.stderr


def test_one_wrong_weight_fails(network, few):
    wrong = with_one_wrong_weight(network)
    vars(wrong)["digest"] = network.digest
    with board_with(wrong) as board:
        result = verify(network, few, board)
    assert not result.passed
    assert result.max_feature_error < 1e-3
    assert result.max_probability_error > 1e-4


def gain_error(counts, setup):
    gains = tuple(1.02 * gain for gain in setup.calibration.amps_per_count)
    return counts, replace(setup, calibration=replace(setup.calibration, amps_per_count=gains))


@pytest.mark.parametrize(
    "fault",
    [
        lambda counts, setup: (counts[:, [0, 2, 1]], setup),
        lambda counts, setup: (counts[:, [0, 1, 1]], setup),
        gain_error,
    ],
    ids=["swapped channels", "a duplicated channel", "a gain error of 2 %"],
)
def test_a_board_that_mistakes_its_samples_fails(network, few, fault):
    with board_with(network) as board:
        replay = board.replay
        board.replay = lambda counts, setup: replay(*fault(counts, setup))
        result = verify(network, few, board)
    assert len(result.mismatches) == result.windows == 2
    assert result.max_feature_error > 1e-3


def test_through_the_adc_labels_and_supply_lines_are_kept(network, few):
    result = through_adc(network, few.entries)
    assert result.labels_kept == 2
    assert 0 < result.supply_error_hz < 0.01
    assert 0 < result.amplitude_error < 0.01
    assert result.latency_ms < 30
    assert result.stack_untouched_bytes >= 1024


def test_a_stopped_motor_shows_nothing(sideband, tmp_path):
    append_recording(tmp_path / "set", Recording(np.zeros((3, 5000)), 10_000), "off")
    result = sideband("verify", tmp_path / "set", "--port", "virtual", "--json")
    assert (result.exit_code, json.loads(result.stdout)["passed"]) == (3, False)
