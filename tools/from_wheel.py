"""Builds the wheel, installs it in a new environment, and follows docs/first-steps.md there."""

import math
import os
import random
import re
import shlex
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "first-steps.md"


def blocks(page: Path, language: str = r"\w*") -> list[str]:
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)
    return [text for name, text in found if re.fullmatch(language, name)]


def commands(page: Path, language: str = r"\w*") -> list[list[str]]:
    """The arguments of each `sideband` on a page."""
    lines = "".join(blocks(page, language)).replace("\\\n", " ").splitlines()
    lines = [re.split(r" [|>&]", line.removeprefix("$ "))[0] for line in lines]
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("sideband ")]


def _scope_capture() -> str:
    """12 s of a sound motor on 2.8 A, through probes of 0.1 V/A."""
    noise = random.Random(0).gauss
    lines = ["Model,simulated", "Vertical Units,V,V,V", "TIME,CH1,CH2,CH3"]
    for at in range(24_000):
        volts = (0.4 * math.sin(math.tau * (at / 40 - k / 3)) + noise(0, 1e-3) for k in range(3))
        lines.append(",".join(f"{value:.5e}" for value in (at / 2000 - 6, *volts)))
    return "\n".join(lines) + "\n"


def follow(sideband: Callable[[list[str]], object], python: Callable[[str], object]) -> str:
    """Take each step in the current folder, and return what the page's C program prints."""
    Path("scope.csv").write_text(_scope_capture(), "utf-8")
    for arguments in commands(PAGE, "sh"):
        sideband(arguments)
    python(blocks(PAGE, "python")[0])
    Path("main.c").write_text(blocks(PAGE, "c")[0], "utf-8")
    return subprocess.check_output(blocks(PAGE, "sh")[-1], shell=True, text=True)


def _run(*command: str | Path) -> None:
    print("$", *command, flush=True)
    began = time.monotonic()
    subprocess.run(command, check=True)
    print(f"({time.monotonic() - began:.1f} s)\n", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        venv.create(scratch / "venv", with_pip=True)
        programs = scratch / "venv" / ("Scripts" if sys.platform == "win32" else "bin")
        _run(programs / "pip", "wheel", "--quiet", "--no-deps", "--wheel-dir", scratch, ROOT)
        _run(programs / "pip", "install", "--quiet", f"{next(scratch.glob('*.whl'))}[virtual]")
        for variable in ("SIDEBAND_CACHE", "SIDEBAND_STATE"):
            os.environ[variable] = str(scratch / variable)
        (folder := scratch / "first steps").mkdir()
        with chdir(folder):
            said = follow(
                lambda arguments: _run(programs / "sideband", *arguments),
                lambda code: _run(programs / "python", "-c", code),
            )
        print(f"The C program says {said}")


if __name__ == "__main__":
    main()
