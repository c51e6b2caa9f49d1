"""`--port virtual`: an emulated board that remembers its model and settings, as a real one does."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sideband.analysis import Analysis
from sideband.device.boards import DEFAULT_BOARD, board_type
from sideband.device.build import build_image
from sideband.device.client import Board
from sideband.device.protocol import BaselineState, GetBaseline
from sideband.device.virtual import VirtualBoard
from sideband.device.virtual.feeds import Feed
from sideband.errors import InputError
from sideband.folders import state_folder
from sideband.recordings import Recording, read_recording
from sideband.sampling import Calibration
from sideband.simulator import Scenario, Sensor, random_scenario

if TYPE_CHECKING:
    from sideband.model import Model

_SIMULATED = "simulated:"


def _home(board_id: str) -> Path:
    return state_folder() / "virtual" / board_type(board_id).id


def flash_virtual(board_id: str, model: "Model | None") -> None:
    """From now on the virtual board holds this model, or else the diagnosis rules."""
    shutil.rmtree(_home(board_id) / "model", ignore_errors=True)
    if model is not None:
        model.save(_home(board_id) / "model" / model.name)


def _flashed(board_id: str) -> Analysis | None:
    for folder in _home(board_id).glob("model/*"):
        from sideband.model import load_model

        return load_model(folder)
    return None


def open_feed(feed: "str | Path | Feed", **reading: Any) -> Feed:
    """A file, or `simulated:CLASS[:SEED]`. With neither, a simulated healthy motor."""
    if feed is None:
        feed = f"{_SIMULATED}healthy"
    if isinstance(feed, str) and feed.startswith(_SIMULATED):
        label, _, seed = feed.removeprefix(_SIMULATED).partition(":")
        if seed and not seed.isdecimal():
            raise InputError(f"the seed in {feed} must be a whole number")
        return random_scenario(int(seed or 0), label, severity="moderate")
    return read_recording(feed, **reading) if isinstance(feed, str | Path) else feed


def _sensor_for(calibration: Calibration) -> Sensor:
    """The sensor that a board was configured for: the default, behind a current transformer."""
    ratio = abs(calibration.amps_per_count[0]) / Calibration.preset().amps_per_count[0]
    return replace(Sensor().behind_transformer(ratio), calibration=calibration)


def _has_learned(board: Board) -> bool:
    return board.ask_paged(GetBaseline())[0].state == BaselineState.LEARNED


def _suited_to(feed: Feed, board: Board) -> dict[str, Any]:
    """The settings that last as long as the feed: one sensor, or a simulated motor's nameplate."""
    settings = board.settings()
    if isinstance(feed, Recording) and len(feed.samples) < settings.channels:
        return {"channels": 1}
    if isinstance(feed, Scenario) and not settings.nameplate.given and not _has_learned(board):
        return {"nameplate": feed.nameplate}
    return {}


def play(board: Board, emulator: VirtualBoard, feed: Feed, sensor: Sensor | None = None) -> None:
    """Change the feed. The next capture, stream or live window begins with its first sample."""
    emulator.set_feed(feed, sensor)
    list(board.stream(0))  # restarts the sampler, and the feed with it


@contextmanager
def virtual_port(
    board_id: str | None = None,
    feed: "str | Path | Feed" = None,
    *,
    analysis: Analysis | None = None,
    reading: dict[str, Any] | None = None,
    realtime: bool = False,
    idle: bool = False,
) -> Iterator[tuple[Board, VirtualBoard]]:
    """A client and its emulator. Given an analysis, it is a new board that is not remembered.

    With `idle`, no current flows.
    """
    board_id = board_id or DEFAULT_BOARD
    source = [] if idle else open_feed(feed, **reading or {})
    kept = _home(board_id) / "flash.bin" if analysis is None else None
    image = build_image(board_id, analysis or _flashed(board_id))
    # Commands may run side by side, so each has its own copy of the flash.
    with tempfile.TemporaryDirectory() as scratch:
        flash = Path(scratch, "flash.bin")
        if kept and kept.exists():
            shutil.copyfile(kept, flash)
        with (
            VirtualBoard(image.elf, board_id, flash_file=flash, realtime=realtime) as emulator,
            Board(emulator.url) as client,
        ):
            settings = client.settings()
            if lent := _suited_to(source, client):
                client.save_settings(replace(settings, **lent))
            play(client, emulator, source, _sensor_for(settings.calibration))
            yield client, emulator
            now = client.settings()
            back = {key: getattr(settings, key) for key in lent if getattr(now, key) == lent[key]}
            if back and not _has_learned(client):  # a baseline needs the settings it was made with
                client.save_settings(replace(now, **back))
        if kept:
            _keep(flash, kept)


def _keep(flash: Path, kept: Path) -> None:
    kept.parent.mkdir(parents=True, exist_ok=True)
    staged = shutil.copyfile(flash, kept.with_suffix(f".{os.getpid()}"))
    staged.replace(kept)
