import json

import pytest

from sideband import load_model
from sideband.errors import InputError


@pytest.fixture
def saved(network, tmp_path):
    network.save(tmp_path / "pump")
    return tmp_path / "pump"


def test_a_saved_model_gives_the_same_verdicts(network, saved, motors):
    opened, recording = load_model(saved), motors.entries[1].load()
    assert (opened.name, opened.digest, opened.simulated) == ("pump", network.digest, True)
    assert opened.predict(recording) == network.predict(recording)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format_version": 2}, "upgrade Sideband"),
        ({"envelope": {"supply_hz": [1, 99], "current_amps": None}}, "does not match its digest"),
        ({"envelope": {"supply_hz": "wide"}}, "is damaged"),
        ({"features": {"kind": "os.system"}}, "os.system"),
        ({"card": 3}, "is damaged"),
    ],
)
def test_a_changed_model_is_refused(saved, change, words):
    file = saved / "model.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(InputError, match=words):
        load_model(saved)


@pytest.mark.parametrize("name", ["model.json", "graph.json", "graph.npz"])
def test_a_file_that_was_cut_short_is_an_error_with_no_traceback(saved, sideband, motors, name):
    (saved / name).write_bytes((saved / name).read_bytes()[:100])
    result = sideband("predict", saved, motors.entries[0].path)
    assert result.exit_code == 2
    assert str(saved) in result.stderr


def test_a_study_given_for_a_model_points_to_its_model(network, tmp_path):
    network.save(tmp_path / "model")
    with pytest.raises(InputError, match=r"did you mean .*model\?"):
        load_model(tmp_path)
    with pytest.raises(InputError, match="does not exist"):
        load_model(tmp_path / "typo")


def test_a_model_is_not_saved_among_other_files(network, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="is not a model"):
        network.save(tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


def test_predict_reports_each_file_and_exits_3_when_none_is_judged(saved, sideband, motors):
    files = [entry.path for entry in motors.entries]
    result = sideband("predict", saved, *files, "--json")
    labels = [each["label"] for each in json.loads(result.stdout)["results"]]
    assert (result.exit_code, labels) == (0, [entry.label for entry in motors.entries])
    assert sideband("predict", saved, files[0], "--scale", 100).exit_code == 3
