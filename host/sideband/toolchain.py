"""Where the firmware's sources are, and how `zig cc` builds C for the chip and for the host."""

import subprocess
import sys
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path

from sideband.errors import DeviceError

_PACKAGE = Path(__file__).resolve().parent
# A wheel carries the PlatformIO project inside the package; a checkout is the project.
PROJECT = _PACKAGE / "_project" if (_PACKAGE / "_project").is_dir() else _PACKAGE.parents[1]
FIRMWARE = PROJECT / "firmware"
CMSIS = FIRMWARE / "third_party" / "cmsis-dsp"
ZIG_FOLDER = Path(find_spec("ziglang").origin).parent  # type: ignore[union-attr, arg-type]

WARNING_FLAGS = ["-Wall", "-Wextra", "-Werror"]
# Without contraction, float32 results are the same bit for bit on the host and on the chip.
COMMON_FLAGS = ["-O2", "-fbuiltin", "-ffp-contract=off", "-fno-math-errno"]
# __GNUC_PYTHON__ frees CMSIS-DSP from CMSIS-Core.
CMSIS_FLAGS = [
    *("-D__GNUC_PYTHON__", "-DARM_MATH_LOOPUNROLL"),
    *("-isystem", str(CMSIS / "Include"), "-isystem", str(CMSIS / "PrivateInclude")),
]
_LIBC = ZIG_FOLDER / "lib" / "libc" / "include"
CHIP_FLAGS = [
    *("-target", "thumb-freestanding-eabihf", "-mcpu=cortex_m4+vfp4d16sp"),
    "-fhosted",  # or zig calls memcpy, fabsf and sqrtf where one instruction would do
    *("-fomit-frame-pointer", "-ffunction-sections", "-fdata-sections"),
    *("-isystem", str(_LIBC / "arm-linux-musl"), "-isystem", str(_LIBC / "generic-musl")),
]


def zig_cc(arguments: Iterable[str | Path]) -> None:
    """Run the C compiler."""
    zig = ZIG_FOLDER / ("zig.exe" if sys.platform == "win32" else "zig")
    run = subprocess.run([zig, "cc", *arguments], capture_output=True, text=True, errors="replace")
    if run.returncode:
        raise DeviceError(f"the C compiler failed:\n{run.stderr.strip()}")
