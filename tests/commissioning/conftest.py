from contextlib import ExitStack

import pytest

from sideband.device import sources
from sideband.device.build import build_image
from sideband.device.client import Board
from sideband.device.virtual import VirtualBoard
from sideband.diagnosis import Rules


@pytest.fixture(autouse=True)
def short_windows(monkeypatch):
    """Every image with no model has windows of 4 s, also behind `--port virtual`."""
    monkeypatch.setattr(sources, "default_analysis", lambda: Rules(4))


@pytest.fixture
def start():
    """Boot a virtual board, and open it."""
    with ExitStack() as stack:

        def boot(analysis=None, **options):
            elf = build_image("nucleo_f411re", analysis).elf
            virtual = stack.enter_context(VirtualBoard(elf, **options))
            # The wide limit is for a loaded machine.
            return stack.enter_context(Board(virtual.url, timeout_s=60)), virtual

        yield boot
