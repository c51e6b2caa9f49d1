"""The C of every feature set against its NumPy reference."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

import bench_chain
import bench_features
from sideband.analysis import Reason, relative_error
from sideband.features import from_settings
from sideband.features.host_build import DRIVER, HostBuild, chip_build, driver_result, setup_words
from sideband.nameplate import Nameplate
from sideband.sampling import WORKSPACE_BYTES

CASES = {
    "peaks": {},
    "peaks, widest and longest": {"band_hz": 5000, "window_s": 2.1},
    "peaks, narrowest and shortest": {"band_hz": 100, "window_s": 0.2},
    "peaks_acf": {"band_hz": 2000, "window_s": 1.3},
    "sidebands": {"window_s": 3},
    "band_statistics": {"sensor": "each", "band_hz": 150},
    "spectrum": {"band_hz": 1000, "sensor": 1, "window_s": 1},
    "rocket": {"band_hz": 400, "window_s": 2, "kernels": 300},
}


@cache
def built(case):
    features = from_settings({"kind": case.split(",")[0], **CASES[case]})
    return features, HostBuild(features.c_code(range(len(features.names))))


@pytest.fixture(scope="module")
def motor(lines, sensed):
    def counts(seconds, seed=0, amps=2.0):
        rng = np.random.default_rng(seed)
        hz = rng.uniform(45, 62)
        weak = [*rng.uniform(5, 4900, 8), *rng.uniform(5, 400, 8), hz - 3.5, hz + 3.5, 5 * hz]
        levels = {hz: amps} | {at: 10 ** rng.uniform(-3.3, -1.5) for at in weak}
        return sensed(lines(levels, seconds=seconds, offset=0.2), seed)

    return counts


def assert_agrees(found, expected):
    assert found.reason == expected.reason
    assert relative_error(found.supply_hz, expected.supply_hz) < 1e-6
    assert relative_error(found.rms_amps, expected.rms_amps) < 1e-6
    assert np.isfinite(found.rows).all()
    assert expected.tied or relative_error(found.rows, expected.rows) < 1e-4


@pytest.mark.parametrize("case", CASES)
def test_c_agrees_with_its_reference(case, motor, setup):
    features, build = built(case)
    plated = replace(setup, nameplate=Nameplate(poles=4, rated_rpm=1440, rated_hz=50))
    tied = 0
    for seed, each in enumerate([setup, setup, plated, plated, replace(setup, channels=1)]):
        counts = motor(features.window_s, seed)
        expected = features.reference(counts, each)
        assert_agrees(build.features(counts, each), expected)
        tied += expected.tied
    assert tied <= 1

    noise = np.random.default_rng(0).integers(1000, 2700, counts.shape)
    unfit = {
        Reason.STOPPED: np.full_like(counts, 1862),
        Reason.DEAD_CHANNEL: counts * [1, 0, 1],
        Reason.CLIPPED: motor(features.window_s, amps=25),
        Reason.NO_SUPPLY_LINE: noise,
    }
    for reason, counts in unfit.items():
        found = build.features(counts, setup)
        assert found.reason == features.reference(counts, setup).reason == reason
        assert np.isfinite(found.rows).all()


def test_the_chip_agrees_with_the_host_and_skips_unused_columns(motor, setup):
    features, build = built("peaks")
    counts, used = motor(2), [0, 5]
    with chip_build(features.c_code(used) + DRIVER, ["run_features"]) as bench:
        out = np.zeros(200, np.float32)
        workspace = bench.buffer(WORKSPACE_BYTES)
        run = bench.call("run_features", workspace, setup_words(setup), counts, out)
    found, expected = driver_result(out, run.value, setup), build.features(counts, setup)
    assert (found.supply_hz, found.rms_amps) == (expected.supply_hz, expected.rms_amps)
    np.testing.assert_allclose(found.rows[:, used], expected.rows[:, used], rtol=3e-7)
    assert run.profile["periodogram_add"].calls == 3


def test_the_180_peaks_agree_on_the_chip():
    assert bench_features.cost("peaks_acf")["error"] < 1e-4


def test_a_verdict_meets_its_budget_against_the_stock_chain():
    ours, stock = bench_chain.compare(motors=4).values()
    np.testing.assert_allclose(ours.probabilities, stock.probabilities, atol=0.02)
    assert ours.instructions <= 3_350_000
    assert stock.instructions >= 2 * ours.instructions
    assert ours.latency_ms < 30
