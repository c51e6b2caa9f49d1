import json

import numpy as np
import pytest

import reading_speed
from instrument_files import check
from sideband.recordings import Recording, open_dataset, write_recording


@pytest.fixture
def file(tmp_path, currents):
    write_recording(tmp_path / "run.csv", Recording(currents(25_000), 1000))
    return tmp_path / "run.csv"


def test_inspect_reports_rate_length_level_and_supply(sideband, file):
    found = json.loads(sideband("inspect", file, "--scale", 10, "--json").stdout)
    assert (found["rate_hz"], found["samples"]) == (1000, 25_000)
    assert found["supply_hz"] == pytest.approx(60, abs=0.001)
    assert [channel["name"] for channel in found["channels"]] == ["ia", "ib", "ic"]
    assert [c["rms"] for c in found["channels"]] == pytest.approx([20 / np.sqrt(2)] * 3, rel=1e-3)


def test_inspect_says_where_the_rate_came_from_and_draws(sideband, file, tmp_path):
    result = sideband("inspect", file, "--channels", r"$\x$=ia", "--plot", tmp_path / "run.png")
    assert "1000 Hz, from the time column" in result.stdout
    assert "ib, ic" in result.stdout
    assert (tmp_path / "run.png").read_bytes().startswith(b"\x89PNG")


def test_a_missing_file_exits_2(sideband, tmp_path):
    result = sideband("inspect", tmp_path / "none.csv", "--json")
    assert (result.exit_code, result.stdout) == (2, "")
    assert "none.csv: does not exist" in result.stderr


def test_every_instruments_file_is_read_rightly_or_refused_truly(measured):
    outcomes = check(measured / "instruments")
    assert len(outcomes) == 21
    assert [outcome for outcome in outcomes if not outcome.right] == []


def test_unnamed_sensors_of_a_matlab_variable_can_be_named(measured):
    dataset = open_dataset(measured / "vibration", variable="data", channels="accel=1,mic=2,heat=5")
    recording = dataset.entries[0].load()
    assert (recording.channel_names, recording.seconds) == (("accel", "mic", "heat"), 10)
    assert 20 < recording.samples[2].mean() < 40


def test_the_benchmarks_readers_see_the_same_rows(tmp_path):
    reading_speed.write_csv(tmp_path / "a.csv", megabytes=0.5)
    runs = reading_speed.compare(tmp_path / "a.csv", repeats=1)
    lines = (tmp_path / "a.csv").read_bytes().count(b"\n")
    rows = reading_speed.rows_seen(runs)
    assert rows["polars"] == lines - 1 == pytest.approx(rows["diagnose"], abs=10)


def test_inspect_tells_of_a_gap_and_draws_past_it(sideband, file, tmp_path):
    lines = file.read_text().splitlines()
    file.write_text("\n".join(lines[:8] + lines[5008:]) + "\n")
    found = json.loads(sideband("inspect", file, "--json", "--plot", tmp_path / "a.png").stdout)
    assert (found["samples"], found["gaps"]) == (20_000, 1)
    assert found["supply_hz"] == pytest.approx(60, abs=0.001)
    assert found["notes"][0].startswith("line 9: a gap")
