import json
import re
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from sideband import Nameplate, Recording, diagnose
from sideband.cli import main
from sideband.diagnosis import trend
from sideband.errors import InputError
from sideband.recordings import write_recording
from sideband.reports.diagnosis import _series
from sideband.simulator import random_scenario, record


@pytest.fixture(scope="module")
def motor():
    return random_scenario(3, "healthy", load=0.9)


@pytest.fixture(scope="module")
def sound(motor):
    return record(motor, 30, 1000)


@pytest.fixture(scope="module")
def broken(motor):
    return record(motor.with_fault("broken_bars", 3), 30, 1000)


@pytest.fixture
def run(sideband, motor, tmp_path):
    plate = [f"--{key.replace('_', '-')}={value}" for key, value in motor.nameplate.given.items()]

    def diagnose_file(recording, *options, name="motor.npz"):
        write_recording(tmp_path / name, recording)
        return sideband("diagnose", tmp_path / name, *plate, *options)

    return diagnose_file


def test_the_exit_status_tells_ok_alarm_and_nothing_judged_apart(run, sound, broken):
    stopped = replace(sound, samples=sound.samples * 0)
    results = [run(each) for each in (sound, broken, stopped)]
    assert [result.exit_code for result in results] == [0, 1, 3]
    assert results[1].stdout.startswith("Alarm: rotor.")
    assert "These currents are simulated." in results[1].stdout


def test_a_narrow_code_page_does_not_end_a_command(sound, tmp_path):
    write_recording(tmp_path / "čerpadlo.npz", sound)
    done = CliRunner(charset="cp1252").invoke(main, ["inspect", str(tmp_path / "čerpadlo.npz")])
    assert done.exit_code == 0 and "\\u010derpadlo.npz" in done.stdout


def test_probe_volts_are_not_called_amperes(run, sound):
    printed = run(replace(sound, unit="V")).stdout
    assert re.search(r"Current +[\d.]+ V", printed)
    assert "--rated-amps is not used: --scale" in printed


@pytest.mark.parametrize("heading", ["Accel_g", "vib_x", "Torque (Nm)"])
def test_what_is_no_current_gets_no_verdict(sideband, sound, tmp_path, heading):
    pl.DataFrame({heading: sound.samples[0]}).write_csv(tmp_path / "shake.csv")
    result = sideband("diagnose", tmp_path / "shake.csv", "--rate", 1000)
    assert result.exit_code == 2
    assert "is not a current" in result.stderr


def test_pole_pairs_given_for_poles_are_named(sound):
    with pytest.raises(InputError, match="2 poles is not rated 1445 rpm at 50 or 60 Hz"):
        diagnose(sound, Nameplate(poles=2, rated_rpm=1445))
    for plate in ((4, 1250), (4, 1500), (6, 1150), (4, 2950, None, 100)):
        assert diagnose(sound, Nameplate(*plate)).judged


def test_a_line_that_may_be_a_fault_leads_the_verdict(sideband, tmp_path):
    time_s = np.arange(20_000) / 1000
    amps = np.cos(2 * np.pi * (50 * time_s - np.arange(3)[:, None] / 3))
    amps *= 1 + 0.03 * np.cos(2 * np.pi * 3 * time_s)
    amps += np.random.default_rng(0).normal(0, 1e-3, amps.shape)
    write_recording(tmp_path / "swing.npz", Recording(amps, 1000))
    printed = sideband("diagnose", tmp_path / "swing.npz").stdout
    assert printed.startswith("A line in the spectrum may mean broken bars. Not judged: rotor")


def test_a_stalled_logger_is_unknown_and_not_bad_input(run, sound):
    stalled = replace(sound, samples=np.repeat(sound.samples[:, ::40], 40, axis=1))
    result = run(stalled, "--json", name="stalled.csv")
    rotor = json.loads(result.stdout)["findings"]["rotor"]
    assert (result.exit_code, rotor["state"]) == (3, "unknown")
    assert "stalled" in rotor["reason"]


def test_the_report_stands_alone_and_keeps_a_files_name_as_text(run, broken, tmp_path):
    run(broken, "--report", tmp_path / "report.html", name="a&b {{7}}.npz")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "a&amp;b {{7}}.npz" in page
    assert page.index("Alarm: rotor.") < page.index("<img")
    assert page.count("src=") == page.count('src="data:') > 1


def test_a_report_never_takes_the_place_of_a_recording(run, sound, tmp_path):
    assert "must end in .html" in run(sound, "--report", tmp_path / "motor.npz").stderr


def test_a_board_gives_its_nameplate_and_the_files_findings(sideband, run, motor, broken, tmp_path):
    on_file = json.loads(run(broken.windows(8)[0], "--json").stdout)
    sideband("configure", "--port", "virtual", "--poles", motor.nameplate.poles)
    result = sideband("diagnose", "--port", "virtual", "--feed", tmp_path / "motor.npz", "--json")
    found = json.loads(result.stdout)
    assert (found["source"], found["nameplate"]) == ("virtual", {"poles": motor.nameplate.poles})
    assert found["findings"]["rotor"]["state"] in ("watch", "alarm")
    assert found["supply_hz"] == pytest.approx(on_file["supply_hz"], abs=0.01)


