"""Time every command and its Python call, on a usual input and on one ten times its size.

python tools/bench_commands.py [NAME ...] [--repeats 3] [--folder DIR]

A command runs in a new process. A call is timed in a process that has made it once already. The
firmware is built beforehand, and no features are ever cached. All input is simulated.
"""

import argparse
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import chdir
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

GROWTH = 10
LONG_S = 10  # a run that takes longer is not repeated

# The name of an input, with {n} for its size -> the Python that makes it.
INPUTS = {
    "{n}s.csv": "from sideband.simulator import random_scenario, record\n"
    "write_recording('{n}s.csv', record(random_scenario(1, 'healthy'), {n}))",
    "run-{n}": "simulate('run-{n}', motors=1, seconds={n}, classes=['healthy'])",
    "motors-{n}": "simulate('motors-{n}', motors={n}, seed=1)",
    "rig-{n}": "simulate('rig-{n}', motors={n}, classes=['healthy', 'broken_bars'], seed=2)",
    "model": "train(simulate('lessons', motors=25), 'model')",
    # These two leave no file, so the image is brought up to date before each case.
    "built": "flash(board='nucleo_f411re', port='virtual')",
    "flashed": "flash('model', board='nucleo_f411re', port='virtual')",
}
BOARD, MODEL_BOARD = ("built",), ("model", "flashed")


@dataclass(frozen=True)
class Case:
    """{n} stands for the size. A case of no size has one input only."""

    command: str
    call: str = ""
    size: int = 0
    unit: str = ""
    inputs: tuple[str, ...] = ()

    @property
    def sizes(self) -> list[int]:
        return [self.size, GROWTH * self.size] if self.size else [0]


CASES = {
    "--help": Case("--help"),
    "recipe": Case("recipe default", "load_recipe('default')"),
    "inspect": Case("inspect {n}s.csv", "inspect_file('{n}s.csv')", 12, "s of CSV", ("{n}s.csv",)),
    "diagnose": Case("diagnose {n}s.csv", "diagnose('{n}s.csv')", 12, "s of CSV", ("{n}s.csv",)),
    "diagnose --report": Case(
        "diagnose {n}s.csv --report out/page.html",
        "diagnose('{n}s.csv').write_report('out/page.html')",
        *(12, "s of CSV", ("{n}s.csv",)),
    ),
    "predict": Case(
        "predict model run-{n}/*.npz",
        "predict('model', open_dataset('run-{n}').entries[0].path)",
        *(12, "s of NPZ", ("model", "run-{n}")),
    ),
    "simulate": Case("simulate out/set --motors {n}", "simulate('out/set', {n})", 25, "motors"),
    "train": Case(
        "train motors-{n} --out out/model",
        "train('motors-{n}', 'out/model')",
        *(25, "motors", ("motors-{n}",)),
    ),
    "evaluate": Case(
        "evaluate model motors-{n}",
        "evaluate('model', 'motors-{n}')",
        *(25, "motors", ("model", "motors-{n}")),
    ),
    "study": Case(
        "study rig-{n} --recipe peaks --out out/study",
        "study('rig-{n}', 'out/study', recipe='peaks')",
        *(20, "motors", ("rig-{n}",)),
    ),
    "export": Case("export model --out out/c", "export('model', 'out/c')", inputs=MODEL_BOARD),
    "flash": Case(
        "flash model --board nucleo_f411re --port virtual",
        "flash('model', board='nucleo_f411re', port='virtual')",
        inputs=MODEL_BOARD,
    ),
    "configure": Case("configure --port virtual", "configure('virtual')", inputs=BOARD),
    "doctor": Case("doctor --port virtual", "doctor('virtual')", inputs=BOARD),
    "calibrate": Case("calibrate --port virtual", "calibrate('virtual')", inputs=BOARD),
    "collect": Case(
        "collect out/set --label healthy --port virtual --count {n}",
        "collect('out/set', 'healthy', 'virtual', count={n})",
        *(5, "recordings", BOARD),
    ),
    "verify": Case(
        "verify model motors-{n} --port virtual --all",
        "verify('model', 'motors-{n}', 'virtual', everything=True)",
        *(5, "motors", (*MODEL_BOARD, "motors-{n}")),
    ),
    "learn": Case("learn --port virtual", "learn('virtual')", inputs=BOARD),
    "monitor": Case(
        "monitor --port virtual --count {n}",
        "list(monitor('virtual', count={n}))",
        *(1, "windows", BOARD),
    ),
    "demo": Case("demo --out out/demo --motors {n}", "demo('out/demo', {n})", 10, "motors", BOARD),
}

