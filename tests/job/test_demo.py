import json
from pathlib import Path

from sideband import load_model, predict
from sideband.simulator import LABELS, random_scenario, record


def test_the_demo_runs_the_whole_job_and_spares_what_was_there(sideband, tmp_path):
    (tmp_path / "mine.txt").write_text("kept")
    result = sideband("demo", "--out", tmp_path, "--motors", 15, "--json")
    done = json.loads(result.stdout)
    assert (result.exit_code, done["folder"]) == (0, str(tmp_path / "run-2"))
    assert (tmp_path / "mine.txt").read_text() == "kept"
    assert (done["train"]["held_out"], done["train"]["simulated"]) == ("motor", True)
    assert done["verify"]["windows"] > 0 == done["verify"]["label_mismatches"]
    assert {each["source"] for each in done["readout"]} == {"virtual"}
    assert (
        sum(each["label"] == each["truth"] for each in done["readout"]) > len(done["readout"]) / 2
    )


def test_the_shipped_model_names_each_fault_of_new_simulated_motors():
    model = load_model(Path(__file__).parents[2] / "models" / "demo")
    assert model.simulated
    motors = [random_scenario(1000 + seed, LABELS[seed % 5]) for seed in range(25)]
    verdicts = [predict(model, record(m, model.window_s), m.nameplate)[0] for m in motors]
    right = [
        m.label for m, verdict in zip(motors, verdicts, strict=True) if verdict.label == m.label
    ]
    assert set(right) == set(LABELS)
    assert len(right) >= 20
