"""The SCons script behind `pio run`. No step goes through a shell, so paths need no quoting."""

import functools
import json
import os
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from SCons.Script import Action, CScanner, DefaultEnvironment

try:
    from sideband import toolchain
except ImportError:
    sys.exit("Error: this PlatformIO lacks the sideband package: use the `pio` installed with it")

from sideband.errors import SidebandError

env = DefaultEnvironment()
BUILD = Path(env.subst("$BUILD_DIR"))
GENERATED = BUILD / "generated"
FLAGS = [*toolchain.CHIP_FLAGS, *toolchain.COMMON_FLAGS, *toolchain.CMSIS_FLAGS, "-g0"]
INCLUDES = [GENERATED, *(toolchain.FIRMWARE / name for name in ("app", "board", "dsp"))]
SCRIPT = toolchain.FIRMWARE / "board" / "stm32f411.ld"


def wanted_code() -> dict[str, Any]:
    """What `build_image` left in the project, or else the image with no model."""
    order = Path(env.subst("$PROJECT_DIR"), "image.json")
    if order.exists():
        return json.loads(order.read_text("utf-8"))
    from sideband.device import boards, sources

    return vars(sources.image_code(boards.board_type(env["BOARD"]), sources.default_analysis()))


def step(title: str | None) -> Callable[[Callable[[str, list[str]], None]], Any]:
    """Make an SCons action of a function of its target and its sources."""

    def make(function: Callable[[str, list[str]], None]) -> Any:
        @functools.wraps(function)
        def run(target: list[Any], source: list[Any], env: Any) -> int:
            try:
                function(target[0].get_abspath(), [node.abspath for node in source])
            except SidebandError as error:
                print(f"Error: {error}", file=sys.stderr)
                return 1
            return 0

        return Action(run, title, varlist=["COMPILER"])

    return make


@step("Compiling $SOURCE.file")
def compile_c(target: str, sources: list[str]) -> None:
    ours = [*toolchain.WARNING_FLAGS, *(f"-I{folder}" for folder in INCLUDES)]
    theirs = Path(sources[0]).is_relative_to(toolchain.CMSIS)
    toolchain.zig_cc([*FLAGS, *([] if theirs else ours), "-c", *sources, "-o", target])


@step("Linking $TARGET.file")
def link(target: str, objects: list[str]) -> None:
    options = ["-O2", "-T", SCRIPT, "-Wl,-e,startup_reset", "-Wl,--gc-sections"]
    toolchain.zig_cc([*toolchain.CHIP_FLAGS, *options, *objects, "-o", target])


@step(None)
def report_size(_: str, sources: list[str]) -> None:
    from sideband.device.image import Image

    print(Image(Path(sources[0]), env["BOARD"]).usage())


@step("Uploading $SOURCE.file")
def upload(_: str, sources: list[str]) -> None:
    from sideband.device.image import Image
    from sideband.device.upload import upload

    image = Image(Path(sources[0]), env["BOARD"])
    upload(image, env.get("UPLOAD_PORT") or None, env.GetProjectOption("upload_protocol", None))


code = wanted_code()
GENERATED.mkdir(exist_ok=True)
for name, text in code["generated"].items():
    (GENERATED / name).write_text(text, "utf-8")
files = {name: toolchain.FIRMWARE / name for name in code["sources"]}
files |= {f"generated/{name}": GENERATED / name for name in code["generated"] if name[-2:] == ".c"}

# Made this way, nodes take a `$` in a path as it is.
File, Dir = env.fs.File, env.fs.Dir
env.Replace(CPPPATH=[Dir(str(path)) for path in INCLUDES], COMPILER=[version("ziglang"), *FLAGS])
if cache := os.environ.get("SIDEBAND_OBJECT_CACHE"):
    env.CacheDir(cache)
objects = [
    env.Command(str(BUILD / f"{name}.o"), File(str(file)), compile_c, source_scanner=CScanner)
    for name, file in files.items()
]
elf = env.Command(str(BUILD / "firmware.elf"), objects, link)
env.Depends(elf, File(str(SCRIPT)))
env.NoCache(elf)
env.Alias("firmware", elf)
env.Default(env.AlwaysBuild(env.Alias("size", elf, report_size)))
env.AlwaysBuild(env.Alias("upload", elf, upload))