def test_the_trend_draws_no_fault_line_where_the_motor_stopped(motor, sound):
    stopping = sound.samples * (np.arange(30_000) < 20_000)
    pieces = np.hstack([sound.samples, stopping, sound.samples])
    survey = diagnose(Recording(pieces, 1000), motor.nameplate)
    windows = [window.diagnosis for window in survey.trend]
    series = _series(windows)
    assert windows[1].record.rotor_db > windows[0].record.rotor_db + 10
    assert np.isnan(series["Rotor line, dB"]).tolist() == [False, True, False]
    assert np.isfinite(series["Current, rms"]).all()


def test_a_long_recording_gives_a_trend_and_not_an_average(motor, sound, broken, tmp_path):
    pieces = [sound.samples] * 4 + [broken.samples, broken.samples]
    survey = diagnose(Recording(np.hstack(pieces), 1000), motor.nameplate)
    states = [point["findings"]["rotor"]["state"] for point in survey.to_dict()["trend"]]
    assert states == ["ok"] * 4 + ["alarm"] * 2
    assert survey.state == "alarm"
    assert survey.findings["rotor"].reason.endswith("(in 2 of 6 windows, from 0:02:00)")
    assert sum(bool(window.diagnosis.charts) for window in survey.trend) == 2
    survey.write_report(tmp_path / "trend.html")
    assert "Over time" in (tmp_path / "trend.html").read_text(encoding="utf-8")


def logged(path, *stretches):
    """A CSV of recordings at 1 kHz, each from its own time on."""
    rows = [
        np.vstack([start_s + np.arange(each.samples.shape[1]) / 1000, each.samples])
        for start_s, each in stretches
    ]
    pl.DataFrame(np.hstack(rows).T, ["time", "ia", "ib", "ic"]).write_csv(path, float_precision=5)
    return path


def test_a_fault_behind_a_gap_is_found_at_its_time(motor, sound, broken, tmp_path):
    scraps = [(40 + at, sound.windows(0.05)[0]) for at in range(3)]
    path = logged(tmp_path / "gaps.csv", (0, sound), *scraps, (600, broken))
    survey = diagnose(path, motor.nameplate)
    assert [window.start_s for window in survey.trend] == pytest.approx([0, 40, 41, 42, 600])
    assert survey.findings["rotor"].reason.endswith("from 0:10:00)")
    assert any("line 30002" in text and "3 more" in text for text in survey.assumptions)
    assert diagnose(logged(path, (0, sound), *scraps), motor.nameplate).state == "ok"


def test_stretches_too_short_to_judge_name_the_gap(motor, broken, tmp_path):
    path = logged(tmp_path / "gaps.csv", *((2 * at, broken.windows(1)[at]) for at in range(5)))
    rotor = diagnose(path, motor.nameplate).findings["rotor"]
    assert rotor.state == "unknown"
    assert "line 1002" in rotor.reason


def test_a_file_that_cannot_be_followed_to_its_end_is_never_ok(motor, sound, broken, tmp_path):
    for first, state in ((sound, "unknown"), (broken, "alarm")):
        stretches = [(30 * at, first) for at in range(12)]
        survey = diagnose(logged(tmp_path / "back.csv", *stretches, (5, sound)), motor.nameplate)
        assert (survey.state, survey.findings["stator"].state) == (state, "unknown")
        assert "line 360002" in survey.findings["stator"].reason
        assert survey.trend


@pytest.mark.parametrize(
    ("pattern", "state"),
    [
        ("..x....", "ok"),
        ("..xx...", "alarm"),
        ("..x-x..", "alarm"),
        ("......x", "alarm"),
        (".x.", "alarm"),
        (".????..", "unknown"),
        (".----..", "ok"),
        ("--", "stopped"),
    ],
)
def test_windows_add_up_to_what_persists(motor, sound, broken, pattern, state):
    noise = replace(sound, samples=np.random.default_rng(0).normal(size=sound.samples.shape))
    kinds = {".": sound, "x": broken, "?": noise, "-": replace(sound, samples=sound.samples * 0)}
    found = {key: diagnose(kinds[key], motor.nameplate) for key in set(pattern)}
    summary = trend.summary([trend.Window(30 * at, found[key]) for at, key in enumerate(pattern)])
    assert summary.state == state
    assert any("lone windows (0:01:00)" in text for text in summary.assumptions) == (
        pattern == "..x...."
    )


@pytest.mark.parametrize("span_s", [(70, 72), (29, 31), (20, 65)])
def test_a_short_in_a_long_file_is_one_episode_in_the_time_of_the_file(span_s):
    time_s = np.arange(90_000) / 1000
    angle, shifts = 2 * np.pi * 50 * time_s, 2 * np.pi / 3 * np.arange(3)[:, None]
    shorted = (span_s[0] < time_s) & (time_s < span_s[1])
    amps = np.cos(angle - shifts) + 0.12 * shorted * np.cos(angle + shifts)
    found = diagnose(Recording(amps + np.random.default_rng(0).normal(0, 1e-3, amps.shape), 1000))
    [(start_s, end_s)] = found.episodes
    assert (start_s, end_s) == pytest.approx(span_s, abs=0.1)
    assert f"from {start_s:.2f} to {end_s:.2f} s" in found.findings["stator"].reason
    assert found.findings["stator"].evidence["episodes"] == found.to_dict()["episodes"]
