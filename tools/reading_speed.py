"""Time `read_blocks` on a large CSV beside polars alone, and appends to a growing data set.

python tools/reading_speed.py [--megabytes 1000] [--appends 10000] [--folder DIR]
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from sideband.recordings import Recording, append_recording, read_blocks

RATE_HZ = 10_000


class Run(NamedTuple):
    rows: int
    seconds: float
    cpu_seconds: float
    peak_mb: float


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


def with_polars(path: Path) -> int:
    return len(pl.read_csv(path))


def with_sideband(path: Path) -> int:
    return sum(block.samples.shape[1] for block in read_blocks(path, seconds=30))


def _timed(read: Callable[[Path], int], path: Path) -> Run:
    start, cpu_start = time.perf_counter(), time.process_time()
    rows = read(path)
    seconds, cpu_seconds = time.perf_counter() - start, time.process_time() - cpu_start
    return Run(
        rows, seconds, cpu_seconds, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    )


def compare(path: Path, repeats: int = 2) -> dict[str, Run]:
    """The quickest run of each reader, every run in a new process."""
    runs: dict[str, list[Run]] = {"polars": [], "sideband": []}
    for _ in range(repeats):
        for name, read in (("polars", with_polars), ("sideband", with_sideband)):
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                runs[name].append(pool.submit(_timed, read, path).result())
    return {name: min(each, key=lambda run: run.seconds) for name, each in runs.items()}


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
    parser.add_argument("--appends", type=int, default=10_000)
    parser.add_argument("--folder", type=Path, help="keep the CSV here, and use it again")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        path = (arguments.folder or Path(scratch)) / f"{arguments.megabytes:g}MB.csv"
        if not path.exists():
            write_csv(path, arguments.megabytes)
        runs = compare(path)
        for name, run in runs.items():
            print(
                f"{name:10}{run.rows:,} rows in {run.seconds:.2f} s, "
                f"{run.cpu_seconds:.2f} s of CPU, {run.peak_mb:.0f} MB at most"
            )
        print(f"{runs['sideband'].seconds / runs['polars'].seconds:.2f} times the time of polars")
        if arguments.appends:
            first, *_, last = np.array_split(
                append_ms(Path(scratch) / "set", arguments.appends), 10
            )
            print(f"append, CPU: {np.median(first):.2f} ms first, {np.median(last):.2f} ms last")


if __name__ == "__main__":
    main()
