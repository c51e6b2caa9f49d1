"""Builds an image and puts it on a board."""

import time
from dataclasses import dataclass
from pathlib import Path

from sideband.analysis import Analysis
from sideband.device import sources, upload
from sideband.device.boards import board_type
from sideband.device.build import build_image
from sideband.device.client import Board, Identity
from sideband.device.connect import VIRTUAL, connect, is_virtual
from sideband.device.image import Image
from sideband.device.ports import FoundBoard, find_boards
from sideband.errors import DeviceError
from sideband.model import Model, load_model

RESTART_WAIT_S = 10.0


@dataclass(frozen=True)
class Flashed:
    image: Image
    analysis: Analysis
    uploader: str
    identity: Identity | None  # what the board then reported; None if it has no port here


def flash(
    model: Model | str | Path | None = None,
    *,
    board: str,
    port: str | None = None,
    uploader: str | None = None,
) -> Flashed:
    """Flash a model, or with none the diagnosis rules. The board keeps its settings and its log."""
    kind = board_type(board)
    if isinstance(model, str | Path):
        model = load_model(model)
    analysis: Analysis = model or sources.default_analysis()
    if is_virtual(port):
        from sideband.device.virtual.process import require_emulator
        from sideband.device.virtual_port import flash_virtual

        require_emulator()
        image = build_image(board, analysis)
        flash_virtual(board, model)
        with connect(port, board, idle=True) as virtual:
            return Flashed(image, analysis, VIRTUAL, virtual.identity)

    target = upload.find_target(port)
    uploader = upload.choose_uploader(kind, target, uploader)
    image = build_image(board, analysis)
    upload.upload(image, port, uploader)
    # Only on the Nucleo is the ST-Link's serial port wired to the chip.
    unwired = target and target.is_stlink and kind.native_usb
    identity = _await_identity(target) if target and not unwired else None
    if identity and not analysis.digest.startswith(identity.analysis_digest):
        raise DeviceError(
            f"{uploader} ended well, but the board still holds {identity.analysis_name!r}: "
            "check that the uploader and the port lead to the same board"
        )
    return Flashed(image, analysis, uploader, identity)


def _await_identity(target: FoundBoard) -> Identity:
    deadline = time.monotonic() + RESTART_WAIT_S
    while True:
        # A native port vanishes with the restart, and may come back under another name.
        same = (b.port for b in find_boards() if b.usb_serial and b.usb_serial == target.usb_serial)
        try:
            with Board(next(same, target.port)) as board:
                return board.identity
        except DeviceError as error:
            if time.monotonic() >= deadline:
                raise DeviceError(f"the image was written, but {error}") from error
        time.sleep(0.2)
