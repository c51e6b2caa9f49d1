"""How quickly the virtual board starts, watches a motor and takes replayed windows."""

import argparse
import time
from pathlib import Path

from sideband import simulator
from sideband.analysis import Analysis
from sideband.device.build import build_image
from sideband.device.client import Board
from sideband.device.virtual import VirtualBoard
from sideband.model import load_model
from sideband.sampling import Calibration


def run(analysis: Analysis, board_id: str, seconds: float, windows: int) -> dict[str, str]:
    elf = build_image(board_id, analysis).elf
    motor = simulator.run(simulator.Scenario(), analysis.window_s)
    counts = Calibration.preset().to_counts(motor.samples)
    began = time.perf_counter()
    with VirtualBoard(elf, board_id, motor) as virtual, Board(virtual.url) as board:
        results = {"start": f"{time.perf_counter() - began:.2f} s"}
        setup = board.settings().setup
        jobs = {
            f"watch for {seconds:g} s": lambda: virtual.advance(seconds),
            f"replay {windows} windows": lambda: [
                board.replay(counts, setup) for _ in range(windows)
            ],
        }
        for name, job in jobs.items():
            virtual.counters(clear=True)
            began = time.perf_counter()
            job()
            wall_s, spent = time.perf_counter() - began, virtual.counters()
            results[name] = (
                f"{wall_s:.1f} s, {spent.seconds / wall_s:.1f} times real time, "
                f"{spent.instructions / 1e6:,.0f} M instructions"
            )
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="a model folder")
    parser.add_argument("--board", default="nucleo_f411re")
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--windows", type=int, default=50)
    given = parser.parse_args()
    for name, text in run(
        load_model(given.model), given.board, given.seconds, given.windows
    ).items():
        print(f"{name}: {text}")


if __name__ == "__main__":
    main()
