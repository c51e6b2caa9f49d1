import numpy as np
import pytest


@pytest.fixture(scope="session")
def currents():
    """Three noisy phases at 60 Hz, to five decimals."""

    def make(length=1500, rate_hz=1000.0, seed=0):
        angle = 2 * np.pi * 60 * np.arange(length) / rate_hz
        clean = 2 * np.sin(angle + 0.4 - 2 * np.pi / 3 * np.arange(3)[:, None])
        return (clean + np.random.default_rng(seed).normal(0, 0.01, clean.shape)).round(5)

    return make


@pytest.fixture
def saved(tmp_path):
    """Write text or lines to a file, and give its path."""

    def save(text, name="run.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = text if isinstance(text, str) else "\n".join(text) + "\n"
        path.write_bytes(text.encode(encoding))
        return path

    return save
