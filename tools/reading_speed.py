"""Time `sideband diagnose` on a large CSV beside polars just reading it,
and appends to a growing data set.

python tools/reading_speed.py [--megabytes 1000] [--repeats 5] [--appends 10000] [--folder DIR]
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from bench_commands import Run, run_python
from sideband.recordings import Recording, append_recording

RATE_HZ = 10_000

CONTENDERS = {
    "polars": ("-c", "import polars, sys; print(len(polars.read_csv(sys.argv[1])))"),
    "diagnose": ("-m", "sideband", "diagnose", "--json"),
}


def write_csv(path: Path, megabytes: float) -> None:
    """Simulated currents, as a logger would save them: a time column and three phases."""
    rng = np.random.default_rng(0)
    rows = min(1_000_000, round(megabytes * 1e6 / 36))
    with path.open("wb") as file:
        start = 0
        while file.tell() < megabytes * 1e6:
            t = (start + np.arange(rows)) / RATE_HZ
            phases = 5 * np.sin(2 * np.pi * (50 * t - np.arange(3)[:, None] / 3))
            phases += rng.normal(0, 0.02, phases.shape)
            frame = pl.DataFrame([t, *phases], schema=["time", "ia", "ib", "ic"])
            frame.write_csv(file, include_header=not start, float_precision=5)
            start += rows


def compare(path: Path, repeats: int = 5) -> dict[str, Run]:
    """The quickest run of each, in turns, every run a new process from start to exit."""
    rounds = [
        {name: run_python(*arguments, str(path)) for name, arguments in CONTENDERS.items()}
        for _ in range(repeats)
    ]
    return {name: min(runs[name] for runs in rounds) for name in CONTENDERS}


def rows_seen(runs: dict[str, Run]) -> dict[str, int]:
    judged_s = json.loads(runs["diagnose"].printed)["seconds"]
    return {"polars": int(runs["polars"].printed), "diagnose": round(judged_s * RATE_HZ)}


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
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--appends", type=int, default=10_000)
    parser.add_argument("--folder", type=Path, help="keep the CSV here, and use it again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        path = (arguments.folder or Path(scratch)) / f"{arguments.megabytes:g}MB.csv"
        if not path.exists():
            write_csv(path, arguments.megabytes)
        runs = compare(path, arguments.repeats)
        for name, run in runs.items():
            print(
                f"{name:10}{rows_seen(runs)[name]:,} rows in {run.seconds:.2f} s, "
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
