"""Time the simulator: a data set from a cold start, a plant's motors, and an hour of one motor."""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from itertools import islice

from sideband.simulator import LABELS, blocks, plant_scenario, random_scenario, record, with_shift


def cold_command(motors: int) -> int:
    """`sideband simulate` in a new process, with nothing compiled. Each run gives its frames."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(
            [sys.executable, "-m", "sideband", "simulate", f"{folder}/set", f"--motors={motors}"],
            env=os.environ | {"NUMBA_CACHE_DIR": f"{folder}/cache"},
            check=True,
            capture_output=True,
        )
    return motors * 20_000


def plant_motors(motors: int, seconds: float) -> int:
    scenarios = (plant_scenario(seed, LABELS[seed % len(LABELS)]) for seed in range(motors))
    return sum(record(scenario, seconds).samples.shape[1] for scenario in scenarios)


def shift(seconds: int) -> int:
    scenario = with_shift(random_scenario(0), seconds)
    return sum(block.shape[1] for block in islice(blocks(scenario), seconds))


RUNS: dict[str, tuple[str, Callable[[], int]]] = {
    "cold": ("200 motors of 2 s, written, from a cold start", lambda: cold_command(200)),
    "plant": ("500 plant motors of 30 s, through the sensor", lambda: plant_motors(500, 30)),
    "hour": ("one motor for an hour, block by block", lambda: shift(3600)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=RUNS)
    only = parser.parse_args().only
    shift(1)
    for name in [only] if only else RUNS:
        title, job = RUNS[name]
        start = time.perf_counter()
        frames = job()
        elapsed_s = time.perf_counter() - start
        print(f"{title}: {elapsed_s:.1f} s, {frames / 10_000 / elapsed_s:.0f} x real time")


if __name__ == "__main__":
    main()
