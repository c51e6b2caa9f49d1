"""Time and memory to turn many recordings of 2 s into features, with a cold cache and a warm one.

    python tools/bench_extraction.py [--recordings 10000] [--recipe default]

The recordings are a few simulated motors with fresh noise: 240 kB each, in a temporary folder.
"""

import argparse
import shutil
import sys
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np
import psutil
from joblib.externals.loky import get_reusable_executor

import sideband
from sideband.recordings import append_recording
from sideband.training import cache, engine

SECONDS = 60
BYTES = 10**9


def write(folder: Path, recordings: int, motors: int = 20) -> Path:
    entries = sideband.simulate(folder / "motors", motors=motors).entries
    loaded, rng = [entry.load() for entry in entries], np.random.default_rng(0)
    for at in range(recordings):
        entry, recording = entries[at % motors], loaded[at % motors]
        noise = 0.002 * rng.standard_normal(recording.samples.shape, np.float32)
        noisy = replace(recording, samples=recording.samples.astype(np.float32) + noise)
        about = {
            key: entry.columns[key]
            for key in ("motor", "poles", "rated_rpm", "rated_amps", "rated_hz")
        }
        append_recording(folder / "all", noisy, entry.label, **about)
    return folder / "all"


def extract(dataset: Path, recipe: str, jobs: int | None = None) -> tuple[int, float, int]:
    """Recordings measured, seconds, and the peak memory of all processes together, in bytes."""
    done, me, peak = threading.Event(), psutil.Process(), 0

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.2):
            peak = max(peak, sum(each.memory_info().rss for each in [me, *me.children()]))

    threading.Thread(target=watch, daemon=True).start()
    started = time.perf_counter()
    with mock.patch.object(cache, "cache_folder", lambda: dataset.parent):
        given = sideband.load_recipe(recipe), sideband.open_dataset(dataset), "label", None, jobs
        _, corpus, _ = engine.prepare(*given)
    done.set()
    return len(corpus.labels), time.perf_counter() - started, peak


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--recordings", type=int, default=10_000)
    parser.add_argument("--recipe", nargs="+", default=["peaks", "default"])
    options = parser.parse_args()
    passed = True
    with tempfile.TemporaryDirectory() as folder:
        dataset = write(Path(folder), options.recordings)
        for recipe in options.recipe:
            # Recipes share feature sets, and workers keep what they have imported.
            shutil.rmtree(Path(folder, "features"), ignore_errors=True)
            get_reusable_executor().shutdown(kill_workers=True)
            (count, cold_s, peak), (_, warm_s, _) = (extract(dataset, recipe) for _ in range(2))
            print(
                f"{recipe}: {count:,} in {cold_s:.1f} s, {peak / 1e6:.0f} MB; cached {warm_s:.1f} s"
            )
            passed &= cold_s < SECONDS and peak < BYTES
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
