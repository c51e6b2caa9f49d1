"""An emulated STM32F411: the whole board, or its bare core for counting a function's cost."""

from sideband.device.virtual.bench import Bench, Rows, Run
from sideband.device.virtual.board import Snapshot, VirtualBoard
from sideband.device.virtual.counters import Cost, Counters

__all__ = ["Bench", "Cost", "Counters", "Rows", "Run", "Snapshot", "VirtualBoard"]
