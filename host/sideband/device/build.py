"""Builds firmware images through PlatformIO, and keeps them in the user's cache folder."""

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

from filelock import FileLock

from sideband import progress, toolchain
from sideband.analysis import Analysis, CCode
from sideband.device import sources
from sideband.device.boards import board_type
from sideband.device.image import Image
from sideband.errors import DeviceError, InputError
from sideband.folders import cache_folder
from sideband.toolchain import FIRMWARE, PROJECT

_UNUSED_FOR_S = 30 * 24 * 3600  # after which a cached file is deleted


def build_image(board_id: str, analysis: Analysis | None = None) -> Image:
    """The image for a board, with a model or else the diagnosis rules."""
    code = sources.image_code(board_type(board_id), analysis or sources.default_analysis())
    order = json.dumps(vars(code))
    cache = cache_folder() / "firmware"
    elf = cache / "images" / f"{board_id}-{_digest(order, code)}.elf"
    elf.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(elf.with_suffix(".lock")):
        if elf.exists():
            elf.touch()
        else:
            _prune(cache)
            with tempfile.TemporaryDirectory(dir=cache, prefix="build-") as scratch:
                for _ in progress.track([elf], "Building the firmware"):
                    _build(Path(scratch), board_id, order, cache / "objects").replace(elf)
    return Image(elf, board_id)


def _digest(order: str, code: CCode) -> str:
    """Of everything that decides the image. CMSIS-DSP is pinned."""
    files = [*sources.files_of(code), *FIRMWARE.glob("*/*.ld"), *FIRMWARE.glob("*/builder/*.py")]
    digest = hashlib.sha256((order + version("ziglang")).encode())
    for file in [*files, Path(toolchain.__file__)]:
        digest.update(file.read_bytes())
    return digest.hexdigest()[:24]


def _prune(cache: Path) -> None:
    for file in [*cache.glob("images/*"), *cache.glob("objects/*/*")]:
        try:
            if time.time() - file.stat().st_mtime > _UNUSED_FOR_S:
                file.unlink()
        except OSError:
            continue  # another build has it, or took it first


def _build(project: Path, board_id: str, order: str, object_cache: Path) -> Path:
    """Build in a project of its own: the installed one may be read-only, or in use."""
    for file in [PROJECT / "platformio.ini", *(FIRMWARE / "platform").rglob("*")]:
        if file.suffix in (".ini", ".json", ".py"):
            copy = project / file.relative_to(PROJECT)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    (project / "image.json").write_text(order, "utf-8")
    run = run_platformio(
        project, "run", "--silent", "--environment", board_id, "--target", "firmware",
        SIDEBAND_OBJECT_CACHE=str(object_cache),
    )  # fmt: skip
    if run.returncode == 0:
        return project / ".pio" / "build" / board_id / "firmware.elf"
    overflows = re.findall(r"region '(CODE|RAM)': overflowed by (\d+) bytes", run.stdout)
    if overflows:
        region, excess = max(overflows, key=lambda found: int(found[1]))
        memory = "flash" if region == "CODE" else "RAM"
        raise InputError(
            f"the image needs {int(excess):,} bytes more {memory} than {board_id} has: "
            "use a smaller model"
        )
    log = re.sub(r"\A\*+\n.*?\n\*+\n", "", run.stdout, flags=re.DOTALL)  # its welcome banner
    raise DeviceError(f"PlatformIO could not build for {board_id}:\n{log.strip()}")


def run_platformio(
    project: Path, *arguments: str, **variables: str
) -> subprocess.CompletedProcess[str]:
    """Run `pio` with no network, and with none of the user's own PlatformIO settings."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("PLATFORMIO_")}
    environment |= {
        "PLATFORMIO_CORE_DIR": str(project / ".pio" / "core"),
        "PLATFORMIO_SETTING_ENABLE_TELEMETRY": "false",
        "PLATFORMIO_DISABLE_UPGRADE_CHECK": "true",
    }
    return subprocess.run(
        [sys.executable, "-m", "platformio", *arguments],
        cwd=project,
        env=environment | variables,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    )
