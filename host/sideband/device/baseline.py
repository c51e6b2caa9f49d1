"""The baseline that a board holds, and how its learning stands."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sideband.analysis import LOAD_FLOATS, Reason
from sideband.device import protocol
from sideband.device.client import Board
from sideband.device.protocol import BaselineState, Learning
from sideband.diagnosis.learned import LAYOUT, record_of_load
from sideband.diagnosis.record import Record

_UNUSABLE = {
    BaselineState.STALE: "stale: the calibration, channels or nameplate have changed since it "
    "was learned",
    BaselineState.OTHER_VERSION: "stale: another version of the firmware learned it",
}


@dataclass(frozen=True)
class Baseline:
    state: BaselineState
    loads: tuple[Record, ...]  # in the order of their learning
    learning: Learning  # under way, or how it last ended since the restart
    learned: tuple[int, ...]  # indices of the loads that this learning has saved
    gathered: int  # steady windows in a row
    reason: Reason  # why the last window did not add to them
    windows_left: int

    @property
    def stale(self) -> bool:
        return self.state in _UNUSABLE

    @property
    def summary(self) -> str:
        count = len(self.loads)
        text = _UNUSABLE.get(self.state) or (
            f"{count} load{'s' * (count > 1)}" if count else "none"
        )
        return text + "; learning now" * (self.learning == Learning.UNDER_WAY)

    def to_dict(self) -> dict[str, Any]:
        shown = ("supply_hz", "current_amps", "slip", "load")
        return {
            "baseline": self.state.name.lower(),
            "learning": self.learning.name.lower(),
            "loads": [
                {name: float(f"{getattr(load, name):.5g}") for name in shown}
                | {"new": at in self.learned}
                for at, load in enumerate(self.loads)
            ],
        }


def read_baseline(board: Board) -> Baseline:
    head, pages = board.ask_paged(protocol.GetBaseline())
    state = head.state
    if pages and head.load_layout != LAYOUT:
        state, pages = BaselineState.OTHER_VERSION, b""
    loads = tuple(map(record_of_load, np.frombuffer(pages, "<f4").reshape(-1, LOAD_FLOATS)))
    learned = tuple(at for at in range(len(loads)) if head.places_learned >> at & 1)
    return Baseline(
        state, loads, head.learning, learned, head.gathered, head.reason, head.windows_left
    )
