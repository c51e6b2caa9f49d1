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
def new_virtual_board(tmp_path_factory, monkeypatch):
    """`--port virtual` remembers its settings: give each test a board of its own."""
    monkeypatch.setenv("SIDEBAND_VIRTUAL_HOME", str(tmp_path_factory.mktemp("virtual")))
