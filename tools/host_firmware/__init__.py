"""Builds firmware/app for the host, on a board layer that lives in memory."""

import subprocess
from pathlib import Path

from probe_analysis import Probe
from sideband import toolchain
from sideband.device.boards import BOARDS, DEFAULT_BOARD
from sideband.device.sources import image_code
from sideband.toolchain import FIRMWARE

HERE = Path(__file__).parent
SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]


def _compile(output: Path, gcc: str, *extra: str | Path) -> Path:
    code = image_code(BOARDS[DEFAULT_BOARD], Probe(window_s=0.1, value_count=700))
    folder = output.parent
    for name, text in code.generated.items():
        (folder / name).write_text(text, "utf-8")
    sources = [file for file in FIRMWARE.glob("app/*.c") if file.name != "main.c"]
    sources += [HERE / "board.c", folder / "probe.c"]
    includes = [f"-I{path}" for path in (folder, *(FIRMWARE / n for n in ("app", "board", "dsp")))]
    flags = ["-O1", "-g", *toolchain.WARNING_FLAGS, *includes]
    subprocess.run([gcc, *flags, *extra, *sources, "-o", output, "-lm"], check=True)
    return output


def build_sanitized(folder: Path, gcc: str = "gcc") -> Path:
    """A program whose link is its standard input and output."""
    return _compile(folder / "firmware", gcc, *SANITIZERS, HERE / "pipe.c")


def build_library(folder: Path, gcc: str = "gcc") -> Path:
    """A shared library, for ctypes."""
    return _compile(folder / "firmware.so", gcc, "-shared", "-fPIC")
