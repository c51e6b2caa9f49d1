"""A scope's megasamples are thinned as they are read, and a long file is judged in batches."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from sideband import Nameplate, Recording, diagnose, inspect_file, load_model, predict
from sideband.recordings import read_past_gaps, write_recording
from sideband.simulator import random_scenario, record

RATE_HZ = 200_000


def waves(hz, seconds):
    time_s = np.arange(round(seconds * RATE_HZ)) / RATE_HZ
    return np.sin(2 * np.pi * (hz * time_s - np.arange(3)[:, None] / 3))


@pytest.fixture
def saved(tmp_path):
    def save(amps):
        write_recording(tmp_path / "scope.npz", Recording(amps, RATE_HZ))
        return tmp_path / "scope.npz"

    return save


def test_thinning_keeps_the_band_and_folds_nothing_into_it(saved):
    band = waves(50, 3) + waves(4900, 3)
    amps = band + waves(19_953, 3) + waves(15_100, 3)
    blocks = [b.recording for b in read_past_gaps(saved(amps), seconds=1, least_hz=20_000)]
    assert [(block.rate_hz, block.seconds) for block in blocks] == [(20_000, 1)] * 3
    assert np.array_equal(np.hstack([block.samples for block in blocks]), amps[:, ::10])
    filtered = np.hstack([block.filtered for block in blocks])
    assert np.abs(filtered - band[:, ::10])[:, 6:-6].max() < 1e-4


def test_thinning_starts_afresh_after_a_gap(tmp_path):
    rows = np.r_[:30_000, 50_000:80_000]
    amps = waves(50, 0.4)[:, rows]
    table = pl.DataFrame([rows / RATE_HZ, *amps], schema=["time", "ia", "ib", "ic"])
    table.write_csv(tmp_path / "gap.csv")
    first, second = read_past_gaps(tmp_path / "gap.csv", seconds=1, least_hz=20_000)
    assert (first.start_s, second.start_s) == pytest.approx((0, 0.25))
    assert np.allclose(second.recording.samples, amps[:, 30_000::10])
    assert np.allclose(second.recording.filtered, amps[:, 30_000::10], atol=0.003)


@pytest.mark.parametrize("phases", [3, 2])
def test_a_drives_ripple_does_not_fold_onto_the_rotors_line(saved, phases):
    noise = np.random.default_rng(0).normal(0, 0.01, (3, 4 * RATE_HZ))
    amps = (4 * waves(50, 4) + 0.2 * waves(20_047, 4) + noise)[:phases]
    plate = Nameplate(poles=4, rated_rpm=1450, rated_amps=3)
    thinned = diagnose(saved(amps), plate, rpm=1455)
    assert thinned.findings["rotor"].state == "ok"
    assert thinned.power_quality["rms_amps"] == pytest.approx([(16.04 / 2) ** 0.5] * 3, rel=1e-3)
    broken = diagnose(saved(amps + 0.2 * waves(47, 4)[:phases]), plate, rpm=1455)
    assert broken.record.rotor_line_db == pytest.approx(20 * np.log10(0.2 / 4), abs=0.5)


def test_thinning_tells_slight_clipping_from_a_scopes_coarse_steps(saved):
    amps = 4 * waves(50, 1)
    assert diagnose(saved(amps.clip(-3.9, 3.9))).findings["stator"].code == "clipped"
    assert diagnose(saved(np.rint(amps * 4) / 4)).findings["stator"].state == "ok"


def test_inspect_counts_every_sample_of_a_fast_file(saved):
    amps = waves(50, 2)
    amps[1, 300_001] = 9
    found = inspect_file(saved(amps))
    assert (found["rate_hz"], found["samples"]) == (RATE_HZ, 2 * RATE_HZ)
    assert found["channels"][1]["max"] == 9
    assert found["supply_hz"] == pytest.approx(50, abs=0.01)


def test_a_file_of_several_batches_has_the_verdict_of_the_whole(tmp_path):
    model, motor = load_model(Path(__file__).parents[2] / "models" / "demo"), random_scenario(3)
    long = record(motor, 4, 10_000)
    long = replace(long, samples=np.hstack([np.tile(long.samples, 27), 0 * long.samples[:, :5]]))
    long.samples[:, 26 * 40_000 :] = 0
    write_recording(tmp_path / "long.npz", long)
    (verdict,) = predict(model, tmp_path / "long.npz", motor.nameplate)
    assert verdict.reason == "1 of 27 windows left out: the motor is stopped"
    whole = model.predict(long, motor.nameplate)
    assert verdict.probabilities == pytest.approx(whole.probabilities, abs=1e-4)


def test_a_small_signal_on_a_large_offset_keeps_its_level(saved):
    counts = 32_768 + 20 * waves(50, 1)
    found = diagnose(saved(counts))
    assert found.power_quality["rms_amps"] == pytest.approx([20 / 2**0.5] * 3, rel=1e-4)
    assert found.findings["stator"].state == "ok"
