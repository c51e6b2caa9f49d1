"""Cuts a virtual board's power in every flash operation of a start-up and a save.

After each cut the board must hold the old settings or the new, keep its log, and save again.
"""

import sys
import tempfile
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from probe_analysis import Probe
from sideband.device.boards import DEFAULT_BOARD
from sideband.device.build import build_image
from sideband.device.client import Board
from sideband.device.settings import Settings
from sideband.device.virtual import VirtualBoard
from sideband.errors import DeviceError
from sideband.nameplate import Nameplate
from sideband.sampling import Calibration

OLD = Settings("old", Calibration((0.25,) * 3, (2000,) * 3), Nameplate(4, 1450, 3, 50), 3)
NEW = Settings("new", Calibration((0.5,) * 3, (1000,) * 3), Nameplate(2, 3500, 9, 60), 1)
_MOVE_OPERATIONS = 200  # a run with more has moved the records to another sector


class Rig:
    def __init__(self, virtual: VirtualBoard, flash_file: Path) -> None:
        self.virtual, self.flash_file = virtual, flash_file

    def start_and_save(self, flash: bytes, settings: Settings, cut_at: int | None = None) -> int:
        """From cold with this flash. Returns how many flash operations that took."""
        self.virtual.power_off()
        with self.flash_file.open("r+b") as file:
            file.write(flash)
        before = self.virtual.snapshot().flash_operations
        self.virtual.cut_power_at(cut_at)
        self.virtual.power_on()
        if self.virtual.snapshot().mode == "running":
            with Board(self.virtual.url) as board, suppress(*[DeviceError] * bool(cut_at)):
                board.save_settings(settings)
        return self.virtual.snapshot().flash_operations - before

    def cases(self) -> dict[str, bytes]:
        """Flash contents that hold OLD, each ahead of another kind of work."""
        cases: dict[str, bytes] = {}
        flash, moves = self.flash_file.read_bytes(), 0
        while True:
            self.start_and_save(flash, replace(OLD, name="older"))
            with Board(self.virtual.url) as board:
                board.save_settings(OLD)
            flash = self.flash_file.read_bytes()
            cases.setdefault("append", flash)
            erases = self.virtual.snapshot().erases
            moves += self.start_and_save(flash, NEW) > _MOVE_OPERATIONS
            if moves == 1:
                cases.setdefault("move to the next sector", flash)
            if moves and self.virtual.snapshot().erases != erases:
                cases["erase"] = flash
                return cases

    def outcome(self, flash: bytes, cut_at: int) -> str:
        self.start_and_save(flash, NEW, cut_at)
        if self.virtual.snapshot().mode != "off":
            return "not cut"
        self.virtual.power_on()
        with Board(self.virtual.url) as board:
            found = {OLD: "old", NEW: "new"}.get(board.settings(), "mixture")
            numbers = [event.number for event in board.events()]
            if len(numbers) < 3 or numbers != list(range(numbers[0], numbers[-1] + 1)):
                return "broken log"
            board.save_settings(replace(NEW, name="later"))
            return found if board.settings().name == "later" else "cannot save"


def run(most_cuts: int | None = None) -> dict[str, Counter[str]]:
    """What was found after the cuts of each case: at every operation, or at so many, spread."""
    elf = build_image(DEFAULT_BOARD, Probe()).elf
    with tempfile.TemporaryDirectory() as folder:
        flash_file = Path(folder, "flash")
        with VirtualBoard(elf, flash_file=flash_file) as virtual:
            rig, results = Rig(virtual, flash_file), {}
            for name, flash in rig.cases().items():
                operations = rig.start_and_save(flash, NEW)
                cuts = {1, *range(operations, 0, -max(1, operations // (most_cuts or operations)))}
                results[name] = Counter(rig.outcome(flash, cut) for cut in sorted(cuts))
    return results


def main() -> int:
    results = run()
    for name, outcomes in results.items():
        print(f"{name}: {outcomes.total()} cuts, {dict(outcomes)}")
    return any(set(outcomes) != {"old", "new"} for outcomes in results.values())


if __name__ == "__main__":
    sys.exit(main())
