import os
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = """
from sideband.device.build import build_image
from sideband.toolchain import PROJECT
print(PROJECT, build_image("blackpill_f411ce").flash_bytes)
"""


def test_the_wheel_carries_all_that_builds_the_firmware(tmp_path):
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(command, cwd=ROOT, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        names = wheel.namelist()
        wheel.extractall(tmp_path / "site")
    assert "sideband/_project/firmware/third_party/cmsis-dsp/LICENSE" in names
    assert "sideband/training/recipes/peaks.toml" in names
    assert not [name for name in names if "__pycache__" in name]

    places = {"PYTHONPATH": str(tmp_path / "site"), "SIDEBAND_CACHE": str(tmp_path / "cache")}
    built = subprocess.check_output([sys.executable, "-c", BUILD], env=os.environ | places)
    project, flash_bytes = built.decode().rsplit(maxsplit=1)
    assert Path(project).is_relative_to(tmp_path.resolve())
    assert int(flash_bytes) > 20_000