_TIME_CALLS = """
import bench_commands, sideband, sys, time
for call in sys.argv[1:]:
    code = compile(call, "call", "eval")
    names = {name: getattr(sideband, name) for name in code.co_names if name in sideband.__all__}
    bench_commands.start_afresh()
    start = time.perf_counter()
    eval(code, names)
    print(time.perf_counter() - start)
"""


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float  # of its largest process
    printed: str


def run_python(*arguments: str) -> Run:
    """In the current folder, with a cache and a state of its own there."""
    paths = filter(None, [str(Path(__file__).parent), os.environ.get("PYTHONPATH")])
    environment = os.environ | {
        "SIDEBAND_CACHE": str(Path.cwd() / "cache"),
        "SIDEBAND_STATE": str(Path.cwd() / "out" / "state"),
        "PYTHONPATH": os.pathsep.join(paths),
        "PYTHONDONTWRITEBYTECODE": "",
    }
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, *arguments],
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=errors,
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        out.seek(0)
        errors.seek(0)
        if process.returncode:
            raise RuntimeError(f"{shlex.join(arguments)} failed:\n{out.read()}{errors.read()}")
        return Run(seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024, out.read())


def start_afresh() -> None:
    for folder in ("out", "cache/features"):
        shutil.rmtree(folder, ignore_errors=True)
    Path("out").mkdir()


def _quickest_command(command: str, repeats: int) -> Run:
    words = [str(next(Path().glob(word))) if "*" in word else word for word in command.split()]
    runs: list[Run] = []
    while len(runs) < repeats and all(run.seconds < LONG_S for run in runs):
        start_afresh()
        runs.append(run_python("-m", "sideband", *words))
    return min(runs)


def measure(case: Case, folder: Path, repeats: int) -> tuple[list[Run], list[float]]:
    """The command's runs and the call's seconds, at each size."""
    with chdir(folder):
        for size in case.sizes:
            for name in case.inputs:
                if not Path(name.format(n=size)).exists():
                    run_python("-c", "from sideband import *\n" + INPUTS[name].format(n=size))
        runs = [_quickest_command(case.command.format(n=size), repeats) for size in case.sizes]
        if not case.call:
            return runs, []
        calls = [case.call.format(n=size) for size in (case.size, *case.sizes)]
        return runs, [*map(float, run_python("-c", _TIME_CALLS, *calls).printed.split()[1:])]


def table(names: list[str], folder: Path, repeats: int) -> Iterator[str]:
    """Markdown, a row at a time."""
    yield "| Command | Input | Elapsed, s | CPU, s | Memory, MB | Python call, s |"
    yield "|---|---|---|---|---|---|"
    for name in names:
        case = CASES[name]
        runs, calls = measure(case, folder, repeats)
        cells = (
            [f"{size:,}" for size in case.sizes if size],
            [f"{run.seconds:.2f}" for run in runs],
            [f"{run.cpu_seconds:.2f}" for run in runs],
            [f"{run.peak_mb:,.0f}" for run in runs],
            [f"{seconds:.3f}" if seconds < 0.1 else f"{seconds:.2f}" for seconds in calls],
        )
        sizes, *figures = (" → ".join(cell) for cell in cells)
        yield "| " + " | ".join([f"`{name}`", f"{sizes} {case.unit}".strip(), *figures]) + " |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(CASES))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="keep the inputs here, and use them again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.folder or Path(scratch)) / "bench-commands"
        folder.mkdir(parents=True, exist_ok=True)
        for row in table(arguments.names or list(CASES), folder, arguments.repeats):
            print(row, flush=True)


if __name__ == "__main__":
    main()
