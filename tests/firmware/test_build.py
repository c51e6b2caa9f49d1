"""PlatformIO, the image's layout, and the cache."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import pytest

from probe_analysis import Probe
from sideband.analysis import CCode
from sideband.device import build
from sideband.device.boards import BOARDS, DEFAULT_BOARD
from sideband.device.build import build_image, run_platformio
from sideband.device.image import Image
from sideband.errors import DeviceError, InputError
from sideband.toolchain import PROJECT


@dataclass(frozen=True)
class WithSource(Probe):
    text: str = ""

    def c_code(self):
        code = super().c_code().generated["probe.c"]
        used = code.replace("values = workspace;", 'values = workspace; __asm__("" ::"r"(extra));')
        return CCode(generated={"probe.c": f"{self.text}\n{used}"})


def test_pio_run_builds_every_board_and_names_a_missing_uploader(tmp_path):
    project = tmp_path / "a checkout"
    shutil.copytree(PROJECT / "firmware" / "platform", project / "firmware" / "platform")
    shutil.copy(PROJECT / "platformio.ini", project)
    cache = str(build_image(DEFAULT_BOARD).elf.parents[1] / "objects")
    run = run_platformio(project, "run", SIDEBAND_OBJECT_CACHE=cache)
    assert run.returncode == 0, run.stdout
    assert run.stdout.count("of 131,072 bytes") == len(BOARDS)
    built = Image(project / ".pio" / "build" / DEFAULT_BOARD / "firmware.elf", DEFAULT_BOARD)
    assert built.parts == build_image(DEFAULT_BOARD).parts

    run = run_platformio(project, "run", "-e", "blackpill_f411ce", "-t", "upload", PATH="")
    assert run.returncode and "Traceback" not in run.stdout
    assert "install dfu-util" in run.stdout


def test_an_installed_copy_builds_in_a_path_with_spaces_and_is_not_written_to(tmp_path):
    package = tmp_path / "site packages $HOME" / "sideband"
    skipped = shutil.ignore_patterns("__pycache__", "third_party")
    shutil.copytree(PROJECT / "host" / "sideband", package, ignore=skipped)
    shutil.copytree(PROJECT / "firmware", package / "_project" / "firmware", ignore=skipped)
    shutil.copy(PROJECT / "platformio.ini", package / "_project")
    before = sorted(package.rglob("*"))
    script = (
        "import sideband.device.build as b, probe_analysis as p\n"
        "print(b.FIRMWARE, b.build_image('disco_f411ve', p.Probe()).elf, sep='\\n')"
    )
    variables = {
        "PYTHONPATH": os.pathsep.join([str(package.parent), str(PROJECT / "tools")]),
        "PYTHONDONTWRITEBYTECODE": "1",
        "SIDEBAND_CACHE": str(tmp_path / "my cache; #1"),
    }
    output = subprocess.check_output([sys.executable, "-c", script], env=os.environ | variables)
    firmware, elf = output.decode().splitlines()
    assert firmware.startswith(str(package)) and "my cache" in elf
    assert sorted(package.rglob("*")) == before


def test_no_part_of_an_image_lies_in_the_settings_sectors():
    image = build_image(DEFAULT_BOARD, Probe())
    (code_at, code), (boot_at, boot) = image.parts.items()
    assert (boot_at, code_at) == (0x0800_0000, 0x0801_0000)
    assert len(boot) < 16 * 1024
    # An uploader starts the chip after each part: either must lead into the new code.
    assert boot == build_image("blackpill_f411ce").parts[boot_at]
    stack_top, reset = (int.from_bytes(code[at : at + 4], "little") for at in (0, 4))
    assert stack_top == 0x2000_0000 + 5 * 1024
    assert code_at < reset < code_at + len(code)
    assert 120_000 + 5 * 1024 < image.ram_bytes <= 128 * 1024


def test_builds_side_by_side_share_one_run_and_then_the_cache(tmp_path, monkeypatch):
    runs = []

    def counted(*arguments, **variables):
        runs.append(arguments)
        return run_platformio(*arguments, **variables)

    monkeypatch.setattr(build, "run_platformio", counted)
    probe = Probe(name=f"{tmp_path} {os.urandom(8).hex()}")
    with ThreadPoolExecutor() as pool:
        images = set(pool.map(build_image, [DEFAULT_BOARD] * 3, [probe] * 3))
    assert images == {build_image(DEFAULT_BOARD, probe)}
    assert len(runs) == 1
    assert probe.name[-16:].encode() in images.pop().parts[0x0801_0000]


@pytest.mark.parametrize(
    ("text", "error", "words"),
    [
        ("const char extra[460000] = {1};", InputError, r"needs \d\d,\d\d\d bytes more flash"),
        ("char extra[8000];", InputError, r"needs \d,\d\d\d bytes more RAM"),
        ("#error no good", DeviceError, "no good"),
    ],
    ids=["flash", "RAM", "compiler"],
)
def test_an_image_that_cannot_be_built_says_why(text, error, words):
    with pytest.raises(error, match=words):
        build_image(DEFAULT_BOARD, WithSource(text=text))


def test_an_unknown_board_is_named_with_the_choices():
    with pytest.raises(InputError, match="'uno': choose from nucleo_f411re"):
        build_image("uno")
