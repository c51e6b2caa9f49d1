import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from sideband.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

MEASURED = Path(__file__).resolve().parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def measured():
    """The folder of measured recordings, which are not part of the project."""
    if not MEASURED.is_dir():
        pytest.skip("the measured recordings are not in ../shared/data")
    return MEASURED


@pytest.fixture(scope="session")
def program():
    """Find a system program. Without it a test skips, but fails in CI."""

    def find(name):
        path = shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return path

    return find


@pytest.fixture
def sideband():
    """Run the command line. The result has exit_code, stdout and stderr."""
    return lambda *arguments: CliRunner().invoke(main, map(str, arguments), catch_exceptions=False)


@pytest.fixture(autouse=True)
def new_state(tmp_path_factory, monkeypatch):
    """`--port virtual` remembers its settings: give each test a state folder of its own."""
    monkeypatch.setenv("SIDEBAND_STATE", str(tmp_path_factory.mktemp("state")))


@pytest.fixture(scope="session")
def motors(tmp_path_factory):
    """A data set of simulated motors, 2 s each."""
    from sideband import simulate

    folder = tmp_path_factory.mktemp("motors")
    return simulate(folder, motors=8, classes=["healthy", "broken_bars"], severity=None, seed=7)


@pytest.fixture(scope="session")
def model_of(motors):
    """Fit a classifier on the peaks of those motors, with no search."""
    import numpy as np
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    from sideband.compiler import lower
    from sideband.features import Peaks
    from sideband.model import Envelope, Model

    windows = [Peaks().measure(entry.load(), entry.nameplate)[0] for entry in motors.entries]
    rows = np.concatenate([window.rows for window in windows]).astype(float)

    def fit(classifier):
        labels = np.repeat([entry.label for entry in motors.entries], 3)
        graph = lower(make_pipeline(StandardScaler(), classifier).fit(rows, labels))
        return Model(Peaks(), graph, Envelope.learned_from(windows), {"simulated": True})

    return fit


@pytest.fixture(scope="session")
def network(model_of):
    from sklearn.neural_network import MLPClassifier

    return model_of(MLPClassifier((10,), solver="lbfgs", alpha=3, max_iter=2000, random_state=0))
