"""What the firmware itself costs, beside an analysis, and how quickly the host can replay."""

import argparse
import time

import numpy as np

from probe_analysis import Probe
from sideband.device.boards import DEFAULT_BOARD
from sideband.device.build import build_image
from sideband.device.client import Board
from sideband.device.virtual import VirtualBoard
from sideband.sampling import CAPTURE_FRAMES, CHANNELS, RATE_HZ

_CHIP_HZ = 96e6


def run(windows: int, profile: bool = False) -> dict[str, str]:
    image = build_image(DEFAULT_BOARD, Probe(value_count=130))
    phases = np.arange(CAPTURE_FRAMES)[:, None] * 50 / RATE_HZ + np.arange(CHANNELS) / CHANNELS
    counts = (1862 + 600 * np.sin(2 * np.pi * phases)).astype(np.uint16)
    results = {"image": image.usage()}
    with VirtualBoard(image.elf, feed=counts) as virtual, Board(virtual.url) as board:
        setup, readings = board.settings().setup, board.readings()
        jobs = {
            "watch": lambda: [next(readings) for _ in range(windows)],
            "stream": lambda: sum(1 for _ in board.stream(windows * CAPTURE_FRAMES)),
            "replay": lambda: [board.replay(counts, setup) for _ in range(windows)],
        }
        for name, job in jobs.items():
            virtual.counters(clear=True)
            start = time.perf_counter()
            job()
            wall_s, spent = time.perf_counter() - start, virtual.counters()
            analysis = [
                cost for key, cost in spent.inclusive.items() if key.startswith("analysis_")
            ]
            instructions = spent.instructions - sum(cost.instructions for cost in analysis)
            cycles = spent.cycles - sum(cost.cycles for cost in analysis)
            results[name] = (
                f"{instructions / windows:,.0f} instructions and {spent.seconds / windows:.2f} s "
                f"of board time for 2 s of samples, {cycles / spent.seconds / _CHIP_HZ:.2%} of the "
                f"CPU; {windows} windows took {wall_s:.1f} s here"
            ) + (f"\n{spent.table(8)}" if profile else "")
        untouched = board.health().stack_untouched_bytes
    return results | {"stack": f"{untouched:,} bytes untouched, with 3,072 taken by the analysis"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--windows", type=int, default=50)
    parser.add_argument("--profile", action="store_true")
    for name, text in run(**vars(parser.parse_args())).items():
        print(f"{name}: {text}")


if __name__ == "__main__":
    main()
