from dataclasses import replace

import numpy as np
import pytest

from sideband.analysis import Reason
from sideband.features import Peaks
from sideband.nameplate import Nameplate
from sideband.recordings import Recording, open_dataset, read_recording


def changed(recording, change):
    return replace(recording, samples=change(recording.samples))


def noise(amps):
    return Recording(amps * np.random.default_rng(0).standard_normal((3, 20_000)), 10_000)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda lines: lines({50: 3}, offset=0.3), Reason.NONE),
        (lambda lines: lines({50: 13}), Reason.NONE),
        (lambda lines: lines({50: 0.05}), Reason.NONE),
        (lambda lines: noise(0.007), Reason.STOPPED),
        (lambda lines: replace(lines({50: 0.02}), source="adc"), Reason.STOPPED),
        (lambda lines: changed(lines({50: 3}), lambda x: x * [[1], [0], [1]]), Reason.DEAD_CHANNEL),
        (lambda lines: changed(lines({50: 17}), lambda x: x.clip(-20, 20)), Reason.CLIPPED),
        (lambda lines: changed(lines({50: 12}, offset=-7), lambda x: x.clip(-20)), Reason.CLIPPED),
        (lambda lines: noise(2), Reason.NO_SUPPLY_LINE),
        (lambda lines: changed(noise(0.01), lambda x: x.cumsum(axis=1)), Reason.NO_SUPPLY_LINE),
    ],
)
def test_a_file_and_the_board_give_the_same_reason(make, reason, lines, sensed, setup, measure):
    recording = make(lines)
    assert measure(Peaks(), recording).reason == reason
    assert Peaks().reference(sensed(recording), setup).reason == reason


def test_one_spike_is_not_clipping(lines, sensed, setup):
    counts = sensed(lines({50: 3}))
    counts[5000] = 4095
    assert Peaks().reference(counts, setup).reason == Reason.NONE


@pytest.mark.parametrize(("scale", "unit"), [(1e-5, "A"), (1e-3, "V"), (1e4, "A")])
def test_a_running_motor_in_any_unit_is_judged(scale, unit, lines, measure):
    recording = replace(lines({60: scale, 300: 0.04 * scale}), unit=unit)
    found = measure(Peaks(), recording)
    assert found.reason == Reason.NONE
    np.testing.assert_allclose(found.rows[:, 2], 300, atol=0.01)


def test_faint_noise_in_volts_is_not_called_a_stopped_motor(measure):
    assert measure(Peaks(), replace(noise(0.007), unit="V")).reason == Reason.NO_SUPPLY_LINE


def test_a_constant_is_a_stopped_motor_with_finite_features(measure):
    found = measure(Peaks(), Recording(np.full((3, 2000), 2.51), 1000, unit="V"))
    assert found.reason == Reason.STOPPED
    assert np.isfinite(found.rows).all()


@pytest.mark.parametrize("rate_hz", [500, 1000, 10_000, 50_000])
@pytest.mark.parametrize("fifth", [0.0, 0.04, 0.06])
@pytest.mark.parametrize("steps", [12, 100, 1e9])
def test_flat_crests_and_coarse_steps_are_not_clipping(rate_hz, fifth, steps, measure):
    angle = 2 * np.pi * 50 * (np.arange(rate_hz) + 0.5) / rate_hz
    wave = np.cos(angle) - fifth * np.cos(5 * angle)
    recording = Recording(np.rint(wave[None] * steps) / steps, rate_hz)
    assert measure(Peaks(), recording).reason == Reason.NONE


@pytest.mark.parametrize(("rate_hz", "level"), [(1000, 0.85), (10_000, 0.97), (50_000, 0.97)])
def test_a_file_that_is_clipped_at_any_level_is_found(rate_hz, level, lines, measure):
    recording = changed(lines({59.97: 1}, rate_hz), lambda x: x.clip(max=level * 2**0.5))
    assert measure(Peaks(), recording).reason == Reason.CLIPPED


@pytest.mark.parametrize("hz", [12.3, 49.87, 60.02, 119.5])
@pytest.mark.parametrize("settings", [{}, {"window_s": 0.6}, {"band_hz": 5000}])
def test_supply_and_current_are_found(hz, settings, lines, sensed, setup):
    features = Peaks(**settings)
    recording = lines({hz: 2, 5 * hz: 0.1}, seconds=features.window_s, offset=0.3)
    found = features.reference(sensed(recording), setup)
    assert found.supply_hz == pytest.approx(hz, abs=0.01)
    np.testing.assert_allclose(found.rms_amps, recording.samples.std(axis=1), rtol=1e-3)


@pytest.mark.parametrize("folder", ["broken-bars", "stator-shorts", "misalignment"])
def test_measured_motors_are_fit_to_judge(folder, measured):
    for entry in open_dataset(measured / folder).entries[::4]:
        recording = entry.load()
        features = Peaks().fitted_to(recording.seconds, recording.rate_hz, len(recording.samples))
        assert {found.reason for found in features.measure(recording, Nameplate())} == {Reason.NONE}


@pytest.mark.parametrize(("name", "clipped"), [("healthy", 0), ("a10", 0), ("a40", 1), ("b40", 1)])
def test_a_probe_that_saturates_softly_in_severe_shorts_is_found(name, clipped, measured):
    recording = read_recording(measured / "stator-shorts-switched" / f"{name}_1.csv")
    found = Peaks(band_hz=400).measure(recording, Nameplate())
    assert {each.reason for each in found} == {Reason.CLIPPED if clipped else Reason.NONE}
