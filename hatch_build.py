"""Build hook: fetches CMSIS-DSP, and puts it and the firmware into the wheel."""

import hashlib
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path, PurePosixPath
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

CMSIS_VERSION = "1.10.3"
CMSIS_SHA256 = "307d32298faa7c58db912851027fce35f886fec7eb1a27c4b309ce1a97f47519"
CMSIS_PARTS = ("Include", "PrivateInclude", "Source", "LICENSE")
_CMSIS = "firmware/third_party/cmsis-dsp"
WHEEL_FILES = (
    "platformio.ini",
    *(f"firmware/{folder}/*.*" for folder in ("app", "board", "dsp")),
    *(f"firmware/platform/**/*.{ending}" for ending in ("json", "py")),
    *(f"{_CMSIS}/LICENSE", f"{_CMSIS}/*Include/**/*.h"),
    *(f"{_CMSIS}/Source/{folder}*/arm_*.c" for folder in ("Common", "FastMath", "Transform")),
)


def fetch_cmsis(target: Path) -> None:
    """Unpack the C sources and the licence from the verified `cmsisdsp` sdist."""
    target.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        options = ["--quiet", "--no-deps", "--no-build-isolation", "--no-binary", "cmsisdsp"]
        download = [sys.executable, "-m", "pip", "download", *options, "--dest", scratch]
        subprocess.run([*download, f"cmsisdsp=={CMSIS_VERSION}"], check=True)
        (archive,) = Path(scratch).glob("*.tar.gz")
        if hashlib.sha256(archive.read_bytes()).hexdigest() != CMSIS_SHA256:
            raise RuntimeError(f"{archive.name} does not have the pinned SHA-256")
        unpacked = Path(scratch, "unpacked")
        with tarfile.open(archive) as tar:
            for member in tar:
                parts = PurePosixPath(member.name).parts[1:]
                if parts and parts[0].startswith(CMSIS_PARTS) and member.isfile():
                    file = unpacked.joinpath(*parts)
                    file.parent.mkdir(parents=True, exist_ok=True)
                    file.write_bytes(tar.extractfile(member).read())  # type: ignore[union-attr]
        unpacked.rename(target)


class FirmwareHook(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        cmsis = Path(self.root, _CMSIS)
        if not cmsis.exists():
            fetch_cmsis(cmsis)
        if version != "editable":
            files = [file for pattern in WHEEL_FILES for file in Path(self.root).glob(pattern)]
            for file in files:
                name = file.relative_to(self.root).as_posix()
                build_data["force_include"][name] = f"sideband/_project/{name}"
