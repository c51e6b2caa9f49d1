"""Streams from a virtual board to a reader that stalls, and checks every sample."""

import argparse
import sys
from dataclasses import dataclass

import numpy as np

from probe_analysis import Probe
from sideband.device.boards import DEFAULT_BOARD
from sideband.device.build import build_image
from sideband.device.client import Board, GapError
from sideband.device.virtual import VirtualBoard
from sideband.sampling import CHANNELS, MAX_COUNT, RATE_HZ

_FEED_FRAMES = 100_003  # a prime, so that no loss of whole blocks can hide in the loop


@dataclass(frozen=True)
class Result:
    frames: int
    wrong_frames: int
    stalls: int
    gap_reported: bool
    overruns: int


def run(seconds: float, stall_s: float = 1, every_s: float = 5, seed: int = 0) -> Result:
    """Times are the board's own."""
    rng = np.random.default_rng(seed)
    feed = rng.integers(MAX_COUNT + 1, size=(_FEED_FRAMES, CHANNELS), dtype=np.uint16)
    frames = wrong = stalls = 0
    gap = False
    elf = build_image(DEFAULT_BOARD, Probe()).elf
    with VirtualBoard(elf) as virtual, Board(virtual.url) as board:
        virtual.set_feed(feed)
        start_s = virtual.snapshot().seconds
        try:
            for counts in board.stream(round(seconds * RATE_HZ)):
                expected = feed.take(np.arange(frames, frames + len(counts)), axis=0, mode="wrap")
                wrong += int((counts != expected).any(axis=1).sum())
                frames += len(counts)
                if virtual.snapshot().seconds - start_s >= stalls * every_s:
                    virtual.advance(stall_s)
                    stalls += 1
        except GapError:
            gap = True
        return Result(frames, wrong, stalls, gap, board.health().overruns)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    seconds = parser.parse_args().seconds
    short, long = run(seconds), run(seconds, stall_s=2.5)
    print(f"A stall of 1 s in every 5: {short}\nA stall of 2.5 s: {long}")
    whole = short.frames == round(seconds * RATE_HZ) and not short.overruns
    return not whole or not long.gap_reported or short.wrong_frames + long.wrong_frames > 0


if __name__ == "__main__":
    sys.exit(main())
