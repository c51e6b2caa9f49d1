import ctypes
import itertools
import shutil
from contextlib import ExitStack

import numpy as np
import pytest

import host_firmware
from probe_analysis import Probe
from sideband.device.boards import DEFAULT_BOARD
from sideband.device.build import build_image
from sideband.device.client import Board
from sideband.device.virtual import VirtualBoard


@pytest.fixture
def start():
    """Boot a probe image on a virtual board, and open it."""
    with ExitStack() as stack:

        def boot(probe=None, board_id=DEFAULT_BOARD, **options):
            elf = build_image(board_id, probe or Probe()).elf
            # Unlike USB, the UART's port stays open through a restart.
            virtual = stack.enter_context(VirtualBoard(elf, board_id, link="uart", **options))
            # The wide limit is for a loaded machine.
            return virtual, stack.enter_context(Board(virtual.url, timeout_s=60))

        yield boot


@pytest.fixture
def noise():
    """Counts in which every sample matters. None is one of the probe's cues."""
    rng = np.random.default_rng(0)
    return lambda frames: rng.integers(16, 4096, (frames, 3), dtype=np.uint16)


class App:
    """firmware/app in this process, with blank flash."""

    def __init__(self, library):
        self.c = ctypes.CDLL(str(library))
        self.c.store_find.restype = self.c.store_next.restype = ctypes.c_void_p
        self.flash = np.ctypeslib.as_array(self.variable("host_flash", ctypes.c_uint32 * 4096 * 3))
        self.flash[:] = 0xFFFFFFFF
        self.erases = self.variable("host_erases", ctypes.c_uint32 * 3)

    def variable(self, name, kind=ctypes.c_int32):
        return kind.in_dll(self.c, name)


@pytest.fixture(scope="session")
def load_app(tmp_path_factory, program):
    folder = tmp_path_factory.mktemp("app")
    library, numbers = host_firmware.build_library(folder, program("gcc")), itertools.count()
    # Under a new name, the library gets variables of its own.
    return lambda: App(shutil.copy(library, folder / f"{next(numbers)}.so"))


@pytest.fixture
def app(load_app):
    return load_app()
