import numpy as np
import pytest

from sideband.recordings import Recording, append_recording
from sideband.training import cache

QUICK = """
features = { kind = "peaks", window_s = 0.5 }
steps.scaler = "standard"
classifiers = { kind = "logistic", C = { choice = [1.0, 0.01] } }
validation = { outer_folds = 3, inner_folds = 2, row_wise_folds = 3 }
"""


@pytest.fixture(scope="session", autouse=True)
def feature_cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cache, "cache_folder", lambda: folder)
        yield folder


@pytest.fixture(scope="session")
def current():
    """Three phases at 60 Hz, with a second line at `marker_hz` that tells recordings apart."""

    def make(seed, marker_hz, amps=2.0, seconds=1.0, rate_hz=1000, source="file"):
        rng = np.random.default_rng(seed)
        time = np.arange(round(seconds * rate_hz)) / rate_hz
        phases = np.arange(3)[:, None] * 2 * np.pi / 3
        lines = {60: 1.0, marker_hz: 0.1} | {300 + 12 * k: 0.04 * 0.8**k for k in range(8)}
        samples = sum(
            share * np.sin(2 * np.pi * hz * time + rng.uniform(0, 6) - phases)
            for hz, share in lines.items()
        )
        noise = rng.normal(0, 0.003, samples.shape)
        return Recording(amps * (samples + noise), rate_hz, source=source)

    return make


@pytest.fixture(scope="session")
def fill(current):
    """Write a data set: `count` recordings of each class, and `columns(label, k)` for each."""

    def write(folder, count=4, columns=lambda label, k: {}, labels=("healthy", "worn"), **options):
        for at, label in enumerate(labels):
            for k in range(count):
                recording = current([at, k], 100 + 60 * at, **options)
                append_recording(folder, recording, label, **columns(label, k))
        return folder

    return write


@pytest.fixture(scope="session")
def motors(fill, tmp_path_factory):
    """Four motors of each of two classes. Tests must not change it."""
    folder = tmp_path_factory.mktemp("motors") / "plant"
    return fill(folder, columns=lambda label, k: {"motor": f"{label}{k}", "load": k % 2})


@pytest.fixture(scope="session")
def recipe(tmp_path_factory):
    """Write a recipe; with no text, a quick one."""

    def write(text=QUICK):
        path = tmp_path_factory.mktemp("recipe") / "mine.toml"
        path.write_text(text, encoding="utf-8")
        return path

    return write
