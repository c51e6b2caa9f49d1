import json
import math

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from sideband.errors import InputError
from sideband.features import KINDS, Peaks, from_settings, to_settings
from sideband.features.transformer import FeatureTransformer
from sideband.nameplate import Nameplate


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("channels", [1, 3])
def test_every_kind_shrinks_to_fit_and_survives_json(kind, channels, lines):
    recording = lines({50: 2, 150: 0.1}, 500, 1.51, channels)
    fitted = from_settings({"kind": kind}).fitted_to(1.51, 500, channels)
    assert fitted.window_s <= 1.51
    assert fitted.fitted_to(math.inf, 10_000, channels) == fitted
    assert from_settings(json.loads(json.dumps(to_settings(fitted)))) == fitted
    (found,) = fitted.measure(recording, Nameplate())
    assert found.rows.shape[1] == len(set(fitted.names))
    assert found.rows.dtype == np.float32
    assert np.isfinite(found.rows).all()


def test_a_rate_that_is_rounded_down_keeps_its_band():
    assert Peaks().fitted_to(1.9999999, 999.9, 3) == Peaks(2.0, 400)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kind": "peeks"}, "did you mean 'peaks'"),
        ({}, "use one of peaks"),
        ({"kind": "peaks", "windows_s": 1}, "did you mean 'window_s'"),
        ({"kind": "peaks", "band_hz": 6000}, "band_hz must be a number from 100 to 5000"),
        ({"kind": "peaks", "window_s": "2"}, "window_s must be a number"),
        ({"kind": "peaks", "window_s": math.nan}, "window_s must be a number"),
        ({"kind": "peaks_acf", "phases": 2}, "phases must be one of 1, 3"),
        ({"kind": "spectrum", "sensor": 0}, "whole number from 1"),
        ({"kind": "spectrum", "signal": "sound"}, "'current', 'vibration'"),
        ({"kind": "rocket", "kernels": 2.5}, "kernels must be a whole number"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        from_settings(settings)


@pytest.mark.parametrize(
    ("data", "message"),
    [((2, 1000, 2), "not 2 channels"), ((2, 400, 3), "500 samples"), ((0.1, 1000, 3), "0.2 s")],
)
def test_recordings_that_cannot_give_features_are_refused(data, message):
    with pytest.raises(InputError, match=message):
        Peaks().fitted_to(*data)


@pytest.mark.filterwarnings("ignore:.*so their features are NaN", "ignore:Skipping check")
@pytest.mark.parametrize("kind", ["peaks", "measures"])
def test_the_transformer_passes_scikit_learns_checks(kind):
    results = check_estimator(FeatureTransformer(kind, rate_hz=500), on_fail=None)
    assert len(results) > 30
    assert [result for result in results if result["status"] == "failed"] == []


def test_the_transformer_works_in_a_pipeline(lines):
    labels = np.arange(12) % 2
    samples = np.array(
        [lines({50 + at / 50: 2, 75: 0.001 + 0.02 * (at % 2)}, 1000).samples for at in range(12)]
    )
    transformer = FeatureTransformer(Peaks(), rate_hz=1000)
    pipeline = make_pipeline(transformer, StandardScaler(), LogisticRegression())
    assert cross_val_score(pipeline, samples, labels, cv=3).min() == 1
    rows = dict(
        zip(
            transformer.fit(samples).get_feature_names_out(),
            transformer.transform(samples).T,
            strict=True,
        )
    )
    np.testing.assert_allclose(rows["c_fft_peak1_hz"], 50 + np.arange(12) / 50, atol=0.001)
    with pytest.warns(UserWarning, match="are under 2 s"):
        assert np.isnan(transformer.transform(samples[..., :500])).all()


def test_the_transformer_takes_settings_from_a_numpy_grid_and_a_recording_a_sample_short():
    samples = np.sin(2 * np.pi * 50 * np.arange(49_999) / 50_000)[None]
    settings = {"kind": "band_statistics", "harmonics": np.int64(1)}
    found = FeatureTransformer(settings, rate_hz=np.int64(50_000)).fit_transform(samples)
    assert found.shape == (1, 6) and found[0, 0] == pytest.approx(50, abs=0.05)
