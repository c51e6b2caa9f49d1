import numpy as np
import pytest

from sideband.recordings import Recording


def _currents(
    *,
    hz=50.0,
    amps=10.0,
    seconds=30.0,
    rate_hz=1000.0,
    lower=(),
    pairs=(),
    harmonics=(),
    negative=0.0,
    drift_hz=0.0,
    noise=1e-3,
    channels=3,
    seed=0,
):
    """From formulas. `lower` and `pairs` are sidebands, as (hertz from the supply, dB each).

    A pair swings the current's size, as a load does. `harmonics` are (order, share).
    """
    time_s = np.arange(round(seconds * rate_hz)) / rate_hz
    envelope = 1 + sum(10 ** (db / 20) * np.exp(-2j * np.pi * x * time_s) for x, db in lower)
    envelope += sum(2 * 10 ** (db / 20) * np.cos(2 * np.pi * x * time_s) for x, db in pairs)
    angle = 2 * np.pi * (hz * time_s + drift_hz * (time_s - seconds / 2) ** 2 / seconds)
    shifts = 2 * np.pi / 3 * np.arange(channels)[:, None]
    waves = (
        envelope * np.exp(1j * (angle - shifts)) + negative * np.exp(1j * (angle + shifts))
    ).real
    waves += sum(share * np.cos(order * (angle - shifts)) for order, share in harmonics)
    waves += noise * np.random.default_rng(seed).standard_normal(waves.shape)
    return Recording(amps * np.sqrt(2) * waves, rate_hz, ("ia", "ib", "ic")[:channels])


@pytest.fixture(scope="session")
def currents():
    return _currents
