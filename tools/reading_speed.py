"""Time `sideband diagnose` on a large CSV beside polars just reading it,
and appends to a growing data set.

python tools/reading_speed.py [--megabytes 1000] [--rate 10000] [--appends 10000] [--folder DIR]
"""

import argparse
import json
import math
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from bench_commands import Run, run_python
from sideband.recordings import Recording, append_recording
from sideband.simulator import blocks, random_scenario
from sideband.simulator.running import MAX_RATE_HZ

RATE_HZ = 10_000

CONTENDERS = {
    "polars": ("-c", "import polars, sys; print(len(polars.read_csv(sys.argv[1])))"),
    "diagnose": ("-m", "sideband", "diagnose", "--json"),
}


def write_csv(path: Path, megabytes: float, rate_hz: int = RATE_HZ) -> None:
    """A simulated motor, as a logger would save it: a time column and three phases."""
    motor, rng = random_scenario(0, "healthy"), np.random.default_rng(0)
    held = math.ceil(rate_hz / MAX_RATE_HZ)  # a scope outruns the simulator
    rows = min(1_000_000, round(megabytes * 1e6 / 36)) // held * held
    decimals = max(5, math.ceil(math.log10(rate_hz)))
    with path.open("wb") as file:
        for at, amps in enumerate(blocks(motor, rows // held, rate_hz / held)):
            times = (at * rows + np.arange(rows)) / rate_hz
            phases = amps.repeat(held, axis=1) + rng.normal(0, 0.02, (3, rows))
            frame = pl.DataFrame([times, *phases], schema=["time", "ia", "ib", "ic"])
            frame.write_csv(file, include_header=not at, float_precision=decimals)
            if file.tell() >= megabytes * 1e6:
                break


def compare(path: Path, repeats: int = 5) -> dict[str, Run]:
    """The quickest run of each, in turns, every run a new process from start to exit."""
    rounds = [
        {name: run_python(*arguments, str(path)) for name, arguments in CONTENDERS.items()}
        for _ in range(repeats)
    ]
    return {name: min(runs[name] for runs in rounds) for name in CONTENDERS}


def rows_seen(runs: dict[str, Run], rate_hz: int = RATE_HZ) -> dict[str, int]:
    judged_s = json.loads(runs["diagnose"].printed)["seconds"]
    return {"polars": int(runs["polars"].printed), "diagnose": round(judged_s * rate_hz)}


def append_ms(folder: Path, count: int) -> list[float]:
    """The CPU time of each append."""
    recording, times = Recording(np.ones((3, 100), np.float32), RATE_HZ), []
    for number in range(count):
        start = time.process_time()
        append_recording(folder, recording, "healthy", run=number)
        times.append(1e3 * (time.process_time() - start))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=float, default=1000)
    parser.add_argument("--rate", type=int, default=RATE_HZ)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--appends", type=int, default=10_000)
    parser.add_argument("--folder", type=Path, help="keep the CSV here, and use it again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = arguments.folder or Path(scratch)
        path = folder / f"{arguments.megabytes:g}MB-{arguments.rate}Hz.csv"
        if not path.exists():
            write_csv(path, arguments.megabytes, arguments.rate)
        runs = compare(path, arguments.repeats)
        rows = rows_seen(runs, arguments.rate)
        for name, run in runs.items():
            print(
                f"{name:10}{rows[name]:,} rows in {run.seconds:.2f} s, "
                f"{run.cpu_seconds:.2f} s of CPU, {run.peak_mb:.0f} MB at most"
            )
        print(f"{runs['diagnose'].seconds / runs['polars'].seconds:.2f} times the time of polars")
        if arguments.appends:
            first, *_, last = np.array_split(
                append_ms(Path(scratch) / "set", arguments.appends), 10
            )
            print(f"append, CPU: {np.median(first):.2f} ms first, {np.median(last):.2f} ms last")


if __name__ == "__main__":
    main()
